"""A user's reference function as an operator, and the cases on which a kernel is held to it."""
