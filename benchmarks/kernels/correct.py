"""The correct kernels. A name gives the operator, the working precision and what else differs."""

from typing import Any

from . import composed
from .arithmetic import Arithmetic
from .conv import Conv2d, Fold, Unfold
from .indexing import Gather, OneHot, Scatter, ScatterAdd, ScatterReduce
from .kernel import Kernel
from .resize import Interpolate, UpsamplingNearest2d
from .sampling import AffineGrid, GridSample

SEQUENTIAL = Arithmetic("own", "sequential")
REVERSED = Arithmetic("own", "reversed")
PAIRWISE = Arithmetic("own", "pairwise")
SPLIT = Arithmetic("own", "split")
SINGLE = Arithmetic("float32", "split")
DOUBLE = Arithmetic("float64", "library")
TF32 = Arithmetic("tf32", "library")

DECLARED: dict[Arithmetic | None, dict[str, Any]] = {
    **{each: {"accumulate": "own"} for each in (SEQUENTIAL, REVERSED, PAIRWISE, SPLIT)},
    SINGLE: {"accumulate": "float32", "dtypes": ("float32", "float16", "bfloat16")},
    TF32: {"accumulate": "tf32", "dtypes": ("float32",)},
}

RECIPES: dict[str, Any] = {
    "grid_sample/own-product": GridSample(SEQUENTIAL),
    "grid_sample/own-lerp-left": GridSample(
        REVERSED, "lerp", "expanded", left=True, skip_zeros=True, formula="scale-first"
    ),
    "grid_sample/float32-nested": GridSample(SINGLE, "nested", formula="scale-first"),
    "grid_sample/float64": GridSample(DOUBLE, polynomial="expanded", skip_zeros=True),
    "affine_grid/own-linspace": AffineGrid(SEQUENTIAL, "linspace"),
    "affine_grid/float32": AffineGrid(SINGLE),
    "affine_grid/float64": AffineGrid(DOUBLE),
    "interpolate/own-separable": Interpolate(SEQUENTIAL),
    "interpolate/own-lerp": Interpolate(
        PAIRWISE, "lerp", "expanded", formula="offset", passes="first-to-last", divide_last=True
    ),
    "interpolate/float32-joint": Interpolate(SINGLE, passes="joint", divide_last=True),
    "interpolate/float64": Interpolate(DOUBLE, skip_zeros=True, formula="quotient"),
    "upsampling_nearest2d/own-step": UpsamplingNearest2d(REVERSED, passes="joint"),
    "upsampling_nearest2d/float64": UpsamplingNearest2d(DOUBLE, formula="quotient"),
    "conv2d/own-direct": Conv2d(SEQUENTIAL, "slices", direct=True),
    "conv2d/own-im2col": Conv2d(REVERSED),
    "conv2d/float32-split": Conv2d(SINGLE, "slices"),
    "conv2d/float64": Conv2d(DOUBLE),
    "conv2d/tf32": Conv2d(TF32, "slices"),
    "unfold/own-slices": Unfold(REVERSED, "slices"),
    "unfold/float64": Unfold(DOUBLE),
    "fold/own-pairwise": Fold(PAIRWISE),
    "fold/float32-slices": Fold(SINGLE, "slices"),
    "fold/float64": Fold(DOUBLE),
    "gather/own-reversed": Gather(REVERSED),
    "gather/float32": Gather(SINGLE),
    "scatter/last-wins": Scatter(),
    "scatter/first-wins": Scatter(last_wins=False),
    "scatter_add/own-pairwise": ScatterAdd(PAIRWISE),
    "scatter_add/own-reversed": ScatterAdd(REVERSED),
    "scatter_add/float32": ScatterAdd(SINGLE),
    "scatter_reduce/own-first-tie": ScatterReduce(SPLIT, "first", divide_first=True),
    "scatter_reduce/own-last-tie": ScatterReduce(REVERSED, "last"),
    "scatter_reduce/float64": ScatterReduce(DOUBLE),
    "one_hot/compare": OneHot("compare"),
    "one_hot/assign": OneHot("assign"),
}

COMPOSED = (
    "affine_grid",
    "upsampling_nearest2d",
    "conv2d",
    "unfold",
    "fold",
    "gather",
    "scatter_add",
    "one_hot",
)


def from_recipe(name: str, recipe: Any) -> Kernel:
    declared = DECLARED.get(getattr(recipe, "arithmetic", None), {})
    vjp = getattr(recipe, "backward", None)
    return Kernel(name, name.partition("/")[0], recipe.forward, vjp=vjp, **declared)


CORRECT: list[Kernel] = [
    *(from_recipe(name, recipe) for name, recipe in RECIPES.items()),
    *(
        Kernel(f"{op}/torch", op, getattr(composed, op), "torch", accumulate="own")
        for op in COMPOSED
    ),
]
