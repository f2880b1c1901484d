"""One module for each family, whose `BINDINGS` name the counterparts.

A row need not list the usual renames, such as `input` to `x`: they follow from Paddle's signature.
"""

from ...binding import Lacks

F = "paddle.nn.functional."


def unbatched(ndim: int) -> Lacks:
    """Declare that Paddle needs a batch axis, which an input of `ndim` axes does not have."""
    return {"unbatched input": lambda args: args["input"].ndim == ndim}
