"""What `opdiff.check` was asked to test, and could not."""

from collections import Counter
from collections.abc import Iterable, Iterator

from ..adapters.derivatives import NO_FORWARD_MODE
from .causes.prose import joined
from .described.lengths import SMALLEST
from .generate import Recipe
from .outputs import label
from .run_case import NO_GRADIENT
from .selection import Selection
from .tally import Count, Tally
from .verdict import TOO_WIDE, Verdict

FILTERED = "`where` took too few of the calls that were drawn"
OUT_OF_DOMAIN = "no case was found in the domain"
LEAST_SHARE = 0.4
"""The share of all cases to be judged. Declining both half types leaves a little under half."""
LEAST_NAMED_SHARE = 0.1
"""The same for a check or a dtype that the user named."""
LEAST_ELEMENTS = 0.5
"""The share of the elements of each output that some one case must judge."""
FEWEST = 3
"""Fewer cases than this may all go unjudged by chance."""
ADVICE = {
    NO_GRADIENT: "Pass `vjp`, or return a result that is attached to autograd. "
    'For a kernel that has no backward pass, pass checks=["forward"].',
    FILTERED: "Let `where` take more calls, or pad the tensors inside `fn`.",
    TOO_WIDE: "If `fn` computes in a wider format, name it in `accumulate`.",
}
DECLINED = "Say what `fn` is meant to take with `dtypes`, `checks` or `where`."


def shortfalls(tally: Tally, selection: Selection) -> list[str]:
    """Describe each shortfall. A more general one hides those that it implies."""
    cells = tally.counts
    found = list(too_few("", cells.values(), LEAST_SHARE, optional=NO_GRADIENT))
    for name in () if found else sorted(selection.named):
        if own := [count for key, count in cells.items() if name in key]:
            optional = None if name == "gradient" else NO_GRADIENT
            found += too_few(f"{name} ", own, LEAST_NAMED_SHARE, optional)
        elif name in selection.checks:
            found.append(f"{tally.op.name} has no {name} check in these dtypes. Leave it out.")
    found = found or [*unjudged_sizes(tally), *unjudged_sums(tally)] or [*only_empty(tally)]
    return found or [*unjudged_outputs(tally)]


def note_goal(tally: Tally, recipe: Recipe, verdict: Verdict) -> None:
    """Count a case that a description singles out, such as its largest, as a class of sizes."""
    if (goal := recipe.row.get("goal")) and recipe.check in ("forward", "gradient"):
        if tally.op.traced and goal == SMALLEST and verdict.skipped == TOO_WIDE:
            # The loss over one class is zero, and so is many another result at length 1.
            return
        # It is not drawn by chance, so one such case that goes unjudged is enough.
        seen = tally.sizes[recipe.dtype, recipe.check == "gradient", goal]
        seen[verdict.why_not_judged] += FEWEST


def too_few(what: str, cells: Iterable[Count], least: float, optional: str | None) -> Iterator[str]:
    """Yield a message if too few cases were judged, not counting the reason `optional`."""
    judged, reasons = 0, Counter[str]()
    for cell in cells:
        judged += cell.cases
        reasons += cell.unsupported + cell.skipped
    # A kernel cannot help it if its framework has no forward mode.
    spared = (optional, OUT_OF_DOMAIN, NO_FORWARD_MODE)
    counted = Counter({r: n for r, n in reasons.items() if r not in spared})
    if not judged:
        yield f"No {what}case was judged{because(counted or reasons)}"
    elif judged < least * (asked := judged + counted.total()):
        yield f"Only {judged:,} of {asked:,} {what}cases were judged{because(counted)}"


def because(reasons: Counter[str]) -> str:
    if not reasons:
        return "."
    ((reason, _),) = reasons.most_common(1)
    return f" ({reason}). {ADVICE.get(reason, DECLINED)}"


def only_empty(tally: Tally) -> Iterator[str]:
    valid = [count for (_, check), count in tally.counts.items() if check != "invalid"]
    returned = any(count.cases > count.failed for count in valid)
    if not returned or any(count.accuracy.judged for count in valid):
        return
    if tally.hits:
        yield "No value was judged, since `known` excuses every call that has one."
    else:
        yield "Only empty results were judged. Let `where` take more calls, or raise `examples`."


def unjudged_sizes(tally: Tally) -> Iterator[str]:
    """Yield the size classes that went unjudged, in the dtypes and passes that had other cases."""
    dtypes: dict[tuple[bool, str], list[str]] = {}
    reasons: dict[tuple[bool, str], Counter[str]] = {}
    for (dtype, backward, size), seen in tally.sizes.items():
        checks = ("gradient",) if backward else ("forward", "layout", "special")
        claimed = any(
            c.cases for (d, check), c in tally.counts.items() if d == dtype and check in checks
        )
        missed = Counter(
            {r: n for r, n in seen.items() if r and r not in (NO_GRADIENT, NO_FORWARD_MODE)}
        )
        if claimed and not seen[None] and missed.total() >= FEWEST:
            dtypes.setdefault((backward, size), []).append(dtype)
            reasons.setdefault((backward, size), Counter()).update(missed)
    for (backward, size), names in dtypes.items():
        what = "gradient of a case" if backward else "case"
        why = because(reasons[backward, size])
        yield f"In {joined(names, 'and')}, no {what} {size} was judged{why}"


def unjudged_outputs(tally: Tally) -> Iterator[str]:
    """Yield the results of a user's reference that no case could tell from zeros."""
    if not tally.op.traced or tally.failures:
        return
    if not tally.nonzero:
        yield "The reference gave only zeros or NaN, so no pass is earned. Give other `args`."
    for (dtype, name), share in tally.shares.items():
        if share < LEAST_ELEMENTS:
            yield (
                f"In {dtype}, no case judged more than {share:.0%} of the elements of "
                f"{label(name)}: rounding alone may change the others as much as zeros would. "
                f"{ADVICE[TOO_WIDE]}"
            )


def unjudged_sums(tally: Tally) -> Iterator[str]:
    if names := [dtype for dtype, count in tally.long_sums.items() if count >= FEWEST]:
        yield (
            f"In {joined(names, 'and')}, the format in `accumulate` is too narrow to judge the "
            "long sums: even zeros would pass. Keep them in float32, or leave long axes out with "
            "`where`."
        )
