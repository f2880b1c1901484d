"""One module for each family, whose `OPERATORS` say what to try."""
