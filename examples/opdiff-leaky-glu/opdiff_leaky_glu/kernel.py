"""The implementation that is judged."""

import torch


def leaky_glu(gate: torch.Tensor, value: torch.Tensor, slope: float = 0.25) -> torch.Tensor:
    if gate.shape != value.shape:
        raise ValueError("gate and value must have one shape")
    return torch.nn.functional.leaky_relu(gate, slope) * value
