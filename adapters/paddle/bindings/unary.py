from ...native import Binding

BINDINGS: dict[str, Binding] = {}
