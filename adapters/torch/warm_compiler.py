"""Loads all that Inductor loads on first use, which would cost every fresh worker two seconds.

A fork server imports this. One element starts no thread pool, so it is safe before a fork.
"""

import torch

from .graphs import compile as start_compiler

compiled, _ = start_compiler("cpu")
compiled(torch.sin, [torch.ones(1)], [0], "")
torch._dynamo.reset()
