"""The kinds of dense data for a function of which nothing is known, the most telling first."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np

from ...adapters.native import FLOATS
from ...reference.arguments import Array
from ...reference.bounds.precision import FORMATS
from .. import values
from ..case import numpy_dtype
from ..options import Row
from ..randomness import LONG
from .traits import Traits

TAIL = 10


@dataclass(frozen=True)
class Kind:
    words: str
    first: float = 1
    """The scale of the first tensor."""
    others: float = 1
    """The factor on each other tensor's own scale."""
    positive: bool = False
    tail: bool = False
    """Whether each long axis ends in a large element."""
    offset: int = 0
    """The sign of an offset on the first tensor, which takes about half of its digits."""
    zero_row: bool = False

    @property
    def row(self) -> Row:
        """Upstream gradients are drawn by "values". A sum of positive ones does not cancel."""
        return {"kind": self, "values": "positive" if self.positive else "normal"}


# A wrong or misplaced eps shows, even in bfloat16. A softmax is flat, so padding shows too.
TINY = Kind("tiny values (normal times 2⁻⁸)", 2**-8, 2**-8)
# A sum that is kept in a half type stalls, and one that misses its tail loses its largest term.
POSITIVE = Kind("positive values, with a large one at the end of each long axis", 1, 1, True, True)
NORMAL = Kind("normal values")
KINDS = (
    TINY,
    POSITIVE,
    # An unshifted exp overflows, and so does a square in float16. Soft caps are reached.
    Kind("large values in the first tensor (normal times 128)", 128),
    # A variance in one pass cancels, and a maximum that starts at zero is wrong.
    Kind("a large negative offset in the first tensor", offset=-1),
    Kind("normal values times 3, with a large one at the end of each long axis", 3, tail=True),
    Kind("very small values (normal times 2⁻¹⁴)", 2**-14, 2**-14),
    Kind("large values in all tensors (16 times the usual)", 16, 16),
    Kind("normal values, and a first row of zeros", zero_row=True),
    Kind("a large positive offset in the first tensor", offset=1),
    Kind("normal values times ¼", 1 / 4),
)


def with_plain_specials(row: Row) -> Row:
    """Keep the special check of a program to the cases that have one right answer.

    What a value near a type's limit gives, or a backward pass through an infinity, depends on the
    order of the steps, which a fused kernel is free to change.
    """
    if "special" not in row:
        return row
    special = {"extreme": "infinity", "mixed": "nan"}.get(row["special"], row["special"])
    return {**row, "special": special, "backward": False}


def drawn(
    kind: Kind,
    traits: Traits,
    shape: tuple[int, ...],
    dtype: str,
    first: tuple[int, ...] | None,
    rng: np.random.Generator,
) -> Array:
    """Draw a tensor in float64. `first` is the shape of the first tensor, or None if this is it."""
    if first is not None and np.prod(shape) == 1:
        # A lone number is a setting, such as a temperature or the scale of quantised values.
        return np.asarray(traits.scale * (traits.sign or 1) * rng.uniform(0.5, 1, shape))
    leads = first is None and dtype in FLOATS
    scale = kind.first if leads else traits.scale * (kind.others if dtype in FLOATS else 1)
    if kind.others < 1 and not leads and dtype in FLOATS:
        scale = min(traits.scale, kind.others)
    # Smaller values would be subnormal in float16.
    scale = max(scale, min(2**-10, traits.scale)) if dtype == "float16" else scale
    if kind.positive or (traits.sign and not leads):
        x = np.asarray(rng.uniform(0.5, 1.5, shape))
    else:
        x = np.asarray(rng.standard_normal(shape))
    for axis in (axis for axis, length in enumerate(shape) if kind.tail and length > LONG):
        np.moveaxis(x, axis, 0)[-1] += TAIL
    if leads and kind.offset:
        x += kind.offset * 2.0 ** (FORMATS[dtype].digits // 2 - 2)
    if kind.zero_row and first in (None, shape) and len(shape) > 1 and not traits.sign:
        x[(0,) * (len(shape) - 1)] = 0
    x = scale * (traits.sign * abs(x) if traits.sign else x)
    top = abs(x).max(initial=0) * (1 + 1 / 64)
    return np.asarray(x / top if traits.within_one and top > 1 else x)


def stored(x: Array, dtype: str) -> Array:
    """Round to a type, whose largest number takes the place of any finite one beyond it."""
    most = float(ml_dtypes.finfo(numpy_dtype(dtype)).max)
    return values.rounded(np.where(np.isfinite(x), np.clip(x, -most, most), x), dtype)
