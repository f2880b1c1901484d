from typing import Any

from ...binding import Binding, Lacks, has_four_values, same_names
from ...native import Args
from ...transforms import converted
from . import FORWARD_IN_FLOAT32, NO_FORMAT, F

FOUR_SIDED = {"four-sided padding": lambda args: has_four_values(args.get("padding"))}


def strided_same(args: Args) -> bool:
    stride = args.get("stride", 1)
    steps = stride if isinstance(stride, list | tuple) else [stride]
    return args.get("padding") == "same" and any(step != 1 for step in steps)


def per_side_padding(rank: int) -> Lacks:
    def per_side(args: Args) -> bool:
        padding = args.get("padding")
        if not isinstance(padding, list | tuple):
            return False
        return len(padding) == 2 * rank or any(isinstance(x, list | tuple) for x in padding)

    return {f"{('two', 'four', 'six')[rank - 1]}-sided padding": per_side}


def unpacked(value: Any) -> Any:
    """torch takes a sequence of one value for all axes."""
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def by_rank(names: str, lacks: Lacks, **fields: Any) -> dict[str, Binding]:
    """Bind the 1-D, 2-D and 3-D forms of an operator, which `names` lists in that order."""
    lone = tuple(converted(n, from_native=unpacked) for n in ("stride", "padding", "dilation"))
    fields |= {"transforms": lone, "positional": 2}
    return {
        name: Binding(F + name, lacks={**NO_FORMAT, **per_side_padding(rank), **lacks}, **fields)
        for rank, name in enumerate(names.split(), 1)
    }


BINDINGS = {
    # The backward pass adds windows, and the batch, into tensors of the half type.
    **by_rank(
        "conv1d conv2d conv3d",
        {'"same" padding with a stride': strided_same},
        half=FORWARD_IN_FLOAT32,
    ),
    # Here the forward pass adds windows in the half type too.
    **by_rank(
        "conv_transpose1d conv_transpose2d conv_transpose3d",
        {'"valid" padding': lambda args: args.get("padding") == "valid"},
    ),
    **same_names(F, "unfold fold", lacks=FOUR_SIDED),
}
