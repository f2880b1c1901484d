"""Connectionist temporal classification: the probability of every alignment that spells a target.

A target of L labels has 2L + 1 states: its labels, with a blank before, between and after them.
At each frame an alignment stays, moves to the next state, or skips a blank between two labels
that differ.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, indices, integer, real, with_rank
from .loss import reduced


@dataclass(frozen=True)
class Lattice:
    log_probs: Array
    """(T, N, C)."""
    states: Array
    """(N, S): the class of each state, padded with blanks."""
    frames: Array
    """The lengths of the inputs."""
    lengths: Array
    """The lengths of the targets."""

    @property
    def in_input(self) -> Array:
        """(T, N, 1): the frames that are not padding."""
        return np.asarray(np.arange(len(self.log_probs))[:, None, None] < self.frames[:, None])

    @property
    def emissions(self) -> Array:
        """(T, N, S): the log-probability of each state's class. Padding has −inf."""
        picked = np.take_along_axis(self.log_probs, self.states[None], 2)
        used = np.arange(self.states.shape[1]) <= 2 * self.lengths[:, None]
        return np.where(self.in_input & used, picked, -np.inf)

    def mirror(self, x: Array) -> Array:
        """Reverse each sample's frames and states in an array of shape (…, T, N, S)."""
        (frames, samples), states = self.log_probs.shape[:2], self.states.shape[1]
        frame = (self.frames[:, None] - 1 - np.arange(frames)[:, None, None]) % max(frames, 1)
        state = (2 * self.lengths[:, None] - np.arange(states)) % states
        return x[..., frame, np.arange(samples)[:, None], state]

    def backwards(self) -> "Lattice":
        """Return the lattice of the reversed targets, for the `arrivals` of mirrored emissions."""
        count = self.states.shape[1]
        order = (2 * self.lengths[:, None] - np.arange(count)) % count
        return replace(self, states=np.take_along_axis(self.states, order, 1))

    def arrivals(self, emissions: Array, rounding: Callable[[Array], Array] = np.asarray) -> Array:
        """(…, T + 1, N, S): the log-probability of entering each state at each frame.

        `rounding` is applied after each step, which lets a bound follow the same recursion.
        """
        *lead, frames, samples, count = emissions.shape
        skips = np.zeros((samples, count), bool)
        skips[:, 2:] = self.states[:, 2:] != self.states[:, :-2]
        found = np.full((*lead, frames + 1, samples, count), -np.inf)
        found[..., 0, :, :2] = 0
        last = np.full((*lead, samples, count + 2), -np.inf)
        for t in range(self.frames.max(initial=0)):
            last[..., 2:] = found[..., t, :, :] + emissions[..., t, :, :]
            nearby = np.logaddexp(last[..., 2:], last[..., 1:-1])
            skipping = np.where(skips, last[..., :-2], -np.inf)
            found[..., t + 1, :, :] = rounding(np.logaddexp(nearby, skipping))
        return found

    def likelihood(self, arrivals: Array) -> Array:
        """Ending on the last label or the last blank equals entering that blank one frame later."""
        return arrivals[..., self.frames, np.arange(len(self.frames)), 2 * self.lengths]


def lengths_of(name: str, value: ArrayLike, samples: int, most: int) -> Array:
    lengths = indices(name, value).ravel()
    if lengths.size != samples:
        raise ValueError(f"{name} must have {samples} values, but has {lengths.size}")
    if (invalid := lengths[(lengths < 0) | (lengths > most)]).size:
        raise ValueError(f"{name} must be from 0 to {most}, not {invalid[0]}")
    return lengths


def read_lattice(
    log_probs: ArrayLike,
    targets: ArrayLike,
    input_lengths: ArrayLike,
    target_lengths: ArrayLike,
    blank: int,
) -> Lattice:
    x = real("log_probs", log_probs, 2, 3)
    x = x if x.ndim == 3 else x[:, None]
    samples, classes = x.shape[1:]
    if not 0 <= integer("blank", blank) < classes:
        raise ValueError(f"blank must be from 0 to {classes - 1}, not {blank}")
    given = with_rank("targets", indices("targets", targets), 1, 2)
    frames = lengths_of("input_lengths", input_lengths, samples, len(x))
    lengths = lengths_of("target_lengths", target_lengths, samples, given.shape[-1])
    if len(given) != (wanted := samples if given.ndim == 2 else lengths.sum()):
        raise ValueError(f"targets must have length {wanted}, but has {len(given)}")
    used = np.arange(lengths.max(initial=0)) < lengths[:, None]
    labels = given if given.ndim == 1 else given[:, : used.shape[1]][used]
    if (invalid := labels[(labels < 0) | (labels >= classes) | (labels == blank)]).size:
        raise IndexError(f"targets must be from 0 to {classes - 1} and no blank, not {invalid[0]}")
    states = np.full((samples, 2 * used.shape[1] + 1), blank)
    states[:, 1::2][used] = labels
    return Lattice(x, states, frames, lengths)


@np.errstate(all="ignore")
def ctc_loss(
    log_probs: ArrayLike,
    targets: ArrayLike,
    input_lengths: ArrayLike,
    target_lengths: ArrayLike,
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Array:
    """−log Σ over alignments of Π over frames of exp(log_probs). Infinite if there is none.

    The mean first divides each loss by the length of its target, or by 1 if that is empty.
    """
    lattice = read_lattice(log_probs, targets, input_lengths, target_lengths, blank)
    losses = -lattice.likelihood(lattice.arrivals(lattice.emissions))
    if flag("zero_infinity", zero_infinity):
        losses = np.where(losses == np.inf, 0, losses)
    if reduction == "mean":
        losses = losses / np.maximum(lattice.lengths, 1)
    return reduced(losses.reshape(np.shape(log_probs)[1:-1]), reduction)
