"""What is known of a finding's cause, in sentences."""

import re

from ..engine.causes.prose import joined
from ..engine.results import FindingRecord, Trace
from .console import aligned

MOST_MIXUPS = 3
UNTRIED = "Not confirmed: the hunt ended before this was tried in a fresh worker, or shrunk."
DECLARED = {
    "tf32": "cuts the operands of its matrix products to 10 bits",
    "fast_math": "uses approximate functions",
    "flush_subnormals": "flushes subnormal numbers to zero",
}
OVERFLOW = (
    "This fits a sum or a square that leaves the range of float16 on the way to the result. "
    'Keep it in float32 until the last step or, if that is meant, pass accumulate="own".'
)
WRITTEN_LEAF = re.compile(r"leaf Variable that requires grad|can't use inplace strategy")
"""What torch and Paddle say of a write to an argument that needs a gradient."""
INTERMITTENT = "The fault comes and goes: the same call does not always end in the same way."
STATISTICAL = (
    "That is far more than rounding gives on random data, though within the worst case. "
    "It came back when the data were shuffled."
)


def remarks(finding: FindingRecord) -> list[str]:
    opinions = [f"{name} {opinion}." for name, opinion in finding.others.items()]
    untried = [UNTRIED] * (not finding.confirmed and finding.kind != "unstable")
    own = [
        *[STATISTICAL] * finding.problem.statistical,
        *finding.origin.splitlines(),
        trigger(finding),
        siblings(finding),
        cause(finding),
        slope(finding),
        mutation(finding),
    ]
    own += [INTERMITTENT] * finding.intermittent
    return [*filter(None, own), *opinions, *untried]


def trigger(finding: FindingRecord) -> str | None:
    # An overflow depends on the size of a sum, which no option or feature describes.
    if finding.only is None or finding.kind == "hang" or finding.explanation.overflow:
        return None
    if finding.check == "invalid":
        return f"Seen {finding.only}."
    seen = joined(finding.dtypes, "and")
    if not finding.only:
        return f"It was seen in {seen}, and no option was found to matter."
    typed = finding.known or any("dtype" in each for each in finding.conditions)
    return f"Only {finding.only}{f'; seen in {seen}' * (not typed)}."


def siblings(finding: FindingRecord) -> str | None:
    return f"The same shows in {joined(finding.also, 'and')}." if finding.also else None


def mutation(finding: FindingRecord) -> str | None:
    """Tell the author of a kernel that works in place how to declare it."""
    if not finding.call.is_kernel:
        return None
    if finding.kind == "error" and WRITTEN_LEAF.search(finding.message):
        return "If `fn` is meant to overwrite an argument, name that in `mutates`."
    if finding.problem.kind != "mutated":
        return None
    if (name := finding.problem.output) in finding.call.mutates:
        return (
            f"`mutates` lets `fn` overwrite `{name}`, but it wrote to the memory around that view."
        )
    argument = name if name in finding.stored["args"] else re.sub(r"_\d+$", "", name)
    return f'If `fn` is meant to overwrite it, pass mutates=["{argument}"].'


def cause(finding: FindingRecord) -> str | None:
    found = finding.explanation
    if found.declarations:
        habits = joined([DECLARED[name] for name in found.declarations], "and")
        return (
            f"The result would be right for a kernel that {habits}. "
            f"If that is meant, {found.how_to_declare}."
        )
    if found.overflow:
        return OVERFLOW
    if found.mixups:
        first, *others = found.mixups[:MOST_MIXUPS]
        also = f" It also fits: {'; or '.join(others)}." if others else ""
        return f"The result fits this mix-up: {first}.{also}"
    # As a diagnosis, tf32 is a format for every step, which is not what `accumulate` means by it.
    format = "a 10-bit format" if found.narrower == "tf32" else found.narrower
    if found.nature == "precision":
        return f"This is lost precision: the result would be right for arithmetic in {format}."
    if found.nature == "formula":
        return "This is a wrong formula: no lower precision explains it."
    if found.unjudged_in:
        return f"This may be lost precision: in {format}, no digit of it would be certain."
    return None


def slope(finding: FindingRecord) -> str | None:
    if (found := finding.explanation.slope) is None:
        return None
    relation = "contradicts" if found.contradicts else "is consistent with"
    return (
        f"The gradient {relation} {finding.backend}'s own forward pass, "
        f"whose finite differences give {found.value}."
    )


def trace_lines(trace: Trace | None) -> list[str]:
    if trace is None:
        return []
    return [*trace.steps, *(f"  {line}" for line in aligned(trace.table)), *trace_lines(trace.then)]
