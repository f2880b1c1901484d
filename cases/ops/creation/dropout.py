"""dropout."""

from collections.abc import Iterator
from typing import Any

from ....engine.draw import Draw
from ....engine.explainer import Explainer, Index, Mistake, number, other_values, place
from ....engine.options import Options
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import creation as reference
from ....reference.arguments import Call
from ....reference.bounds import dropout as bounds
from ...common.axes import RANKS, shape_of
from ...common.literals import floats

RATES = {
    "half": (0.5,),
    "low": (0.1, 0.25, 0.3, 0.05),
    "high": (0.75, 0.9, 0.6, 0.99),
    "zero": (0.0,),
    "one": (1.0,),
}
PHRASES = {
    "p=half": "a p of 0.5",
    "p=low": "a p below 0.5",
    "p=high": "a p above 0.5",
    "p=zero": "a p of 0",
    "p=one": "a p of 1",
}


def sample_inputs(d: Draw) -> Args:
    x, p = d.data(*shape_of(d, d.choice(RANKS))), d.choice(RATES[d["p"]])
    return {"input": x, "p": p, "training": d["training"]}


def features(args: Call) -> dict[str, Any]:
    p = args["p"]
    rate = {0: "zero", 0.5: "half", 1: "one"}.get(p, "low" if p < 0.5 else "high")
    return {"p": rate, "training": bool(args["training"])}


def is_random(args: Call) -> bool:
    return 0 < reference.drop_rate(args["p"], args["training"]) < 1


def trace(args: Call, index: Index) -> Trace:
    out, x = place("out", index), float(args["input"][index])
    if (rate := reference.drop_rate(args["p"], args["training"])) == 0:
        return Trace((f"nothing is dropped, so {out} is {place('input', index)} = {number(x)}",))
    if rate == 1:
        return Trace((f"every element is dropped, so {out} is 0",))
    scaled = f"{number(x)}/(1 − {rate:g}) = {number(x / (1 - rate))}"
    return Trace((f"{out} is 0 with a probability of {rate:g}, and otherwise {scaled}",))


def mistakes(args: Call) -> Iterator[Mistake]:
    yield from other_values(args, "training", (False, True))
    if is_random(args):
        kept = args["input"].astype("float64") * (1 - args["p"])
        yield Mistake("the elements that are kept are not scaled", {"input": kept})
        yield Mistake("a scale of 1/p, and not 1/(1 − p)", {"input": kept / args["p"]})


X = floats([3, -1, 0.5])

SPECS = [
    OpSpec(
        reference.dropout,
        bound=bounds.dropout,
        gradient=bounds.dropout_gradient,
        params={"input": Data()},
        options=Options({"p": tuple(RATES), "training": (True, False)}, usual={"p": "low"}),
        sample_inputs=sample_inputs,
        error_inputs={"a p above 1": lambda a: {"p": 1.5}, "a negative p": lambda a: {"p": -0.25}},
        features=features,
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        elementwise=True,
        random=is_random,
        known_values=[
            KnownValue("evaluation", {"input": X, "training": False}, [3, -1, 0.5]),
            KnownValue("everything", {"input": X, "p": 1.0}, [0, 0, 0]),
        ],
    )
]
