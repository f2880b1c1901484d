"""One module for each family, whose `BINDINGS` name the counterparts."""
