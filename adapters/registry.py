"""The frameworks that have an adapter."""

import sys

from . import jax, paddle, torch
from .adapter import Dialect, Switches

ADAPTERS = {adapter.name: adapter for adapter in (torch.ADAPTER, paddle.ADAPTER)}

DIALECTS = {name: adapter.dialect for name, adapter in ADAPTERS.items()} | {
    "numpy": Dialect(
        imports=(),
        tensor="{array}",
        cast="{tensor}.astype(ml_dtypes.{dtype})",
        from_bits="{tensor}.view(ml_dtypes.{dtype})",
        to_float32='{tensor}.astype("float32")',
        view="np.ndarray({shape}, {tensor}.dtype, {tensor}, {offset_bytes}, {strides_bytes})",
        track="",
        gradients="",
        to_numpy="np.asarray({tensor})",
        is_tensor='(hasattr({tensor}, "__array__") and not np.ma.is_masked({tensor}))',
    ),
    "jax": jax.DIALECT,
}


def switches_for(tensors: str, device: str) -> Switches:
    """Return a framework's switches for a device. NumPy has none."""
    if tensors == "jax":
        return jax.SWITCHES
    return ADAPTERS[tensors].switches(device) if tensors in ADAPTERS else Switches()


def forks_safely(tensors: str, device: str) -> bool:
    """Return whether a framework may be imported before a fork, which breaks a device's context."""
    return sys.platform == "linux" and switches_for(tensors, device).imports_before_fork
