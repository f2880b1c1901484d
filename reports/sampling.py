"""Saying that only a sample of the elements of large calls was judged."""

from collections.abc import Iterable

from ..engine.results import Cell


def judged_share(cells: Iterable[Cell]) -> float | None:
    """Return the share of the elements that were judged, or None if no call was sampled.

    Only the cells that have a sampled call count.
    """
    sampled = [cell for cell in cells if cell.unsampled]
    judged = sum(cell.elements - cell.not_judged for cell in sampled)
    return judged / sum(cell.elements + cell.unsampled for cell in sampled) if sampled else None


def percent(share: float) -> str:
    """Format a share that is less than the whole. It is never rounded up to 100%."""
    return f"{min(100 * share, 99):.2g}%"


def in_words(share: float | None) -> list[str]:
    if share is None:
        return []
    return [
        f"Only a sample of the elements of large calls was judged: {percent(share)} of them, "
        "from the edges, the tails and random places."
    ]


def summary(cells: Iterable[Cell]) -> list[str]:
    return in_words(judged_share(cells))
