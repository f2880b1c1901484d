"""The shared rules for complex data. Most reuse an operator's bound for real data.

| The operator | Rule |
|---|---|
| treats each part by itself, as a copy or a sum does | `by_parts` |
| is one sum of products | `rules.sum_of_products`, which takes complex operands |
| is any chain of products and sums | `like_moduli` |
| is a holomorphic function of one number | `Holomorphic` |
| has several steps | a formula on `complex_discs.Disc` |

The gradient by z is ∂L/∂x + i·∂L/∂y. So that of a holomorphic f is upstream·conj(df/dz).
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arguments import Array, from_parts, in_double, is_complex, is_inexact
from .complex_discs import Disc, product
from .expected import ANY_SPECIAL, Alternatives, Expected, Gradients, Total, unjudged
from .precision import FLOAT64, PARTS, Precision
from .rules import COMPLEX_ROUNDINGS, finite_part, modulus

SIDES = ("real", "imag")


def part_of(x: Any, side: str) -> Any:
    """Return one part of a tensor, of a Python number, or of each in a list."""
    if isinstance(x, list | tuple):
        return type(x)(part_of(item, side) for item in x)
    if isinstance(x, np.ndarray | np.complexfloating):
        return np.array(getattr(x, side))
    return x if x is None or side == "real" else 0


def parts_of(args: Mapping[str, Any], data: Collection[str], side: str) -> dict[str, Any]:
    """Return the real call on one part of the `data`."""
    call = {name: part_of(x, side) if name in data else x for name, x in args.items()}
    return call | ({"dtype": PARTS[call["dtype"]]} if call.get("dtype") in PARTS else {})


def by_parts(
    rule: Callable[..., Any], data: Collection[str], p: Precision, /, *upstream: Any, **args: Any
) -> Any:
    """Apply a real bound, or a real gradient's, to the real and to the imaginary parts."""
    real, imag = (rule(p, *part_of(upstream, side), **parts_of(args, data, side)) for side in SIDES)
    if isinstance(real, dict):
        return {name: joined_parts(real[name], imag[name]) for name in real}
    if isinstance(real, tuple):
        return tuple(map(joined_parts, real, imag))
    return joined_parts(real, imag)


def joined_parts(real: Expected, imag: Expected) -> Expected:
    """Return the answers of a complex output from those of its parts, which must choose alike."""
    if not is_inexact(real.value):
        return real
    whole = Expected(
        from_parts(real.value, imag.value),
        np.asarray(np.hypot(real.error, imag.error)),
        np.asarray(ANY_SPECIAL * ((real.special | imag.special) > 0)),
        max(real.scale, imag.scale),
        keeps_sign=real.keeps_sign,
        total=real.total and imag.total and joined_totals(real.total, imag.total),
        may_raise=real.may_raise,
    )
    places = [[other.position.tolist() for other in part.others] for part in (real, imag)]
    if places[0] == places[1]:
        others = (
            Alternatives(a.position, from_parts(a.value, b.value), np.hypot(a.error, b.error))
            for a, b in zip(real.others, imag.others, strict=True)
        )
        whole = replace(whole, others=tuple(others))
    else:
        unsure = np.zeros(whole.value.size, bool)
        unsure[[at for part in places for other in part for at in other]] = True
        whole = unjudged(whole, unsure.reshape(whole.value.shape))

    def chosen(seen: Mapping[str, Array]) -> Expected:
        first, second = ({n: part_of(x, side) for n, x in seen.items()} for side in SIDES)
        parts = real.given(first), imag.given(second)
        return joined_parts(*(replace(part, chosen=None) for part in parts))

    return replace(whole, chosen=chosen) if real.chosen or imag.chosen else whole


def joined_totals(real: Total, imag: Total) -> Total:
    """Keep the groups that have the same members in both parts."""
    pairs = [(real.groups[name], imag.groups[name]) for name in real.groups]
    differ = np.concatenate([ids[a != b] for a, b in pairs for ids in (a, b)])
    groups = {name: np.where(np.isin(ids, differ), -1, ids) for name, ids in real.groups.items()}
    return Total(groups, from_parts(real.value, imag.value), np.hypot(real.error, imag.error))


def scaled_as_complex(expected: Expected) -> Expected:
    """Allow for a real factor that a kernel makes complex: (∞ + j)·(2 + 0j) is ∞ + NaN·j."""
    return expected.allowing(np.asarray(ANY_SPECIAL * ~np.isfinite(expected.value)))


def up_to_turns(expected: Expected) -> Expected:
    """Allow any branch of a logarithm, so that the imaginary part may be off by whole turns."""

    def chosen(seen: Mapping[str, Array]) -> Expected:
        turns = finite_part(np.rint((seen["out"].imag - expected.value.imag) / (2 * np.pi)))
        value = from_parts(expected.value.real, expected.value.imag + 2 * np.pi * turns)
        # The multiple of 2π is rounded too.
        return replace(expected, value=value, error=expected.error + 32 * FLOAT64.unit * abs(turns))

    return replace(expected, chosen=chosen)


def like_moduli(real: Expected, value: Array, p: Precision) -> Expected:
    """Bound a chain of complex products and sums, from its value and its bound on the moduli.

    That bound must be the worst case, since moduli do not cancel as the data do.
    """
    error = np.asarray(COMPLEX_ROUNDINGS * real.error)
    past = ~(COMPLEX_ROUNDINGS * real.value <= p.working.largest)
    value = np.where(np.isfinite(real.value), value, np.nan).astype(np.complex128)
    # A sum of moduli may leave float64 where the sum itself does not.
    error = np.where(np.isinf(real.value) & (real.special > 0), np.inf, error)
    return Expected(value, error, np.asarray(ANY_SPECIAL * ((real.special > 0) | past)), real.scale)


@dataclass(frozen=True)
class Holomorphic:
    """The bounds of a function of one complex number, from a sound algorithm and its slope."""

    value: Callable[[Disc], Disc]
    slope: Callable[[Disc, Disc], Disc | tuple[Any, ...]]
    """Takes z and the saved output. It may return factors, which are multiplied in any order."""
    standard: bool = False
    """Whether C99's Annex G or the array API fixes its infinities and the signs of its zeros."""

    def forward(self, p: Precision, input: Array) -> Expected:
        out = self.value(Disc.of(input, p))
        return as_in_annex_g(out, input) if self.standard else out.rounded()

    def gradient(self, p: Precision, upstream: Array, input: Array) -> Gradients:
        z = Disc.of(input, p)
        slope = self.slope(z, self.value(z))
        factors = (Disc.of(x, p).conj() for x in (slope if isinstance(slope, tuple) else [slope]))
        # There is no derivative at an infinity.
        whole = product(Disc.of(upstream, p), *factors).unknown(np.isinf(input))
        return {"input": whole.rounded()}


def as_in_annex_g(out: Disc, z: Array) -> Expected:
    """Require the parts that C gives where z is a pole or not finite, and zeros' signs on an axis.

    Beside a NaN, the standard leaves most signs open, and its editions differ on the other part.
    """
    p, expected = out.p, out.rounded()
    value, on_axis = expected.value, (z.real == 0) | (z.imag == 0)
    parts = np.stack([value.real, value.imag])
    finite = np.where(np.isfinite(parts), parts, 0)
    fixed = ~np.isfinite(z) | (on_axis & np.isinf(value) & (abs(z) <= 1))
    error = np.where(fixed, 32 * p.unit * np.hypot(*finite) + p.floor, expected.error)
    # Adding 0 turns −0, which must be kept, into +0, which stands for either sign.
    signed = on_axis & np.isfinite(z) & np.isfinite(value)
    signed = signed & (np.stack([out.value.real, out.value.imag]) == 0)
    value = from_parts(*np.where(signed, parts, parts + 0.0))
    special = np.asarray(expected.special * ~fixed)
    strict = replace(expected, value=value, error=error, special=special, keeps_sign=True)
    has_nan = fixed & np.isnan(value)
    strict = strict.or_else(replace(strict, value=from_parts(*(0.0 - parts))), has_nan)
    undefined = replace(strict, value=np.full(z.shape, complex(np.nan, np.nan)))
    return strict.or_else(undefined, has_nan & ~np.isinf(value))


def moduli_of(args: Mapping[str, Any]) -> dict[str, Any]:
    """Return the real call on the moduli of the complex tensors, in float64."""
    names = [name for name, x in args.items() if is_complex(x)]
    return parts_of(
        {**args, **{name: modulus(in_double(args[name])) for name in names}}, (), "real"
    )
