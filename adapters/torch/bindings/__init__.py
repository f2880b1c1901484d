"""One module for each family, whose `BINDINGS` name the counterparts."""

NO_FORMAT = {"data_format": lambda args: "data_format" in args}
