"""Kernels for the checks that run on request: mixed types, writes, and further derivatives."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..kernel import Array, Kernel

Tensor = Any
FLOATS, DERIVATIVES = ("float64", "float32"), ("tangent", "second_order")


def custom(
    forward: Callable[..., Any], backward: Callable[..., Any], jvp: Callable[..., Any]
) -> Any:
    """Return a function of one tensor. Both rules get its input, its output and a vector."""
    import torch

    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.save_for_backward(*inputs, output)
        ctx.save_for_forward(*inputs, output)

    rules = {
        "forward": forward,
        "setup_context": setup_context,
        "backward": lambda ctx, u: backward(*ctx.saved_tensors, u),
        "jvp": lambda ctx, t: jvp(*ctx.saved_tensors, t),
    }
    members = {name: staticmethod(rule) for name, rule in rules.items()}
    return type("Custom", (torch.autograd.Function,), members).apply  # type: ignore[attr-defined]


def silu_slope(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    return v * (x.sigmoid() + y * (-x).sigmoid())


def silu(input: Tensor) -> Tensor:
    return input * input.sigmoid()


def silu_without_a_term(input: Tensor) -> Tensor:
    return custom(silu, silu_slope, lambda x, y, t: t * x.sigmoid())(input)


def silu_with_a_detached_output(input: Tensor) -> Tensor:
    return custom(silu, lambda x, y, u: silu_slope(x, y.detach(), u), silu_slope)(input)


def silu_with_a_detached_upstream(input: Tensor) -> Tensor:
    return custom(silu, lambda x, y, u: silu_slope(x, y, u.detach()), silu_slope)(input)


def silu_that_divides_by_its_input(input: Tensor) -> Tensor:
    return custom(silu, silu_slope, lambda x, y, t: t * y / x * (1 + x - y))(input)


def softmax(input: Tensor, dim: int) -> Tensor:
    terms = (input - input.detach().amax(dim, keepdim=True)).exp()
    return terms / terms.sum(dim, keepdim=True)


def has_a_dim(args: dict[str, Any]) -> bool:
    return args["dim"] is not None


def softmax_with(
    jvp: Callable[..., Any] | None, total: Callable[..., Any], x: Tensor, dim: int
) -> Any:
    def rule(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
        return y * (v - total((y * v).sum(dim, keepdim=True)))

    return custom(partial(softmax, dim=dim), rule, jvp or rule)(x)


def softmax_with_a_diagonal_jacobian(input: Tensor, dim: int) -> Tensor:
    return softmax_with(lambda x, y, t: t * y * (1 - y), lambda total: total, input, dim)


def softmax_with_a_detached_sum(input: Tensor, dim: int) -> Tensor:
    return softmax_with(None, lambda total: total.detach(), input, dim)


def mul(input: Tensor, other: Tensor) -> Tensor:
    return input * other


def mul_with(change: Callable[[Tensor, Tensor], Any], input: Tensor, other: Tensor) -> Tensor:
    """Multiply, and go through `change` if both operands are tensors of different types."""
    mixed = hasattr(input, "dtype") and hasattr(other, "dtype") and input.dtype != other.dtype
    return change(input, other) if mixed else input * other


def mul_in_the_first_type(input: Tensor, other: Tensor) -> Tensor:
    return mul_with(lambda a, b: a * b.to(a.dtype), input, other)


def mul_that_rounds_an_operand(input: Tensor, other: Tensor) -> Tensor:
    return mul_with(lambda a, b: (a * b.to(a.dtype)).to((a * b).dtype), input, other)


def mul_that_counts_0_d_types(input: Tensor, other: Tensor) -> Tensor:
    return mul_with(
        lambda a, b: (a * b).to((a.flatten()[:0] * b.flatten()[:0]).dtype), input, other
    )


def lt(input: Tensor, other: Tensor) -> Tensor:
    import torch

    if isinstance(other, int) and not (input.is_floating_point() or input.dtype == torch.bool):
        input = input.long()
    return input < other


def has_a_tensor_first(args: dict[str, Any]) -> bool:
    return isinstance(args["input"], np.ndarray)


def lt_that_wraps_a_number(input: Tensor, other: Tensor) -> Tensor:
    return input < other


def cumsum(input: Array, dim: int, out: Array | None = None) -> Array:
    result = np.cumsum(np.atleast_1d(input), dim).reshape(input.shape)
    if out is None:
        return result
    if out.shape != result.shape:
        raise ValueError("out must have the result's shape")
    out[...] = result
    return out


def cumsum_as_if_out_were_contiguous(input: Array, dim: int, out: Array | None = None) -> Array:
    result = cumsum(input, dim)
    if out is not None and out.shape == result.shape:
        out.reshape(-1)[:] = result.ravel()
        return result
    return cumsum(input, dim, out)


def cumsum_that_clears_out_first(input: Array, dim: int, out: Array | None = None) -> Array:
    if out is not None:
        out[...] = 0
    return cumsum(input, dim, out)


def cumsum_that_adds_to_out(input: Array, dim: int, out: Array | None = None) -> Array:
    before = None if out is None else out.copy()
    result = cumsum(input, dim, out)
    return result if before is None else np.add(result, 0 * before, out=out)


def relu(input: Array, inplace: bool = False) -> Array:
    return np.asarray(np.maximum(input, 0, out=input if inplace else None))


def relu_on_a_copy_of_a_view(input: Array, inplace: bool = False) -> Array:
    return relu(input if input.flags.c_contiguous else input.copy(), inplace)


def relu_on_the_whole_storage(input: Array, inplace: bool = False) -> Array:
    if inplace and isinstance(input.base, np.ndarray):
        np.fmax(input.base, 0, out=input.base)
    return relu(input, inplace)


on_torch = partial(Kernel, tensors="torch")
SILU = on_torch("silu/autograd", "silu", silu, dtypes=FLOATS, checks=DERIVATIVES)
SOFTMAX = on_torch(
    "softmax/autograd", "softmax", softmax, dtypes=FLOATS, checks=DERIVATIVES, where=has_a_dim
)
MUL = on_torch("mul/promoting", "mul", mul, dtypes=("float32", "int32"), checks=("promotion",))
LT = on_torch(
    "lt/promoting",
    "lt",
    lt,
    dtypes=("int8", "uint8"),
    checks=("promotion",),
    where=has_a_tensor_first,
)
CUMSUM = Kernel("cumsum/out", "cumsum", cumsum, dtypes=("float64",), checks=("inplace",))
RELU = Kernel("relu/inplace", "relu", relu, dtypes=FLOATS, checks=("inplace",))

CORRECT = [SILU, SOFTMAX, MUL, LT, CUMSUM, RELU]
FAULTY = [
    base.with_fault(fn.__name__.partition("_")[2].replace("_", "-"), kind, fn=fn)
    for base, kind, functions in (
        (SILU, "tangent", [silu_without_a_term, silu_that_divides_by_its_input]),
        (SOFTMAX, "tangent", [softmax_with_a_diagonal_jacobian]),
        (SILU, "second_order", [silu_with_a_detached_output, silu_with_a_detached_upstream]),
        (SOFTMAX, "second_order", [softmax_with_a_detached_sum]),
        (
            MUL,
            "promotion",
            [mul_in_the_first_type, mul_that_rounds_an_operand, mul_that_counts_0_d_types],
        ),
        (LT, "promotion", [lt_that_wraps_a_number]),
        (
            CUMSUM,
            "inplace",
            [
                cumsum_as_if_out_were_contiguous,
                cumsum_that_clears_out_first,
                cumsum_that_adds_to_out,
            ],
        ),
        (RELU, "inplace", [relu_on_a_copy_of_a_view, relu_on_the_whole_storage]),
    )
    for fn in functions
]
