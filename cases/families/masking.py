"""Cases for selecting by a mask."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...engine.draw import Draw
from ...engine.options import Options, Row
from ...reference.arguments import Array
from ..common.axes import (
    BROADCASTS,
    RANKS,
    Shape,
    can_broadcast,
    describe_broadcast,
    operand_shapes,
    shape_of,
    stretched,
)
from ..common.moving import moving
from ..define import Args, ErrorInput, resized

FILLS = ("scalar", "tensor")
SHARES = ("some", "none", "all")
MASK_OPTIONS = {"rank": RANKS, "broadcast": BROADCASTS, "chosen": SHARES}


def fill_value(d: Draw, kind: str) -> Any:
    if kind == "tensor":
        return d.data()
    # A Python float has digits that the tensor's type may lack.
    inexact = "float" in d.dtype and d.one_in(2)
    return float(d.rng.standard_normal()) if inexact else d.data().item()


def describe_fill(args: Mapping[str, Any]) -> dict[str, Any]:
    return {"fill": FILLS[isinstance(args["value"], np.ndarray)]}


def mask_of(d: Draw, shape: Shape) -> Array:
    share = {"some": d.choice([0.5, 0.5, 0.05, 0.95]), "none": 0, "all": 1}[d["chosen"]]
    mask = np.asarray(d.rng.random(shape) < share)
    if d["chosen"] == "some" and mask.size > 1:
        mask.flat[d.rng.choice(mask.size, 2, replace=False)] = True, False
    return mask


def describe_mask(mask: Array) -> dict[str, Any]:
    return {"chosen": "none" if not mask.any() else "all" if mask.all() else "some"}


def mask_fits(row: Row) -> bool:
    """A mask that holds in some places has two elements, so it keeps an axis."""
    least = 2 if row["broadcast"] == "second" else 1
    return can_broadcast(row) and (row["chosen"] != "some" or row["rank"] >= least)


def masked_shapes(d: Draw) -> tuple[Shape, Shape]:
    """That of the data, and that of the mask."""
    shape = shape_of(d, d["rank"])
    if d["broadcast"] != "none" or d["chosen"] == "some":
        shape = (*shape[:-2], *(2 if n == 1 else n for n in shape[-2:]))
    if d["broadcast"] == "second" and d["chosen"] == "some":
        return shape, stretched(d, shape, kept=[len(shape) - d.integer(1, 2)])
    if d["broadcast"] == "both":
        shape = tuple(2 if n == 1 else n for n in shape)
    return operand_shapes(d, shape)


def masked_arguments(d: Draw) -> Args:
    own, theirs = masked_shapes(d)
    return {"input": d.data(*own), "mask": mask_of(d, theirs)}


def describe_masked(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_broadcast(args["input"].shape, args["mask"].shape) | describe_mask(args["mask"])


def wanted(args: Mapping[str, Any]) -> int:
    return int(np.broadcast_arrays(args["mask"], args["input"])[0].sum())


def masked_scatter_arguments(d: Draw) -> Args:
    args = masked_arguments(d)
    count = wanted(args) + d["spare"] * d.choice([1, d.integer(1, 9), args["input"].size + 1])
    rows = d.choice([rows for rows in (1, 2, 3, 4) if count % rows == 0])
    shapes = [(count,), (rows, count // rows), *[()] * (count == 1)]
    return args | {"source": d.data(*d.choice(shapes))}


def describe_masked_scatter(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_masked(args) | {"spare": args["source"].size > wanted(args)}


def where_fits(row: Row) -> bool:
    return mask_fits(row) and (row["scalars"] != "both" or row["broadcast"] == "none")


def where_arguments(d: Draw) -> Args:
    own, theirs = masked_shapes(d)
    scalars = d["scalars"]
    # Two scalars give a result of the default type of their kind.
    if scalars == "both" and d.dtype not in ("float32", "int64", "bool"):
        scalars = "other"
    shapes = [own, own]
    if scalars == "neither" and d.one_in(2):
        shapes[d.integer(0, 1)] = stretched(d, own)
    values = {
        name: fill_value(d, "scalar") if scalars in (name, "both") else d.data(*shape)
        for name, shape in zip(("input", "other"), shapes, strict=True)
    }
    return {"condition": mask_of(d, theirs)} | values


def describe_where(args: Mapping[str, Any]) -> dict[str, Any]:
    mask = args["condition"]
    tensors = {n: args[n].shape for n in ("input", "other") if isinstance(args[n], np.ndarray)}
    scalars = {(): "both", ("input",): "other", ("other",): "input"}.get(tuple(tensors), "neither")
    shape = np.broadcast_shapes(*tensors.values()) if tensors else mask.shape
    return describe_broadcast(shape, mask.shape) | describe_mask(mask) | {"scalars": scalars}


def mask_errors(name: str, *others: str) -> dict[str, ErrorInput]:
    def too_long(args: Args) -> Args | None:
        shape = np.broadcast_shapes(*(np.shape(args[other]) for other in others))
        if not shape or shape[-1] == 1:
            return None
        mask = np.atleast_1d(args[name])
        return {name: resized(mask, -1, shape[-1] + 1 - mask.shape[-1])}

    return {
        f"{name} one longer": too_long,
        f"{name} of integers": lambda a: {name: a[name].astype(np.int64)},
        f"{name} of floats": lambda a: {name: a[name].astype(np.float32)},
    }


def source_too_short(args: Args) -> Args | None:
    return {"source": args["source"].ravel()[: count - 1]} if (count := wanted(args)) else None


VALUE_ERRORS: dict[str, ErrorInput] = {
    "value of 2 elements": lambda a: {"value": np.ones(2, a["input"].dtype)},
}

DEFINITIONS = (
    moving(
        "masked_fill",
        Options(MASK_OPTIONS | {"fill": FILLS}, mask_fits),
        lambda d: masked_arguments(d) | {"value": fill_value(d, d["fill"])},
        lambda args: describe_masked(args) | describe_fill(args),
        mask_errors("mask", "input") | VALUE_ERRORS,
    ),
    moving(
        "masked_select",
        Options(MASK_OPTIONS, mask_fits),
        masked_arguments,
        describe_masked,
        mask_errors("mask", "input"),
    ),
    moving(
        "masked_scatter",
        Options(MASK_OPTIONS | {"spare": (False, True)}, mask_fits),
        masked_scatter_arguments,
        describe_masked_scatter,
        mask_errors("mask", "input") | {"source one shorter": source_too_short},
    ),
    moving(
        "where",
        Options(MASK_OPTIONS | {"scalars": ("neither", "other", "input", "both")}, where_fits),
        where_arguments,
        describe_where,
        mask_errors("condition", "input", "other"),
    ),
)
