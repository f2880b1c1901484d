"""einsum."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, Mistake
from ....engine.memory_estimates import elements
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue
from ....reference import contraction as reference
from ....reference.arguments import Call
from ....reference.bounds import contraction as bounds
from ....reference.contraction import explicit_labels, label_lengths
from ...common.complex_specs import with_complex
from ...common.invalid import resized
from .sums import PHRASES, A, B, Term, spec, trace_sum

COUNTS = {"two": 2, "one": 1, "three": 3, "more": 4}
USUAL = {
    1: ("ij->ji", "ijk->j", "bij->bi", "ij->"),
    2: ("ij,jk->ik", "bij,bjk->bik", "bhqd,bhkd->bhqk", "bqhd,bkhd->bhqk", "i,j->ij", "bi,bi->b"),
    3: ("ij,jk,kl->il", "bi,oij,bj->bo", "bi,bj,bk->ijk"),
    4: ("ij,jk,kl,lm->im", "ir,jr,kr,r->ijk"),
}
"""Equations that models use, for which kernels have fast paths."""
COVERED = "xy"
"""Stands for the axes of an ellipsis while a call is drawn."""


def valid(row: Row) -> bool:
    sums_implicitly = row["implicit"] and row["ellipsis"] == "summed"
    return not sums_implicitly and not (row["stretched"] and row["operands"] == "one")


def shuffled(d: Draw, labels: str) -> str:
    left = list(labels)
    return "".join(left.pop(d.integer(0, len(left) - 1)) for _ in labels)


def draw_terms(d: Draw) -> tuple[list[str], str]:
    """Draw the labels of each operand and of the output, without an ellipsis."""
    count = COUNTS[d["operands"]]
    if d.one_in(2):
        count += count == 4 and d.one_in(3)
        pool = "ijkBb"[: d.integer(2, 5)]
        terms = [shuffled(d, pool)[: d.choice([2, 1, 3, 2, 0])] for _ in range(count)]
        terms[0] = terms[0] or "i"
        used = "".join(dict.fromkeys("".join(terms)))
        out = shuffled(d, used)[: d.integer(0, min(len(used), 3))]
    else:
        left, out = d.choice(USUAL[count]).split("->")
        terms = left.split(",")
    if d["stretched"] and not any(set(a) & set(b) for a, b in combinations(terms, 2)):
        terms[1] += terms[0][0]
    if d["diagonal"]:
        at = d.choice([i for i, term in enumerate(terms) if term])
        terms[at] = shuffled(d, terms[at] + d.choice(terms[at]))
    return terms, out


def with_ellipsis(d: Draw, term: str) -> str:
    at = d.choice([0, 0, len(term), d.integer(0, len(term))])
    return f"{term[:at]}...{term[at:]}"


def sample_inputs(d: Draw) -> Args:
    terms, out = draw_terms(d)
    covered = [""] * len(terms)
    if d["ellipsis"] != "none":
        whole = COVERED[: d.integer(1, 2)]
        for i in {0, *(i for i in range(len(terms)) if not d.one_in(3))}:
            terms[i] = with_ellipsis(d, terms[i])
            covered[i] = whole[d.integer(0, len(whole)) :] if i and d.one_in(3) else whole
        out = with_ellipsis(d, out) if d["ellipsis"] == "kept" else out
    equation = (", " if d.one_in(6) else ",").join(terms) + ("" if d["implicit"] else f"->{out}")
    ranks = [len(term.replace("...", axes)) for term, axes in zip(terms, covered, strict=True)]
    labels, out = explicit_labels(equation, ranks)
    used = list(dict.fromkeys("".join(labels)))

    def cost(n: Sizes) -> float:
        tensors = sum(prod(n[label] for label in term) for term in (*labels, out))
        return max(tensors * len(labels) / 4, prod(n.values()) / (32 if len(labels) < 3 else 4))

    small = dict.fromkeys(used, 5 if len(used) < 5 else 3)
    n = d.sizes(small, cost, emptiable=used, blocks=[used[-3:]])
    shared = [label for label in used if sum(label in term for term in labels) > 1]
    flat = [label for label in shared if label not in equation and d.one_in(4)]
    flat += [d.choice([label for label in shared if label in equation])] if d["stretched"] else []
    n |= {label: 2 for label in flat if n[label] == 1}
    holders = {x: d.choice([i for i, term in enumerate(labels) if x in term]) for x in flat}
    shapes = ([1 if holders.get(x) == i else n[x] for x in term] for i, term in enumerate(labels))
    return {"equation": equation, "operands": [d.data(*shape) for shape in shapes]}


def read(args: Call) -> tuple[tuple[str, ...], str, dict[str, int]]:
    """Return the labels of the operands and of the output, and the length of each label."""
    labels, out = explicit_labels(args["equation"], [x.ndim for x in args["operands"]])
    return labels, out, label_lengths(labels, [x.shape for x in args["operands"]])


def features(args: Call) -> dict[str, Any]:
    (labels, out, lengths), equation = read(args), args["equation"]
    left, arrow, right = equation.partition("->")
    stretched = {
        label
        for term, x in zip(labels, args["operands"], strict=True)
        for label, n in zip(term, x.shape, strict=True)
        if n != lengths[label]
    }
    summed, named = set(lengths) - set(out), set(equation)
    holders = {sum(label in term for term in labels) for label in summed}
    written = zip(labels, left.split(","), strict=True)
    covered = {len(set(term) - named) for term, text in written if "..." in text}
    # An ellipsis at the end may stand for the axes of another operand.
    ends = (text.rstrip().endswith("...") and any(covered) for text in left.split(","))
    before_last = [term if end else term[:-1] for term, end in zip(labels, ends, strict=True)]
    ellipsis = "summed" if arrow and "..." not in right else "kept"
    return {
        "operands": next(name for name, n in COUNTS.items() if n == min(len(labels), 4)),
        "ellipsis": ellipsis if "..." in left else "none",
        "implicit": not arrow,
        "diagonal": any(len(set(term)) < len(term) for term in labels),
        "early_diagonal": any(len(set(term)) < len(term) for term in before_last),
        "stretched": bool(stretched & named),
        "stretched_ellipsis": bool(stretched - named),
        "stretched_sum": bool(stretched & summed),
        "uneven_ellipses": len(covered) > 1,
        "summed_alone": 1 in holders,
        "summed_together": bool(holders - {1}),
        "no_terms": any(lengths[label] == 0 for label in summed),
    }


def trace(args: Call, index: Index, names: Sequence[str] = ()) -> Trace:
    """List the terms of one element. `names` are those of the operands, if not einsum's own."""
    labels, out, lengths = read(args)
    summed = [label for label in lengths if label not in out]

    def terms(tensors: Call, index: Index) -> Iterator[Term]:
        for rest in np.ndindex(*(lengths[label] for label in summed)):
            at = dict(zip((*out, *summed), (*index, *rest), strict=True))
            places = (tuple(at[label] for label in term) for term in labels)
            yield 1, dict(zip(tensors, places, strict=True))

    names = names or [f"operands_{i}" for i in range(len(labels))]
    return trace_sum(terms, dict(zip(names, args["operands"], strict=True)), index)


def mistakes(args: Call) -> Iterator[Mistake]:
    labels, out, _ = read(args)
    terms = [*labels, out]
    for i, term in enumerate(terms):
        if len(term) > 1 and term[-1] != term[-2]:
            swapped = [*terms[:i], term[:-2] + term[:-3:-1], *terms[i + 1 :]]
            equation = f"{','.join(swapped[:-1])}->{swapped[-1]}"
            yield Mistake(f"the equation is read as {equation!r}", {"equation": equation})


def intermediates(args: Call) -> int:
    """Count the output and the partial products, as if each gradient had as many again."""
    labels, out, lengths = read(args)
    c = reference.Contraction(labels, out, lengths)
    return sum(c.size(c.needed(a | b)) for a, b in c.path) * max(len(labels) - 1, 1) ** 2


def clashing(args: Args) -> Args | None:
    labels, _, lengths = read(args)
    for label in lengths:
        holders = [i for i, term in enumerate(labels) if label in term]
        if len(holders) > 1:
            operands = list(args["operands"])
            for i, n in zip(holders, (2, 3), strict=False):
                for axis in (axis for axis, x in enumerate(labels[i]) if x == label):
                    operands[i] = resized(operands[i], axis, n - operands[i].shape[axis])
            return {"operands": operands}
    return None


def uneven_diagonal(args: Args) -> Args | None:
    for i, term in enumerate(read(args)[0]):
        for axis in (axis for axis, label in enumerate(term) if term.count(label) > 1):
            operands = list(args["operands"])
            operands[i] = resized(operands[i], axis, 1)
            return {"operands": operands}
    return None


def with_output(args: Args, more: str) -> Args:
    return {"equation": args["equation"] + ("" if "->" in args["equation"] else "->") + more}


def first_label(args: Args) -> str:
    return str(next(filter(str.isalpha, args["equation"])))


def known(name: str, equation: str, right: Any, *operands: Any) -> KnownValue:
    return KnownValue(name, {"equation": equation, "operands": list(operands)}, right)


REAL = [
    spec(
        reference.einsum,
        bound=bounds.einsum,
        gradient=bounds.einsum_gradient,
        params={"operands": Data()},
        options=Options(
            {
                "operands": tuple(COUNTS),
                "ellipsis": ("none", "kept", "summed"),
                **dict.fromkeys(("implicit", "diagonal", "stretched"), (False, True)),
            },
            valid,
        ),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs={
            "lengths that do not broadcast": clashing,
            "a diagonal of unequal axes": uneven_diagonal,
            "one operand too many": lambda a: {"operands": [*a["operands"], a["operands"][0]]},
            "one label too many": lambda a: (
                None if "..." in a["equation"] else {"equation": "z" + a["equation"]}
            ),
            "one axis too many": lambda a: (
                None
                if "..." in a["equation"]
                else {"operands": [a["operands"][0][None], *a["operands"][1:]]}
            ),
            "an output label that no operand has": lambda a: with_output(a, "z"),
            "an output label twice": lambda a: with_output(a, 2 * first_label(a)),
            "a digit as a label": lambda a: {
                "equation": a["equation"].replace(first_label(a), "1")
            },
        },
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        examples=24,
        memory=elements(intermediates),
        known_values=[
            known("matrices", "ij,jk->ik", [[19, 22], [43, 50]], A, B),
            known("implicit_output_is_sorted", "ba", [[1, 3], [2, 4]], A),
            known("trace", "ii", [5], A),
            known("ellipsis", "...i,...i->...", [17, 39], A, B[0]),
            known("quadratic_form", "i,ij,j->", [63], A[0], B, A[0]),
        ],
    )
]
SPECS = list(map(with_complex, REAL))
