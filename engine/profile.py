"""How the errors of passing cases are distributed."""

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import count
from math import ceil, log2

import numpy as np

from ..reference.arguments import Array, in_double
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import FORMATS
from .case import Case
from .judge import judged_elements
from .results import Profile, SizeBucket

ULP_EDGES = (0, 0.5, 1, 2, 4, 8, 16, 32, 64, 256, 1024)
SHARE_EDGES = (0, *(2.0**-n for n in range(9, 0, -1)))
"""A bin holds the values above the previous edge, up to its own. A last bin holds the rest."""
MOST_COUNTED = 2048
"""At most this many elements of an output are counted, so that a large one does not dominate."""


def profile(
    case: Case, got: Mapping[str, Array], expected: Mapping[str, Expected]
) -> Profile | None:
    """Measure the errors of a passing case, without elements that took another allowed answer."""
    if case.working_dtype != case.dtype:
        return None
    format, parts = FORMATS[case.dtype], []
    side = max(n for x in (*case.tensors.values(), *got.values()) for n in (*x.shape, 1))
    with np.errstate(all="ignore"):
        for name, x in got.items():
            if (right := expected[name]).value.shape == x.shape and x.real.dtype.name == case.dtype:
                error = abs(in_double(x) - right.value)
                near = (error <= right.error) & np.isfinite(error) & np.isfinite(right.value)
                judged = judged_elements(right, case.dtype)[near]
                parts.append((error[near], abs(right.value[near]), right.error[near], judged))
        if not (usable := [part for part in parts if part[3].any()]):
            return None
        worst = max(e[judged].max() / format.spacing(size.max()) for e, size, _, judged in usable)
        error, size, bound, judged = map(np.concatenate, zip(*parts, strict=True))
        share = np.where(error > 0, error / bound, 0)
        # An odd step samples every lane of a vector.
        some = np.flatnonzero(judged)[:: ceil(judged.sum() / MOST_COUNTED) | 1]
        ulps = error[some] / format.spacing(size[some])
    # Where the right value is zero, an ulp is tiny.
    bits = log2(1 + min(float(worst), 2.0**format.digits))
    rung = next(4**power for power in count(1) if side <= 4**power)
    step = SizeBucket(rung, 1, bits, bits**2)
    return Profile(histogram(ulps, ULP_EDGES), histogram(share[some], SHARE_EDGES), (step,))


def histogram(values: Array, edges: tuple[float, ...]) -> tuple[int, ...]:
    return tuple(np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1).tolist())


def merged_profile(profiles: Iterable[Profile | None]) -> Profile | None:
    found = [each for each in profiles if each is not None]
    if not found:
        return None
    steps = [step for each in found for step in each.steps]
    sides = sorted({step.side for step in steps})
    return Profile(
        tuple(map(sum, zip(*(each.ulp for each in found), strict=True))),
        tuple(map(sum, zip(*(each.share for each in found), strict=True))),
        tuple(merged_bucket([step for step in steps if step.side == side]) for side in sides),
    )


def merged_bucket(steps: Iterable[SizeBucket]) -> SizeBucket:
    def both(a: SizeBucket, b: SizeBucket) -> SizeBucket:
        sums = a.cases + b.cases, a.bits + b.bits, a.squares + b.squares
        return SizeBucket(max(a.side, b.side), *sums)

    return reduce(both, steps)
