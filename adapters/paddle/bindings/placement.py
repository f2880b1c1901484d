from typing import Any

import numpy as np

from ...binding import Binding
from ...call_meta import Unusable
from ...transforms import Transform
from .shape import only_int32
from .views import length_along

LISTED = {"dim": "axes", "start": "starts", "end": "ends", "step": "strides"}
"""Paddle's slice_scatter takes a list for each of these, with a value for each axis."""


def to_lists(args: dict[str, Any]) -> None:
    defaults = {"dim": 0, "start": 0, "end": length_along(args), "step": 1}
    args.update({LISTED[name]: [args.pop(name, default)] for name, default in defaults.items()})


def from_lists(args: dict[str, Any]) -> None:
    if any(len(args[native]) != 1 for native in LISTED.values()):
        raise Unusable("its several axes have no counterpart in torch's slice_scatter")
    args.update({name: args.pop(native)[0] for name, native in LISTED.items()})


def element_size(args: dict[str, Any]) -> int:
    name = str(args["input"].dtype)
    return 2 if name == "bfloat16" else np.dtype(name).itemsize


def to_bytes(args: dict[str, Any]) -> None:
    if "storage_offset" in args:
        args["storage_offset"] *= element_size(args)


def from_bytes(args: dict[str, Any]) -> None:
    if "storage_offset" in args:
        args["storage_offset"], rest = divmod(args["storage_offset"], element_size(args))
        if rest:
            raise Unusable("its offset lies inside an element")


BINDINGS = {
    "slice_scatter": Binding(
        "paddle.slice_scatter",
        rename={"src": "value"},
        transforms=(Transform(to_lists, from_lists),),
        note="The axis, the start, the end and the step are lists, and have no defaults.",
    ),
    "select_scatter": Binding("paddle.select_scatter", rename={"src": "values"}),
    "diagonal_scatter": Binding(
        "paddle.diagonal_scatter",
        rename={"src": "y", "dim1": "axis1", "dim2": "axis2"},
        lacks=only_int32("offset"),
    ),
    "as_strided": Binding(
        "paddle.as_strided",
        rename={"size": "shape", "storage_offset": "offset"},
        transforms=(Transform(to_bytes, from_bytes),),
        note="The offset counts bytes, and not elements.",
    ),
}
