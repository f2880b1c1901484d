"""Fused kernels in torch, sound and faulty, each with a reference as a user would write it."""

from . import attention, gated, losses, norms, quantized, rope, routing, updates

KERNELS = [
    kernel
    for module in (norms, rope, gated, attention, losses, quantized, routing, updates)
    for kernel in module.KERNELS
]
