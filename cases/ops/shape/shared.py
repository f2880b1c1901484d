"""What the specs of this family share."""

from functools import partial

from ...common import axes, diagonals
from ...common.literals import floats
from ...common.moving import moving

PHRASES = (axes.PHRASES | diagonals.PHRASES) | {
    "axis=none": "no dim",
    "count": "{} tensors",
    "count=one": "one tensor",
    "parts": "{} parts",
    "parts=empty": "a part of length 0",
    "parts=skipped": "a tensor of shape (0,) among others of more axes",
    "axes": "{} of the axes named",
    "axes=twice": "an axis named twice",
    "shift": "a {} shift",
    "shift=around": "a shift longer than its axis",
    "shift=past_int32": "a shift past 32 bits",
    "counts": "{} counts than axes",
    "counts=as_many": "as many counts as axes",
    "no_copies": "a count of 0",
    "given": "repeats given as {}",
    "given=number": "a number as repeats",
    "given=each": "a count for each slice",
    "given=single": "a tensor of one count",
    "given=0-d": "a 0-d tensor as repeats",
    "one_count_for_all": "a tensor of repeats that is broadcast",
    "sized": "an output_size",
    "index_dtype": "{} repeats",
    "turns": "{} quarter turns",
}
X = floats([[1, 2, 3], [4, 5, 6]])
spec = partial(moving, phrases=PHRASES)
