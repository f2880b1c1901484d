from collections.abc import Callable

from ...binding import Binding, has_four_values
from ...native import FLOATS, Args, Arithmetic

FOUR_SIDED = {"four-sided padding": lambda args: has_four_values(args.get("padding"))}


def strided_same(args: Args) -> bool:
    stride = args.get("stride", 1)
    steps = stride if isinstance(stride, list | tuple) else [stride]
    return args.get("padding") == "same" and any(step != 1 for step in steps)


def paddle_only(rank: int) -> dict[str, Callable[[Args], bool]]:
    def per_side(args: Args) -> bool:
        padding = args.get("padding")
        if not isinstance(padding, list | tuple):
            return False
        return len(padding) == 2 * rank or any(isinstance(x, list | tuple) for x in padding)

    sided = ("two", "four", "six")[rank - 1]
    return {"data_format": lambda args: "data_format" in args, f"{sided}-sided padding": per_side}


def conv(rank: int) -> Binding:
    return Binding(
        f"torch.nn.functional.conv{rank}d",
        FLOATS,
        lacks=paddle_only(rank) | {'"same" padding with a stride': strided_same},
        positional=2,
        # The backward pass adds windows, and the batch, into tensors of the half type.
        half=Arithmetic("float32", forward_only=True),
    )


def conv_transpose(rank: int) -> Binding:
    """Here the forward pass adds windows in the half type too."""
    return Binding(
        f"torch.nn.functional.conv_transpose{rank}d",
        FLOATS,
        lacks=paddle_only(rank) | {'"valid" padding': lambda args: args.get("padding") == "valid"},
        positional=2,
    )


BINDINGS = {
    **{f"conv{rank}d": conv(rank) for rank in (1, 2, 3)},
    **{f"conv_transpose{rank}d": conv_transpose(rank) for rank in (1, 2, 3)},
    "unfold": Binding("torch.nn.functional.unfold", FLOATS, lacks=FOUR_SIDED),
    "fold": Binding("torch.nn.functional.fold", FLOATS, lacks=FOUR_SIDED),
}
