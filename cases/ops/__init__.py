"""The specs of the operators. Each family is a module or a package that lists them in `SPECS`."""
