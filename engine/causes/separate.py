"""Which features set failing cases apart from passing ones.

The answer is a few conditions, all true of one failing case. Each is added because it splits
failures from passes far better than chance would.
"""

from collections.abc import Sequence
from math import log

import numpy as np

from ...reference.arguments import Array
from ..features import ABSENT
from ..spec import Features

Conditions = dict[str, tuple[str, ...]]

SIGNIFICANT = 4.0
"""The least log-likelihood ratio for a condition: odds of about 50 to 1."""
MATTERS = 0.25
"""Outside a condition, cases must fail at less than this share of the rate inside."""


def separating(
    seed: Features, failed: Sequence[Features], passed: Sequence[Features]
) -> Conditions:
    cases = [seed, *failed, *passed]
    fails = np.arange(len(cases)) <= len(failed)
    names = list(dict.fromkeys(name for case in cases for name in case))
    columns = {name: Column([case.get(name, ABSENT) for case in cases]) for name in names}
    masks: dict[str, Array] = {}

    def within(*, without: str | None = None) -> Array:
        others = [mask for name, mask in masks.items() if name != without]
        return np.asarray(np.logical_and.reduce([np.ones(len(cases), bool), *others]))

    while True:
        inside = within()
        splits = {n: columns[n].best_split(fails, inside) for n in names if n not in masks}
        name = max(splits, key=lambda n: splits[n][0], default=None)
        if name is None or splits[name][0] < SIGNIFICANT:
            break
        masks[name] = splits[name][1]
    # An early condition may be implied by later ones, or may be too narrow.
    for name in list(masks):
        rest = within(without=name)
        gain, masks[name] = columns[name].best_split(fails, rest)
        outside, inside = fails[rest & ~masks[name]], fails[rest & masks[name]]
        if gain < SIGNIFICANT / 2 or outside.mean() > MATTERS * inside.mean():
            del masks[name]
    return {name: columns[name].values_in(masks[name]) for name in names if name in masks}


class Column:
    """One feature's value in every case. The first case is the failure to be explained."""

    def __init__(self, values: Sequence[str]) -> None:
        self.values, self.codes = np.unique(values, return_inverse=True)

    def values_in(self, mask: Array) -> tuple[str, ...]:
        return tuple(map(str, self.values[np.unique(self.codes[mask])]))

    def best_split(self, fails: Array, among: Array) -> tuple[float, Array]:
        """Return the gain and the mask of the best split that keeps the first case inside."""
        total = np.bincount(self.codes[among], minlength=len(self.values))
        failing = np.bincount(self.codes[among & fails], minlength=len(self.values))
        rate = failing / np.maximum(total, 1)
        rate[self.codes[0]] = 2
        order = [code for code in np.argsort(-rate, kind="stable") if total[code]]
        n, k = int(total.sum()), int(failing.sum())
        best, chosen = 0.0, order
        for count in range(1, len(order)):
            n_in, k_in = int(total[order[:count]].sum()), int(failing[order[:count]].sum())
            gain = likelihood(k_in, n_in) + likelihood(k - k_in, n - n_in) - likelihood(k, n)
            if gain > best and k_in * n > k * n_in:
                best, chosen = gain, order[:count]
        return best, np.isin(self.codes, chosen)


def likelihood(k: int, n: int) -> float:
    """Return the log-likelihood of `k` failures in `n` cases, at the rate k / n."""
    return sum(part * log(part / n) for part in (k, n - k) if part)
