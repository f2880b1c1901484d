"""A gated linear unit: `leaky_relu(gate, slope) · value`."""
