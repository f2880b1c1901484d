"""Floating-point formats, and the arithmetic that a kernel is declared to use."""

from dataclasses import dataclass

import numpy as np

from ..arguments import Array


@dataclass(frozen=True)
class Format:
    digits: int
    """Binary digits of the significand."""
    largest: float
    normal: float
    """The smallest normal number."""

    @property
    def unit(self) -> float:
        """The unit roundoff: the largest relative error of one rounding."""
        return 2.0**-self.digits

    @property
    def subnormal(self) -> float:
        """The spacing of numbers below `normal`."""
        return self.normal * 2 * self.unit


def _format(digits: int, top_exponent: int) -> Format:
    return Format(digits, (2 - 2.0 ** (1 - digits)) * 2.0**top_exponent, 2.0 ** (1 - top_exponent))


FORMATS = {
    "float64": _format(53, 1023),
    "float32": _format(24, 127),
    "float16": _format(11, 15),
    "bfloat16": _format(8, 127),
    # TF32 keeps 11 digits, but hardware may truncate to them, which costs one more.
    "tf32": _format(10, 127),
}
FLOAT64, FLOAT32, BFLOAT16 = FORMATS["float64"], FORMATS["float32"], FORMATS["bfloat16"]


@dataclass(frozen=True)
class Precision:
    output: Format
    accumulate: Format
    """The format of weights, products and sums."""
    coordinate: Format
    """The format in which sampling positions are computed."""

    @staticmethod
    def of(dtype: str, accumulate: str | None = None, coordinate: str | None = None) -> "Precision":
        """The arithmetic for data of `dtype`. By default it is the data's own throughout.

        Where integers give a floating result, that is float32.
        """
        output = FORMATS.get(dtype, FLOAT32)
        if dtype not in FORMATS:
            return Precision(output, output, output)
        sums = FORMATS[accumulate or dtype]
        return Precision(output, sums, FORMATS[coordinate] if coordinate else sums)

    # The reference rounds too. Adding its unit to the kernel's covers that on every platform.
    @property
    def unit(self) -> float:
        return self.accumulate.unit + FLOAT64.unit

    @property
    def coordinate_unit(self) -> float:
        return self.coordinate.unit + FLOAT64.unit

    @property
    def flushes(self) -> bool:
        """bfloat16 instructions treat subnormal numbers as zero, by their specification."""
        return BFLOAT16 in (self.output, self.accumulate)

    @property
    def floor(self) -> float:
        """The most that one operation can lose to underflow."""
        return self.accumulate.normal if self.flushes else self.accumulate.subnormal

    @property
    def narrows(self) -> bool:
        """Whether the data lose something on their way into the arithmetic."""
        sums, data = self.accumulate, self.output
        return sums.digits < data.digits or sums.normal > data.normal

    def lost(self, magnitude: Array) -> Array | None:
        """How much of each operand the arithmetic may drop on loading it. None for nothing."""
        if self.narrows:
            return np.asarray(self.unit * magnitude + np.minimum(magnitude, self.floor))
        if self.flushes and (flushed := np.where(magnitude < self.floor, magnitude, 0)).any():
            return flushed
        return None
