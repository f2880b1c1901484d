"""The axes along which the calls of the view and subscript operators split. See `splits`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import gcd, prod
from string import digits
from typing import Any

import numpy as np

from ..adapters.native import holds_tensor
from ..engine.large.split import GROUP, Args, Cut, Split
from ..reference import views
from ..reference.arguments import Call, axis_of
from ..reference.shape import integer_list
from ..reference.subscripts import arranged, axes_taken, with_lengths

Shape = tuple[int, ...]
SPEED = 4


def labelled(args: Call) -> str:
    return digits[: args["input"].ndim]


def moved(input: str, out: str, **more: Any) -> Split:
    return Split({"input": input, "out": out}, speed=SPEED, **more)


def shape_after(view: Callable[..., Any], args: Call, shape: Shape) -> Shape:
    return tuple(view(**{**args, "input": np.broadcast_to(0.0, shape)}).shape)


def reordered(view: Callable[..., Any], args: Call) -> Split:
    """Give each axis its own number as its length, and see where the view puts it."""
    order = shape_after(view, args, tuple(range(args["input"].ndim)))
    return moved(labelled(args), "".join(digits[axis] for axis in order))


def regrouped(
    view: Callable[..., Any], spelt: Callable[[Call, Shape], Args], args: Call
) -> Split | None:
    """Pair the axes before which both shapes have as many elements.

    `spelt` returns the arguments that ask for a block's shape.
    """
    if holds_tensor(args.get("shape")) or not args["input"].size:
        return None
    old = args["input"].shape
    new = shape_after(view, args, old)
    starts = {prod(new[:axis]): axis for axis, n in enumerate(new) if n > 1}
    input, out, lengths = ["."] * len(old), ["."] * len(new), {}
    for axis, n in enumerate(old):
        if (other := starts.get(prod(old[:axis]))) is not None:
            runs = gcd(n, new[other])
            if runs > 1 and (label := digits[axis] if runs == n else GROUP) not in lengths:
                input[axis], out[other], lengths[label] = label, label, runs

    def adapted(block: Args, cut: Cut) -> Args:
        pairs = zip(new, out, strict=True)
        return spelt(
            args, tuple(n // lengths[k] * len(cut[k]) if k in cut else n for n, k in pairs)
        )

    return moved("".join(input), "".join(out), groups=lengths.get(GROUP, 1), adapted=adapted)


def sizes_of(args: Call, shape: Shape) -> Args:
    axis = axis_of("dim", args["dim"], args["input"].ndim)
    return {"sizes": shape[axis : axis + len(shape) - args["input"].ndim + 1]}


def squeezed_axes(args: Call, shape: Shape) -> Args:
    """A block may have further axes of length 1, which must stay."""
    old = args["input"].shape
    named = range(len(old)) if args["dim"] is None else integer_list("dim", args["dim"])
    return {"dim": [axis for axis in named if old[axis] == 1]}


def all_but_dim(args: Call, kept: bool = True) -> Split:
    labels = labelled(args)
    labels = labels.replace(labels[axis_of("dim", args["dim"], len(labels))], ".")
    return moved(labels, labels if kept else labels.replace(".", ""))


def expand(args: Call) -> Split | None:
    if holds_tensor(args["size"]):
        return None
    old, labels = args["input"].shape, labelled(args)
    new = shape_after(views.expand, args, old)
    size = [
        m if n == 1 else -1 for n, m in zip((*[1] * len(new), *old)[-len(new) :], new, strict=True)
    ]
    out = "".join("." if n == 1 else label for n, label in zip(old, labels, strict=True))
    return moved(labels, out, adapted=lambda block, cut: {"size": size})


def repeat(args: Call) -> Split:
    counts = integer_list("repeats", args["repeats"])[::-1]
    pairs = zip(labelled(args)[::-1], counts, strict=False)
    labels = "".join(label if count == 1 else "." for label, count in pairs)[::-1]
    return moved(labels, labels)


def getitem(args: Call) -> Split | None:
    """Label the axes that the subscript keeps whole, whatever their length."""
    if isinstance(args["indices"], np.ndarray):
        return None
    input, picked = "", 0
    view: list[str | None] = []
    for item, own in with_lengths(args["input"].shape, args["indices"]):
        whole = isinstance(item, slice) and not (item.start or item.stop is not None)
        label = digits[len(input)] if whole and getattr(item, "step", 1) in (1, None) else "."
        input += label * len(own)
        if isinstance(item, np.ndarray):
            view += [None] * max(axes_taken(item), 1)
            picked = max(picked, 1 if item.dtype == bool else item.ndim)
        elif not isinstance(item, int):
            view.append(label)
    return moved(input, "".join(arranged(view, "." * picked)))


def written(name: str, args: Call) -> Split | None:
    if (split := getitem(args)) is None:
        return None
    input = split.axes["input"]
    axes = {"input": input, "out": input, name: split.axes["out"]}
    return replace(split, axes=axes, summed=input.replace(".", ""))


BY_NAME: dict[str, Callable[[Call], Split | None]] = {
    "reshape": partial(regrouped, views.reshape, lambda args, shape: {"shape": shape}),
    "flatten": partial(regrouped, views.flatten, lambda args, shape: {}),
    "unflatten": partial(regrouped, views.unflatten, sizes_of),
    "squeeze": partial(regrouped, views.squeeze, squeezed_axes),
    "unsqueeze": partial(regrouped, views.unsqueeze, lambda args, shape: {}),
    **{f.__name__: partial(reordered, f) for f in (views.transpose, views.permute, views.movedim)},
    **dict.fromkeys(("narrow", "split", "chunk", "tensor_split"), all_but_dim),
    "unbind": partial(all_but_dim, kept=False),
    "expand": expand,
    "repeat": repeat,
    "getitem": getitem,
    "setitem": partial(written, "value"),
    "index_put": partial(written, "values"),
}
