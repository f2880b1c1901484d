"""The set of answers that are allowed for one output."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..arguments import Array
from .noise import Noise

# Bits of `Expected.special`.
NAN, PLUS_INFINITY, MINUS_INFINITY = np.uint8(1), np.uint8(2), np.uint8(4)
ANY_SPECIAL = NAN | PLUS_INFINITY | MINUS_INFINITY


@dataclass(frozen=True)
class Alternatives:
    """Further right answers: the element at flat `position[k]` may be `value[k] ± error[k]`."""

    position: Array
    value: Array
    error: Array


@dataclass(frozen=True)
class Total:
    """A limit on related choices: each group of elements must add up to `value ± error`.

    `groups` gives, for each named output, every element's group, or -1 for none.
    """

    groups: Mapping[str, Array]
    value: Array
    error: Array


@dataclass(frozen=True)
class Residual:
    """An equation that outputs must satisfy, where they have no single right value.

    `function` returns the difference of its two sides, each element of which must be 0 ± `error`.
    Its parameters name outputs (`out`, `out_1`, …), gradients (`grad_input`) and tensor arguments,
    which it gets in double precision. A finding's script holds its source, so it may use nothing
    but `np`.
    """

    name: str
    """The difference as a formula, such as "A·X − B"."""
    function: Callable[..., Array]
    error: Array
    scale: Array | float
    """The size of the two sides. An `error` that is not well below it can show nothing."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """The values of the function's last parameters, which are plain numbers."""

    def expected(self, shape: tuple[int, ...]) -> "Expected":
        error = np.broadcast_to(self.error, shape)
        return Expected(np.zeros(shape), error, np.zeros(shape, np.uint8), 0.0)


@dataclass(frozen=True)
class Expected:
    """Each element must be `value ± error`, a `special` value allowed there, or one of `others`.

    A `value` that is not finite must be met exactly. An infinite `error` allows anything. For a
    complex `value`, `error` is a distance in the plane. A part that is not finite must be met
    exactly, and the other then has the whole `error`. Either part may be the `special` one.
    """

    value: Array
    error: Array
    special: Array
    scale: float
    """The size of the data behind the output. If all of it cancels, this measures the bounds."""
    others: tuple[Alternatives, ...] = ()
    keeps_sign: bool = False
    """Whether a negative zero must stay negative."""
    total: Total | None = None
    reshaped: "Callable[[tuple[int, ...]], Expected | None] | None" = None
    """The expectation for another output shape, if the definition allows that shape."""
    chosen: "Callable[[Mapping[str, Array]], Expected] | None" = None
    """Returns what follows from the kernel's own choice, where that binds several elements.

    It gets, by name, the outputs and gradients that came back with the right shape, this one too.
    """
    updates: Mapping[str, "Expected"] = field(default_factory=dict)
    """What the arguments that are updated in place must hold. Only the first result has it."""
    residuals: tuple[Residual, ...] = ()
    """They are judged once the elements of every output have passed."""
    may_raise: str | None = None
    """If a sound kernel may raise, why that is not judged. Only the first result has it."""
    noise: Noise | None = None
    """On random data, the part of `error` that averages out over many elements."""

    def given(self, seen: Mapping[str, Array]) -> "Expected":
        return self if self.chosen is None else self.chosen(seen)

    def in_shape(self, shape: tuple[int, ...]) -> "Expected":
        """Return the expectation for that shape if the definition allows it, or else this one."""
        other = self.reshaped(shape) if self.reshaped and shape != self.value.shape else None
        return other if other is not None and other.value.shape == shape else self

    def take(self, source: Array) -> "Expected":
        """Take the elements at the distinct flat positions `source`. -1 gives an exact zero."""

        def pick(part: Array) -> Array:
            return np.asarray(np.append(part, np.zeros(1, part.dtype))[source])

        landing = np.full(self.value.size + 1, -1)
        landing[source.ravel()] = np.arange(source.size)
        others = []
        for other in self.others:
            at = landing[other.position]
            others.append(Alternatives(at[at >= 0], other.value[at >= 0], other.error[at >= 0]))
        parts = pick(self.value), pick(self.error), pick(self.special)
        noise = self.noise and self.noise.map(pick)
        return Expected(*parts, self.scale, tuple(others), self.keeps_sign, noise=noise)

    def map(self, move: Callable[[Array], Array]) -> "Expected":
        """Rearrange the elements with `move`."""
        if self.others:
            return self.take(move(np.arange(self.value.size).reshape(self.value.shape)))
        value, error, special = move(self.value), move(self.error), move(self.special)
        noise = self.noise and self.noise.map(move)
        return replace(self, value=value, error=error, special=special, noise=noise)

    def allowing(self, special: Array) -> "Expected":
        return replace(self, special=self.special | special)

    def or_else(self, other: "Expected", where: Array) -> "Expected":
        """Also allow the answers of `other`, for the elements in the mask `where`."""
        position = np.flatnonzero(where)
        if position.size == 0:
            return self
        more = Alternatives(position, other.value.ravel()[position], other.error.ravel()[position])
        special = self.special | other.special * where
        return replace(self, special=special, others=(*self.others, more))

    def or_between(self, other: "Expected", where: Array) -> "Expected":
        """Also allow `other` and all that lies between the two, as at a kink."""
        finite = np.isfinite(self.value) & np.isfinite(other.value)
        middle = self.value / 2 + other.value / 2
        radius = abs(self.value / 2 - other.value / 2) + np.maximum(self.error, other.error)
        # The middle and the radius round too, which must not cut off either end.
        radius = radius + 4 * np.spacing(abs(middle) / 2 + radius / 2) * (radius > 0)
        radius = radius + 2 * np.spacing(0.0) * (self.value != other.value)
        finite = finite & np.isfinite(radius)
        between = replace(other, value=middle, error=np.where(finite, radius, np.inf))
        return self.or_else(between, where)


Gradients = dict[str, Expected]


def unjudged(expected: Expected, where: Array) -> Expected:
    return replace(expected, error=np.where(where, np.inf, expected.error))
