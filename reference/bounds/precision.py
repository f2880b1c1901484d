"""Floating-point formats, and the arithmetic that a kernel is declared to use."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arguments import FLOAT8S, Array


@dataclass(frozen=True)
class Format:
    digits: int
    """Binary digits of the significand."""
    largest: float = field(compare=False)
    """Formats that differ only in this round alike, and so count as equal."""
    normal: float
    """The smallest normal number."""
    has_infinity: bool = True

    @cached_property
    def unit(self) -> float:
        """The unit roundoff: the largest relative error of one rounding."""
        return 2.0**-self.digits

    @cached_property
    def subnormal(self) -> float:
        """The spacing of numbers below `normal`."""
        return self.normal * 2 * self.unit

    def spacing(self, x: Array) -> Array:
        """Return the gap between the numbers around each x."""
        return np.asarray(np.ldexp(self.unit, np.frexp(np.maximum(abs(x), self.normal))[1]))


def _format(digits: int, top_exponent: int) -> Format:
    return Format(digits, (2 - 2.0 ** (1 - digits)) * 2.0**top_exponent, 2.0 ** (1 - top_exponent))


FORMATS = {
    "float64": _format(53, 1023),
    "float32": _format(24, 127),
    "float16": _format(11, 15),
    "bfloat16": _format(8, 127),
    # Its top exponent holds numbers too, and only the last bit pattern is NaN.
    "float8_e4m3fn": Format(4, 448.0, 2.0**-6, has_infinity=False),
    "float8_e5m2": _format(3, 15),
    # TF32 keeps 11 digits, but hardware may truncate to them, which costs one more.
    "tf32": _format(10, 127),
}
FLOAT64, FLOAT32, BFLOAT16 = FORMATS["float64"], FORMATS["float32"], FORMATS["bfloat16"]
TF32 = FORMATS["tf32"]
PARTS = {"complex128": "float64", "complex64": "float32"}
OWN = "own"
"""In place of a format's name, this stands for the type of the data."""
ACCUMULATORS = (*(name for name in FORMATS if name not in FLOAT8S), OWN)
"""The formats that a kernel may be declared to compute in."""


@dataclass(frozen=True)
class Precision:
    output: Format
    working: Format
    """The format to which any intermediate may be rounded."""
    sums: Format
    """The format of a running sum or product, which is never narrower than `working`."""
    coordinate: Format
    """The format in which sampling positions are computed."""
    tf32: bool = False
    """Whether the operands of a matrix product or a convolution may be cut to TF32's 10 bits."""
    flush_subnormals: bool = False
    """Whether the kernel is declared to take subnormal numbers for zero."""
    fast_math: bool = False
    """Whether the kernel is declared to use the approximate functions of `fast_math`."""
    random: bool = False
    """Whether the data are dense and random, so that roundings may be expected to cancel."""

    @staticmethod
    def of(dtype: str, accumulate: str | None = None, coordinate: str | None = None) -> "Precision":
        """Return the arithmetic for data of `dtype`, with every step in the format `accumulate`.

        Without one, a step may round to the data's type, but sums are never kept in less than
        float32. Where integers give a floating result, that is float32.
        """
        dtype = PARTS.get(dtype, dtype)
        output = FORMATS.get(dtype, FLOAT32)
        if dtype not in FORMATS:
            return Precision(output, output, output, output)
        working = output if accumulate in (None, OWN) else FORMATS[accumulate]
        sums = FLOAT32 if accumulate is None and output.digits < FLOAT32.digits else working
        return Precision(output, working, sums, FORMATS[coordinate] if coordinate else working)

    @cached_property
    def in_own_type(self) -> "Precision":
        return replace(self, working=self.output, sums=self.output)

    @cached_property
    def for_sums(self) -> "Precision":
        """This arithmetic for a sum and what follows from it. It overflows only where `sums` do."""
        largest = max(self.working.largest, self.sums.largest)
        return replace(self, working=replace(self.working, largest=largest))

    @cached_property
    def for_powers(self) -> "Precision":
        """The same for a running product, or a norm's powers. It underflows as `sums` do, too."""
        normal = min(self.working.normal, self.sums.normal)
        return replace(self, working=replace(self.for_sums.working, normal=normal))

    # The reference rounds too. Adding its unit to the kernel's covers that on every platform.
    @cached_property
    def unit(self) -> float:
        return self.working.unit + FLOAT64.unit

    def chain(self, roundings: Any, outside_sum: float) -> Any:
        """Return the relative error of so many roundings, most of which are in a running sum.

        Up to `outside_sum` of them are not, such as that of a product or of a stored partial sum.
        """
        if self.sums == self.working:
            return roundings * self.unit
        inside = roundings * (self.sums.unit + FLOAT64.unit)
        return inside + np.minimum(roundings, outside_sum) * self.unit

    @cached_property
    def truncates_products(self) -> bool:
        """Whether products may be summed by tensor cores, which round the sum towards zero."""
        return self.tf32 or self.output.digits < self.sums.digits

    @cached_property
    def rounds_functions_once(self) -> bool:
        """Whether a function is expected to be float32's, and then rounded to a half type."""
        return self.random and self.sums != self.working

    @cached_property
    def coordinate_unit(self) -> float:
        return self.coordinate.unit + FLOAT64.unit

    @cached_property
    def flushes(self) -> bool:
        """Whether subnormal numbers may count as zero, as bfloat16 instructions specify."""
        return self.flush_subnormals or BFLOAT16 in (self.output, self.working)

    @cached_property
    def floor(self) -> float:
        """The most that one operation can lose to underflow, not counting `flushed`."""
        if BFLOAT16 in (self.output, self.working):
            return self.working.normal
        return max(self.working.subnormal, self.flush_subnormals * self.sums.normal)

    def flushed(self, size: Array, error: Array, format: Format) -> Array:
        """Widen the error of an intermediate in `format`, where it may be flushed to zero."""
        if not self.flush_subnormals:
            return error
        return np.where(size - error < format.normal, np.maximum(error, size), error)

    @cached_property
    def narrows(self) -> bool:
        """Whether the data lose something on their way into the arithmetic."""
        working, data = self.working, self.output
        return working.digits < data.digits or working.normal > data.normal

    @cached_property
    def loads_exactly(self) -> bool:
        return not (self.narrows or BFLOAT16 in (self.output, self.working))

    def load_error(self, magnitude: Array) -> Array | None:
        """Return how much of each operand the arithmetic may drop on loading it, or None."""
        if self.loads_exactly:
            return None
        if self.narrows:
            return np.asarray(self.unit * magnitude + np.minimum(magnitude, self.floor))
        # `flush_subnormals` needs nothing here: its results are judged on the flushed inputs too.
        flushed = np.where(magnitude < self.floor, magnitude, 0)
        return flushed if np.count_nonzero(flushed) else None

    def operand_error(self, magnitude: Array, error: Array) -> Array:
        """Return how far off an operand is inside a matrix product, if it arrives with `error`.

        TF32 rounds or truncates it. Of an exact operand, that loses no more than the bits cut off.
        """
        if not self.tf32:
            return error
        # The subnormal numbers of TF32 have the spacing of its smallest normal ones.
        spacing = np.ldexp(TF32.unit, np.frexp(np.maximum(magnitude + error, TF32.normal))[1] - 1)
        return np.asarray(np.where(error > 0, error + spacing, np.fmod(magnitude, spacing)))

    @property
    def tf32_loss(self) -> float:
        """The relative error of a product whose two operands may both be cut to TF32."""
        return self.tf32 * TF32.unit * (2 + TF32.unit)

    @property
    def largest_operand(self) -> float:
        """The largest operand of a matrix product that cannot be rounded to an infinity."""
        return min(self.working.largest, TF32.largest if self.tf32 else np.inf)

    @cached_property
    def without_tf32(self) -> "Precision":
        """The arithmetic of a sum of products that is no matrix product, such as a scaled sum."""
        return replace(self, tf32=False)
