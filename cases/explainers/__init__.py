"""For each family: how to trace an element, and the mistakes that its kernels usually make."""
