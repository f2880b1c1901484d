"""A fork server imports this for a run that has forward mode. Only a worker imports it.

torch loads its formulas and its compiler on first use, which would cost each worker a second.
"""

import torch

from . import runtime

one = torch.ones(1, device=runtime.RUNTIME.device)
torch.func.jvp(lambda x: torch.func.jvp(torch.sin, (x,), (one,))[1], (one,), (one,))
