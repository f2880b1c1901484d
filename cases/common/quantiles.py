"""What quantile and nanquantile share."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.native import WIDE_FLOATS
from ...engine.draw import Draw
from ...engine.memory_estimates import elements
from ...engine.params import Data
from ...engine.spec import Args, KnownValue
from ...reference import reduction as reference
from ...reference.bounds import quantiles as bounds
from ...reference.reducing import Reduction
from . import reductions
from .elementwise import uniform
from .literals import floats

LEVELS = ("number", "0-d tensor", "vector")
"""The forms that `q` can have."""


def sample_inputs(d: Draw) -> Args:
    args = WITHOUT_Q.sample_inputs(d)
    last = Reduction.over(args["input"], args["dim"]).terms - 1

    def level() -> float:
        rank = d.integer(0, last)
        on_a_term, between = (min(at / max(last, 1), 1.0) for at in (rank, rank + 0.5))
        anywhere = d.rng.random(4).tolist()
        return d.choice([0.5, 0.25, 0.0, 1.0, 0.9, on_a_term, between, *anywhere])

    q = [level() for _ in range(d.integer(1, 5))] if d["levels"] == "vector" else level()
    return args | {"q": q if d["levels"] == "number" else np.array(q, d.dtype)}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, q = args["input"], args["q"]
    at = np.asarray(q, x.dtype) * x.dtype.type(Reduction.over(x, args["dim"]).terms - 1)
    return reductions.features(args) | {
        "levels": LEVELS[q.ndim + 1 if isinstance(q, np.ndarray) else 0],
        "one_level": np.size(q) == 1,
        "on_a_term": (at == np.rint(at)).any(),
    }


def with_q(args: Args, level: float) -> Args:
    q = args["q"]
    return {"q": np.full_like(q, level) if isinstance(q, np.ndarray) else level}


# Among four terms, q = 0.25 lies at position 0.75.
QUARTILE = {"input": floats([40, 10, 30, 20]), "q": 0.25}
QUARTILES = {"linear": 17.5, "lower": 10, "higher": 20, "nearest": 20, "midpoint": 15}
WITHOUT_Q = reductions.reduction(
    reference.quantile,
    "what interpolation={interpolation!r} gives there",
    bound=bounds.quantile,
    gradient=bounds.quantile_gradient,
    dtypes=WIDE_FLOATS,
    params={"input": Data(), "q": Data(uniform(0.02, 0.98))},
    dims=reductions.ONE_DIM,
    options={"levels": LEVELS, "interpolation": reference.INTERPOLATIONS},
    needs_terms=True,
    cost=3,
    error_inputs={
        "q just over 1": lambda a: with_q(a, 1.001),
        "q just under 0": lambda a: with_q(a, -0.001),
        "q of NaN": lambda a: with_q(a, np.nan),
        "q of 2 axes": lambda a: {"q": np.full((1, 2), 0.5, a["input"].dtype)},
        "unknown interpolation": lambda a: {"interpolation": "cubic"},
    },
    features=features,
    known_values=[
        KnownValue(how, QUARTILE | {"interpolation": how}, [x]) for how, x in QUARTILES.items()
    ],
    examples=24,
    memory=elements(lambda a: a["input"].size * np.size(a["q"])),
)
QUANTILE = replace(WITHOUT_Q, sample_inputs=sample_inputs)
