"""Explaining the operators that rearrange a tensor."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from ...engine.explainer import Args, Explainer, Mistake, other_values
from ...reference.bounds.shape import MOVEMENTS
from ..common import axes
from .moves import trace_move


def join_mistakes(args: Args) -> Iterator[Mistake]:
    yield Mistake("the tensors are joined in reverse order", {"tensors": args["tensors"][::-1]})
    yield from other_values(args, "dim", range(args["tensors"][0].ndim + 1))


def flip_mistakes(args: Args) -> Iterator[Mistake]:
    for dim in np.ravel(args["dims"]).tolist():
        yield Mistake(f"only dim {dim} is flipped", {"dims": [dim]})


def roll_mistakes(args: Args) -> Iterator[Mistake]:
    shifts = np.ravel(args["shifts"])
    yield Mistake("it rolls the other way", {"shifts": (-shifts).tolist()})
    yield Mistake("the shifts are cut to 32 bits", {"shifts": shifts.astype(np.int32).tolist()})


def offset_mistakes(name: str, args: Args) -> Iterator[Mistake]:
    offset = args[name]
    yield from other_values(args, name, dict.fromkeys((-offset, offset + 1, offset - 1, 0)))
    if abs(offset) >= 2**31:
        yield Mistake(f"{name} is cut to 32 bits", {name: np.array(offset).astype(np.int32).item()})


def turn_mistakes(args: Args) -> Iterator[Mistake]:
    yield Mistake("it turns the other way", {"k": -args["k"]})


MISTAKES: dict[str, Callable[[Args], Iterable[Mistake]]] = {
    "cat": join_mistakes,
    "stack": join_mistakes,
    "flip": flip_mistakes,
    "roll": roll_mistakes,
    "tile": lambda args: [Mistake("dims is read backward", {"dims": args["dims"][::-1]})],
    "repeat_interleave": lambda args: (),
    "tril": partial(offset_mistakes, "diagonal"),
    "triu": partial(offset_mistakes, "diagonal"),
    "diagonal": partial(offset_mistakes, "offset"),
    "diag_embed": partial(offset_mistakes, "offset"),
    "rot90": turn_mistakes,
}
PHRASES = axes.PHRASES | {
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
    "place": "a diagonal {} the main one",
    "place=main": "the main diagonal",
    "place=outside": "a diagonal outside the matrix",
    "place=past_int32": "an offset past 32 bits",
    "plane": "the {} two axes as the plane",
    "plane=other": "a plane that is neither the first two axes nor the last",
    "descending": "the later axis named first",
    "turns": "{} quarter turns",
}
EXPLAINERS = {
    name: Explainer(partial(trace_move, move), MISTAKES[name], phrases=PHRASES)
    for name, move in MOVEMENTS.items()
}
