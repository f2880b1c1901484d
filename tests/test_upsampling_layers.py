"""The invalid calls of the nearest-neighbour upsampling layer, on each framework."""

import pytest

from opdiff.cases.ops.resize.specs import PICTURE
from opdiff.engine.case import Case

INVALID = {
    "no_target": {},
    "both_targets": {"size": [12, 12], "scale_factor": 2},
    "size_of_0": {"size": [0, 12]},
    "negative_scale": {"scale_factor": -2},
    "unknown_data_format": {"size": [12, 12], "data_format": "NHCW"},
}


@pytest.mark.parametrize("broken", INVALID)
def test_upsampling_nearest2d_invalid_input(conformance, broken):
    args = {"input": PICTURE, **INVALID[broken]}
    assert conformance.refuses(
        Case("upsampling_nearest2d", "float32", "invalid", args, broken=broken)
    )
