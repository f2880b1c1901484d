from typing import Any

from ...binding import Binding, same_names
from ...transforms import converted
from . import F


def as_two_lists(axes: Any) -> Any:
    """Paddle fills up the shorter list of axes from the longer one, which may be the only one."""
    if not isinstance(axes, list | tuple):
        return axes
    if not axes or isinstance(axes[0], int):
        return [list(axes), list(axes)]
    if not all(isinstance(each, list | tuple) for each in axes):
        return axes
    first, second = axes[0], axes[1] if len(axes) > 1 else []
    return [[*first, *second[len(first) :]], [*second, *first[len(second) :]]]


BINDINGS = {
    "tensordot": Binding(
        "paddle.tensordot",
        rename={"a": "x", "b": "y", "dims": "axes"},
        transforms=(converted("dims", from_native=as_two_lists),),
        positional=2,
    ),
    **same_names("paddle.", "inner mv", positional=2),
    "linalg_multi_dot": Binding("paddle.linalg.multi_dot"),
    "linalg_vecdot": Binding("paddle.linalg.vecdot", positional=2),
    "pairwise_distance": Binding(
        F + "pairwise_distance", rename={"x1": "x", "x2": "y"}, positional=2
    ),
    "pdist": Binding("paddle.pdist"),
}
