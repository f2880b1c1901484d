"""Cases for cosine_embedding_loss and triplet_margin_loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...adapters.native import FLOATS
from ...engine.draw import Draw
from ...engine.options import Options
from ...engine.values import rounded
from ...reference.arguments import Array
from ...reference.bounds import embedding_loss as bounds
from ...reference.bounds.precision import FORMATS
from ...reference.loss import REDUCTIONS
from ..common.axes import shape_of
from ..define import Args, Definition
from ..explainers.loss import EXPLAINERS
from .loss_draws import COST, SWITCH, UNKNOWN_REDUCTION, given, one_longer, signs, with_last

COMMON = {"rank": (2, 1), "reduction": REDUCTIONS}
TRIPLET = ("anchor", "positive", "negative")
SHORT = 1e-4
"""A squared length from which on a guard against dividing by zero may show in float32."""


def vectors(d: Draw, count: int) -> list[Array]:
    """Unrelated, or some of them equal, nearly equal or opposite."""
    shape = shape_of(d, d["rank"], emptiable=range(d["rank"] - 1), cost=2 * COST)
    found = [d.data(*shape) for _ in range(count)]
    if d.one_in(3):
        source, copy = sorted(d.rng.permutation(count)[:2])
        like = found[source].astype(np.float64) * d.choice([1, 1, -1])
        like = like + found[copy].astype(np.float64) * d.choice([0, 2**-6])
        rows = d.rng.random((*shape[:-1], 1)) < 0.7
        found[copy] = np.where(rows, rounded(like, d.dtype), found[copy])
    return found


def cosine_arguments(d: Draw) -> Args:
    a, b = vectors(d, 2)
    target = signs(d, a.shape[:-1]).astype(np.int64 if d["integer_labels"] else a.dtype)
    args = {"input1": a, "input2": b, "target": target}
    return args | {"margin": d["margin"], "reduction": d["reduction"]}


@np.errstate(all="ignore")
def describe_cosine(args: Mapping[str, Any]) -> dict[str, Any]:
    a, b = ((args[name].astype(np.float64) ** 2).sum(-1) for name in ("input1", "input2"))
    form = FORMATS[args["input1"].dtype.name]
    sizes = np.array([a, b, a * b])
    return given(args, "margin", "reduction") | {
        "rank": args["input1"].ndim,
        "integer_labels": args["target"].dtype.kind == "i",
        "short_vector": (sizes[:2] < SHORT).any(),
        "squares_overflow": (sizes * (1 + 8 * form.unit) > form.largest).any(),
        "squares_underflow": (sizes < form.normal).any(),
    }


def triplet_arguments(d: Draw) -> Args:
    chosen = {name: d[name] for name in ("margin", "p", "eps", "swap", "reduction")}
    return dict(zip(TRIPLET, vectors(d, 3), strict=True)) | chosen


@np.errstate(all="ignore")
def describe_triplet(args: Mapping[str, Any]) -> dict[str, Any]:
    a, near, far = (args[name].astype(np.float64) for name in TRIPLET)
    gaps = [x - y + args["eps"] for x, y in [(a, near), (a, far), (near, far)][: 2 + args["swap"]]]
    form, p = FORMATS[args["anchor"].dtype.name], args["p"]
    powers = abs(gaps[0]) if p == np.inf else (abs(gaps[0]) ** p).sum(-1) ** max(1 / p, 1)
    return given(args, "margin", "p", "eps", "swap", "reduction") | {
        "rank": a.ndim,
        "zero_distance": any(not gap.any(-1).all() for gap in gaps),
        "nan_difference": any(np.isnan(gap).any() for gap in gaps),
        "infinite_loss": (powers > form.largest / (1 + 8 * form.unit)).any(),
    }


DEFINITIONS = (
    Definition(
        "cosine_embedding_loss",
        bounds,
        FLOATS,
        data=("input1", "input2"),
        options=Options(COMMON | {"margin": (0, 0.3, -1.0), "integer_labels": SWITCH}),
        arguments=cosine_arguments,
        describe=describe_cosine,
        explainer=EXPLAINERS["cosine_embedding_loss"],
        breaks=UNKNOWN_REDUCTION
        | {
            "input2 one longer": one_longer("input2"),
            "target one longer": one_longer("target"),
            "target of 0": with_last("target", 0),
        },
        examples=8,
    ),
    Definition(
        "triplet_margin_loss",
        bounds,
        FLOATS,
        data=TRIPLET,
        options=Options(
            COMMON
            | {
                "p": (2, 1, 3, 0.5, np.inf),
                "margin": (1.0, 0.3),
                "eps": (1e-6, 0.0, 0.25),
                "swap": SWITCH,
            }
        ),
        arguments=triplet_arguments,
        describe=describe_triplet,
        explainer=EXPLAINERS["triplet_margin_loss"],
        breaks=UNKNOWN_REDUCTION
        | {
            "negative one longer": one_longer("negative"),
            "margin below 0": lambda a: {"margin": -0.5},
        },
        examples=10,
    ),
)
