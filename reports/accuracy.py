"""An operator's errors as small charts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import log2

from ..engine.profile import SHARE_EDGES, ULP_EDGES, merged_bucket
from ..engine.results import Profile, SizeBucket

BAR, HEIGHT = 10, 30
SHORT = 16
"""The longest axis that a caption calls short."""
MOST_BITS, LONGEST = 14, 4**9


@dataclass(frozen=True)
class Chart:
    path: str
    caption: str
    """A short summary, shown beside the chart."""
    label: str
    """All of the chart's numbers as text."""


def bars(counts: Sequence[int], edges: Sequence[float]) -> Chart:
    total, top = sum(counts) or 1, max(counts) or 1
    names = ["0", *(f"≤ {fraction(edge)}" for edge in edges[1:])]
    names.append("≤ 1" if edges is SHARE_EDGES else f"> {edges[-1]:g}")
    path = "".join(
        f"M{BAR * at + BAR // 2} {HEIGHT}v-{max(round(HEIGHT * count / top), 1)}"
        for at, count in enumerate(counts)
        if count
    )
    most = next((at for at in range(len(counts)) if sum(counts[: at + 1]) >= 0.99 * total), 0)
    shares = (f"{name}: {100 * n / total:.3g}%" for name, n in zip(names, counts, strict=True) if n)
    gist = f"99% {names[most]}" if most else "exact" if counts[0] == total else "99% exact"
    if names[most].startswith(">"):
        gist = f"{counts[most] / total:.0%} {names[most]}"
    return Chart(path, gist, ", ".join(shares))


def fraction(edge: float) -> str:
    return f"1/{1 / edge:g}" if edge < 1 else f"{edge:g}"


def point(step: SizeBucket) -> str:
    """Place a point on scales that all growth charts share. The root spreads out small errors."""
    across = min(log2(max(step.side, 4) / 4) / log2(LONGEST / 4), 1)
    up = min(step.bits / step.cases / MOST_BITS, 1) ** 0.5
    return f"{5 + 110 * across:.0f} {HEIGHT - 2 - (HEIGHT - 4) * up:.0f}"


def growth(profile: Profile) -> Chart:
    steps = profile.steps
    # With its first point twice, a line of one point is a dot.
    path = "M" + "L".join(map(point, (steps[0], *steps)))
    classes = groupby(steps, lambda step: "short" if step.side <= SHORT else "long")
    ends = [f"{name} {figure(round(merged_bucket(own).typical, 2))}" for name, own in classes]
    label = ", ".join(
        f"up to {s.side:,}: {figure(s.typical)} ULP in {s.cases} cases" for s in steps
    )
    return Chart(path, ", ".join(ends), label)


def figure(number: float | None) -> str:
    if number is None:
        return "∞"
    return f"{number:,.0f}" if 10 <= number < 1e5 else f"{number:.2g}"


def charts(profile: Profile) -> tuple[Chart, Chart, Chart]:
    return bars(profile.ulp, ULP_EDGES), bars(profile.share, SHARE_EDGES), growth(profile)
