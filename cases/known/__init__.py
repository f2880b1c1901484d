"""The built-in ledger: for each family a file of entries, and a module of the models they name."""

from importlib import import_module
from pkgutil import iter_modules

from ...engine.models import Model


def models_of(op: str) -> dict[str, Model]:
    """Return an operator's models by name, in the order in which they apply."""
    from .modelling import MODELS

    for module in iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return {model.__name__: model for model in MODELS.get(op, ())}
