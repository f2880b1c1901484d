from ...binding import Binding, same_names
from ...native import COMPLEX, WIDE, Args
from ...transforms import ignored
from . import F


def lacks_image_kernel(args: Args) -> bool:
    """A pad of just the spatial axes goes to the kernel for images, which has fewer types."""
    spatial = "mode" in args or len(args["pad"]) == 2 * (args["input"].ndim - 2)
    return spatial and args["input"].dtype.name not in WIDE + COMPLEX


def is_one_image(args: Args) -> bool:
    return "mode" in args and len(args["pad"]) == 2 * (args["input"].ndim - 1)


def leaves_an_axis(args: Args) -> bool:
    """`pad_from_left_axis` only matters if `pad` has a pair for every axis."""
    return isinstance(args["pad"], list | tuple) and len(args["pad"]) != 2 * args["input"].ndim


BINDINGS = {
    "pad": Binding(
        F + "pad",
        defaults={"pad_from_left_axis": False},
        cpu_lacks={"bfloat16 or int16 kernel for a pad of the spatial axes": lacks_image_kernel},
        transforms=(ignored("pad_from_left_axis", leaves_an_axis),),
        variants={
            "an unbatched input, in a mode other than constant": (
                is_one_image,
                Binding("paddle.compat.nn.functional.pad", WIDE + COMPLEX),
            )
        },
    ),
    **same_names(
        F,
        "pixel_shuffle pixel_unshuffle channel_shuffle",
        lacks={"input of 3 or 5 axes": lambda args: args["input"].ndim in (3, 5)},
    ),
}
