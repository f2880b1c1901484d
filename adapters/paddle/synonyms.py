"""The other ways to write a catalogue operator in Paddle. See `adapters/synonyms.py`."""

from functools import wraps
from typing import Any

from ..call_meta import TensorMeta, Unusable
from ..native import NUMBERS
from ..synonyms import (
    SHARED,
    WHOLE,
    Call,
    Synonym,
    along,
    call,
    cast,
    flat_indices,
    max_or_min,
    norm,
    scalar,
    to,
    view,
)

OTHER_NAMES = {
    "clip": "clamp",
    "concat": "cat concatenate",
    "divide": "div",
    "equal": "eq",
    "greater_equal": "ge",
    "greater_than": "gt greater",
    "less_equal": "le",
    "less_than": "lt less",
    "not_equal": "ne",
    "multiply": "mul",
    "subtract": "sub",
    "remainder": "mod floor_mod",
    "bitwise_not": "bitwise_invert",
    "flip": "reverse",
    "neg": "negative",
    "outer": "ger",
    "matmul": "linalg.matmul",
    "tanh": "nn.functional.tanh",
    "nn.functional.sigmoid": "sigmoid",
}
"""The functions that take the same arguments as another, without the leading "paddle."."""
ALIASES = {
    "x": "input",
    "y": "other",
    "axis": "dim",
    "shape": "size",
    "shape_or_dtype": "size",
    "stop": "end",
    "num": "steps",
    "num_rows": "n",
    "num_columns": "m",
    "p": "ord",
    "perm": "dim0",
    "axis0": "dim0",
    "axis1": "dim1",
    "src": "other",
    "input": "tensors",
    "target": "label",
}


def reshape(input: TensorMeta, size: Any) -> Call:
    """A length of 0 copies the input's, unless the input is empty."""
    own = input.shape
    return view(input, size if 0 in own else [own[a] if n == 0 else n for a, n in enumerate(size)])


def transpose(input: TensorMeta, dim0: Any, dim1: Any = None) -> Call:
    if isinstance(dim0, int):
        return call("transpose", input, dim0, dim1)
    return call("permute", input, dim0)


def scale(
    input: TensorMeta, scale: Any = 1.0, bias: float = 0.0, bias_after_scale: bool = True,
    act: str | None = None,
) -> Call:  # fmt: skip
    if act or "float" not in input.dtype or (bias and scale != 1):
        raise Unusable("with integers, an activation, or both a scale and a bias")
    return call("add", input, bias) if bias else call("mul", input, scale)


def sliced(input: TensorMeta, axes: Any, starts: Any, ends: Any) -> Call:
    indices = [WHOLE] * input.ndim
    for axis, start, end in zip(axes, starts, ends, strict=True):
        indices[axis] = slice(start, end)
    return call("getitem", input, tuple(indices))


def gather(input: TensorMeta, index: Any, third: Any = None, *, dim: Any = None) -> Call:
    """With the axis first it is torch's gather, and otherwise it selects whole slices."""
    if isinstance(index, int):
        return call("gather", input, index, third)
    dim = dim or third
    if index.ndim == 0:
        return along(input, dim or 0, index)
    return call("index_select", input, dim or 0, index.reshaped(index.shape[:1]))


def attention(
    query: TensorMeta, key: TensorMeta, value: TensorMeta, attn_mask: Any = None,
    dropout_p: float = 0.0, is_causal: bool = False, training: bool = True, backend: Any = None,
    scale: float | None = None, enable_gqa: bool = True,
) -> Call:  # fmt: skip
    """Paddle's own attention has the heads after the length, in its arguments and its result."""
    q, k, v = (x.moved(-2, -3) for x in (query, key, value))
    if is_causal and q.shape[-2] != k.shape[-2]:
        raise Unusable("with is_causal, and more or fewer keys than queries")
    options = {"attn_mask": attn_mask, "dropout_p": dropout_p * training, "is_causal": is_causal}
    options |= {"scale": scale, "enable_gqa": enable_gqa and q.shape[-3] != k.shape[-3]}
    given = {"query": q, "key": k, "value": v} | {n: x for n, x in options.items() if x}
    out = q.result_of("scaled_dot_product_attention", given, (*q.shape[:-1], v.shape[-1]))
    return call("transpose", out, -2, -3)


def cross_entropy(
    input: TensorMeta, label: TensorMeta, weight: Any = None, ignore_index: int = -100,
    reduction: str = "mean", soft_label: bool = False, axis: int = -1, use_softmax: bool = True,
    label_smoothing: float = 0.0,
) -> Call:  # fmt: skip
    """The classes may lie along any axis, and the labels and losses may keep it, at length 1."""
    if not use_softmax:
        raise Unusable("its use_softmax has no counterpart in torch's cross_entropy")
    axis, second = range(input.ndim)[axis], min(1, input.ndim - 1)
    samples = input.shape[:axis] + input.shape[axis + 1 :]
    column, kept = (*samples[:axis], 1, *samples[axis:]), label.ndim == input.ndim
    if kept and "float" in label.dtype and (soft_label or label_smoothing):
        label, ignore_index = label.moved(axis, second), -100
    elif label.shape == column:
        label = label.reshaped(samples)
    elif kept:
        raise ValueError(f"label must hold one class for each sample, but has shape {label.shape}")
    args = {"input": input.moved(axis, second), "target": label, "weight": weight}
    args |= {"ignore_index": ignore_index, "reduction": reduction}
    args |= {"label_smoothing": label_smoothing}
    if reduction == "none" and kept:
        return call("reshape", input.result_of("cross_entropy", args, samples), column)
    return call("cross_entropy", **args)


def extremum(op: str) -> Synonym:
    """Along an axis Paddle returns no indices, and so is torch's `amax` or `amin`."""
    return lambda input, dim=None, keepdim=False: call(
        op if dim is None and not keepdim else f"a{op}", input, dim, keepdim
    )


def forward_only(subscript: Synonym) -> Synonym:
    @wraps(subscript)
    def read(**args: Any) -> Call:
        items = flat_indices(args["indices"])
        if any(isinstance(item, slice) and (item.step or 1) < 0 for item in items):
            raise Unusable("its negative step has no counterpart in torch")
        return subscript(**args)

    return read


def einsum(equation: str, operands: Any) -> Call:
    letters = list(filter(str.isalpha, equation.partition("->")[2]))
    if len(set(letters)) < len(letters):
        raise Unusable("its repeated label of the output has no counterpart in torch's einsum")
    # Paddle makes no difference between "A" and "a".
    return call("einsum", equation.lower(), operands)


SYNONYMS: dict[str, Synonym] = {
    **SHARED,
    "reshape": reshape,
    "view": reshape,
    **dict.fromkeys(("transpose", "swapaxes", "swapdims"), transpose),
    "permute": lambda input, dims: call("permute", input, dims),
    "matrix_transpose": SHARED["mT"],
    "unstack": lambda input, dim=0, num=None: call("unbind", input, dim),
    "slice": sliced,
    "gather": gather,
    **dict.fromkeys(("cast", "astype"), lambda input, dtype: call("to", input, dtype)),
    **{name: cast(name) for name in NUMBERS},
    "assign": lambda input: to(input) if isinstance(input, TensorMeta) else scalar(input),
    "to_tensor": lambda data, dtype=None, place=None, stop_gradient=True: scalar(data, dtype),
    # Without a dtype, a whole number gives a floating tensor.
    "full": lambda size, fill_value, dtype=None: SHARED["full"](
        size, fill_value if dtype or type(fill_value) is not int else float(fill_value), dtype
    ),
    "scale": scale,
    "max": extremum("max"),
    "min": extremum("min"),
    "compat.max": max_or_min("max", "maximum"),
    "compat.min": max_or_min("min", "minimum"),
    "norm": norm,
    "softmax": lambda input, dim=None, dtype=None: call("softmax", input, dim, dtype),
    "einsum": einsum,
    **{name: forward_only(SHARED[name]) for name in ("__getitem__", "__setitem__")},
    "nn.functional.cross_entropy": cross_entropy,
    "nn.functional.scaled_dot_product_attention": attention,
}
