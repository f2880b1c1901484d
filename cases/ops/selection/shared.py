"""What the specs of this family share: masks, fill values and phrases."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.spec import Args, ErrorInput
from ....reference.arguments import Array
from ...common import axes, slices
from ...common.literals import floats
from ...common.moving import draw_scalar, moving

FILLS = ("scalar", "tensor")
CHOSEN = ("some", "none", "all")
"""How many elements of a mask are true."""
VALUE_ERRORS: dict[str, ErrorInput] = {
    "value of 2 elements": lambda a: {"value": np.ones(2, a["input"].dtype)},
}


def draw_mask(d: Draw, shape: axes.Shape) -> Array:
    share = {"some": d.choice([0.5, 0.5, 0.05, 0.95]), "none": 0, "all": 1}[d["chosen"]]
    mask = np.asarray(d.rng.random(shape) < share)
    if d["chosen"] == "some" and mask.size > 1:
        mask.flat[d.rng.choice(mask.size, 2, replace=False)] = True, False
    return mask


def mask_features(mask: Array) -> dict[str, Any]:
    return {"chosen": "none" if not mask.any() else "all" if mask.all() else "some"}


def draw_fill(d: Draw) -> Args:
    return {"value": d.data() if d["fill"] == "tensor" else draw_scalar(d)}


def fill_features(args: Mapping[str, Any]) -> dict[str, Any]:
    return {"fill": FILLS[isinstance(args["value"], np.ndarray)]}


PHRASES = (axes.PHRASES | slices.PHRASES) | {
    "axis=none": "no dim",
    "scaled": "a {} alpha",
    "scaled=one": "an alpha of 1",
    "scaled=fraction": "a fractional alpha",
    "fill": "a {} as value",
    "chosen": "{} of the elements chosen",
    "spare": "more elements in source than the mask takes",
    "scalars": "a scalar as {}",
    "scalars=neither": "two tensors to choose from",
    "scalars=both": "two scalars to choose from",
    "padding": "a padding_idx counted from the {}",
    "padding=none": "no padding_idx",
    "padding_read": "a look-up of the padding row",
    "renorm": "a max_norm",
    "max_norm_of_0": "a max_norm of 0",
    "altered_gradient": "an option that alters the gradient",
    "scalar": "a scalar to search for",
    "batched": "a sequence for each row of values",
    "with_sorter": "a sorter",
    "least_bins": "a minlength of {}",
    "least_bins=none": "no minlength",
    "least_bins=within": "a minlength that adds no bin",
    "least_bins=more": "a minlength that adds bins",
    "weighted": "weights",
}
X = floats([[1, 2, 3], [4, 5, 6]])
moving_spec = partial(moving, phrases=PHRASES)
