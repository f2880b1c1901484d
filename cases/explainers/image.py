"""Explaining pad and the shuffles."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from ...engine.explainer import Args, Explainer, Mistake, other_values
from ...reference.bounds.moves import Movement
from ...reference.image import PAD_MODES
from .moves import trace_move

PHRASES = {
    "rank": "{} axes",
    "padded_axes": "a pad for {} axes",
    "spatial_pad": "a pad for just the spatial axes",
    "cropping": "a negative pad",
    "emptied": "a side that is cropped away",
    "value": "a value",
    "wide_value": "an integer value that float64 does not hold",
    "no_channels": "no channels",
    "factor": "a factor of {}",
    "factor=larger": "a factor above 2",
    "data_format=channels first": "channels first",
    "data_format=channels last": "channels last",
}


def pad_mistakes(args: Args) -> Iterator[Mistake]:
    yield from other_values(args, "mode", PAD_MODES)
    pairs = list(zip(args["pad"][::2], args["pad"][1::2], strict=True))
    backwards = [amount for pair in reversed(pairs) for amount in pair]
    yield Mistake("pad is read from the first of its axes", {"pad": backwards})
    yield Mistake("before and after are swapped in pad", {"pad": backwards[::-1]})
    if args["value"]:
        yield Mistake("value is ignored", {"value": None})


def channel_mistakes(args: Args) -> Iterator[Mistake]:
    channels = args["input"].shape[-1 if args["data_format"] == "NHWC" else 1]
    says = "groups is taken for the size of a group"
    yield Mistake(says, {"groups": channels // args["groups"]})


def explainer(
    movement: Movement, mistakes: Callable[[Args], Iterable[Mistake]] = lambda args: ()
) -> Explainer:
    return Explainer(partial(trace_move, movement), mistakes, phrases=PHRASES)
