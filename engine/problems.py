"""The ways in which one call can go wrong, as plain data. They are part of `results.json`."""

import cmath
import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from msgspec import Struct

from .vocabulary import Kind


class Element(Struct, frozen=True):
    output: str
    index: tuple[int, ...]


class Answer(Struct, frozen=True):
    """One right answer. The value is text, since JSON has no NaN and may round large integers."""

    value: str
    bound: float
    signed: bool = False
    """Whether it, or a part of it, is a negative zero that must keep its sign."""

    @staticmethod
    def of(value: Any, bound: Any, keeps_sign: bool = False) -> "Answer":
        number = value.item() if hasattr(value, "item") else value
        if isinstance(number, complex):
            return Answer.of_complex(number, float(bound), keeps_sign)
        signed = keeps_sign and not bound and repr(number) == "-0.0"
        width = min(float(bound), 1e308) if cmath.isfinite(number) else 0.0
        return Answer(
            "0.0" if repr(number) == "-0.0" and not signed else repr(number), width, signed
        )

    @staticmethod
    def of_complex(number: complex, bound: float, keeps_sign: bool) -> "Answer":
        """Beside a part that is not finite, the bound is that of the other part."""
        parts = number.real, number.imag
        width = min(bound, 1e308) if any(map(math.isfinite, parts)) else 0.0
        return Answer(repr(number), width, keeps_sign and "-0.0" in map(repr, parts))

    @property
    def number(self) -> complex:
        return number_in(self.value)

    def in_words(self) -> str:
        if not self.bound:
            return self.value
        parts = filter(math.isfinite, (self.number.real, self.number.imag))
        digits = math.log10(min(math.hypot(*parts) / self.bound, 1e17) + 1)
        return f"{self.number:.{min(math.ceil(digits) + 2, 17)}g} ± {self.bound:.1g}"


def number_in(text: str) -> complex:
    """Read an element of any dtype. The result is a float unless the element is complex."""
    if "j" in text:
        return complex(text)
    return float(text == "True") if text in ("True", "False") else float(text)


class Deviation(Struct, frozen=True):
    """How the wrong elements of an output differ from the right ones."""

    gives: tuple[str, ...] = ()
    """Which of "0", "nan", "inf" and "-inf" are among them."""
    absolute: float | None = None
    relative: float | None = None
    """The largest errors of the other wrong elements. None stands for infinite."""

    def joined(self, other: "Deviation") -> "Deviation":
        pairs = (self.absolute, other.absolute), (self.relative, other.relative)
        absolute, relative = (None if a is None or b is None else max(a, b) for a, b in pairs)
        return Deviation(tuple(sorted({*self.gives, *other.gives})), absolute, relative)


def joined_deviations(*parts: Mapping[str, Deviation]) -> dict[str, Deviation]:
    whole: dict[str, Deviation] = {}
    for output, each in (item for part in parts for item in part.items()):
        whole[output] = whole.get(output, each).joined(each)
    return whole


class ResidualSource(Struct, frozen=True):
    """The difference of the two sides of an equation that a call's outputs must satisfy."""

    formula: str
    function: str
    parameters: tuple[str, ...]
    source: str
    """Python source that defines `function`."""
    constants: tuple[tuple[str, int | float], ...] = ()


Statistic = Literal["mean", "rms"]


class Pooled(Struct, frozen=True):
    """The mean or rms of `(got.flat[places] − values) / scales`, which passed its limit in size."""

    statistic: Statistic
    got: float
    limit: float
    places: tuple[int, ...]
    values: tuple[float, ...]
    scales: tuple[float, ...]

    def in_words(self, name: str) -> str:
        over = f"over {len(self.places):,} of its elements"
        if self.statistic == "mean":
            off = f"too {'large' if self.got > 0 else 'small'} by a relative {abs(self.got):.3g}"
            return f"{name} is {off} on average {over}, where rounding explains {self.limit:.3g}"
        times = f"{self.got:.2f} times what rounding gives at most"
        return f"the rms error of {name} {over} is {times}, where chance explains {self.limit:.2f}"


class Problem(Struct, frozen=True):
    """One way in which a call went wrong."""

    kind: Kind
    output: str
    """A name as in `outputs`, the argument that was changed, or "backward"."""
    message: str
    elements: tuple[Element, ...] = ()
    """For a wrong value: the element, or the elements whose sum is wrong."""
    answers: tuple[Answer, ...] = ()
    shape: tuple[int, ...] | None = None
    dtype: str | None = None
    finite: bool = True
    """For a wrong value: whether it is finite."""
    right_in: str | None = None
    """For a wrong value: a narrower arithmetic in which it would be right, if there is one."""
    deviation: Deviation | None = None
    residual: ResidualSource | None = None
    """Set if `elements` and `answers` are those of a residual, and not of the output."""
    statistical: bool = False
    """Whether the value is within the worst-case bound, and fails the expected-error test."""
    pooled: Pooled | None = None
    """Set if only many elements together are wrong. `elements` then has the worst of them."""
    form: str = ""
    """The form of the call, if the problem is not in the plain call."""

    @property
    def of_all_elements(self) -> bool:
        return self.residual is not None or self.pooled is not None


class Worst(Struct, frozen=True):
    """The element whose error took the largest share of its bound. None stands for infinite."""

    error: float | None
    bound: float | None
    share: float | None

    @staticmethod
    def of(*numbers: Any) -> "Worst":
        return Worst(*(float(x) if math.isfinite(x) else None for x in numbers))

    @property
    def rank(self) -> tuple[float, float]:
        return (math.inf if self.share is None else self.share, self.bound or 0)


def worst_of(found: Iterable[Worst | None]) -> Worst | None:
    return max(filter(None, found), key=lambda worst: worst.rank, default=None)
