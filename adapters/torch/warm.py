"""Loads what torch loads on first use, so that no worker has to. A fork server imports this.

Autograd alone would cost each worker half a second.
"""

from importlib import import_module

import_module(".runtime", __package__)
import_module("torch.fx.experimental.symbolic_shapes")
