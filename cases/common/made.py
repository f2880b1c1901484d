"""What the operators with a `dtype` for their result share."""

from collections.abc import Iterator

from ...engine.draw import Draw
from ...engine.explainer import Mistake
from ...engine.spec import Args
from ...reference.arguments import Call


def with_dtype(d: Draw, args: Args, default: str) -> Args:
    """Ask for the dtype under test. Where that is the `default`, half of the calls leave it out."""
    return args if d.dtype == default and not d.one_in(2) else args | {"dtype": d.dtype}


def long_length(d: Draw, small: int = 9) -> int:
    return d.sizes({"length": small}, lambda n: n["length"], emptiable=["length"])["length"]


def ignored_dtype(args: Call) -> Iterator[Mistake]:
    if args["dtype"] is not None:
        yield Mistake(
            "the values are made in the default type, and not in `dtype`", {"dtype": None}
        )
