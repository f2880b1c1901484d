"""Loads opdiff's pytest plugin, which an installed opdiff also registers by itself."""

import gc

pytest_plugins = ["opdiff._plugin"]


def pytest_collection_finish():
    # Otherwise each full garbage collection walks ten thousand collected tests.
    gc.freeze()
