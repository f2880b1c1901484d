"""grid_sample, and affine_grid, which makes grids for it."""

from .affine_grid import AFFINE_GRID
from .grid_sample import GRID_SAMPLE

SPECS = [GRID_SAMPLE, AFFINE_GRID]
