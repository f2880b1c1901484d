"""An array as source text, for a script that needs no file."""

import re

import numpy as np

from ..adapters.wire import AS_BITS
from ..engine.files.stored import LISTED, packed
from ..reference.arguments import Array, view_as_real
from .text import nested

FEW = 12
"""More elements than this are written as a formula, if there is one."""


def array_source(x: Array) -> str:
    """Return source for an array. A type that NumPy lacks is written as float32, which holds it."""
    if x.dtype.kind == "c":
        return f'{array_source(view_as_real(x))}.view("{x.dtype}")[..., 0]'
    x = x.astype(np.float32) if x.dtype.name in AS_BITS else x
    if x.size == 0 or (x.size > 4 and not any(x.tobytes())):
        return f'np.zeros({x.shape}, "{x.dtype}")'
    if x.size > FEW and (formula := as_formula(x)):
        return formula
    if x.size > LISTED:
        raw = f'zlib.decompress(base64.b64decode("{packed(x)}"))'
        return f'np.frombuffer({raw}, "{x.dtype}").reshape{x.shape}.copy()'
    return f'np.array({literal(x)}, "{x.dtype}")'


def literal(x: Array) -> str:
    return re.sub(r"\b(nan|inf)\b", r"np.\1", nested(x))


def as_formula(x: Array) -> str | None:
    """Return short source for an array that is constant, counting, or nearly all zeros."""
    flat, dtype = x.ravel(), f'"{x.dtype}"'
    bits = flat.view(f"u{x.itemsize}")
    if (bits == bits[0]).all():
        return f"np.full({x.shape}, {literal(flat[0, ...])}, {dtype})"
    if (np.arange(1, x.size + 1) % 128).astype(x.dtype).tobytes() == flat.tobytes():
        counting = f"np.arange(1, {x.size + 1})"
        counting = f"({counting} % 128)" if x.size > 127 else counting
        return f"{counting}.astype({dtype}).reshape{x.shape}"
    if len(used := np.flatnonzero(bits)) <= min(FEW, x.size // 4):
        zeros = f"np.zeros({x.size - len(used)}, {dtype})"
        places = (used - np.arange(len(used))).tolist()
        return f"np.insert({zeros}, {places}, {literal(flat[used])}).reshape{x.shape}"
    return None
