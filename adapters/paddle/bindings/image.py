from ...binding import Binding
from ...native import WIDE, WIDE_FLOATS, Args


def is_spatial(args: Args) -> bool:
    """Whether the call goes to the kernel for images, which has fewer types."""
    return "mode" in args or len(args["pad"]) == 2 * (args["input"].ndim - 2)


def narrow_spatial(args: Args) -> bool:
    return is_spatial(args) and args["input"].dtype.name not in WIDE


def one_image(args: Args) -> bool:
    return "mode" in args and len(args["pad"]) == 2 * (args["input"].ndim - 1)


BINDINGS = {
    "pad": Binding(
        "paddle.nn.functional.pad",
        (*WIDE, "bfloat16", "int16"),
        rename={"input": "x"},
        defaults={"pad_from_left_axis": False},
        cpu_lacks={"bfloat16 or int16 kernel for a pad of the spatial axes": narrow_spatial},
        variants={
            "an unbatched input, in a mode other than constant": (
                one_image,
                Binding("paddle.compat.nn.functional.pad", WIDE),
            )
        },
    ),
    **{
        name: Binding(
            f"paddle.nn.functional.{name}",
            WIDE_FLOATS,
            rename={"input": "x"},
            lacks={"input of 3 or 5 axes": lambda args: args["input"].ndim in (3, 5)},
        )
        for name in ("pixel_shuffle", "pixel_unshuffle", "channel_shuffle")
    },
}
