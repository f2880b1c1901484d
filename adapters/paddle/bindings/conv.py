from typing import Any

from ...binding import Binding, has_four_values
from ...call_meta import NoCounterpart
from ...transforms import Transform, converted, ignored
from . import F, unbatched

CAPITALS = "Write a padding mode in capitals."
WINDOW_NAMES = {
    "output_size": "output_sizes",
    "kernel_size": "kernel_sizes",
    "dilation": "dilations",
    "padding": "paddings",
    "stride": "strides",
}


def pair_sides(args: dict[str, Any]) -> None:
    """Read (top, bottom, left, right) as two numbers if it can be, since torch takes only those."""
    sides = list(args["padding"]) if has_four_values(args.get("padding")) else []
    if sides and all(isinstance(pair, list | tuple) for pair in sides):
        # There is a pair for each axis, and those of the batch and the channels must be zeros.
        channels = sides.pop(3 if args.get("data_format") == "NHWC" else 1)
        sides = [] if any([*channels, *sides[0]]) else [*sides[1], *sides[2]]
    if len(sides) == 4 and sides[::2] == sides[1::2]:
        args["padding"] = sides[::2]


def pair_window_sides(padding: Any) -> Any:
    """Do the same for unfold and fold, whose order is (top, left, bottom, right)."""
    return list(padding[:2]) if has_four_values(padding) and padding[:2] == padding[2:] else padding


def layer_call(rank: int, *transforms: Transform) -> Binding:
    """Return the binding of the private function that Conv2D and Conv3D both call."""

    def read(args: dict[str, Any]) -> None:
        if (args["input"].ndim == 5) != (rank == 3):
            raise NoCounterpart("x")
        if (algorithm := args.pop("padding_algorithm", None)) in ("same", "valid"):
            args["padding"] = algorithm

    unused = map(ignored, ("channel_dim", "op_type", "use_cudnn"))
    return Binding(
        F + "conv._conv_nd", transforms=(Transform(from_native=read), *unused, *transforms)
    )


def conv(name: str, rank: int, *more: Transform, note: str = CAPITALS, **fields: Any) -> Binding:
    transforms = converted("padding", lambda x: x.upper() if isinstance(x, str) else x), *more
    lacks = unbatched(rank + 1)
    return Binding(F + name, lacks=lacks, transforms=transforms, positional=2, note=note, **fields)


def window(name: str, unbatched_ndim: int) -> Binding:
    sides = converted("padding", from_native=pair_window_sides)
    lacks = unbatched(unbatched_ndim)
    return Binding(F + name, rename=WINDOW_NAMES, lacks=lacks, transforms=(sides,))


SIDES = Transform(from_native=pair_sides)

BINDINGS = {
    "conv1d": conv("conv1d", 1),
    "conv2d": conv("conv2d", 2, SIDES, also_read=(layer_call(2, SIDES),)),
    "conv3d": conv("conv3d", 3, also_read=(layer_call(3),)),
    "conv_transpose1d": conv("conv1d_transpose", 1),
    "conv_transpose2d": conv(
        "conv2d_transpose",
        2,
        note="Write a padding mode in capitals, and pass `groups` and `dilation` by keyword.",
    ),
    "conv_transpose3d": conv("conv3d_transpose", 3),
    "unfold": window("unfold", 3),
    "fold": window("fold", 2),
}
