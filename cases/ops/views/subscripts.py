"""getitem, setitem and index_put."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from ....adapters.native import EVERY_TYPE
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, other_values, place, table
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data, Role
from ....engine.params import Index as IndexRole
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import subscripts as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import subscripts as bounds
from ....reference.indexing import Writes
from ....reference.subscripts import ALL, read_subscript, with_lengths
from ...common.axes import Shape, stretched
from ...common.invalid import with_last
from ...common.literals import floats
from ...common.moving import draw_scalar
from .shared import X, spec
from .subscript_draws import (
    MAY_REPEAT,
    PHRASES,
    TENSORS,
    TOGETHER,
    draw_subscript,
    subscript_features,
)
from .subscript_replay import fill, most_selected

PARAMS: dict[str, Role] = {"input": Data(), "indices": IndexRole(fill, or_number=True)}
OPTIONS = {
    "tensors": TENSORS,
    "integer": SWITCH,
    "integer_apart": SWITCH,
    "step": SWITCH,
    "repeats": SWITCH,
}
VALUES = ("whole", "broadcast", "0-d", "number", "more_axes")
VALUE_PHRASES = {
    "written": "a {} value",
    "written=whole": "a value of the selection's shape",
    "written=broadcast": "a value that is broadcast",
    "written=number": "a Python number as the value",
    "written=more_axes": "a value of more axes than the selection",
    "value_rank": "a value of {} axes",
    "one_value": "a value of one element",
}


def valid(row: Row) -> bool:
    if row.get("integer_apart") and not (row["integer"] and row["tensors"] in TOGETHER):
        return False
    return row["tensors"] in MAY_REPEAT or not row["repeats"]


def sample_getitem(d: Draw) -> Args:
    shape, indices = draw_subscript(d)
    return {"input": d.data(*shape), "indices": indices}


def sample_write(d: Draw, name: str, basic: bool) -> Args:
    shape, indices = draw_subscript(d, basic)
    selected, kind = read_subscript(shape, indices).shape, d["written"]
    if (kind == "whole" and not selected) or (kind == "broadcast" and set(selected) <= {1}):
        shape, selected = (*shape, 2), (*selected, 2)
        indices += (ALL,) * any(item is ... for item in indices)
    own = {"broadcast": stretched(d, selected) or (1,), "0-d": (), "more_axes": (1, *selected)}
    value = draw_scalar(d) if kind == "number" else d.data(*own.get(kind, selected))
    return {"input": d.data(*shape), "indices": indices, name: value}


def write_features(name: str, args: Call) -> dict[str, Any]:
    found, value = subscript_features(args), args[name]
    selected = read_subscript(args["input"].shape, args["indices"]).shape
    if not np.ndim(value):
        written = "0-d" if isinstance(value, np.ndarray) else "number"
    elif value.ndim > len(selected):
        written = "more_axes"
    else:
        written = "whole" if value.shape == selected else "broadcast"
    found |= {"written": written, "value_rank": np.ndim(value), "one_value": np.size(value) == 1}
    return found | ({"accumulate": args["accumulate"]} if "accumulate" in args else {})


def with_changed_items(args: Call, kind: type, change: Callable[[Any, int], Any]) -> Args:
    """Apply `change(item, length of its axis)` to the slices, or else to the index tensors."""

    def is_chosen(item: Any) -> bool:
        return isinstance(item, kind) and np.asarray(item).dtype != bool

    pairs = with_lengths(args["input"].shape, args["indices"])
    return {"indices": tuple(change(x, own[0]) if is_chosen(x) else x for x, own in pairs)}


def mistakes(args: Call) -> Iterator[Mistake]:
    def says(text: str, kind: type, change: Callable[[Any, int], Any]) -> Mistake:
        return Mistake(text, with_changed_items(args, kind, change))

    def unstepped(item: slice, n: int) -> slice:
        kept = range(n)[item]
        return slice(kept.start, kept.start + len(kept))

    yield from other_values(args, "accumulate", SWITCH) if "accumulate" in args else ()
    if args["input"].size and (found := subscript_features(args))["step"]:
        yield says("the step of a slice is ignored", slice, unstepped)
    if args["input"].size and found["negative_index"]:
        yield says("a negative index is taken as 0", np.ndarray, lambda x, n: x.clip(0))
        yield says("a negative index loses its sign", np.ndarray, lambda x, n: abs(x))


def leniencies(args: Call) -> Iterator[Mistake]:
    with_indices = partial(with_changed_items, args, np.ndarray)
    # These errors mean that the form of the subscript is wrong, and no index in it.
    with suppress(ValueError, TypeError, IndexError):
        yield Mistake("an index is clamped", with_indices(lambda x, n: x.clip(-n, n - 1)))
        yield Mistake("an index wraps around", with_indices(lambda x, n: x % max(n, 1)))


def trace_write(read: Callable[..., Writes], name: str, args: Call, index: Index) -> Trace:
    writes, out = read(args["input"], args["indices"], args[name]), place("out", index)
    own = f"{place('input', index)} = {number(writes.input[index])}"
    position = np.arange(writes.input.size).reshape(writes.input.shape)[index]
    origins = writes.origin[writes.target == position]
    sources = [np.unravel_index(origin, writes.src.shape) for origin in origins]
    rows = [(place(name, at), number(writes.src[at])) for at in sources]
    if not rows:
        return Trace((f"{out} is not selected, so it copies {own}",))
    if len(rows) == 1 and not args.get("accumulate"):
        return Trace((f"{out} copies {' = '.join(rows[0])}",))
    step = f"is the sum of {own} and these" if args.get("accumulate") else "may be any of these"
    return Trace((f"{out} {step}",), table(("element", "value"), rows))


def with_subscript(make: Callable[[tuple[int, ...]], tuple[Any, ...]], rank: int = 1) -> ErrorInput:
    """Replace the subscript by `make(shape)`, and the value by one that would fit any."""

    def changes(args: Args) -> Args | None:
        x = args["input"]
        values: Args = {name: np.ones((), x.dtype) for name in ("value", "values") if name in args}
        return {"indices": make(x.shape), **values} if x.ndim >= rank else None

    return changes


def out_of_range(index: Callable[[int], int]) -> ErrorInput:
    """End the last index tensor in `index(length of its axis)`."""

    def changes(args: Args) -> Args | None:
        items, shape = list(args["indices"]), args["input"].shape
        at = [i for i, x in enumerate(items) if np.ndim(x) and x.dtype.kind == "i"]
        if not at or 0 in read_subscript(shape, args["indices"]).shape:
            return None
        pairs = with_lengths(shape, args["indices"])
        *_, length = (own[0] for x, own in pairs if isinstance(x, np.ndarray) and x.dtype != bool)
        items[at[-1]] = with_last(items[at[-1]], index(length))
        return {"indices": tuple(items)}

    return changes


def is_intricate(args: Args) -> bool:
    """Say whether a tensor's axis is hard to find: some other item is not for exactly one axis."""
    items = args["indices"]
    odd = (x is None or x is ... or (np.asarray(x).dtype == bool and x.ndim != 1) for x in items)
    return len(items) > 1 and any(isinstance(x, np.ndarray) for x in items) and any(odd)


def value_errors(name: str) -> dict[str, ErrorInput]:
    def shaped(make: Callable[[Shape], Shape | None], intricate: bool = False) -> ErrorInput:
        def changes(args: Args) -> Args | None:
            if is_intricate(args) != intricate:
                return None
            selected = read_subscript(args["input"].shape, args["indices"]).shape
            shape = make(selected) if selected and 0 not in selected else None
            return None if shape is None else {name: np.ones(shape, args["input"].dtype)}

        return changes

    return {
        "a value that is too long": shaped(lambda s: (*s[:-1], s[-1] + 1)),
        "a value that is too short": shaped(lambda s: (*s[:-1], s[-1] - 1) if s[-1] > 2 else None),
        "a value with a further axis": shaped(lambda s: (2, *s)),
        "a wrong value for an intricate subscript": shaped(lambda s: (*s[:-1], s[-1] + 1), True),
    }


def zeros(count: int, dtype: str = "int64") -> Array:
    return np.zeros(count, dtype)


TENSOR_ERRORS: Mapping[str, ErrorInput] = {
    "an index one past the end": out_of_range(lambda n: n),
    "an index one before the start": out_of_range(lambda n: -n - 1),
    "too many index tensors": with_subscript(lambda s: tuple(zeros(1) for _ in (*s, 1)), rank=0),
    "indices that do not broadcast": with_subscript(lambda s: (zeros(2), zeros(3)), rank=2),
    "floating indices": with_subscript(lambda s: (zeros(1, "float32"),)),
    "a mask that is too long": with_subscript(lambda s: (np.arange(s[0] + 1) == 0,)),
    "a mask that is too short": with_subscript(lambda s: (np.arange(s[0] - 1) == 0,)),
}
ERRORS: Mapping[str, ErrorInput] = {
    **TENSOR_ERRORS,
    "an integer one past the end": with_subscript(lambda s: (..., s[-1])),
    "an integer one before the start": with_subscript(lambda s: (-s[0] - 1,)),
    "too many integers": with_subscript(lambda s: (0,) * (len(s) + 1), rank=0),
    "too many slices": with_subscript(lambda s: (ALL,) * (len(s) + 1), rank=0),
    "a step of 0": with_subscript(lambda s: (slice(None, None, 0),)),
    "a negative step": with_subscript(lambda s: (slice(None, None, -1),)),
    "two ellipses": with_subscript(lambda s: (..., 0, ...)),
}


def writing(
    reference: Callable[..., Array], read: Callable[..., Writes], name: str, **rest: Any
) -> OpSpec:
    """Return the spec of an operator that writes its parameter `name` through a subscript."""
    trace = partial(trace_write, read, name)
    return OpSpec(
        reference,
        dtypes=EVERY_TYPE,
        params=PARAMS | {name: Data()},
        features=partial(write_features, name),
        explainer=Explainer(trace, mistakes, leniencies, phrases=PHRASES | VALUE_PHRASES),
        memory=elements(most_selected),
        **rest,
    )


CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
TWICE = {"input": X[0], "indices": (np.array([2, 0, 2]),), "values": floats([10, 20, 30])}
SPECS = [
    spec(
        reference.getitem,
        PHRASES,
        params=PARAMS,
        options=Options(OPTIONS, valid),
        sample_inputs=sample_getitem,
        error_inputs=ERRORS,
        features=subscript_features,
        mistakes=mistakes,
        leniencies=leniencies,
        memory=elements(most_selected),
        examples=24,
        known_values=[
            KnownValue(
                "slices", {"input": X, "indices": (-1, None, slice(None, None, 2))}, [[4, 6]]
            ),
            KnownValue("mask", {"input": X, "indices": (X % 2 == 0,)}, [2, 4, 6]),
            # NumPy would put the axis of the index tensor first.
            KnownValue(
                "an integer beside a tensor",
                {"input": CUBE, "indices": (1, ALL, np.array([3, 0]))},
                [[15, 12], [19, 16], [23, 20]],
            ),
        ],
    ),
    writing(
        reference.setitem,
        reference.read_setitem,
        "value",
        bound=bounds.setitem,
        gradient=bounds.setitem_gradient,
        options=Options(OPTIONS | {"written": VALUES}, valid),
        sample_inputs=lambda d: sample_write(d, "value", basic=True),
        error_inputs={**ERRORS, **value_errors("value")},
        known_values=[
            KnownValue(
                "columns",
                {"input": X, "indices": (..., slice(1, None)), "value": floats([[7], [8]])},
                [[1, 7, 7], [4, 8, 8]],
            )
        ],
    ),
    writing(
        reference.index_put,
        reference.read_index_put,
        "values",
        bound=bounds.index_put,
        gradient=bounds.index_put_gradient,
        options=Options(
            {
                "tensors": ("one", "adjacent", "mask", "mask_and_more", "0-d"),
                "repeats": SWITCH,
                "written": VALUES[:3],
                "accumulate": SWITCH,
            },
            valid,
        ),
        sample_inputs=lambda d: (
            sample_write(d, "values", basic=False) | {"accumulate": d["accumulate"]}
        ),
        error_inputs={**TENSOR_ERRORS, **value_errors("values")},
        known_values=[KnownValue("a sum", TWICE | {"accumulate": True}, [21, 2, 43])],
    ),
]
