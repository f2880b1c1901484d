"""What the operators share whose outputs are sums of products."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from math import prod

import numpy as np

from ....adapters.native import NUMBERS
from ....engine.explainer import Args, Explainer, Index, Mistake, number, other_values, place, table
from ....engine.options import Options
from ....engine.results import Trace
from ....engine.spec import OpSpec
from ...common import batches
from ...common.literals import floats
from ...common.misreadings import transposed

Term = tuple[float, dict[str, Index]]
"""A coefficient, and the element of each tensor that it multiplies, before broadcasting."""
Terms = Callable[[Args, Index], Iterable[Term]]

ONE_ROW_OR_COLUMN = Options({"one_row": (False, True), "one_column": (False, True)})
A, B = floats([[1, 2], [3, 4]]), floats([[5, 6], [7, 8]])
PHRASES = batches.PHRASES | {
    "first": "a {} on the left",
    "second": "a {} on the right",
    "long_integers": "integer sums past 2^24",
    "no_terms": "sums of no terms",
    "one_row": "a result of one row",
    "one_column": "a result of one column",
    "added": "a {} addend",
    "alpha": "{} as alpha",
    "beta": "{} as beta",
    "long_factor": "a factor that float32 does not hold",
    "products_over_4096": "over 4,096 products",
    "weights": "a {} of weights",
    "bias": "a {} bias",
    "bias=no": "no bias",
    "operands": "{} as the number of operands",
    "ellipsis": "an ellipsis that is {}",
    "ellipsis=none": "no ellipsis",
    "implicit": "an equation without an output",
    "diagonal": "a label twice in one operand",
    "stretched": "a labelled axis that is broadcast",
    "summed_alone": "a sum over a label that only one operand has",
    "summed_together": "a sum over a label that several operands have",
    "uneven_ellipses": "ellipses of different ranks",
    "stretched_ellipsis": "an axis of an ellipsis that is broadcast",
    "stretched_sum": "a sum over an axis that is broadcast",
    "early_diagonal": "a label twice before an operand's last axis",
    "first_rank": "{} axes in input",
    "second_rank": "{} axes in other",
    "dim_given": "a given dim",
}
spec = partial(OpSpec, dtypes=NUMBERS, examples=12)


def trace_sum(terms: Terms, args: Args, index: Index) -> Trace:
    def row(coefficient: float, factors: dict[str, Index]) -> tuple[str, str, str]:
        places = {name: batches.source_index(args[name], at) for name, at in factors.items()}
        given = [args[name][at].item() for name, at in places.items()]
        lead = [number(coefficient)] * (coefficient != 1)
        names = lead + [place(name, at) for name, at in places.items()]
        value = coefficient * prod(given)
        return " · ".join(names), " · ".join(lead + list(map(number, given))), number(value)

    rows = table(("term", "factors", "product"), (row(*term) for term in terms(args, index)))
    says = "is the sum of these terms" if rows else "has no terms, and is 0"
    return Trace((f"{place('out', index)} {says}",), rows)


def product_mistakes(args: Args) -> Iterator[Mistake]:
    for name, x in args.items():
        if isinstance(x, np.ndarray) and x.ndim > 1 and min(x.shape[-2:]) > 1:
            yield Mistake(f"{name} is read as its transpose", moves={name: transposed(x.shape)})
    if args.get("bias") is not None:
        yield Mistake("the bias is left out", {"bias": None})
    if "alpha" in args:
        yield Mistake("alpha and beta are swapped", {"alpha": args["beta"], "beta": args["alpha"]})
        yield from other_values(args, "alpha", [1])
        yield from other_values(args, "beta", [1])


def explainer(
    terms: Terms, mistakes: Callable[[Args], Iterable[Mistake]] = product_mistakes
) -> Explainer:
    return Explainer(partial(trace_sum, terms), mistakes, phrases=PHRASES)
