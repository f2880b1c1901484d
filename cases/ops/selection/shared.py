"""What the specs of this family share: index tensors, masks, fill values and phrases."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import place, table
from ....engine.results import TextTable
from ....engine.spec import Args, ErrorInput
from ....reference.arguments import Array
from ...common import axes
from ...common.invalid import with_last
from ...common.literals import floats
from ...common.moving import draw_scalar, moving

SWITCH = (False, True)
FILLS = ("scalar", "tensor")
CHOSEN = ("some", "none", "all")
"""How many elements of a mask are true."""
VALUE_ERRORS: dict[str, ErrorInput] = {
    "value of 2 elements": lambda a: {"value": np.ones(2, a["input"].dtype)},
}


def draw_index(d: Draw, size: int, count: int, exactly: bool = False) -> Array:
    """Draw about `count` indices below `size`. They follow `repeats` and `negative_index`."""
    repeats = d.row.get("repeats")
    if repeats is False or count == 0:
        count = min(count, size) if exactly or count < 2 or d.one_in(2) else size
        index = d.rng.permutation(size)[:count]
    else:
        count = count if exactly else max(count, 2)
        # A small pool sends many values to one position, where threads collide.
        pool = d.rng.integers(0, size, d.choice([4 * count + 1, 3, 4 * count + 1, 1]))
        pool[:2] = (size - 1, 0)[: len(pool)]
        index = pool[d.rng.integers(0, len(pool), count)]
        if repeats:
            index[-1:] = index[:1]
    # Some kernels copy a run of consecutive indices at once.
    if d.one_in(5):
        index.sort()
    if d.row.get("negative_index"):
        index -= size * ((d.rng.random(count) < 0.5) | (np.arange(count) == 0))
    return index.astype(d.row.get("index_dtype", "int64"))


def index_features(index: Array, size: int) -> dict[str, Any]:
    return {
        "index_rank": index.ndim,
        "repeats": np.bincount(index.ravel() % max(size, 1)).max(initial=0) > 1,
        "negative_index": (index < 0).any(),
        "index_dtype": index.dtype.name,
    }


def index_errors(
    name: str, size: Callable[[Args], int], from_end: bool = False
) -> dict[str, ErrorInput]:
    errors: dict[str, ErrorInput] = {
        "index one past the end": lambda a: {name: with_last(a[name], size(a))},
        "index one before the start": lambda a: {name: with_last(a[name], -size(a) - 1)},
        "index of floats": lambda a: {name: a[name].astype(np.float32)},
    }
    if not from_end:
        errors["index of -1"] = lambda a: {name: with_last(a[name], -1)}
    return errors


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


def terms_table(name: str, x: Array, at: Array) -> TextTable:
    """Return a table of the elements of `x` at the flat positions `at`."""
    rows = ((place(name, np.unravel_index(k, x.shape)), x.flat[k]) for k in at)
    return table(("term", "value"), rows)


PHRASES = axes.PHRASES | {
    "axis=none": "no dim",
    "index_rank": "an index of {} axes",
    "index_dtype": "an {} index",
    "repeats": "repeated indices",
    "negative_index": "a negative index",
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
