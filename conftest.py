"""Loads opdiff's pytest plugin, and lets `make test` run a sixth of the slowest tests."""

import gc
from collections import Counter

pytest_plugins = ["opdiff._plugin"]

ROTATING = {
    "test_known_values",
    "test_parameters",
    "test_dtypes",
    "test_gradient",
    "test_layout",
    "test_special_values",
    "test_invalid_input",
    "test_promotion",
    "test_inplace",
    "test_tangent",
    "test_second_order",
}
"""Conformance tests that rotate. They are installed with opdiff, so they cannot carry our mark."""


def pytest_addoption(parser):
    parser.addoption(
        "--sixth",
        type=int,
        metavar="N",
        help="run one sixth of the cases of each rotating test; N to N + 5 cover them all",
    )


def pytest_collection_modifyitems(config, items):
    if (sixth := config.getoption("--sixth")) is None:
        return
    seen, kept, dropped = Counter(), [], []
    for item in items:
        name = item.originalname
        rotates = name in ROTATING or item.get_closest_marker("rotating")
        seen[name] += 1
        (dropped if rotates and (seen[name] + sixth) % 6 else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_collection_finish():
    # Otherwise each full garbage collection walks ten thousand collected tests.
    gc.freeze()
