"""Common Paddle functions that are no single catalogue call, written in calls that are.

Each takes the arguments of the function that it defines. One that returns `NotImplemented` leaves
the call to the catalogue's own operator. The names under `_C_ops` are the kernels that Paddle's
Python functions end in.
"""

from collections.abc import Callable
from functools import reduce
from importlib import import_module
from typing import Any

paddle: Any = import_module("paddle")
F: Any = paddle.nn.functional
Tensor = Any


def matmul(
    x: Any = None,
    y: Any = None,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: Any = None,
    **others: Any,
) -> Tensor:
    if others or not (transpose_x or transpose_y):
        return NotImplemented
    return (x.mT if transpose_x and x.ndim > 1 else x) @ (y.mT if transpose_y and y.ndim > 1 else y)


def scale(x: Tensor, scale: Any = 1.0, bias: float = 0.0, bias_after_scale: bool = True) -> Tensor:
    scale = scale.detach().reshape([]) if paddle.is_tensor(scale) else scale
    if not x.is_floating_point():
        scale, bias = int(scale), int(bias)
    if not bias:
        return x * scale
    return x * scale + bias if bias_after_scale else (x + bias) * scale


def swiglu(x: Tensor, y: Any = None, name: Any = None) -> Tensor:
    x, y = x.chunk(2, -1) if y is None else (x, y)
    return F.silu(x) * y


def meshgrid(lines: Any) -> Any:
    shape = [x.size for x in lines]
    shapes = ([-1 if axis == own else 1 for axis in range(len(shape))] for own in range(len(shape)))
    return [x.reshape(own).expand(shape) for x, own in zip(lines, shapes, strict=True)]


def diag(x: Tensor, offset: int = 0, padding_value: float = 0) -> Tensor:
    if x.ndim > 1:
        return x.diagonal(offset)
    on_it = paddle.diag_embed(paddle.ones_like(x), offset) > 0
    return paddle.diag_embed(x, offset).masked_fill(~on_it, padding_value)


def scatter(x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True) -> Tensor:
    result, index = x.clone(), index.reshape([-1])
    result[index] = updates[: index.size] if overwrite else 0
    return result if overwrite else paddle.index_add(result, index, 0, updates[: index.size])


def label_smooth(label: Tensor, prior: Any, epsilon: float) -> Tensor:
    return (1 - epsilon) * label + epsilon * (
        1 / label.shape[-1] if prior is None else prior.detach()
    )


def cross_entropy_with_softmax(
    logits: Tensor,
    label: Tensor,
    soft_label: bool,
    use_softmax: bool,
    stable: bool,
    ignore_index: int,
    axis: int,
) -> Any:
    logs = F.log_softmax(logits, axis) if use_softmax else logits.log()
    if soft_label:
        loss = -(label.detach() * logs).sum(axis, keepdim=True)
    else:
        label = label if label.ndim == logits.ndim else label.unsqueeze(axis)
        ignored = label == ignore_index
        picked = paddle.take_along_axis(logs, label.masked_fill(ignored, 0), axis, broadcast=False)
        loss = (-picked).masked_fill(ignored, 0)
    return logs.exp(), loss


def cross_entropy(input: Tensor, label: Tensor, *args: Any, **kwargs: Any) -> Any:
    """Class numbers may keep the axis of the classes, with length 1, and then the losses do."""
    if label.is_floating_point() or label.ndim != input.ndim:
        return NotImplemented
    axis = args[4] if len(args) > 4 else kwargs.get("axis", -1)
    loss = F.cross_entropy(input, label.squeeze(axis), *args, **kwargs)
    return loss.unsqueeze(axis) if loss.ndim else loss


def embedding(
    x: Any = None, weight: Any = None, padding_idx: Any = None, *args: Any, **kwargs: Any
) -> Any:
    """Paddle gives zeros for the padding, where torch only stops its gradient."""
    if padding_idx is None:
        return NotImplemented
    x = kwargs.pop("input", x)
    padded = (x == padding_idx % weight.shape[0]).unsqueeze(-1)
    return F.embedding(x, weight, None, *args, **kwargs).masked_fill(padded, 0)


DEFINITIONS: dict[str, Callable[..., Any]] = {
    "nn.functional.embedding": embedding,
    "nn.functional.cross_entropy": cross_entropy,
    "matmul linalg.matmul": matmul,
    "_C_ops.scale": scale,
    "_C_ops.swiglu": swiglu,
    "_C_ops.swish": lambda x: F.silu(x),
    "_C_ops.stanh": lambda x, a, b: b * (a * x).tanh(),
    "_C_ops.add_n": lambda tensors: reduce(paddle.add, tensors),
    "_C_ops.trace": lambda x, offset, axis1, axis2: x.diagonal(offset, axis1, axis2).sum(-1),
    "_C_ops.meshgrid": meshgrid,
    "_C_ops.diag": diag,
    "_C_ops.gather_nd": lambda x, index: x[tuple(index.unbind(-1))],
    "_C_ops.index_sample": lambda x, index: paddle.take_along_axis(x, index, 1, broadcast=False),
    "_C_ops.scatter": scatter,
    "_C_ops.label_smooth": label_smooth,
    "_C_ops.huber_loss": lambda x, y, delta: delta * F.smooth_l1_loss(x, y, "none", delta, False),
    "_C_ops.cross_entropy_with_softmax": cross_entropy_with_softmax,
}
