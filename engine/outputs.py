"""The names of what a call gives.

The result is "out", and the rest of a tuple "out_1", "out_2". An argument that the call updates in
place is "after_<argument>". A gradient has the name of its argument, and belongs to "out".
"""

import re

from ..adapters.native import UPDATED

BACKWARD = "backward"
"""Stands for the whole backward pass, where that raised, crashed or hung."""
EVERY_OUT = "out_*"
"""In a ledger, this stands for each element of a tuple, whatever its length."""
FORWARD = re.compile(rf"out(_\d+)?|{UPDATED}\w+")


def is_forward(output: str) -> bool:
    return FORWARD.fullmatch(output) is not None


def label(output: str) -> str:
    """Return an output's name in messages and scripts."""
    return output.removeprefix(UPDATED) if is_forward(output) else f"grad_{output}"
