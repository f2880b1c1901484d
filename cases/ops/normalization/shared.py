"""What the norms share: data with a large mean, and images with channels first or last."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....engine import values
from ....engine.draw import Draw
from ....engine.spec import Args
from ....reference.arguments import Array
from ....reference.standardising import DATA_FORMATS, channel_axis
from ...common import axes

LAYOUT = {"data_format": ("channels_first", "channels_last")}
COST = 4
PHRASES = axes.PHRASES | {"inexact_scalar": "a scalar that float32 does not hold"}


def draw_input(d: Draw, *shape: int) -> Array:
    """Draw data that often have a large mean. Views do more often: kernels treat them apart."""
    if not d.one_in(2 if "layout" in d.row else 4):
        return d.data(*shape)
    noise = d.rng.standard_normal(shape) * d.choice([1, 0.1])
    return values.rounded(d.choice([1000, -30]) + noise, d.dtype)


def draw_image(d: Draw, shape: list[int]) -> Args:
    """Draw `input` and `data_format` for a shape that is given with the channels first."""
    if d.row.get("data_format") != "channels_last":
        return {"input": draw_input(d, *shape)}
    x = draw_input(d, shape[0], *shape[2:], shape[1])
    return {"input": x, "data_format": DATA_FORMATS[len(shape)][1]}


def image_features(args: Mapping[str, Any]) -> dict[str, Any]:
    rank = args["input"].ndim
    if "data_format" not in args:
        return {"rank": rank}
    last = channel_axis(args["data_format"], rank) == -1
    return {"rank": rank, "data_format": LAYOUT["data_format"][last]}


def inexact_in_float32(*scalars: float) -> bool:
    return any(float(np.float32(each)) != each for each in scalars)
