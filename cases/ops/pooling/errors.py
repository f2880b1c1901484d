"""The invalid calls that the poolings share."""

import numpy as np

from ....engine.spec import Args, ErrorInput
from ....reference.arguments import is_channels_last
from ....reference.pool_windows import read_pooling
from ...common.invalid import emptied


def image_errors(rank: int, has_format: bool) -> dict[str, ErrorInput]:
    def side_of_0(args: Args) -> Args:
        first_side = -rank - is_channels_last(args.get("data_format"), rank)
        return {"input": emptied(args["input"], first_side)}

    errors: dict[str, ErrorInput] = {
        "input rank one more": lambda a: {"input": np.array(a["input"], ndmin=rank + 3)},
        "input rank one less": lambda a: {"input": a["input"][(0,) * (a["input"].ndim - rank)]},
        "input side of 0": side_of_0,
    }
    if has_format:
        errors["unknown data_format"] = lambda a: {"data_format": "NHCW"}
    return errors


def window_errors(rank: int, padded: bool) -> dict[str, ErrorInput]:
    def kernel_too_long(args: Args) -> Args:
        first, *rest = read_pooling(rank, **args).slides
        room = first.side + 2 * first.padding + (first.stride - 1) * first.ceil_mode
        return {
            "kernel_size": ((room - 1) // first.dilation + 2, *(s.kernel for s in rest)),
            "stride": (first.stride, *(s.stride for s in rest)),
        }

    def padding_too_wide(args: Args) -> Args:
        *rest, last = read_pooling(rank, **args).slides
        return {"padding": (*(s.padding for s in rest), last.kernel // 2 + 1)}

    errors: dict[str, ErrorInput] = {
        "kernel side of 0": lambda a: {"kernel_size": (1,) * (rank - 1) + (0,)},
        "kernel longer than the input": kernel_too_long,
        "kernel_size one value more": lambda a: {"kernel_size": (1,) * (rank + 1)},
        "stride of 0": lambda a: {"stride": (1,) * (rank - 1) + (0,)},
        "stride of -1": lambda a: {"stride": -1},
    }
    if padded:
        errors["padding of -1"] = lambda a: {"padding": (0,) * (rank - 1) + (-1,)}
        errors["padding over half of the kernel"] = padding_too_wide
    return errors
