"""Sending a user's function to another process: a worker, or a script that is run later."""

import base64
import inspect
import io
import operator
import pickletools
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType
from typing import Any

import cloudpickle

from .triton_kernels import is_triton_kernel, reduced

Function = Callable[..., Any]
LONGEST_EMBEDDED = 2**26
_registry = threading.Lock()
"""cloudpickle has one list of modules to copy, for all threads."""


def is_importable(module: str) -> bool:
    """Return whether another process would find it by name. pytest can load files directly."""
    top = module.partition(".")[0]
    if top == "__main__" or module not in sys.modules:
        return False
    for finder in sys.meta_path:
        if hasattr(finder, "find_spec") and (spec := finder.find_spec(top, None)) is not None:
            file = getattr(sys.modules.get(top), "__file__", None)
            return not spec.has_location or spec.origin == file
    return False


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that can pickle Triton kernels, JAX's custom derivatives and compiled functions."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is getattr(sys.modules.get("jax"), "custom_vjp", None):
            # Its own `__new__` needs arguments, which pickle does not give.
            return object.__new__, (type(value),), vars(value)
        if (
            isinstance(value, FunctionType)
            and not is_exported(value)
            and (parts := compiled(value))
        ):
            return operator.call, parts
        if not is_triton_kernel(value):
            return super().reducer_override(value)
        module, name = value.fn.__module__, value.fn.__name__
        if is_importable(module) and getattr(sys.modules[module], name, None) is value:
            return resolve_name, (f"{module}:{name}",)
        return reduced(value)


def is_exported(function: Function) -> bool:
    module, name = getattr(function, "__module__", None) or "", getattr(function, "__name__", "")
    return is_importable(module) and getattr(sys.modules[module], name, None) is function


def compiled(function: FunctionType) -> tuple[Any, Function] | None:
    """Return the compiler and the function of which `torch.compile` made this one, if it did."""
    if not str(function.__globals__.get("__name__")).startswith("torch._dynamo"):
        return None
    if "_torchdynamo_orig_callable" not in vars(function):
        return None
    compiler = inspect.getclosurevars(function).nonlocals.get("self")
    return None if compiler is None else (compiler, vars(function)["_torchdynamo_orig_callable"])


def packed_function(function: object) -> bytes:
    """Pickle a value, with a copy of whatever comes from a module that cannot be imported."""
    own = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in (*sys.stdlib_module_names, "__main__", "opdiff")
        and type(module) is type(sys)
        and "-packages" not in str(vars(module).get("__file__") or "-packages")
        and module.__name__ == name
    ]
    with _registry, ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for module in own:
            if module.__name__ not in registered and not is_importable(module.__name__):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        Packer(file := io.BytesIO()).dump(function)
        return file.getvalue()


def try_packing(value: object) -> bytes:
    """Return the pickled value, or no bytes if it cannot be pickled."""
    try:
        return packed_function(value)
    except Exception:
        return b""


def definition(name: str, function: Function) -> list[str]:
    """Return source lines that bind `name` to `function`, by an import or else by a copy."""
    if is_exported(function):
        module, attribute = function.__module__, function.__name__
        return [*search_path(module), f"from {module} import {attribute} as {name}"]
    why = "as the function cannot be imported. Put the real one here to test a fix"
    return copied(name, function, why)


def assignment(slot: str, value: object) -> list[str]:
    """Return source lines that set a module's variable to the caller's value."""
    module, name = slot.partition(":")[0], slot.replace(":", ".")
    plain = value is None or type(value) in (bool, int, str)
    lines = [f"{name} = {value!r}"] if plain else copied(name, value, "as it was in the check")
    return [*search_path(module), f"import {module}", *lines]


def copied(name: str, value: object, why: str) -> list[str]:
    packed = try_packing(value)
    copy = base64.b64encode(zlib.compress(packed)).decode() if packed else ""
    if not 0 < len(copy) <= LONGEST_EMBEDDED:
        return [f'{name} = sys.exit("define `{name}` here: it could not be imported or copied")']
    return [
        *dict.fromkeys(line for each in modules_in(packed) for line in search_path(each)),
        f"# A copy, {why}.",
        f'{name} = pickle.loads(zlib.decompress(base64.b64decode("{copy}")))',
    ]


def modules_in(packed: bytes) -> list[str]:
    """Return the modules that a pickle may import as it loads."""
    texts = (text for _, text, _ in pickletools.genops(packed) if isinstance(text, str))
    return [name for text in texts if is_importable(name := text.partition(":")[0])]


def search_path(module: str) -> list[str]:
    """Return the source line that lets a script find a module which is not installed."""
    top = sys.modules.get(module.partition(".")[0])
    if not (file := getattr(top, "__file__", None)) or "-packages" in file:
        return []
    if module.partition(".")[0] in sys.stdlib_module_names:
        return []
    # It comes first, since an installed package may have the same name.
    return [f"sys.path.insert(0, {str(Path(file).parents[hasattr(top, '__path__')])!r})"]
