"""The suggested tolerances of the operators that add up many terms, by what drives their errors.

The growth with the length follows from how roundings add up on normal data. The factors leave room
for the rarest element of a thousand large calls, and `benchmarks/tolerances.py` tests them.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import sqrt
from typing import Any

from ..engine.layer import Labels, Layer, Normal, Roundoffs

Call = Callable[[int], Mapping[str, Any]]
LENGTHS = (16, 64, 256, 1024, 4096, 16384)
CLASSES = (64, 1024, 16384, 262144)
CHANNELS = (4, 16, 64, 256, 1024, 2048)
BIAS = 6
"""A kernel may round before it adds a bias, which is this large at most."""


def x(*shape: int) -> Normal:
    return Normal(shape)


def rows(length: int) -> int:
    return max(1, min(32, 2**14 // length))


def dot(terms: int, bias: bool) -> Roundoffs:
    """Each of K additions in a row rounds a sum of size √K, so their errors add up to about K."""
    return Roundoffs(6 * terms + 32, BIAS * bias)


def product(call: Callable[[int, int], Mapping[str, Any]], bias: bool = False) -> Iterator[Layer]:
    for n in sorted((*LENGTHS, 8192)):
        yield Layer(f"an inner length up to {n:,}", call(n, max(rows(n), 4)), dot(n, bias))


def convolution(rank: int, transposed: bool = False) -> Iterator[Layer]:
    taps, kernel, sides = 3**rank, (3,) * rank, ((16,), (5, 5), (4, 4, 4))[rank - 1]
    for n in (n for n in CHANNELS if n * taps <= 2 * max(LENGTHS)):
        weight = x(n, 4, *kernel) if transposed else x(4, n, *kernel)
        call = {"input": x(1, n, *sides), "weight": weight, "bias": x(4)}
        note = "The terms of a sum are the input channels ÷ groups × the kernel's elements."
        yield Layer(f"sums of up to {n * taps:,} terms", call, dot(n * taps, True), note=note)


def attention() -> Iterator[Layer]:
    """The more keys a query sees, the smaller is their mean, and so is its error."""
    ranges = (
        ("a mask, is_causal, or under 128 keys", 16, Roundoffs(160, 3)),
        ("128 to 1,023 keys without a mask", 128, Roundoffs(120, 2)),
        ("1,024 to 16,384 keys without a mask", 1024, Roundoffs(50, 0.75)),
    )
    for scope, keys, absolute in ranges:
        other, causal = x(1, 1, keys, 128), scope == ranges[0][0]
        call = {"query": x(1, 1, 16, 128), "key": other, "value": other, "is_causal": causal}
        yield Layer(scope, call, absolute, note="A head may be up to 128 wide, at the usual scale.")


def logarithm(n: int) -> float:
    """The relative error of a sum of n exponentials. A few lanes each add theirs in a row."""
    return 32 + sqrt(n) / 2


def softmax() -> Iterator[Layer]:
    for n in CLASSES:
        call = {"input": x(rows(n), n), "dim": -1}
        yield Layer(f"rows of up to {n:,}", call, Roundoffs(), Roundoffs(logarithm(n), 4))


def log_of_sum(call: Call, scope: str = "rows of up to {:,}") -> Iterator[Layer]:
    for n in CLASSES:
        # The time of Paddle's log_softmax grows with the square of a row's length.
        yield Layer(scope.format(n), call(min(n, max(LENGTHS))), Roundoffs(logarithm(n), 6))


def along_rows(n: int) -> dict[str, Any]:
    return {"input": x(rows(n), n), "dim": -1}


def cross_entropy(n: int) -> dict[str, Any]:
    return {"input": x(rows(n), n), "target": Labels((rows(n),), n)}


def normalisation(call: Call, scope: str, bias: bool = True) -> Iterator[Layer]:
    """The variance's error is relative, and shows as an absolute one where a bias cancels."""
    for n in (1024, 16384):
        absolute = Roundoffs(128 + sqrt(n), BIAS) if bias else Roundoffs()
        yield Layer(scope.format(f"32 to {n:,}"), call(n), absolute, Roundoffs(8, 4))


def layer_norm(n: int, bias: bool = True) -> dict[str, Any]:
    call = {"input": x(rows(n), n), "normalized_shape": (n,), "weight": x(n)}
    return call | ({"bias": x(n)} if bias else {})


def group_norm(n: int) -> dict[str, Any]:
    return {"input": x(1, 32, n // 16), "num_groups": 2, "weight": x(32), "bias": x(32)}


def total(divided: bool) -> Iterator[Layer]:
    """A plain sum goes in lanes or as a tree, so its error grows more slowly than a product's."""
    for shortest, n in zip((4, *LENGTHS), LENGTHS, strict=False):
        scope = f"{shortest:,} to {n:,} terms" if divided else f"up to {n:,} terms"
        yield Layer(scope, along_rows(n), Roundoffs(8 * n**0.75 / (n / 2 if divided else 1)))


def spread() -> Iterator[Layer]:
    yield Layer("32 to 16,384 terms", along_rows(16384), Roundoffs(), Roundoffs(128, 4))


LAYERS: dict[str, Callable[[], Iterator[Layer]]] = {
    "matmul": partial(product, lambda n, m: {"input": x(m, n), "other": x(n, m)}),
    "bmm": partial(product, lambda n, m: {"input": x(1, m, n), "mat2": x(1, n, m)}),
    "addmm": partial(product, lambda n, m: {"input": x(m), "mat1": x(m, n), "mat2": x(n, m)}, True),
    "linear": partial(
        product, lambda n, m: {"input": x(m, n), "weight": x(m, n), "bias": x(m)}, True
    ),
    **{f"conv{rank}d": partial(convolution, rank) for rank in (1, 2, 3)},
    "conv_transpose2d": partial(convolution, 2, transposed=True),
    "scaled_dot_product_attention": attention,
    "softmax": softmax,
    "log_softmax": partial(log_of_sum, along_rows),
    "logsumexp": partial(log_of_sum, along_rows),
    "cross_entropy": partial(log_of_sum, cross_entropy, "up to {:,} classes"),
    "layer_norm": partial(normalisation, layer_norm, "rows of {}"),
    "rms_norm": partial(normalisation, partial(layer_norm, bias=False), "rows of {}", False),
    "group_norm": partial(normalisation, group_norm, "groups of {} elements"),
    "sum": partial(total, divided=False),
    "mean": partial(total, divided=True),
    "var": spread,
    "std": spread,
}
