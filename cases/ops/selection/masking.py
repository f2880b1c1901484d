"""masked_fill, masked_select, masked_scatter and where."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import BROADCAST
from ....engine.options import Options, Row
from ....engine.params import Data, Mask
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference import masking as reference
from ....reference.arguments import Array
from ...common import axes
from ...common.axes import Shape, describe_broadcast, stretched
from ...common.invalid import resized
from ...common.moving import draw_scalar
from . import shared
from .shared import X, draw_mask, mask_features

OPTIONS = {"rank": axes.RANKS, "broadcast": axes.BROADCASTS, "chosen": shared.CHOSEN}


def valid(row: Row) -> bool:
    # A mask with both values has two elements, so one of its axes cannot be broadcast.
    least = 2 if row["broadcast"] == "second" else 1
    return axes.can_broadcast(row) and (row["chosen"] != "some" or row["rank"] >= least)


def draw_shapes(d: Draw) -> tuple[Shape, Shape]:
    """Draw the shape of the data and the shape of the mask."""
    shape = axes.shape_of(d, d["rank"])
    if d["broadcast"] != "none" or d["chosen"] == "some":
        shape = (*shape[:-2], *(2 if n == 1 else n for n in shape[-2:]))
    if d["broadcast"] == "second" and d["chosen"] == "some":
        return shape, stretched(d, shape, kept=[len(shape) - d.integer(1, 2)])
    if d["broadcast"] == "both":
        shape = tuple(2 if n == 1 else n for n in shape)
    return axes.operand_shapes(d, shape)


def sample_inputs(d: Draw) -> Args:
    data_shape, mask_shape = draw_shapes(d)
    return {"input": d.data(*data_shape), "mask": draw_mask(d, mask_shape)}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    return describe_broadcast(args["input"].shape, args["mask"].shape) | mask_features(args["mask"])


def true_count(args: Mapping[str, Any]) -> int:
    return int(np.broadcast_arrays(args["mask"], args["input"])[0].sum())


def sample_masked_scatter(d: Draw) -> Args:
    args = sample_inputs(d)
    count = true_count(args) + d["spare"] * d.choice([1, d.integer(1, 9), args["input"].size + 1])
    rows = d.choice([rows for rows in (1, 2, 3, 4) if count % rows == 0])
    shapes = [(count,), (rows, count // rows), *[()] * (count == 1)]
    return args | {"source": d.data(*d.choice(shapes))}


def valid_where(row: Row) -> bool:
    return valid(row) and (row["scalars"] != "both" or row["broadcast"] == "none")


def sample_where(d: Draw) -> Args:
    data_shape, mask_shape = draw_shapes(d)
    scalars = d["scalars"]
    # With two scalars the result has a default dtype, so no other dtype can be tested.
    if scalars == "both" and d.dtype not in ("float32", "int64", "bool"):
        scalars = "other"
    shapes = [data_shape, data_shape]
    if scalars == "neither" and d.one_in(2):
        shapes[d.integer(0, 1)] = stretched(d, data_shape)
    values = {
        name: draw_scalar(d) if scalars in (name, "both") else d.data(*shape)
        for name, shape in zip(("input", "other"), shapes, strict=True)
    }
    return {"condition": draw_mask(d, mask_shape)} | values


def where_features(args: Mapping[str, Any]) -> dict[str, Any]:
    mask = args["condition"]
    tensors = {n: args[n].shape for n in ("input", "other") if isinstance(args[n], np.ndarray)}
    scalars = {(): "both", ("input",): "other", ("other",): "input"}.get(tuple(tensors), "neither")
    shape = np.broadcast_shapes(*tensors.values()) if tensors else mask.shape
    return describe_broadcast(shape, mask.shape) | mask_features(mask) | {"scalars": scalars}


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
    return {"source": args["source"].ravel()[: count - 1]} if (count := true_count(args)) else None


def fill_within_source(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Draw a mask that asks for no more elements than `source` has."""
    whole = prod(np.broadcast_shapes(args["input"].shape, args["mask"].shape))
    mask = rng.random(prod(shape)) < 0.5
    mask &= mask.cumsum() * whole <= prod(args["source"].shape) * mask.size
    return np.asarray(mask).reshape(shape)


def mask_mistakes(name: str, args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield Mistake(f"{name} is inverted", {name: np.asarray(~args[name])})


ENDS = np.array([True, False, True])
MASKED = {"input": X, "mask": ENDS}
spec = partial(shared.moving_spec, memory=BROADCAST)

SPECS = [
    spec(
        reference.masked_fill,
        params={"input": Data(), "value": Data(), "mask": Mask()},
        masked=("input", "value"),
        options=Options(OPTIONS | {"fill": shared.FILLS}, valid),
        sample_inputs=lambda d: sample_inputs(d) | shared.draw_fill(d),
        error_inputs=mask_errors("mask", "input") | shared.VALUE_ERRORS,
        features=lambda args: features(args) | shared.fill_features(args),
        mistakes=partial(mask_mistakes, "mask"),
        known_values=[KnownValue("broadcast", MASKED | {"value": -1}, [[-1, 2, -1], [-1, 5, -1]])],
    ),
    spec(
        reference.masked_select,
        params={"input": Data(), "mask": Mask()},
        options=Options(OPTIONS, valid),
        sample_inputs=sample_inputs,
        error_inputs=mask_errors("mask", "input"),
        features=features,
        mistakes=partial(mask_mistakes, "mask"),
        known_values=[KnownValue("broadcast", MASKED, [1, 3, 4, 6])],
    ),
    spec(
        reference.masked_scatter,
        params={"input": Data(), "source": Data(), "mask": Mask(fill_within_source)},
        masked=("input",),
        options=Options(OPTIONS | {"spare": (False, True)}, valid),
        sample_inputs=sample_masked_scatter,
        error_inputs=mask_errors("mask", "input") | {"source one shorter": source_too_short},
        features=lambda args: features(args) | {"spare": args["source"].size > true_count(args)},
        known_values=[KnownValue("in_order", MASKED | {"source": -X}, [[-1, 2, -2], [-3, 5, -4]])],
    ),
    spec(
        reference.where,
        params={
            "input": Data(),
            "other": Data(),
            "condition": Mask(lambda args, shape, rng, number: rng.random(shape) < 0.5),
        },
        masked=("input", "other"),
        options=Options(OPTIONS | {"scalars": ("neither", "other", "input", "both")}, valid_where),
        sample_inputs=sample_where,
        error_inputs=mask_errors("condition", "input", "other"),
        features=where_features,
        mistakes=partial(mask_mistakes, "condition"),
        known_values=[
            KnownValue("scalar", {"condition": ENDS, "input": X[0], "other": 0.5}, [1, 0.5, 3])
        ],
    ),
]
