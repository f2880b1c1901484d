"""Paddle's signatures, from a snapshot, so that they are known where Paddle is not installed."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..binding import Binding

SNAPSHOT = Path(__file__).with_suffix(".json")
SIGNATURES: dict[str, dict[str, Any]] = json.loads(SNAPSHOT.read_bytes())
"""Each function's parameters in order, with their defaults. scripts/snapshot.py writes them."""
REQUIRED = "<required>"
"""Stands in the snapshot where a parameter has no default."""
USUAL_NAMES = {
    "input": "x",
    "tensors": "x",
    "other": "y",
    "target": "label",
    "dim": "axis",
    "dims": "axis",
    "eps": "epsilon",
    "return_indices": "return_mask",
}


def with_usual_names(binding: Binding) -> Binding:
    """Add to a binding's `rename` those of `USUAL_NAMES` that its function uses."""
    native = SIGNATURES.get(binding.path, {})
    usual = {a: b for a, b in USUAL_NAMES.items() if b in native and a not in native}
    return replace(binding, rename={**usual, **binding.rename})
