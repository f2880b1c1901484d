"""What the scans and the softmaxes share: they work along one `dim`, and may take a `dtype`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ...adapters.native import WIDE_FLOATS
from ...engine import values
from ...engine.draw import Draw
from ...engine.explainer import Index, Mistake
from ...engine.spec import Args, ErrorInput
from ...reference.arguments import Array
from . import axes

CONVERSIONS = ("none", "same", "other")
"""Which type the `dtype` argument names, compared with the input's."""
PHRASES = axes.PHRASES | {
    "conversion": "a dtype argument for the {} type",
    "conversion=none": "no dtype argument",
    "computed_in": "arithmetic in {}",
}


def draw_dtype(d: Draw) -> str | None:
    if d["conversion"] != "other":
        return d.dtype if d["conversion"] == "same" else None
    targets = WIDE_FLOATS if "float" in d.dtype else ("int64", "int32", *WIDE_FLOATS)
    return d.choice([name for name in targets if name != d.dtype])


def dim_features(args: Mapping[str, Any]) -> dict[str, Any]:
    found = axes.describe_axis(args["input"].ndim, args["dim"] or 0)
    if "dtype" not in args:
        return found
    own, asked = args["input"].dtype.name, args["dtype"]
    kind = "none" if asked is None else "same" if asked == own else "other"
    return found | {"conversion": kind, "computed_in": asked or own}


def logits(d: Draw, shape: tuple[int, ...]) -> Array:
    """Draw data. Some span the range in which exp overflows or underflows in some format."""
    if not d.one_in(3):
        return d.data(*shape)
    return values.rounded(d.rng.uniform(-1, 1, shape) * d.choice([12, 60, 100, 800]), d.dtype)


def dim_errors_where(holds: Callable[[Args], bool]) -> dict[str, ErrorInput]:
    """Return the `dim` errors for some calls only. The others take another path in a kernel."""

    def limited(error: ErrorInput) -> ErrorInput:
        return lambda args: error(args) if holds(args) else None

    return {name: limited(error) for name, error in axes.dim_errors().items()}


def slice_through(x: Array, dims: tuple[int, ...], index: Index) -> Array:
    """Return, as a vector, the elements whose index differs from `index` only along `dims`."""
    free = {dim % max(x.ndim, 1) for dim in dims}
    return np.ravel(x[tuple(slice(None) if axis in free else at for axis, at in enumerate(index))])


def other_dims(args: Mapping[str, Any]) -> Iterator[Mistake]:
    rank, dim = args["input"].ndim, args["dim"]
    for other in range(rank):
        if not isinstance(dim, int) or other != dim % rank:
            yield Mistake(f"dim={other} in place of {dim}", {"dim": other})


def clamped_dim(args: Mapping[str, Any]) -> Iterator[Mistake]:
    rank = max(args["input"].ndim, 1)
    if isinstance(args["dim"], int) and not -rank <= args["dim"] < rank:
        yield Mistake("dim is clamped", {"dim": 0 if args["dim"] < 0 else rank - 1})
