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
from .ball_rules import ball_like, unknown, widened
from .balls import ULPS, Ball
from .expected import Expected, Gradients
from .loss_terms import Reduction
from .precision import Precision
from .rules import finite_part

STEP = 3 * 2 * ULPS
"""The absolute error, in roundoffs, of a logarithm of a sum of three exponentials."""
SIDES = np.array([-1.0, 0, 1])[:, None, None]
"""The three runs: rounded down, exact, and rounded up."""


def log_total(lattice: Lattice) -> Array:
    """(T, N, 1): the logarithm of each frame's total probability."""
    total = np.exp(lattice.log_probs).sum(-1, keepdims=True)
    return np.where(lattice.in_input, np.log(total), 0)


def is_normalised(lattice: Lattice, unit: float) -> bool:
    """Say whether each frame adds up to 1 as nearly as a log_softmax with that roundoff can."""
    return bool((abs(log_total(lattice)) <= unit * (lattice.log_probs.shape[-1] + STEP)).all())


class Recursion:
    """The log-probabilities of the three runs through the lattice, along a first axis."""

    def __init__(self, p: Precision, args: Mapping[str, Any]) -> None:
        names = ("log_probs", "targets", "input_lengths", "target_lengths", "blank")
        self.lattice = lattice = read_lattice(*(args[name] for name in names))
        self.p, self.normalised = p, is_normalised(lattice, p.output.unit)
        raw = lattice.emissions
        self.invalid = ~(raw < np.inf)
        self.exact = np.where(self.invalid, 0, raw)
        self.error = p.unit * abs(finite_part(self.exact))
        if self.normalised:
            # Such frames mean the same as logits, and a kernel may take their softmax.
            softmax = p.chain(lattice.log_probs.shape[-1] + STEP, STEP)
            self.error = 3 * self.error + abs(log_total(lattice)) + softmax
        self.emissions = self.exact + SIDES[..., None] * self.error
        self.before = lattice.arrivals(self.emissions, self.rounding)
        self.likelihood = lattice.likelihood(self.before)
        self.impossible = self.likelihood[2] == -np.inf
        highest = np.maximum(self.before[2, :-1], 0) + np.maximum(self.exact, 0)
        overflows = ~(highest <= p.working.largest) | (raw == np.inf)
        too_low = (self.likelihood[0] < -p.working.largest) & ~self.impossible
        self.out_of_range = overflows.any((0, 2)) | too_low

    def rounding(self, x: Array) -> Array:
        size = np.minimum(abs(x), np.finfo(float).max)
        return np.asarray(x + SIDES * self.p.chain(3, 0) * (size + STEP / 3))

    def after(self) -> Array:
        """(3, T, N, S): the log-probability of the rest of the target, from the next frame on."""
        lattice = self.lattice
        arrivals = lattice.backwards().arrivals(lattice.mirror(self.emissions), self.rounding)
        return lattice.mirror(arrivals[:, :-1])

    def enclosed(self, sides: Array) -> Ball:
        low, value, high = sides
        radius = np.where(np.isfinite(value), np.maximum(high - value, value - low), 0)
        return widened(Ball.of(np.asarray(value), self.p), np.where(radius >= 0, radius, np.inf))


def ctc_loss(p: Precision, reduction: str, zero_infinity: bool, **args: Any) -> Expected:
    """2u·|ref| + the error of the recursion in logarithms, where a step with result a is off by
    v·(3|a| + 24). Frames that add up to 1 may be normalised again."""
    run = Recursion(p, args)
    losses = -run.enclosed(run.likelihood)
    if zero_infinity:
        losses = ball_like(0, losses).where(run.impossible, losses)
    if run.invalid.any():
        # A NaN that no alignment passes may still leak into the result.
        passed = run.invalid & (run.before[1, :-1] + run.after()[1] > -np.inf)
        losses = widened(losses, may_be_nonfinite=run.invalid.any((0, 2)))
        losses = ball_like(np.nan, losses).where(passed.any((0, 2)), losses)
    losses = unknown(losses, run.out_of_range)
    if reduction == "mean":
        losses = losses / np.maximum(run.lattice.lengths, 1)
    losses = losses.map(lambda part: part.reshape(args["log_probs"].shape[1:-1]))
    return Reduction(reduction, losses.value.size).forward(losses).rounded()


def posteriors(run: Recursion) -> Ball:
    """(T, N, C): the fraction of the likelihood whose alignments have that class at that frame."""
    lattice, unit = run.lattice, run.p.chain(1, 0)
    before, after = run.before[:, :-1], run.after()
    whole = run.likelihood[::-1, None, :, None]
    logs = before + run.emissions + after - whole
    # The states of one class are added up in logarithms, each time at the size of the whole sum.
    members = lattice.states[:, :, None] == np.arange(lattice.log_probs.shape[-1])
    steps = 4 + np.take_along_axis(members.sum(1), lattice.states, 1)
    parts = (before[1], run.exact, run.exact, after[1], whole[1], np.asarray(STEP / 2))
    error = steps * sum(unit * abs(finite_part(part)) for part in parts)
    posterior = np.exp(np.minimum(logs + SIDES[..., None] * error, 700))
    posterior = np.where(run.exact > -np.inf, np.nan_to_num(posterior), 0)
    by_class = (posterior.transpose(0, 2, 1, 3) @ members).transpose(0, 2, 1, 3)
    return widened(run.enclosed(by_class), ULPS * steps.max(initial=0) * run.p.floor)


def ctc_loss_gradient(
    p: Precision, upstream: Array, reduction: str, zero_infinity: bool, **args: Any
) -> Gradients:
    """The same error, around −g·(posterior of the class). If every frame adds up to 1,
    g·(exp(log_probs) − posterior) is right too."""
    run = Recursion(p, args)
    lattice, posterior = run.lattice, posteriors(run)
    dropped = run.impossible & bool(zero_infinity)
    undefined = run.out_of_range | run.invalid.any((0, 2)) | (run.impossible & ~dropped)
    per_label = 1 / Ball.of(np.maximum(lattice.lengths, 1)[:, None], p)
    back = Reduction(reduction, len(lattice.frames)).backward

    def finished(derivative: Ball) -> Expected:
        derivative = derivative.where(lattice.in_input & ~dropped[:, None], 0)
        factors = derivative, per_label if reduction == "mean" else None
        gradient = unknown(back(upstream.reshape(-1, 1), *factors), undefined[:, None])
        return gradient.map(lambda part: part.reshape(args["log_probs"].shape)).rounded()

    plain = finished(-posterior)
    if not run.normalised:
        return {"log_probs": plain}

    # Among frames that add up to 1, a gradient is fixed only up to a multiple of exp(log_probs).
    # log_softmax, which made them, takes either of these to the same gradient of the logits.
    x = Ball.of(lattice.log_probs, p)
    renormalised = abs(log_total(lattice)) + p.unit * x.size + p.chain(x.shape[-1] + STEP, STEP)
    through_softmax = finished(widened(x, renormalised).exp() - posterior)

    def chosen(seen: Mapping[str, Array]) -> Expected:
        got = seen["log_probs"].astype(np.float64)

        def misses(each: Expected) -> int:
            near = (abs(got - each.value) <= each.error) | (got == each.value)
            excused = np.isinf(each.error) | (~np.isfinite(got) & (each.special > 0))
            return int((~(near | excused | (np.isnan(got) & np.isnan(each.value)))).sum())

        return min(plain, through_softmax, key=misses)

    return {"log_probs": replace(plain, chosen=chosen)}
