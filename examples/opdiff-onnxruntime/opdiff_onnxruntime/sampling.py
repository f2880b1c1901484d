"""grid_sample and affine_grid, which ONNX has under the same names."""

from collections.abc import Sequence

from .graph import Array, ints, node
from .session import run

MODES = {"bilinear": "linear", "nearest": "nearest", "bicubic": "cubic"}


def grid_sample(
    input: Array,
    grid: Array,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = False,
) -> Array:
    return run(
        node(
            "GridSample",
            input,
            grid,
            mode=MODES[mode],
            padding_mode=padding_mode,
            align_corners=bool(align_corners),
        )
    )


def affine_grid(theta: Array, size: Sequence[int], align_corners: bool | None = False) -> Array:
    return run(node("AffineGrid", theta, ints(*size), align_corners=bool(align_corners)))
