"""The other ways to write a catalogue operator in Paddle. See `adapters/synonyms.py`."""

from math import prod
from typing import Any

from ..call_meta import TensorMeta, Unusable
from ..native import INEXACT, NUMBERS
from ..synonyms import (
    SHARED,
    Call,
    Synonym,
    call,
    cast,
    max_or_min,
    norm,
    scalar,
    to,
    view,
    widened,
)
from .index_synonyms import INDEXING

ALSO_METHODS = (
    *(
        "cholesky",
        "cholesky_inverse",
        "cholesky_solve",
        "cond",
        "corrcoef",
        "cov",
        "eig",
        "eigvals",
    ),
    *("eigvalsh", "householder_product", "lstsq", "lu", "matrix_power", "pinv", "qr", "solve"),
    *("triangular_solve", "vecdot"),
)
"""The functions of `paddle.linalg` that are also in `paddle`, or are methods of a tensor."""
ALSO_IN_PADDLE = ("conv1d", "conv2d", "conv3d", "group_norm", "layer_norm", "adaptive_avg_pool1d")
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
    "nn.functional.silu": "nn.functional.swish",
    "nn.functional.log_sigmoid": "nn.functional.logsigmoid",
    "lgamma": "gammaln",
    "cross": "linalg.cross",
    "diagonal": "linalg.diagonal",
    **{f"nn.functional.{name}": name for name in ALSO_IN_PADDLE},
    **{f"linalg.{name}": name for name in ALSO_METHODS},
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
    if isinstance(size, TensorMeta):
        return call("reshape", input, size)
    own = input.shape
    return view(input, size if 0 in own else [own[a] if n == 0 else n for a, n in enumerate(size)])


def transpose(input: TensorMeta, dim0: Any, dim1: Any = None) -> Call:
    if isinstance(dim0, int):
        return call("transpose", input, dim0, dim1)
    return call("permute", input, dim0)


def split_along(axis: int) -> Synonym:
    """`hsplit` cuts a vector along its only axis."""
    return lambda input, num_or_indices: call(
        "tensor_split", input, num_or_indices, 0 if input.ndim == axis == 1 else axis
    )


def at_least(ndim: int) -> Synonym:
    def read(input: TensorMeta, second: Any = None, third: Any = None, fourth: Any = None) -> Call:
        if second is not None or not isinstance(input, TensorMeta):
            raise Unusable("with several tensors or a number, so that it is no single reshape")
        return call("reshape", input, widened(input, ndim).shape)

    return read


def scale(
    input: TensorMeta, scale: Any = 1.0, bias: float = 0.0, bias_after_scale: bool = True,
    act: str | None = None,
) -> Call:  # fmt: skip
    if act or (bias and scale != 1 and not bias_after_scale):
        raise Unusable("with an activation, or a bias before the scale, so that it is two steps")
    if input.dtype not in INEXACT:
        if isinstance(scale, TensorMeta) or scale % 1 or bias % 1:
            raise Unusable("of integers by a fraction, which torch does not round to integers")
        scale, bias = int(scale), int(bias)
    if bias and scale != 1:
        return call("add", bias, input, alpha=scale)
    return call("add", input, bias) if bias else call("mul", input, scale)


def one_number(value: Any) -> Call:
    """`assign` makes a vector of a number, in the type that NumPy gives it."""
    if not isinstance(value, int | float):
        raise Unusable("of a list or an array")
    return call("full", (1,), value, dtype="float64" if isinstance(value, float) else None)


def add_n(inputs: Any) -> Call:
    tensors = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(tensors) > 2:
        raise Unusable("of more than two tensors, so that it is several additions")
    return call("add", *tensors) if len(tensors) == 2 else to(*tensors)


def unique(
    input: TensorMeta, sorted: bool = True, return_inverse: bool = False,
    return_counts: bool = False, dim: int | None = None,
) -> Call:  # fmt: skip
    return call("unique", input, sorted, return_inverse, return_counts, dim)


def maxout(input: TensorMeta, groups: int, dim: int = 1) -> Call:
    """The maximum of each run of `groups` channels."""
    axis = range(input.ndim)[dim]
    channels, rest = divmod(input.shape[axis], groups)
    if rest:
        raise ValueError(f"{input.shape[axis]} channels have no runs of {groups}")
    runs = input.reshaped((*input.shape[:axis], channels, groups, *input.shape[axis + 1 :]))
    return call("amax", runs, axis + 1)


def rrelu(
    input: TensorMeta, lower: float = 1 / 8, upper: float = 1 / 3, training: bool = True
) -> Call:
    if training:
        raise Unusable("in training, where it draws random slopes")
    return call("leaky_relu", input, (lower + upper) / 2)


def without_draws(input: TensorMeta, p: float, training: bool) -> Call:
    if training and p:
        raise Unusable("in training, where it draws other random numbers than dropout")
    return call("dropout", input, p, training)


def softmax_with_cross_entropy(
    logits: TensorMeta, label: TensorMeta, soft_label: bool = False, ignore_index: int = -100,
    numeric_stable_mode: bool = True, return_softmax: bool = False, axis: int = -1,
) -> Call:  # fmt: skip
    if return_softmax or label.ndim != logits.ndim:
        raise Unusable("with return_softmax, or with labels that lack the axis of the classes")
    return cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)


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


def flat_norm(
    input: TensorMeta, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Call:
    """Without an axis, a number as the order gives a norm of all elements, even of a matrix."""
    if dim is None and isinstance(ord, int | float):
        return call("linalg_vector_norm", input, ord, dim, keepdim, dtype=dtype)
    return norm(input, ord, dim, keepdim, dtype=dtype)


def extremum(op: str) -> Synonym:
    """Along an axis Paddle returns no indices, and so is torch's `amax` or `amin`."""
    return lambda input, dim=None, keepdim=False: call(
        op if dim is None and not keepdim else f"a{op}", input, dim, keepdim
    )


def einsum(equation: str, operands: Any) -> Call:
    letters = list(filter(str.isalpha, equation.partition("->")[2]))
    if len(set(letters)) < len(letters):
        raise Unusable("its repeated label of the output has no counterpart in torch's einsum")
    # Paddle makes no difference between "A" and "a".
    return call("einsum", equation.lower(), operands)


SYNONYMS: dict[str, Synonym] = {
    **SHARED,
    **INDEXING,
    "reshape": reshape,
    "view": reshape,
    **dict.fromkeys(("transpose", "swapaxes", "swapdims"), transpose),
    "permute": lambda input, dims: call("permute", input, dims),
    **dict.fromkeys(("matrix_transpose", "linalg.matrix_transpose"), SHARED["mT"]),
    "unstack": lambda input, dim=0, num=None: call("unbind", input, dim),
    **{f"{letter}split": split_along(axis) for axis, letter in enumerate("vhd")},
    **{f"atleast_{ndim}d": at_least(ndim) for ndim in (1, 2, 3)},
    "column_stack": lambda tensors: call(
        "cat", [x if x.ndim > 1 else x.reshaped((prod(x.shape), 1)) for x in tensors], 1
    ),
    "msort": lambda input: call("sort", input, 0),
    "add_n": add_n,
    **dict.fromkeys(("cast", "astype"), lambda input, dtype: call("to", input, dtype)),
    **{name: cast(name) for name in NUMBERS},
    "assign": lambda input: to(input) if isinstance(input, TensorMeta) else one_number(input),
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
    **dict.fromkeys(("norm", "linalg.norm"), flat_norm),
    "softmax": lambda input, dim=None, dtype=None: call("softmax", input, dim, dtype),
    "einsum": einsum,
    "compat.sort": lambda input, dim=-1, descending=False, stable=False: call(
        "sort", input, dim, descending, stable=stable
    ),
    "compat.unique": unique,
    "compat.split": lambda tensor, split_size_or_sections, dim=0: call(
        "split", tensor, split_size_or_sections, dim
    ),
    "compat.nn.functional.pad": lambda input, pad, mode="constant", value=None: call(
        "pad", input, pad, mode, value
    ),
    "compat.nn.functional.softmax": lambda input, dim=None, _stacklevel=3, dtype=None: call(
        "softmax", input, dim, dtype=dtype
    ),
    "nn.functional.square_error_cost": lambda input, label: call(
        "mse_loss", input, label, reduction="none"
    ),
    "nn.functional.softmax_with_cross_entropy": softmax_with_cross_entropy,
    "nn.functional.zeropad2d": lambda input, padding, data_format="NCHW": call(
        "pad", input, [0, 0] * (data_format == "NHWC") + list(padding)
    ),
    "nn.functional.maxout": maxout,
    "nn.functional.rrelu": rrelu,
    **dict.fromkeys(
        (f"nn.functional.{name}" for name in ("alpha_dropout", "feature_alpha_dropout")),
        lambda input, p=0.5, training=True: without_draws(input, p, training),
    ),
    **dict.fromkeys(
        (f"nn.functional.dropout{rank}d" for rank in (2, 3)),
        lambda input, p=0.5, training=True, data_format=None: without_draws(input, p, training),
    ),
    "nn.functional.cross_entropy": cross_entropy,
    "nn.functional.scaled_dot_product_attention": attention,
}
