"""cov and corrcoef."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, NUMBERS, part_type
from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, other_values, place
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data
from ....engine.params import Index as Indices
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, OpSpec
from ....engine.values import rounded
from ....reference import covariance as reference
from ....reference.bounds import covariance as bounds
from ....reference.bounds.precision import FLOAT32, FORMATS
from ...common import axes
from ...common.elementwise import POSITIVE, known
from ...common.invalid import if_given, with_last
from ...common.misreadings import ignored


def sample_inputs(d: Draw) -> Args:
    small = {"variables": 4 if d["rank"] == 2 else 1, "observations": 6}
    weighted = d.row.get("fweights") or d.row.get("aweights")
    n = d.sizes(
        small,
        lambda n: 4 * n["variables"] * (n["observations"] + n["variables"]),
        limits={"variables": 130 if d["rank"] == 2 else 1},
        emptiable=["variables"] * (d["rank"] == 2) + ["observations"] * (not weighted),
        blocks=[list(small)],
    )
    count = n["observations"] + 2 * (n["observations"] > 0 and not d.one_in(8))
    args: Args = {"input": d.data(*(n["variables"], count)[2 - d["rank"] :])}
    if d.row.get("fweights"):
        counts = d.rng.integers(d.choice([1, 0]), d.choice([4, 50]), count)
        args["fweights"] = with_last(counts, 2).astype(d.choice(["int64", "int32"]))
    if d.row.get("aweights"):
        args["aweights"] = rounded(d.rng.uniform(0.1, 3, count), part_type(d.dtype))
    return args | ({"correction": d["correction"]} if "correction" in d.row else {})


@np.errstate(all="ignore")
def features(args: Mapping[str, Any]) -> Args:
    call, x = reference.read_observations(**args), args["input"]
    format = FORMATS.get(part_type(x.dtype.name), FLOAT32)
    squares = (abs(call.deviations) ** 2 * call.weights).sum(1)
    terms = abs(call.x) * call.weights
    sums = np.append(2 * squares, [*terms.sum(1), 4 * call.weights.sum()])
    found = {name: args[name] is not None for name in ("fweights", "aweights") if name in args}
    return found | {
        "rank": x.ndim,
        **({"correction": args["correction"]} if "correction" in args else {}),
        "one_variable": len(call.x) == 1,
        "one_observation": call.x.shape[1] == 1,
        "integers_wrap": x.dtype.kind in "iu"
        and ((terms >= np.iinfo(x.dtype).max).any() or (terms.sum(1) >= 2.0**63).any()),
        "no_freedom": not call.freedom > 0,
        "constant_variable": (squares == 0).any(),
        "sums_overflow": (sums > format.largest).any(),
        "squares_underflow": ((squares > 0) & (squares < call.x.shape[1] * format.normal)).any(),
    }


@np.errstate(all="ignore")
def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = reference.read_observations(**args)
    first, second = call.deviations[list(index or (0, 0))]
    total = (first * second.conj() * call.weights).sum()
    norms = " and ".join(number(np.linalg.norm(x)) for x in (first, second))
    divisor = (
        f"{number(call.freedom)} degrees of freedom"
        if "correction" in args
        else f"their norms, {norms}"
    )
    return Trace(
        (
            f"{place('out', index)} compares the deviations {numbers(first)} and {numbers(second)}",
            f"their products, with any weights, add up to {number(total)}",
            f"that is divided by {divisor}",
        )
    )


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["input"].ndim == 2:
        yield Mistake("the variables are read as columns", {"input": args["input"].T})
    if "correction" in args:
        yield from other_values(args, "correction", (0, 1))
    yield from ignored(args, "fweights", "aweights")


def weight_errors(name: str) -> dict[str, ErrorInput]:
    changes: dict[str, Callable[[Any], Any]] = {
        "one longer": lambda w: np.append(w, w[:1]),
        "with one below 0": lambda w: with_last(w, -1),
        "of only 0": np.zeros_like,
        "of 2 axes": lambda w: w[None],
    }
    return {f"{name} {what}": if_given(name, change) for what, change in changes.items()}


PHRASES = axes.PHRASES | {
    "one_variable": "a single variable",
    "one_observation": "a single observation",
    "integers_wrap": "integers whose weighted sum leaves their type",
    "no_freedom": "no degree of freedom",
    "constant_variable": "a variable whose observations are all equal",
    "sums_overflow": "sums that leave the type's range",
    "squares_underflow": "squares that underflow",
}
DEEP: dict[str, ErrorInput] = {
    "input of 3 axes": lambda a: {"input": np.atleast_2d(a["input"])[None]}
}
TABLE = [[0, 1, 2], [4, 0, 2]]
spec = partial(
    OpSpec,
    dtypes=NUMBERS + COMPLEX,
    sample_inputs=sample_inputs,
    features=features,
    explainer=Explainer(trace, mistakes, phrases=PHRASES),
    examples=12,
    memory=elements(lambda a: 4 * len(np.atleast_2d(a["input"])) ** 2),
)

SPECS = [
    spec(
        reference.cov,
        bound=bounds.cov,
        gradient=bounds.cov_gradient,
        params={
            "input": Data(),
            "fweights": Indices(lambda args, shape, rng, number: rng.integers(1, 5, shape)),
            "aweights": Data(POSITIVE, gradient=False),
        },
        options=Options(
            {"rank": (2, 1), "correction": (1, 0, 2), "fweights": SWITCH, "aweights": SWITCH},
            floating=lambda row: row["aweights"],
            no_complex=lambda row: row["aweights"],
        ),
        error_inputs=DEEP | weight_errors("fweights") | weight_errors("aweights"),
        known_values=[
            known("two_variables", [[1, -1], [-1, 4]], input=TABLE),
            # The same as the observations 0, 0, 0 and 4.
            known("counts", [4], input=[0, 4], fweights=np.array([3, 1])),
            known("importance", [8], input=[0, 4], aweights=[3, 1]),
        ],
    ),
    spec(
        reference.corrcoef,
        bound=bounds.corrcoef,
        gradient=bounds.corrcoef_gradient,
        params={"input": Data()},
        options=Options({"rank": (2, 1)}),
        error_inputs=DEEP,
        known_values=[known("two_variables", [[1, -0.5], [-0.5, 1]], input=TABLE)],
    ),
]
