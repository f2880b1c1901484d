"""The bounds of the norms of matrices."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import matrix_norms as reference
from ..arguments import Array, in_double, is_complex
from ..linalg import is_finite
from ..matrix_norms import SPECTRAL, SUMMED_AXIS, Order, is_least, read_matrix_norm
from .ball_rules import ball_like, unknown, widened
from .balls import ULPS, Ball
from .distances import centred
from .expected import Expected, Gradients
from .matrix_balls import complex_factor, largest, within
from .normalization import norm_of
from .precision import Precision
from .rules import finite_part
from .spectrum import Seen, Spectrum, frobenius, range_error
from .svd import values_gradient


@dataclass(frozen=True)
class MatrixNorms:
    """Matrices whose elements a kernel has within `off`, and their norms of one order."""

    p: Precision
    a: Array
    order: Order
    off: Array

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.p, self.a)

    @cached_property
    def magnitudes(self) -> Ball:
        size = Ball.of(abs(self.a), self.p)
        # The magnitude of a complex number takes a call of hypot.
        hypot = is_complex(self.a) * (
            2 * ULPS * self.p.unit * size.size + self.p.floor * (size.size > 0)
        )
        # With one part infinite and the other NaN, it may be either.
        either = np.isinf(self.a) & np.isnan(self.a)
        return widened(size, self.off + hypot, either)

    @cached_property
    def lines(self) -> Ball:
        """The sums of the rows or the columns."""
        return self.magnitudes.sum(SUMMED_AXIS[self.order], keepdims=True)

    @cached_property
    def contenders(self) -> Array:
        """A mask of the lines that may have the extreme sum in a kernel's arithmetic."""
        signed = -self.lines.value if is_least(self.order) else self.lines.value
        surely = (signed - self.lines.radius).max((-2, -1), keepdims=True, initial=-np.inf)
        return np.asarray(~(signed + self.lines.radius < surely))

    @cached_property
    def norm(self) -> Ball:
        value = reference.norm(self.a, self.order)[..., None, None]
        if self.order == "fro":
            return centred(norm_of(self.magnitudes, 2, (-2, -1)), value)
        if self.order not in SPECTRAL:
            lines = self.lines
            radius = largest(np.where(self.contenders, lines.radius, 0))
            nonfinite = largest(1 * lines.may_have_overflowed) > 0
            return widened(ball_like(value, lines), radius, nonfinite)
        count = self.spectrum.s.shape[-1] if self.order == "nuc" else 1
        radius = count * (self.spectrum.absolute + frobenius(self.off) + self.p.unit * value)
        ball = widened(ball_like(value, Ball.of(0, self.p)), radius)
        return unknown(ball, np.isnan(radius))

    def gradient(self, g: Array, got: Array | None = None) -> tuple[Array, Array]:
        """Return the gradient of g·norm, and its error. `got` is a kernel's, which decides ties."""
        if self.order in SPECTRAL:
            place = np.arange(k := self.spectrum.s.shape[-1])
            counts = (place == (k - 1) * is_least(self.order)) | (self.order == "nuc")
            found = values_gradient(self.p, self.a, g * counts, frobenius(self.off))
            return found.value, found.error
        rounding = 2 * ULPS * complex_factor(self.a) * self.p.unit
        value, error, kink = self.of_squares(g) if self.order == "fro" else self.of_lines(g, got)
        # At a kink, any slope up to 1 is allowed.
        error = np.where(kink, abs(g) + self.p.floor, error)
        error = error + rounding * np.where(kink, abs(g), abs(value))
        known = np.isfinite(self.norm.value) & ~self.norm.may_have_overflowed & is_finite(self.a)
        return np.where(kink, 0 * g, value), np.where(known, error, np.nan)

    def of_squares(self, g: Array) -> tuple[Array, Array, Array]:
        """Return the gradient of the Frobenius norm, its error, and where it has a kink."""
        norm, radius, size = self.norm.value, self.norm.radius, abs(self.a)
        least = np.where(norm > 2 * radius, norm - radius, np.nan)
        error = (size * radius / norm + self.off) * abs(g) / least
        error = error + range_error(self.p, 1, abs(g), size, 1 / least)
        return g * (self.a / norm), error, norm == 0

    def of_lines(self, g: Array, got: Array | None) -> tuple[Array, Array, Array]:
        """Return the same for an extreme sum of magnitudes."""
        size, signs, tied = abs(self.a), np.sign(self.a), self.contenders
        ties = tied.sum((-2, -1), keepdims=True)
        shares, doubt = tied / np.maximum(ties, 1), 1.0 * (ties > 1)
        if got is not None:
            axis = SUMMED_AXIS[self.order]
            along, count = (
                x.sum(axis, keepdims=True) for x in (got / g * signs.conj(), abs(signs))
            )
            taken = np.clip(finite_part(along.real / np.maximum(count, 1)), 0, 1) * tied
            total = taken.sum((-2, -1), keepdims=True)
            shares = np.where(total > 0, taken / np.where(total > 0, total, 1), shares)
            # Each share is read off rounded numbers, and that of a line of zeros not at all.
            unread = (tied & (count == 0)).any((-2, -1), keepdims=True)
            doubt = doubt * np.where(unread, 1, 2 * ULPS * ties * self.p.unit)
        turn = np.where(self.off > 0, np.minimum(2 * self.off / size, 2), 0)
        # A complex sign is a quotient, whose divisor may be subnormal.
        quotient = [size, np.where(size > 0, 1 / size, 0)] * is_complex(self.a)
        error = tied * abs(g) * (turn + doubt) + range_error(self.p, 1, abs(g), *quotient)
        return g * shares * signs, error, tied & (size == 0)


def linalg_matrix_norm(p: Precision, **args: Any) -> Expected:
    """2u·|ref| + the running error of the sums of magnitudes or of squares. Each singular value is
    within ε·σ₁, where ε = (k·(m + n + 32) + 128)·v.
    """
    call = read_matrix_norm(**args)
    norms = MatrixNorms(p, call.a, call.order, np.zeros(call.a.shape))
    scale = float(largest(finite_part(abs(call.a))).max(initial=0))
    found = norms.norm.rounded(scale).map(lambda x: call.as_output(x[..., 0, 0]))
    return norms.spectrum.may_raise(found) if call.order in SPECTRAL else found


def linalg_matrix_norm_gradient(p: Precision, upstream: Array, **args: Any) -> Gradients:
    """g·A/‖A‖ with the error of that norm, or g·sign(A) in the extreme row or column, or that of
    linalg_svdvals. Lines that tie may share g in any way. At a zero, any slope up to 1 is allowed.
    """
    call = read_matrix_norm(**args)
    norms = MatrixNorms(p, call.a, call.order, np.zeros(call.a.shape))
    g = upstream.reshape(*call.a.shape[:-2], 1, 1)

    def with_shares(seen: Seen) -> Expected:
        got = call.as_matrices(in_double(seen["A"]))
        return within(*norms.gradient(g, got)).map(call.as_input)

    even = within(*norms.gradient(g)).map(call.as_input)
    return {"A": replace(even, chosen=with_shares if call.order in SUMMED_AXIS else None)}
