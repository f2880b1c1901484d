"""Values for the options that a call line gives as tensors, such as `axis=Tensor([1],"int32")`."""

from math import prod
from typing import Any

import numpy as np

from ..call_meta import TensorMeta

NUMBERS = {
    **dict.fromkeys(("axis", "dim"), (0, 1, 2, 3, 4, 5)),
    **dict.fromkeys(("k", "start", "shifts"), (1,) * 6),
    **dict.fromkeys(("step", "fill_value", "scale"), (2,)),
    **dict.fromkeys(("end", "stop"), (7,)),
    **dict.fromkeys(("num", "steps", "num_rows", "num_columns", "minlength"), (4,)),
    "p": (0.5,),
}
"""Values that suit any input, by the option's name. A tensor of one element is a number."""
LISTS = {
    **dict.fromkeys(("pad", "padding", "strides"), (1,) * 8),
    **dict.fromkeys(("starts", "offsets"), (0,) * 6),
    "ends": (2,) * 6,
    "repeat_times": (2, 1, 3, 1, 1, 1),
}
"""The same for the options that are lists, however short."""
NEW_SHAPE = (3, 2, 4, 1, 2, 1)
MADE_IN_A_SHAPE = ("full", "zeros", "ones")
"""Any other function's shape depends on its input, and the operator's spec chooses that."""
TYPES = ("int32", "int64", "float32", "float64")


def with_values(function: str, name: str, given: Any) -> Any:
    """Return an argument with an array in the place of each tensor that only spells an option."""
    lists = LISTS | ({"shape": NEW_SHAPE, "size": NEW_SHAPE} if function in MADE_IN_A_SHAPE else {})
    values = lists.get(name) or NUMBERS.get(name, ())

    def filled(x: Any, first: int) -> Any:
        if not isinstance(x, TensorMeta) or x.dtype not in TYPES or x.ndim > 1:
            return x
        own = values[first:][: prod(x.shape)]
        fits = own and len(own) == prod(x.shape) and (name != "p" or "dropout" in function)
        return np.array(own, x.dtype).reshape(x.shape) if fits else x

    if isinstance(given, list | tuple):
        return type(given)(filled(item, at) for at, item in enumerate(given))
    return filled(given, 0)


def as_numbers(name: str, value: Any) -> Any:
    """Return an argument with Python numbers in the place of those arrays."""
    if isinstance(value, list | tuple):
        return type(value)(as_numbers("", item) for item in value)
    if not isinstance(value, np.ndarray):
        return value
    is_list = value.size > 1 or name in (*LISTS, "shape", "size")
    return value.ravel().tolist() if is_list else value.item()
