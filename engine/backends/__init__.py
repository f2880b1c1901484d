"""What can be under test: a framework, another package's backend, or a user's function."""
