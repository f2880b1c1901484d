"""max_unpool1d, max_unpool2d and max_unpool3d."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ....adapters.native import FLOATS
from ....engine.draw import Draw
from ....engine.explainer import Explainer, place, table
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH
from ....engine.params import Data, Index
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import unpooling as reference
from ....reference.arguments import Array, integer
from ....reference.bounds import pooling as bounds
from ....reference.pool_windows import read_steps
from ....reference.unpooling import inferred_sides, read_unpooling
from ...common.indices import INDEX_DTYPES, below
from ...common.invalid import resized, with_last
from ...common.literals import image
from . import windows


def sample_inputs(rank: int, d: Draw) -> Args:
    leading, slides = windows.draw_windows(d, rank, odd=1)
    counts = [s.count for s in slides]
    if d["repeats"]:
        counts[-1] = max(counts[-1], 2)
    args = windows.step_arguments(d, slides)
    sides = inferred_sides(counts, read_steps(rank, **args))
    if d["output_size"] != "inferred":
        sides = tuple(
            max(side + d.choice([0, 1, -1]) * d.integer(0, s.stride - 1), n)
            for side, n, s in zip(sides, counts, slides, strict=True)
        )
        whole = (1, *leading)[-2:] if d["output_size"] == "shape" else ()
        args["output_size"] = d.sequence((*whole, *sides))
    index = d.rng.random((prod(leading), prod(sides))).argsort(1)[:, : prod(counts)]
    if d["repeats"]:
        # Overlapping windows often have one maximum in common.
        again = d.rng.random(index.shape) < 0.3
        again[:, 1] = True
        index = np.where(again, np.roll(index, 1, 1), index)
        index[:, 0] = index[:, 1]
    x = d.data(*leading, *counts)
    return args | {"input": x, "indices": index.reshape(x.shape).astype(d["index_dtype"])}


def features(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call, given = read_unpooling(rank, **args), args["output_size"]
    form = "inferred" if given is None else "sides" if len(given) == rank else "shape"
    return windows.step_features(rank, args) | {
        "spatial": rank,
        "batched": call.input.ndim == rank + 2,
        "output_size": form,
        "repeats": (np.diff(np.sort(call.planes(call.indices))) == 0).any(),
        "index_dtype": args["indices"].dtype.name,
    }


def trace(rank: int, args: Mapping[str, Any], index: tuple[int, ...]) -> Trace:
    call, plane = read_unpooling(rank, **args), index[:-rank]
    flat = np.ravel_multi_index(index[-rank:], call.sides)
    hits = [(*plane, *at) for at in np.argwhere(call.indices[plane] == flat)]
    outcome = "it takes any one value with that index" if hits else "no index names it, so it is 0"
    rows = ((place("input", at), call.input[at]) for at in hits)
    step = f"{place('out', index)} is pixel {flat} of its plane: {outcome}"
    return Trace((step,), table(("source", "value"), rows))


def max_unpool(function: Callable[..., Array], rank: int, x: Any, index: Any, right: Any) -> OpSpec:
    """Return a spec with the known value that unpooling `x` by a kernel of 2 gives `right`."""

    def sides(args: Mapping[str, Any]) -> tuple[int, ...]:
        """Return the output's sides. Only the shapes of the tensors are read."""
        if args["output_size"] is not None:
            return tuple(integer("output_size", n) for n in args["output_size"][-rank:])
        return inferred_sides(args["input"].shape[-rank:], read_steps(rank, **args))

    def a_stride_too_long(args: Args) -> Args:
        *rest, last = sides(args | {"output_size": None})
        return {"output_size": (1, 1, *rest, last + read_steps(rank, **args)[1][-1])}

    options = windows.window_options(
        rank,
        padding=windows.forms(rank, windows.PADDINGS),
        output_size=("inferred", "sides", "shape"),
        repeats=SWITCH,
        **INDEX_DTYPES,
    )
    known = {"input": image(x), "indices": np.array([[index]], np.int64), "kernel_size": 2}
    return OpSpec(
        function,
        bound=partial(bounds.max_unpool, rank),
        gradient=partial(bounds.max_unpool_gradient, rank),
        dtypes=(*FLOATS, "int64"),
        params={"input": Data(), "indices": Index(below(lambda a: prod(sides(a))))},
        options=replace(options, extension=lambda row: row["index_dtype"] == "int32"),
        sample_inputs=partial(sample_inputs, rank),
        error_inputs={
            "index one past the end": lambda a: {
                "indices": with_last(a["indices"], prod(sides(a)))
            },
            "index of -1": lambda a: {"indices": with_last(a["indices"], -1)},
            "indices of floats": lambda a: {"indices": a["indices"].astype(np.float32)},
            "indices one longer": lambda a: {"indices": resized(a["indices"], -1, 1)},
            "output_size one stride too long": a_stride_too_long,
            "output_size one value more": lambda a: {"output_size": (1, 1, 1, *sides(a))},
        },
        features=partial(features, rank),
        explainer=Explainer(partial(trace, rank), phrases=windows.PHRASES),
        examples=10,
        memory=elements(lambda a: prod(a["input"].shape[:-rank]) * prod(sides(a))),
        known_values=[KnownValue("zeros_elsewhere", known, right)],
    )


SPECS = [
    max_unpool(reference.max_unpool1d, 1, [5, 4], [1, 2], [0, 5, 4, 0]),
    max_unpool(reference.max_unpool2d, 2, [[5, 4]], [[4, 3]], [[[[0, 0, 0, 4], [5, 0, 0, 0]]]]),
    max_unpool(reference.max_unpool3d, 3, [[[8]]], [[[3]]], [0, 0, 0, 8, 0, 0, 0, 0]),
]
