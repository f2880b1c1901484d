"""gather, the scatters and one_hot."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ...adapters.native import EVERY_TYPE
from ...engine import params
from ...engine.draw import Draw
from ...engine.explainer import Explainer, Index, Mistake, number, other_values, place, table
from ...engine.memory_estimates import PER_ELEMENT
from ...engine.options import Options, Row
from ...engine.results import Trace
from ...engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ...reference import indexing as reference
from ...reference.arguments import Array, integer
from ...reference.bounds import complex_reductions
from ...reference.bounds import indexing as bounds
from ...reference.indexing import COMBINE, positions, read_scatter
from ..common.along_dim import other_dims
from ..common.axes import AXIS_OPTIONS, Shape, axis_and_dim, describe_axis, dim_errors, has_axis
from ..common.complex_specs import extended, linear, turned, with_complex
from ..common.indices import INDEX_DTYPES, below, index_leniencies, length_along, shape_and_count
from ..common.invalid import resized, with_last
from ..common.literals import floats, ones
from ..common.moving import draw_scalar


def options(**more: tuple[Any, ...]) -> Options:
    def valid(row: Row) -> bool:
        if row["rank"] == 0 and (row["repeats"] or row.get("src") == "larger"):
            return False
        return has_axis(row) and (row["rank"] > 1 or not row["index_smaller"])

    own = {"index_smaller": (False, True), "repeats": (False, True)}
    return Options(
        AXIS_OPTIONS | own | INDEX_DTYPES | more,
        valid,
        extension=lambda row: row["index_dtype"] == "int32",
        no_bool=lambda row: row.get("reduce") == "mean",
    )


def sample_gather(d: Draw) -> Args:
    axis, dim = axis_and_dim(d, d["rank"])
    if d["rank"] == 0:
        return {"input": d.data(), "dim": dim, "index": np.zeros((), d["index_dtype"])}
    shape, count = shape_and_count(d, axis)
    size, others = shape[axis], (*shape[:axis], *shape[axis + 1 :])
    if d["repeats"]:
        count = count and max(count, 2)
        # A small pool sends many values to one position, where threads collide.
        pool = d.rng.integers(0, size, d.choice([max(count, 1) * 4, 3, 1, 10**4]))
        pool[:2] = (size - 1, 0)[: len(pool)]
        index = pool.astype(d["index_dtype"]).take(d.rng.integers(0, len(pool), (*others, count)))
        if index.size:
            index.flat[count - 1] = index.flat[0]
    else:
        count = size if count and d.one_in(2) else count
        index = d.rng.random((*others, size)).argsort(-1)[..., :count]
    if d["index_smaller"]:
        for other in d.some([a for a in range(len(shape)) if a != axis]):
            shape[other] += d.integer(1, 2)
    index = np.ascontiguousarray(np.moveaxis(index, -1, axis), d["index_dtype"])
    return {"input": d.data(*shape), "dim": dim, "index": index}


def sample_scatter(d: Draw) -> Args:
    args = sample_gather(d) | {n: d[n] for n in ("reduce", "include_self") if n in d.row}
    shape = list(args["index"].shape)
    if d["src"] == "larger":
        for axis in d.some(range(len(shape))):
            shape[axis] += d.integer(1, 2)
    return args | {"src": draw_scalar(d) if d["src"] == "scalar" else d.data(*shape)}


def gather_features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, dim, index = args["input"], args["dim"], args["index"]
    most = np.bincount(positions(x, dim, index).ravel()).max(initial=0)
    sides = enumerate(zip(index.shape, x.shape, strict=False))
    return describe_axis(x.ndim, dim) | {
        "index_smaller": any(a != dim % x.ndim and used < size for a, (used, size) in sides),
        "repeats": most > 1,
        "repeats_over_126": most > 126,
        "index_dtype": index.dtype.name,
    }


def scatter_features(args: Mapping[str, Any]) -> dict[str, Any]:
    src = args["src"]
    if not isinstance(src, np.ndarray):
        return gather_features(args) | {"src": "scalar"}
    return gather_features(args) | {"src": "same" if src.shape == args["index"].shape else "larger"}


def scatter_reduce_features(args: Mapping[str, Any]) -> dict[str, Any]:
    call = read_scatter(**args)
    old, new = call.input.ravel()[call.target], call.values
    return scatter_features(args) | {
        "reduce": args["reduce"],
        "include_self": args["include_self"],
        "zero_operand": (old == 0).any() or (new == 0).any(),
        "src_equals_input": (old == new).any(),
    }


def index_too_wide(args: Args) -> Args | None:
    if args["input"].ndim < 2:
        return None
    axis = (args["dim"] + 1) % args["input"].ndim
    change = args["input"].shape[axis] + 1 - args["index"].shape[axis]
    tensors = [name for name in ("index", "src") if isinstance(args.get(name), np.ndarray)]
    return {name: resized(args[name], axis, change) for name in tensors}


def src_too_short(args: Args) -> Args | None:
    if np.ndim(args["src"]) == 0:
        return None
    change = args["index"].shape[-1] - 1 - args["src"].shape[-1]
    return {"src": resized(args["src"], -1, change)}


GATHER_ERRORS: dict[str, ErrorInput] = {
    "index one past the end": lambda a: {"index": with_last(a["index"], length_along(a))},
    "index of -1": lambda a: {"index": with_last(a["index"], -1)},
    "index one before the start": lambda a: {"index": with_last(a["index"], -1 - length_along(a))},
    "index of floats": lambda a: {"index": a["index"].astype(np.float32)},
    "index rank one more": lambda a: {"index": np.atleast_1d(a["index"])[None]},
    "index one wider than input": index_too_wide,
    **dim_errors(),
}
SCATTER_ERRORS = GATHER_ERRORS | {
    "src one shorter than index": src_too_short,
    "src rank one more": lambda a: {"src": a["src"][None]} if np.ndim(a["src"]) else None,
}


def fill_index(args: Mapping[str, Any], shape: Shape, rng: Generator, number: int) -> Array:
    """Draw indices that repeat as little as possible, or for an odd `number` independent ones."""
    sides = args["input"].shape or (1,)
    axis = args["dim"] % len(sides)
    count = max(sides[axis], 1)
    if number % 2 or axis >= len(shape):
        return np.asarray(rng.integers(0, count, shape))
    start = rng.integers(0, count, (*shape[:axis], 1, *shape[axis + 1 :]))
    order = rng.permutation(max(count, shape[axis]))[: shape[axis]]
    return np.asarray((start + order.reshape(-1, *[1] * (len(shape) - axis - 1))) % count)


def memory(args: Mapping[str, Any]) -> int:
    integer("dim", args["dim"])  # `fill_index` needs an integer.
    return int(PER_ELEMENT * (args["index"].size + args["input"].size))


def trace_gather(args: Mapping[str, Any], index: Index) -> Trace:
    x = args["input"]
    source = np.unravel_index(positions(x, args["dim"], args["index"])[index], x.shape)
    step = (
        f"{place('index', index)} = {args['index'][index]} along dim {args['dim']}, so "
        f"{place('out', index)} copies {place('input', source)} = {number(x[source])}"
    )
    return Trace((step,))


def trace_scatter(outcome: str, args: Mapping[str, Any], index: Index) -> Trace:
    """`outcome` says what becomes of the values. It may hold `{reduce}` and `{with_self}`."""
    call = read_scatter(**args, scalar=True)
    own = f"{place('input', index)} = {number(call.input[index])}"
    flat = np.ravel_multi_index(index, call.input.shape) if index else 0
    if not (hits := np.flatnonzero(call.target == flat)).size:
        return Trace((f"no index names {place('out', index)}, so it keeps {own}",))
    rows = (
        (
            place("src", np.unravel_index(call.origin[k], call.src.shape)),
            f"{place('index', np.unravel_index(k, args['index'].shape))} = {args['index'].flat[k]}",
            call.src.flat[call.origin[k]],
        )
        for k in hits
    )
    count = f"{len(hits)} value{'s' * (len(hits) > 1)}"
    outcome = outcome.format(**args, with_self="with" if args.get("include_self") else "without")
    steps = (f"{place('out', index)} is sent {count} along dim {args['dim']}", f"{outcome} {own}")
    return Trace(steps, table(("source", "sent by", "value"), rows))


def scatter_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_dims(args)
    zeros, shape = np.zeros_like(args["input"]), args["index"].shape
    yield Mistake("it starts from zeros, and not from input", {"input": zeros})
    if np.ndim(args["src"]) and args["src"].shape != shape:
        says = "src is read as if it had the shape of index"
        yield Mistake(says, moves={"src": lambda x: np.resize(x, shape)})


def reducing_mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if "reduce" in args:
        yield from other_values(args, "include_self", (True, False))
        yield from other_values(args, "reduce", COMBINE)
    if args.get("reduce", "sum") == "sum":
        call = read_scatter(**args)
        src = np.where(call.as_src(call.is_last()), args["src"], np.zeros_like(args["src"]))
        says = "of the values for one place only the last counts, as in `a[i] += b`"
        yield Mistake(says, {"src": src})
    yield from scatter_mistakes(args)


def sample_one_hot(d: Draw) -> Args:
    names = [f"axis_{a}" for a in range(d["rank"])]
    given = d["num_classes"] != "inferred"
    small = dict.fromkeys(names, 5) | {"classes": 6}
    n = d.sizes(small, lambda n: prod(n.values()), emptiable=names if given else [])
    labels = np.asarray(d.rng.integers(0, n["classes"], [n[name] for name in names]), d.dtype)
    top = int(labels.max(initial=0)) + 1
    classes = {"inferred": -1, "exact": top, "spare": top + d.integer(1, 4)}[d["num_classes"]]
    return {"tensor": labels, "num_classes": classes}


def one_hot_features(args: Mapping[str, Any]) -> dict[str, Any]:
    labels, classes = args["tensor"], args["num_classes"]
    given = "exact" if classes == labels.max(initial=0) + 1 else "spare"
    return {"rank": labels.ndim, "num_classes": "inferred" if classes == -1 else given}


def replay_classes(args: Mapping[str, Any]) -> int:
    """Return the classes of a recorded call, or 10 if the call infers them from the labels."""
    given = integer("num_classes", args["num_classes"])
    return given if given > 0 else 10


def trace_one_hot(args: Mapping[str, Any], index: Index) -> Trace:
    *at, position = index
    label = args["tensor"][*at]
    step = (
        f"{place('tensor', at)} = {label}, which is {'' if label == position else 'not '}"
        f"{position}, so {place('out', index)} is {int(label == position)}"
    )
    return Trace((step,))


def one_hot_leniencies(args: Mapping[str, Any]) -> Iterator[Mistake]:
    labels = args["tensor"]
    classes = args["num_classes"] if args["num_classes"] > 0 else labels.max(initial=0) + 1
    changes = {"tensor": np.where(labels < 0, labels + classes, labels), "num_classes": classes}
    yield Mistake("a negative label counts from the end", changes)


PHRASES = {
    "rank": "rank {}",
    "axis": "dim as the {} axis",
    "src": "a {} src",
    "src=larger": "a src larger than index",
    "src=same": "a src in the shape of index",
    "src=larger|same": "a tensor as src",
    "index_dtype": "an {} index",
    "num_classes": "num_classes {}",
    "negative_dim": "a negative dim",
    "index_smaller": "an index smaller than input along another axis",
    "repeats": "repeated indices",
    "repeats_over_126": "an index repeated over 126 times",
    "zero_operand": "a zero among the operands",
    "src_equals_input": "a value of src equal to the one in its place",
}
explainer = partial(Explainer, leniencies=index_leniencies, phrases=PHRASES)
scatter_spec = partial(
    OpSpec,
    dtypes=EVERY_TYPE,
    params={"input": params.Data(), "src": params.Data(), "index": params.Index(fill_index)},
    sample_inputs=sample_scatter,
    error_inputs=SCATTER_ERRORS,
    features=scatter_features,
    memory=memory,
)

SRC = floats([[0, 2, 4, 6], [1, 3, 5, 7]])
ROWS = {"dim": 0, "index": np.array([[0, 1, 4, 3], [2, 3, 0, 1]])}
SCATTERED = [[0, -1, 5, -1], [-1, 2, -1, 7], [1, -1, -1, -1], [-1, 3, -1, 6], [-1, -1, 4, -1]]
LABELLED = {"input": 0 * ones(2, 3), "dim": 1, "index": np.array([[2], [0]]), "src": 1}
TWICE = {
    "input": floats([1, 2, 3]),
    "dim": 0,
    "index": np.array([0, 0, 1]),
    "src": floats([4, 7, -2]),
}

REAL = [
    OpSpec(
        reference.gather,
        bound=bounds.gather,
        gradient=bounds.gather_gradient,
        dtypes=EVERY_TYPE,
        params={"input": params.Data(), "index": params.Index(fill_index)},
        options=options(),
        sample_inputs=sample_gather,
        error_inputs=GATHER_ERRORS,
        features=gather_features,
        explainer=explainer(trace_gather, other_dims),
        memory=memory,
        known_values=[
            KnownValue("undoes_scatter", {"input": floats(SCATTERED)} | ROWS, SRC.tolist())
        ],
    ),
    scatter_spec(
        reference.scatter,
        bound=bounds.scatter,
        gradient=bounds.scatter_gradient,
        options=options(src=("same", "larger", "scalar")),
        explainer=explainer(
            partial(trace_scatter, "any one of them may replace"), scatter_mistakes
        ),
        known_values=[
            KnownValue("rows", {"input": -ones(5, 4), **ROWS, "src": SRC}, SCATTERED),
            KnownValue("builds_one_hot_rows", LABELLED, [[0, 0, 1], [1, 0, 0]]),
        ],
    ),
    scatter_spec(
        reference.scatter_add,
        bound=bounds.scatter_add,
        gradient=bounds.scatter_add_gradient,
        options=options(src=("same", "larger")),
        explainer=explainer(partial(trace_scatter, "they are added to"), reducing_mistakes),
        known_values=[KnownValue("repeats", TWICE, [12, 0, 3])],
    ),
    scatter_spec(
        reference.scatter_reduce,
        bound=bounds.scatter_reduce,
        gradient=bounds.scatter_reduce_gradient,
        options=options(src=("same", "larger"), reduce=tuple(COMBINE), include_self=(True, False)),
        error_inputs=SCATTER_ERRORS | {"unknown reduce": lambda a: {"reduce": "median"}},
        features=scatter_reduce_features,
        explainer=explainer(
            partial(trace_scatter, "it is their {reduce}, {with_self}"), reducing_mistakes
        ),
        examples=72,
        known_values=[
            KnownValue("sum", TWICE | {"reduce": "sum"}, [12, 0, 3]),
            KnownValue("prod", TWICE | {"reduce": "prod"}, [28, -4, 3]),
            KnownValue("mean", TWICE | {"reduce": "mean"}, [4, 0, 3]),
            KnownValue("amax", TWICE | {"reduce": "amax"}, [7, 2, 3]),
            KnownValue("amin", TWICE | {"reduce": "amin"}, [1, -2, 3]),
            KnownValue(
                "without_self", TWICE | {"reduce": "mean", "include_self": False}, [5.5, -2, 3]
            ),
        ],
    ),
    OpSpec(
        reference.one_hot,
        bound=bounds.one_hot,
        dtypes=("int64",),
        other_dtypes=("int32",),
        params={"tensor": params.Index(below(replay_classes))},
        options=Options({"rank": (1, 2, 3, 0), "num_classes": ("inferred", "exact", "spare")}),
        sample_inputs=sample_one_hot,
        error_inputs={
            "label of -1": lambda a: {"tensor": with_last(a["tensor"], -1)},
            "label one past the end": lambda a: (
                {"tensor": with_last(a["tensor"], n)} if (n := a["num_classes"]) > 0 else None
            ),
            "labels of floats": lambda a: {"tensor": a["tensor"].astype(np.float32)},
            "num_classes of 0": lambda a: {"num_classes": 0},
            "num_classes of -2": lambda a: {"num_classes": -2},
            "nothing to infer from": lambda a: {"tensor": np.zeros(0, np.int64), "num_classes": -1},
        },
        features=one_hot_features,
        explainer=explainer(trace_one_hot, leniencies=one_hot_leniencies),
        memory=lambda a: PER_ELEMENT * (a["tensor"].size + 1) * replay_classes(a),
        known_values=[KnownValue("rows", {"tensor": np.array([2, 0])}, [[0, 0, 1], [1, 0, 0]])],
    ),
]
SPECS = extended(
    REAL,
    {
        "gather scatter scatter_add": linear,
        "scatter_reduce": partial(
            with_complex,
            bound=complex_reductions.scatter_reduce,
            gradient=complex_reductions.scatter_reduce_gradient,
            lift=turned,
            no_complex=lambda row: row["reduce"] in ("amax", "amin"),
        ),
    },
)
