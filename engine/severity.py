"""How bad a defect is, by what a user would suffer."""

from collections.abc import Collection
from typing import Literal, get_args

from .vocabulary import Kind

Severity = Literal["ordinary", "crash", "edge", "precision", "invalid", "convention"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""The worst first. A wrong value is worse than a crash, since nobody notices it."""
NAMES: dict[Severity, str] = {
    "ordinary": "wrong on ordinary input",
    "crash": "crash or error",
    "edge": "wrong at an edge",
    "precision": "lost precision",
    "invalid": "invalid input accepted",
    "convention": "another convention",
}
MEANINGS: dict[Severity, str] = {
    "ordinary": "A wrong result or gradient for everyday numbers and documented options.",
    "crash": "The process dies or hangs, or a valid call raises an exception.",
    "edge": "Wrong only for NaN, infinity, an empty tensor, an overflow or a degenerate option.",
    "precision": "The right formula, with fewer correct digits than the type holds.",
    "invalid": "A call that should raise an exception returns something.",
    "convention": "Behaviour that is sensible too, but is not the reference's.",
}


def usual_severity(
    kinds: Collection[Kind], *, invalid: bool, special: bool, category: str = "bug"
) -> Severity:
    """Rate a fault by its symptoms. `special` says whether its case has special values."""
    if "crash" in kinds or "hang" in kinds:
        return "crash"
    if category != "bug":
        return "precision" if category == "precision" else "convention"
    if invalid:
        return "invalid"
    if set(kinds) == {"error"}:
        return "crash"
    return "edge" if special else "ordinary"
