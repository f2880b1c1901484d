"""Loads opdiff's pytest plugin, which an installed opdiff also registers by itself."""

pytest_plugins = ["opdiff._plugin"]
