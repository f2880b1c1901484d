"""index_copy and index_reduce, which write whole slices."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, EVERY_TYPE, NUMBERS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.options import Options
from ....engine.params import Data, Role
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import placement as reference
from ....reference import selection
from ....reference.arguments import Array
from ....reference.bounds import placement as bounds
from ...common import axes, slices
from ...common.along_dim import other_dims
from ...common.indices import INDEX_DTYPES, index_leniencies, slice_size
from ...common.literals import floats

PARAMS: dict[str, Role] = {"input": Data(), "source": Data(), "index": slices.INDEX}
PHRASES = (axes.PHRASES | slices.PHRASES) | {
    "repeats_over_126": "an index repeated over 126 times",
    "single_values": "slices of one element in a tensor of several axes",
    "source_equals_input": "a value of source that equals the one in its place",
}


def sample_inputs(d: Draw) -> Args:
    options = {name: d[name] for name in ("reduce", "include_self") if name in d.row}
    return slices.sample_with_source(d) | options


def targets(args: Mapping[str, Any]) -> Array:
    """Return the flat position in `input` to which each element of `source` goes."""
    return selection.targets(args["input"], args["dim"], args["index"]).ravel()


def reducing_features(args: Mapping[str, Any]) -> dict[str, Any]:
    target = targets(args)
    old, new = args["input"].ravel()[target], args["source"].ravel()
    return slices.features(args) | {
        "reduce": args["reduce"],
        "include_self": args["include_self"],
        "repeats_over_126": np.bincount(target).max(initial=0) > 126,
        "single_values": args["input"].ndim > 1 and slice_size(args) == 1,
        "source_equals_input": (old == new).any(),
    }


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    x, out = args["input"], place("out", index)
    own = f"{place('input', index)} = {number(x[index])}"
    sent = args["source"].ravel()[targets(args) == np.arange(x.size).reshape(x.shape)[index]]
    if not sent.size:
        return Trace((f"no index names {out}, so it keeps {own}",))
    outcome = "any one of them takes the place of"
    if "reduce" in args:
        outcome = f"it is their {args['reduce']}, {'with' if args['include_self'] else 'without'}"
    return Trace((f"{out} is sent {numbers(sent)} from source", f"{outcome} {own}"))


def reducing_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "include_self", (True, False))
    yield from other_values(args, "reduce", reference.INDEX_REDUCTIONS)
    yield from other_dims(args)


COLUMNS = {"input": floats([[1, 2, 3], [4, 5, 6]]), "dim": 1, "source": floats([[7, 8], [9, 0]])}
TWICE = COLUMNS | {"index": np.array([2, 2])}

SPECS = [
    OpSpec(
        reference.index_copy,
        bound=bounds.index_copy,
        gradient=bounds.index_copy_gradient,
        dtypes=EVERY_TYPE + COMPLEX,
        params=PARAMS,
        options=Options(slices.OPTIONS, slices.valid),
        sample_inputs=sample_inputs,
        error_inputs=slices.ERRORS_WITH_SOURCE,
        features=slices.features,
        explainer=Explainer(trace, other_dims, index_leniencies, phrases=PHRASES),
        examples=12,
        memory=slices.MEMORY,
        known_values=[
            KnownValue("columns", COLUMNS | {"index": np.array([2, 0])}, [[8, 2, 7], [0, 5, 9]])
        ],
    ),
    OpSpec(
        reference.index_reduce,
        bound=bounds.index_reduce,
        gradient=bounds.index_reduce_gradient,
        dtypes=NUMBERS,
        params=PARAMS,
        options=Options(
            {"reduce": reference.INDEX_REDUCTIONS, "include_self": (True, False)}
            | slices.OPTIONS
            | INDEX_DTYPES,
            slices.valid,
            usual={"repeats": True},
        ),
        sample_inputs=sample_inputs,
        error_inputs=slices.ERRORS_WITH_SOURCE | {"unknown reduce": lambda a: {"reduce": "median"}},
        features=reducing_features,
        explainer=Explainer(trace, reducing_mistakes, index_leniencies, phrases=PHRASES),
        examples=32,
        memory=slices.MEMORY,
        known_values=[
            KnownValue("prod", TWICE | {"reduce": "prod"}, [[1, 2, 168], [4, 5, 0]]),
            KnownValue("mean", TWICE | {"reduce": "mean"}, [[1, 2, 6], [4, 5, 5]]),
            KnownValue("amax", TWICE | {"reduce": "amax"}, [[1, 2, 8], [4, 5, 9]]),
            KnownValue(
                "without_self",
                TWICE | {"reduce": "amin", "include_self": False},
                [[1, 2, 7], [4, 5, 0]],
            ),
        ],
    ),
]
