"""grid_sample in three pictures, on the reference, torch and Paddle.

Run it as `python grid_sample_tour.py FOLDER`. It needs matplotlib.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from opdiff import reference

Array = NDArray[Any]
Outputs = dict[str, Array | None]
"""By backend: an image (C, H, W), or None if the framework is not installed."""

RAMP = np.arange(16.0).reshape(1, 4, 4)
INK = "#c2410c"


def on_torch(image: Array, grid: Array, **options: Any) -> Array:
    import torch

    out = torch.nn.functional.grid_sample(torch.tensor(image), torch.tensor(grid), **options)
    return np.asarray(out.numpy())


def on_paddle(image: Array, grid: Array, **options: Any) -> Array:
    import paddle

    tensors = paddle.to_tensor(image), paddle.to_tensor(grid)
    return np.asarray(paddle.nn.functional.grid_sample(*tensors, **options).numpy())


BACKENDS: dict[str, Callable[..., Array]] = {"torch": on_torch, "paddle": on_paddle}


@dataclass(frozen=True)
class Scene:
    title: str
    image: Array
    """(C, H, W)."""
    grid: Array
    """(H, W, 2): for each output pixel, the (x, y) at which it samples. Note that x is first."""
    padding_mode: str
    align_corners: bool
    """Always passed, as torch defaults to False and Paddle to True."""

    def outputs(self) -> Outputs:
        """All get the same float32 arrays, on which the reference computes in float64."""
        arrays = self.image[None].astype(np.float32), self.grid[None].astype(np.float32)
        options: Any = {"padding_mode": self.padding_mode, "align_corners": self.align_corners}
        return {"reference": reference.grid_sample(*arrays, **options)[0]} | {
            name: run(*arrays, **options)[0] if find_spec(name) else None
            for name, run in BACKENDS.items()
        }

    def in_pixels(self, points: Array) -> Array:
        """-1 and 1 are the centres of the outer pixels if aligned, and else their outer edges."""
        sides = np.array(self.image.shape[:0:-1])
        reach = (sides - 1) / 2 if self.align_corners else sides / 2
        return np.asarray((sides - 1) / 2 + points * reach)


def identity(height: int, width: int, align_corners: bool) -> Array:
    """The grid of the pixels' own centres, which gives an image back unchanged."""
    ends = [1 if align_corners else 1 - 1 / side for side in (width, height)]
    x, y = np.linspace(-ends[0], ends[0], width), np.linspace(-ends[1], ends[1], height)
    return np.stack(np.meshgrid(x, y), axis=-1)


def arrows() -> list[Scene]:
    cos, sin = np.cos(np.pi / 9), np.sin(np.pi / 9)
    grid = identity(4, 4, False) @ np.array([[cos, sin], [-sin, cos]])
    return [Scene("A grid turned by 20°", RAMP, grid, "border", False)]


def corners() -> list[Scene]:
    grid = identity(4, 4, True)
    return [
        Scene("−1 and 1 at the outer centres", RAMP, grid, "zeros", True),
        Scene("−1 and 1 at the outer edges", RAMP, grid, "zeros", False),
    ]


def warp() -> list[Scene]:
    """The grid reaches past the image, where the letter shows in mirror writing."""
    rows, columns = np.indices((96, 96))
    squares = (rows // 12 + columns // 12) % 2
    image = np.stack([0.6 + columns / 300, 0.7 + rows / 400, 0.8 + squares / 6])
    image[:, 12:84, 12:24] = image[:, 12:24, 12:72] = image[:, 42:54, 12:60] = 0.2
    points = 2.5 * identity(241, 241, False)
    grid = points + 0.12 * np.sin(np.pi * points[..., ::-1])
    return [Scene("A sine wave", image, grid, "reflection", False)]


PICTURES = {"arrows": arrows, "align_corners": corners, "sine_warp": warp}


def draw_image(ax: Axes, image: Array) -> None:
    if len(image) == 3:
        ax.imshow(np.moveaxis(image, 0, -1).clip(0, 1))
        return
    ax.imshow(image[0], cmap="Blues", vmin=-2, vmax=30)
    box = {"facecolor": "white", "linewidth": 0, "pad": 1.5}
    for (row, column), value in np.ndenumerate(image[0]):
        ax.text(column - 0.4, row + 0.4, f"{round(value, 2):g}", size=9, bbox=box, zorder=0.5)


def draw_grid(ax: Axes, scene: Scene) -> None:
    """Over the input: the square from -1 to 1, and the points at which the outputs sample."""
    draw_image(ax, scene.image)
    low, high = scene.in_pixels(np.array([[-1, -1], [1, 1]]))
    ax.add_patch(Rectangle(tuple(low), *(high - low), fill=False, linestyle="--"))
    points = scene.in_pixels(scene.grid)
    if len(points) > 8:  # Too many for arrows: some of the grid's rows and columns, as curves.
        for curve in (*points[::20], *points.swapaxes(0, 1)[::20]):
            ax.plot(*curve.T, color=INK, linewidth=0.7)
    else:
        centres = scene.in_pixels(identity(len(points), points.shape[1], scene.align_corners))
        start, end = centres.reshape(-1, 2).T, points.reshape(-1, 2).T
        ax.plot(*start, "o", color="black", markerfacecolor="none", markersize=7)
        ax.plot(*end, ".", color=INK)
        ax.quiver(*start, *(end - start), color=INK, angles="xy", scale_units="xy", scale=1)
    ax.use_sticky_edges = False
    ax.autoscale()
    options = f"{scene.padding_mode} padding, align_corners={scene.align_corners}"
    ax.set_title(f"{scene.title}\n{options}", size=10)


def difference(outputs: Outputs, name: str) -> str:
    out, expected = outputs[name], outputs["reference"]
    if out is None or expected is None:
        return "not run (not installed)"
    return f"largest difference {np.abs(out - expected).max():.1e}"


def picture(scenes: list[Scene]) -> Figure:
    """A row for each scene: its grid, and then each backend's output."""
    figure = Figure(figsize=(14, 4 * len(scenes) + 0.4), layout="constrained")
    rows = figure.subplots(len(scenes), 2 + len(BACKENDS), squeeze=False)
    for scene, (first, *others) in zip(scenes, rows, strict=True):
        draw_grid(first, scene)
        outputs = scene.outputs()
        print(scene.title)
        for ax, (name, out) in zip(others, outputs.items(), strict=True):
            note = "float64"
            if name in BACKENDS:
                note = difference(outputs, name)
                print(f"  {name}: {note}")
            ax.set_title(f"{name}\n{note}", size=10)
            ax.set_axis_off()
            if out is not None:
                draw_image(ax, out)
    figure.supxlabel(
        "Left: the input, in pixels. Dashed: the square from −1 to 1. "
        "Orange: the grid. An arrow leads from an output pixel to the point that it samples.",
        size=10,
    )
    return figure


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the pictures")
    folder = parser.parse_args(argv).folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot write to {folder}: {error.strerror}")
    for name, scenes in PICTURES.items():
        picture(scenes()).savefig(folder / f"{name}.png")
    print(f"Wrote {', '.join(f'{name}.png' for name in PICTURES)} to {folder}")


if __name__ == "__main__":
    main()
