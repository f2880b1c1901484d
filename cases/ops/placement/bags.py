"""embedding_bag."""

from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine import params
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, numbers, other_values, place
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import bags as reference
from ....reference.arguments import Array
from ....reference.bounds import bags as bounds
from ....reference.selection import row_norms
from ...common import slices
from ...common.indices import INDEX_DTYPES, below
from ...common.invalid import with_last
from ...common.literals import floats
from ...common.misreadings import ignored

OPTIONS = INDEX_DTYPES | {
    "mode": reference.MODES,
    "bags": ("rows", "offsets", "with_last"),
    "repeats": SWITCH,
    "weighted": SWITCH,
    "padding": ("none", "start", "end"),
    "renorm": ("none", 2.0, 1.0),
    "scale_grad_by_freq": SWITCH,
}
PHRASES = slices.PHRASES | {
    "bags=rows": "a bag for each row of input",
    "bags=offsets": "offsets",
    "bags=with_last": "offsets that include the end of the last bag",
    "weighted": "per_sample_weights",
    "padding": "a padding_idx counted from the {}",
    "padding=none": "no padding_idx",
    "renorm": "a max_norm of order {}",
    "renorm=none": "no max_norm",
    "empty_bag": "a bag without rows",
    "altered_gradient": "an option that alters the gradient",
}


def valid(row: Row) -> bool:
    if row["weighted"]:
        return bool(row["mode"] == "sum")
    return row["mode"] != "max" or not row["scale_grad_by_freq"]


def draw_offsets(rng: Generator, bags: int, length: int, has_last: bool) -> Array:
    starts = np.sort(rng.integers(0, length + 1, bags))
    starts[:1] = 0
    return np.append(starts, length) if has_last else starts


def sample_inputs(d: Draw) -> Args:
    n = d.sizes(
        {"rows": 7, "width": 5, "bags": 4, "each": 4},
        lambda n: (n["rows"] + 3 * n["bags"] * n["each"]) * n["width"],
        emptiable=["width", "bags"] + ["each"] * (d["bags"] != "rows"),
        blocks=[["each", "width"], ["bags", "width"]],
    )
    if d["repeats"] and n["bags"] * n["each"] == 1:
        n["each"] = 2
    count = n["bags"] * n["each"]
    rows = n["rows"] if d["repeats"] else max(n["rows"], count)
    index, weight = slices.draw_index(d, rows, count, exactly=True), d.data(rows, n["width"])
    used = int(index[0]) if count else 0
    padding = d.choice([used, used, d.integer(0, rows - 1)])
    args: Args = {
        "input": index.reshape(n["bags"], n["each"]) if d["bags"] == "rows" else index,
        "weight": weight,
        "mode": d["mode"],
        "scale_grad_by_freq": d["scale_grad_by_freq"],
        "include_last_offset": d["bags"] == "with_last",
        "padding_idx": {"none": None, "start": padding, "end": padding - rows}[d["padding"]],
    }
    if d["bags"] != "rows":
        offsets = draw_offsets(d.rng, n["bags"], count, args["include_last_offset"])
        args["offsets"] = offsets.astype(index.dtype)
    if d["weighted"]:
        args["per_sample_weights"] = d.data(*args["input"].shape)
    if d["renorm"] != "none":
        norm = row_norms(weight[used].astype(np.float64), d["renorm"]).item()
        args |= {"max_norm": d.choice([1.0, norm / 2 or 1.0]), "norm_type": d["renorm"]}
    return args


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    padding, renorm = args["padding_idx"], args["max_norm"] is not None
    offsets = "with_last" if args["include_last_offset"] else "offsets"
    return slices.index_features(args["input"], len(args["weight"])) | {
        "mode": args["mode"],
        "bags": "rows" if args["offsets"] is None else offsets,
        "weighted": args["per_sample_weights"] is not None,
        "padding": "none" if padding is None else "end" if padding < 0 else "start",
        "renorm": float(args["norm_type"]) if renorm else "none",
        "scale_grad_by_freq": args["scale_grad_by_freq"],
        "empty_bag": (reference.read_bags(**args).sizes == 0).any(),
        "altered_gradient": renorm or args["scale_grad_by_freq"],
    }


def trace(args: Mapping[str, Any], index: Index) -> Trace:
    bags, out = reference.read_bags(**args), place("out", index)
    if not (held := bags.bag == index[0]).any():
        return Trace((f"bag {index[0]} has no rows, so {out} is zero",))
    column = numbers(args["weight"][bags.row[held], index[1]])
    steps = [f"bag {index[0]} has the rows {numbers(bags.row[held])}, which hold {column} there"]
    if args["max_norm"] is not None:
        steps.append(f"a row is first scaled down if its norm is above {args['max_norm']}")
    if args["per_sample_weights"] is not None:
        steps.append(f"their weights are {numbers(bags.factor[held])}")
    return Trace((*steps, f"{out} is their {args['mode']}"))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    yield from other_values(args, "mode", reference.MODES)
    yield from other_values(args, "scale_grad_by_freq", (False,))
    yield from ignored(args, "padding_idx", "max_norm")


def fill_offsets(
    args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, number: int
) -> Array:
    has_last = bool(args["include_last_offset"]) and prod(shape) > 0
    offsets = draw_offsets(rng, prod(shape) - has_last, prod(args["input"].shape), has_last)
    return offsets.reshape(shape)


def of_offsets(change: Any) -> ErrorInput:
    return lambda a: None if a["offsets"] is None else {"offsets": change(a["offsets"], a["input"])}


def weights(args: Args, shape: tuple[int, ...], mode: str) -> Args:
    return {"per_sample_weights": np.ones(shape, args["weight"].dtype), "mode": mode}


TABLE = floats([[1, 8], [3, 4], [5, 0]])
BAGS = {"input": np.array([0, 1, 2, 2]), "weight": TABLE, "offsets": np.array([0, 3, 3])}

SPECS = [
    OpSpec(
        reference.embedding_bag,
        bound=bounds.embedding_bag,
        gradient=bounds.embedding_bag_gradient,
        params={
            "weight": Data(updated=True),
            "per_sample_weights": Data(),
            "input": params.Index(below(lambda a: prod(a["weight"].shape[:1]))),
            "offsets": params.Index(fill_offsets),
        },
        options=Options(OPTIONS, valid, usual={"repeats": True, "bags": "offsets"}),
        sample_inputs=sample_inputs,
        error_inputs={
            **slices.index_errors("input", lambda a: len(a["weight"])),
            "offsets that start at 1": of_offsets(lambda x, index: np.maximum(x, 1)),
            "an offset past the end": of_offsets(lambda x, index: with_last(x, index.size + 1)),
            "no offsets for a 1-d input": of_offsets(lambda x, index: None),
            "padding_idx one past the end": lambda a: {"padding_idx": len(a["weight"])},
            "weights for a mean": lambda a: weights(a, a["input"].shape, "mean"),
            "a weight too many": lambda a: weights(a, (a["input"].size + 1,), "sum"),
            "unknown mode": lambda a: {"mode": "median"},
        },
        features=features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        examples=32,
        memory=elements(
            lambda a: (a["input"].size + np.size(a["offsets"])) * (prod(a["weight"].shape[1:]) + 1)
        ),
        known_values=[
            KnownValue("mean", BAGS, [[3, 4], [0, 0], [5, 0]]),
            KnownValue("max", BAGS | {"mode": "max", "padding_idx": -1}, [[3, 8], [0, 0], [0, 0]]),
            KnownValue(
                "weighted",
                BAGS | {"mode": "sum", "per_sample_weights": floats([2, 0, 1, -1])},
                [[7, 16], [0, 0], [-5, 0]],
            ),
        ],
    )
]
