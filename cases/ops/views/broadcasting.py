"""expand, repeat and broadcast_tensors."""

from collections.abc import Iterator
from functools import partial
from itertools import zip_longest
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.memory_estimates import broadcast_size, elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Shape
from ....engine.spec import Args, KnownValue
from ....reference import views as reference
from ....reference.arguments import Array, Call
from ....reference.shape import integer_list
from ...common.axes import RANKS, shape_of, stretched
from ...common.invalid import resized
from ...common.moving import draw_tiling
from .shared import X, edited, spec

NEW_AXES = {"new_axes": "new leading axes"}
COUNTS = {"two": (2, 2), "one": (1, 1), "few": (3, 5)}


def sample_expand(d: Draw) -> Args:
    new = d.integer(1, min(6 - d["rank"], 2)) * d["new_axes"]
    size = list(shape_of(d, new + d["rank"]))
    own = size[new:]
    for axis in d.some(range(len(own))) if d["stretched"] else ():
        own[axis], size[new + axis] = 1, size[new + axis] + (size[new + axis] == 1)
    if d["inferred"]:
        # Where every axis is stretched, the first is kept after all.
        kept = [axis for axis, n in enumerate(own) if n == size[new + axis]] or [0]
        size[new + d.choice(kept)] = -1
    return {"input": d.data(*own), "size": d.sequence(size)}


def expand_features(args: Call) -> dict[str, Any]:
    own, size = args["input"].shape, integer_list("size", args["size"])
    return {
        "rank": len(own),
        "new_axes": len(size) > len(own),
        "stretched": any(m not in (n, -1) for n, m in zip(own[::-1], size[::-1], strict=False)),
        "inferred": -1 in size,
    }


def expanded_size(args: Call) -> int:
    pairs = zip_longest(args["input"].shape[::-1], integer_list("size", args["size"])[::-1])
    return prod(max(m or 1, 1) if n in (1, None) else n for n, m in pairs)


def plausible_size(args: Call, count: int) -> list[int]:
    return [2 if n == 1 else n for n in (*[1] * count, *args["input"].shape)][-count:]


def longer_axis(args: Args, length: Any) -> Args | None:
    """Ask for another length of the input's longest axis, if that is longer than 1."""
    own = args["input"].shape
    if max(own, default=1) < 2:
        return None
    at = int(np.argmax(own))
    return {"size": [*own[:at], length(own[at]), *own[at + 1 :]]}


def sample_repeat(d: Draw) -> Args:
    x, repeats = draw_tiling(d, d["rank"] + d["new_axes"])
    return {"input": x, "repeats": repeats}


def repeat_features(args: Call) -> dict[str, Any]:
    rank, repeats = args["input"].ndim, integer_list("repeats", args["repeats"])
    return {"rank": rank, "new_axes": len(repeats) > rank, "no_copies": 0 in repeats}


def repeat_mistakes(args: Call) -> Iterator[Mistake]:
    def in_a_row(axis: int, count: int, out: Array) -> Array:
        order = np.arange(out.shape[axis]) // count
        return out.take(order, axis)

    for axis, count in enumerate(integer_list("repeats", args["repeats"])):
        if count > 1:
            says = f"each slice along axis {axis} is repeated in a row, as by repeat_interleave"
            yield Mistake(says, moves={"out": partial(in_a_row, axis, count)})


def sample_broadcast(d: Draw) -> Args:
    count = d.integer(*COUNTS[d["count"]])
    whole = shape_of(d, d["rank"], cost=count)
    shapes = [whole] * count
    if d["stretched"]:
        shapes = [stretched(d, whole) if d.one_in(2) else whole for _ in range(count)]
        first = d.integer(0, count - 1)
        shapes[first] = stretched(d, whole)
        if len(set(shapes)) == 1 or max(map(len, shapes)) < len(whole):
            shapes[first - 1] = whole
    return {"tensors": d.sequence([d.data(*shape) for shape in shapes])}


def valid_broadcast(row: Row) -> bool:
    return not row["stretched"] or (row["rank"] > 0 and row["count"] != "one")


def broadcast_features(args: Call) -> dict[str, Any]:
    shapes = [x.shape for x in args["tensors"]]
    return {
        "rank": max(map(len, shapes)),
        "count": {1: "one", 2: "two"}.get(len(shapes), "few"),
        "stretched": len(set(shapes)) > 1,
        "new_axes": len(set(map(len, shapes))) > 1,
        "scalar": () in shapes,
    }


def one_longer(args: Args) -> Args | None:
    x = max(args["tensors"], key=np.size)
    if x.size < 2:
        return None
    return {"tensors": [*args["tensors"], resized(x, int(np.argmax(x.shape)), 1)]}


SPECS = [
    spec(
        reference.expand,
        NEW_AXES | {"stretched": "an axis of length 1 stretched", "inferred": "a length of -1"},
        params={"input": Data(), "size": Shape(plausible_size)},
        options=Options(
            {"rank": RANKS, "stretched": (True, False), "new_axes": SWITCH, "inferred": SWITCH},
            lambda row: row["rank"] >= row["stretched"] + row["inferred"],
        ),
        sample_inputs=sample_expand,
        error_inputs={
            "an axis made twice as long": lambda a: longer_axis(a, lambda n: 2 * n),
            "an axis cut to length 1": lambda a: longer_axis(a, lambda n: 1),
            "a length of -2": lambda a: longer_axis(a, lambda n: -2),
            "a new axis of length -1": edited("size", lambda n: [-1, *n] if len(n) < 6 else None),
            "too few lengths": lambda a: (
                {"size": a["input"].shape[1:]} if a["input"].ndim else None
            ),
        },
        features=expand_features,
        memory=elements(expanded_size),
        known_values=[
            KnownValue("rows", {"input": X[:, :1], "size": (1, -1, 2)}, [[[1, 1], [4, 4]]])
        ],
    ),
    spec(
        reference.repeat,
        NEW_AXES | {"no_copies": "a count of 0"},
        options=Options(
            {"rank": RANKS, "new_axes": SWITCH, "no_copies": SWITCH},
            lambda row: row["rank"] + row["new_axes"] >= row["no_copies"],
        ),
        sample_inputs=sample_repeat,
        error_inputs={
            "a negative count": edited("repeats", lambda n: [*n[:-1], -1]),
            "too few counts": lambda a: (
                {"repeats": [2] * (a["input"].ndim - 1)} if a["input"].ndim else None
            ),
        },
        features=repeat_features,
        mistakes=repeat_mistakes,
        memory=elements(lambda a: a["input"].size * prod(integer_list("repeats", a["repeats"]))),
        known_values=[
            KnownValue("rows", {"input": X[0], "repeats": (2, 2)}, [[1, 2, 3, 1, 2, 3]] * 2)
        ],
    ),
    spec(
        reference.broadcast_tensors,
        {
            "count": "{} tensors",
            "count=one": "one tensor",
            "stretched": "tensors of different shapes",
            "new_axes": "tensors of different ranks",
            "scalar": "a 0-d tensor",
        },
        params={"tensors": Data()},
        options=Options(
            {"rank": RANKS, "count": tuple(COUNTS), "stretched": (True, False)}, valid_broadcast
        ),
        sample_inputs=sample_broadcast,
        error_inputs={"a tensor one longer": one_longer},
        features=broadcast_features,
        memory=elements(
            lambda a: len(a["tensors"]) * broadcast_size(*(x.shape for x in a["tensors"]))
        ),
        known_values=[
            KnownValue(
                "grid",
                {"tensors": [X[0, :2], X[:, :1]]},
                ([[1, 2], [1, 2]], [[1, 1], [4, 4]]),
            )
        ],
    ),
]
