"""Loads what Paddle loads on first use, so that no worker has to. A fork server imports this.

That is MKL, and the tables with which an error unwinds. Neither starts a thread.
"""

from contextlib import suppress

import numpy as np

from .runtime import RUNTIME

RUNTIME.select("cpu")
RUNTIME.set_threads(1)
with suppress(ValueError):
    RUNTIME.load(np.ones(1, np.float32), "float32").reshape([2])
