"""The bound and the gradient of ctc_loss.

Each step of the recursion grows with each of its operands. So one run that rounds every step down
as far as a kernel may, and one that rounds it up, enclose whatever the kernel computes.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..arguments import Array
from ..ctc import Lattice, read_lattice
from .balls import ULPS, Ball
from .expected import Expected
from .precision import Precision
from .rules import finite_part
from .terms import REDUCED, Reduction, ball, unknown, widened

STEP = 3 * 2 * ULPS
"""Roundoffs of a logarithm of a sum of three exponentials, beside those of its own size."""
SIDES = np.array([-1.0, 0, 1])[:, None, None]
"""Rounded down, exact, and rounded up."""

FORMULAS = {
    "ctc_loss": (
        f"2u·|ref| + the recursion in logarithms, each step a off by v·(3|a| + {STEP}), {REDUCED}",
        "frames that add up to 1 may be normalised again",
        "gradient: −(posterior of the class); for such frames also exp(log_probs) − posterior",
    )
}


def excess(lattice: Lattice) -> Array:
    """(T, N, 1): the logarithm of each frame's total probability."""
    total = np.exp(lattice.log_probs).sum(-1, keepdims=True)
    return np.where(lattice.heard, np.log(total), 0)


def is_normalised(lattice: Lattice, unit: float) -> bool:
    """As nearly as a log_softmax with that roundoff makes it."""
    return bool((abs(excess(lattice)) <= unit * (lattice.log_probs.shape[-1] + STEP)).all())


class Enclosure:
    """The lattice's logarithms, with a first axis for `SIDES`."""

    def __init__(self, p: Precision, args: Mapping[str, Any]) -> None:
        names = ("log_probs", "targets", "input_lengths", "target_lengths", "blank")
        self.lattice = lattice = read_lattice(*(args[name] for name in names))
        self.p, self.normalised = p, is_normalised(lattice, p.output.unit)
        raw = lattice.emissions
        self.spoilt = ~(raw < np.inf)
        self.exact = np.where(self.spoilt, 0, raw)
        self.doubt = p.unit * abs(finite_part(self.exact))
        if self.normalised:
            # Such frames mean the same as logits, and a kernel may take their softmax.
            softmax = p.chain(lattice.log_probs.shape[-1] + STEP, STEP)
            self.doubt = 3 * self.doubt + abs(excess(lattice)) + softmax
        self.emissions = self.exact + SIDES[..., None] * self.doubt
        self.before = lattice.arrivals(self.emissions, self.rounding)
        self.likelihood = lattice.likelihood(self.before)
        self.impossible = self.likelihood[2] == -np.inf
        highest = np.maximum(self.before[2, :-1], 0) + np.maximum(self.exact, 0)
        overflows = ~(highest <= p.working.largest) | (raw == np.inf)
        self.lost = overflows.any((0, 2)) | (
            (self.likelihood[0] < -p.working.largest) & ~self.impossible
        )

    def rounding(self, x: Array) -> Array:
        size = np.minimum(abs(x), np.finfo(float).max)
        return np.asarray(x + SIDES * self.p.chain(3, 0) * (size + STEP / 3))

    def after(self) -> Array:
        """(3, T, N, S): the log-probability of the rest of the target, from the next frame on."""
        lattice = self.lattice
        found = lattice.backwards().arrivals(lattice.mirror(self.emissions), self.rounding)
        return lattice.mirror(found[:, :-1])

    def enclosed(self, sides: Array) -> Ball:
        low, value, high = sides
        radius = np.where(np.isfinite(value), np.maximum(high - value, value - low), 0)
        return widened(Ball.of(np.asarray(value), self.p), np.where(radius >= 0, radius, np.inf))


def ctc_loss(p: Precision, reduction: str, zero_infinity: bool, **args: Any) -> Expected:
    found = Enclosure(p, args)
    losses = -found.enclosed(found.likelihood)
    if zero_infinity:
        losses = ball(0, losses).where(found.impossible, losses)
    if found.spoilt.any():
        # A NaN that no alignment passes may still leak into the result.
        passed = found.spoilt & (found.before[1, :-1] + found.after()[1] > -np.inf)
        losses = widened(losses, wild=found.spoilt.any((0, 2)))
        losses = ball(np.nan, losses).where(passed.any((0, 2)), losses)
    losses = unknown(losses, found.lost)
    if reduction == "mean":
        losses = losses / np.maximum(found.lattice.lengths, 1)
    losses = losses.map(lambda part: part.reshape(args["log_probs"].shape[1:-1]))
    return Reduction(reduction, losses.value.size).of(losses).rounded()


def posteriors(found: Enclosure) -> Ball:
    """(T, N, C): the share of the likelihood whose alignments have that class at that frame."""
    lattice, unit = found.lattice, found.p.chain(1, 0)
    before, after = found.before[:, :-1], found.after()
    whole = found.likelihood[::-1, None, :, None]
    logs = before + found.emissions + after - whole
    # The states of one class are added up in logarithms, each time at the size of the whole sum.
    members = lattice.states[:, :, None] == np.arange(lattice.log_probs.shape[-1])
    steps = 4 + np.take_along_axis(members.sum(1), lattice.states, 1)
    parts = (before[1], found.exact, found.exact, after[1], whole[1], np.asarray(STEP / 2))
    doubt = steps * sum(unit * abs(finite_part(part)) for part in parts)
    shares = np.exp(np.minimum(logs + SIDES[..., None] * doubt, 700))
    shares = np.where(found.exact > -np.inf, np.nan_to_num(shares), 0)
    by_class = (shares.transpose(0, 2, 1, 3) @ members).transpose(0, 2, 1, 3)
    return widened(found.enclosed(by_class), ULPS * steps.max(initial=0) * found.p.floor)


def ctc_loss_gradient(
    p: Precision, upstream: Array, reduction: str, zero_infinity: bool, **args: Any
) -> dict[str, Expected]:
    found = Enclosure(p, args)
    lattice, shares = found.lattice, posteriors(found)
    dropped = found.impossible & bool(zero_infinity)
    undefined = found.lost | found.spoilt.any((0, 2)) | (found.impossible & ~dropped)
    per_label = 1 / Ball.of(np.maximum(lattice.lengths, 1)[:, None], p)
    back = Reduction(reduction, len(lattice.frames)).back

    def finished(derivative: Ball) -> Expected:
        derivative = derivative.where(lattice.heard & ~dropped[:, None], 0)
        factors = derivative, per_label if reduction == "mean" else None
        gradient = unknown(back(upstream.reshape(-1, 1), *factors), undefined[:, None])
        return gradient.map(lambda part: part.reshape(args["log_probs"].shape)).rounded()

    plain = finished(-shares)
    if not found.normalised:
        return {"log_probs": plain}

    # Among frames that add up to 1, a gradient is fixed only up to a multiple of exp(log_probs).
    # log_softmax, which made them, takes either of these to the same gradient of the logits.
    x = Ball.of(lattice.log_probs, p)
    again = abs(excess(lattice)) + p.unit * x.size + p.chain(x.shape[-1] + STEP, STEP)
    through_softmax = finished(widened(x, again).exp() - shares)

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got = seen["log_probs"].astype(np.float64)

        def misses(each: Expected) -> int:
            near = (abs(got - each.value) <= each.error) | (got == each.value)
            excused = np.isinf(each.error) | (~np.isfinite(got) & (each.special > 0))
            return int((~(near | excused | (np.isnan(got) & np.isnan(each.value)))).sum())

        return min(plain, through_softmax, key=misses)

    return {"log_probs": replace(plain, chosen=chosen)}
