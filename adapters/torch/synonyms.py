"""The other ways to write a catalogue operator in torch. See `adapters/synonyms.py`."""

from typing import Any

from ..call_meta import TensorMeta, Unusable
from ..synonyms import SHARED, WHOLE, Call, Synonym, along, call, max_or_min, norm, to

ALSO_IN_SPECIAL = "erf erfinv expm1 log1p logit i0 sinc round softmax log_softmax logsumexp"
ALSO_IN_SPECIAL += " exp2 erfc xlogy"
OTHER_NAMES = {
    "abs": "absolute",
    **{f"a{name}": f"arc{name}" for name in ["sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh"]},
    "cat": "concat concatenate",
    "clamp": "clip",
    "digamma": "special.digamma special.psi",
    "div": "divide",
    "ge": "greater_equal",
    "gt": "greater",
    "igamma": "special.gammainc",
    "igammac": "special.gammaincc",
    "le": "less_equal",
    "lgamma": "special.gammaln",
    "lt": "less",
    "matmul": "linalg.matmul",
    "movedim": "moveaxis",
    "mul": "multiply",
    "mvlgamma": "special.multigammaln",
    "narrow": "narrow_copy",
    "ne": "not_equal",
    "neg": "negative",
    "outer": "ger",
    "sigmoid": "special.expit",
    "sub": "subtract",
    "transpose": "swapaxes swapdims",
    "trunc": "fix",
    **{name: f"special.{name}" for name in ALSO_IN_SPECIAL.split()},
    **{
        f"{kind}max_pool{rank}d": f"nn.functional.{kind}max_pool{rank}d_with_indices"
        for kind in ("", "adaptive_")
        for rank in (1, 2, 3)
    },
}
"""The functions that take the same arguments as an operator's own."""


def spread(op: str) -> Synonym:
    def read(
        input: TensorMeta, dim: Any = None, unbiased: bool = True, keepdim: bool = False,
        *, correction: float | None = None,
    ) -> Call:  # fmt: skip
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        correction = int(unbiased) if correction is None else correction
        return call(op, input, dim, correction=correction, keepdim=keepdim)

    return read


def where(condition: TensorMeta, input: Any = None, other: Any = None) -> Call:
    if input is None and other is None:
        return call("nonzero", condition, as_tuple=True)
    return call("where", condition, input, other)


def flat_norm(
    input: TensorMeta, p: Any = "fro", dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Call:
    """Read `torch.norm`, for which a number is always the order of a norm of vectors."""
    if p is None or isinstance(p, str):
        return norm(input, p, dim, keepdim, dtype=dtype)
    return call("linalg_vector_norm", input, p, dim, keepdim, dtype=dtype)


def as_type(input: TensorMeta, dtype: Any = None, non_blocking: Any = None) -> Call:
    if dtype is None or "Tensor" in dtype:
        raise Unusable("without a dtype")
    return to(input, dtype)


def aten_slice(
    input: TensorMeta, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Call:
    return along(input, dim, slice(start, end, step))


def limit(op: str, side: str) -> Synonym:
    """Read a `_foreach_` maximum or minimum, which also takes numbers."""
    return lambda input, other: (
        call(op, input, other)
        if isinstance(other, TensorMeta)
        else call("clamp", input, **{side: other})
    )


def scaled(op: str) -> Synonym:
    return lambda input, tensor1, tensor2, value=1: call(op, input, tensor1, tensor2, value=value)


SYNONYMS: dict[str, Synonym] = {
    **SHARED,
    "max": max_or_min("max", "maximum"),
    "min": max_or_min("min", "minimum"),
    "var": spread("var"),
    "std": spread("std"),
    "where": where,
    "Tensor.where": lambda input, condition, other: where(condition, input, other),
    "argwhere": lambda input: call("nonzero", input),
    "norm": flat_norm,
    "type": as_type,
    "select": lambda input, dim, index: along(input, dim, index),
    "fliplr": lambda input: call("flip", input, (1,)),
    "flipud": lambda input: call("flip", input, (0,)),
    "clamp_min": lambda input, min: call("clamp", input, min=min),
    "clamp_max": lambda input, max: call("clamp", input, max=max),
    "rsub": lambda input, other, *, alpha=1: call("sub", other, input, alpha=alpha),
    "special.polygamma": lambda n, input: call("polygamma", n, input),
    "Tensor.polygamma": lambda input, n: call("polygamma", n, input),
    "scalar_tensor": lambda s, *, dtype=None: call(
        "full", (), s if dtype else float(s), dtype=dtype
    ),
    "linalg.cross": lambda input, other, *, dim=-1: call("cross", input, other, dim),
    "linalg.diagonal": lambda A, *, offset=0, dim1=-2, dim2=-1: call(
        "diagonal", A, offset, dim1, dim2
    ),
    "dropout": lambda input, p, train: call("dropout", input, p, train),
    "embedding": lambda weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False: (
        call(
            "embedding",
            indices,
            weight,
            None if padding_idx < 0 else padding_idx,
            scale_grad_by_freq=scale_grad_by_freq,
            sparse=sparse,
        )
    ),
    "ops.aten.slice": aten_slice,
    "ops.aten.index": lambda input, indices: call(
        "getitem", input, tuple(WHOLE if index is None else index for index in indices)
    ),
    "ops.aten._to_copy": to,
    "ops.aten._unsafe_view": SHARED["view"],
    "_foreach_addcmul": scaled("addcmul"),
    "_foreach_addcdiv": scaled("addcdiv"),
    "_foreach_maximum": limit("maximum", "min"),
    "_foreach_minimum": limit("minimum", "max"),
    "_foreach_norm": lambda input, ord=2, dtype=None: flat_norm(input, ord, dtype=dtype),
}
