"""What several families share: samplers, features, error inputs and explainers."""
