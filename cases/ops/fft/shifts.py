"""fft_fftshift and fft_ifftshift."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ....adapters.native import COMPLEX, EVERY_TYPE
from ....engine.draw import Draw
from ....engine.explainer import Mistake
from ....engine.options import Options
from ....engine.spec import Args, OpSpec
from ....reference import fft as reference
from ....reference.arguments import Array
from ....reference.shape import integer_list
from ...common import axes
from ...common.elementwise import known
from ...common.moving import moving

OPTIONS = Options(
    axes.DIMS_OPTIONS | {"rank": (1, 2, 3, 4, 5), "axes": ("none", "one", "several", "twice")},
    axes.valid_dims,
)
PHRASES = axes.PHRASES | {
    "axes": "a dim that names {} axes",
    "axes=none": "dim left out",
    "axes=one": "a dim that names one axis",
    "axes=twice": "a dim that names an axis twice",
    "odd_axis": "a shifted axis of odd length",
    "minus_one_in_list": "a list of dims that holds -1",
}


def sample_inputs(d: Draw) -> Args:
    x, dims = d.data(*axes.shape_of(d, d["rank"])), axes.draw_dims(d)
    if len(dims) == 1 and d.one_in(2):
        return {"input": x, "dim": dims[0]}
    return {"input": x, "dim": d.sequence(dims) or None}


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    x, dim = args["input"], args["dim"]
    dims = [] if dim is None else integer_list("dim", dim)
    return axes.dims_features(x.ndim, dims) | {
        "odd_axis": any(x.shape[axis] % 2 for axis in dims or range(x.ndim)),
        "minus_one_in_list": isinstance(dim, list | tuple) and -1 in dims,
    }


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    if args["dim"] is not None:
        yield Mistake("dim is ignored", {"dim": None})
    if args["dim"] != -1:
        yield Mistake("only the last axis is shifted", {"dim": -1})


def spec(function: Callable[..., Array], of_five: list[int]) -> OpSpec:
    return moving(
        function,
        options=OPTIONS,
        sample_inputs=sample_inputs,
        error_inputs=axes.dim_errors(),
        features=features,
        mistakes=mistakes,
        phrases=PHRASES,
        known_values=[
            known("odd", of_five, input=[0, 1, 2, 3, 4]),
            known("every axis", [[4, 3], [2, 1]], input=[[1, 2], [3, 4]]),
        ],
        examples=8,
        dtypes=(*EVERY_TYPE, *COMPLEX),
    )


SPECS = [
    spec(reference.fft_fftshift, [3, 4, 0, 1, 2]),
    spec(reference.fft_ifftshift, [2, 3, 4, 0, 1]),
]
