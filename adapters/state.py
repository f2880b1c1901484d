"""The variables of a user's modules, as the caller holds them and as a worker finds them."""

import ctypes
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial, reduce
from importlib import import_module
from math import prod
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

DEEPEST = 6
LARGE = 2**18
WRAPPED = ("__wrapped__", "fn", "py_func")
SCALARS = (type(None), bool, int, float, complex, str, bytes)
ABSENT = "absent"
ADDRESS = re.compile(r"0x[0-9a-f]+|fd=\d+")


def owner_of(slot: str) -> tuple[Any, str]:
    """Return the owner and the name of a variable, written `module:name` or `module:Class.name`."""
    module, _, path = slot.partition(":")
    *owners, name = path.split(".")
    return reduce(getattr, owners, import_module(module)), name


def fingerprint_at(slot: str) -> str:
    try:
        owner, name = owner_of(slot)
        return fingerprint(vars(owner)[name])
    except (AttributeError, KeyError):
        return ABSENT


def assign(values: bytes) -> None:
    """Give this process's variables the caller's values, which come as a pickled dict."""
    for slot, value in pickle.loads(values).items():
        setattr(*owner_of(slot), value)


def fingerprint(value: object, depth: int = 0) -> str:
    """Return a digest that is the same in two processes if they hold the same value."""
    if isinstance(value, SCALARS):
        return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()
    kind = f"{type(value).__module__}.{type(value).__qualname__}"
    found = [fingerprint(part, depth + 1) for part in parts(value)] if depth < DEEPEST else []
    return fingerprint(str([kind, sorted(found) if isinstance(value, set | frozenset) else found]))


def parts(value: Any) -> Iterator[object]:
    """Yield what a value is made of. A module or a class is compared variable by variable."""
    if isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, type):
        yield value.__qualname__
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_names, *value.co_consts)
    elif (inner := compiled_from(value)) is not None:
        yield inner
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__, vars(value))
        for cell in value.__closure__ or ():
            with suppress(ValueError):
                yield cell.cell_contents
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, partial):
        yield from (value.func, value.args, value.keywords)
    elif isinstance(value, ctypes.CDLL):
        yield value._name
    elif isinstance(value, dict):
        yield from (part for item in value.items() for part in item)
    elif isinstance(value, list | tuple | set | frozenset):
        yield from value
    elif isinstance(value, np.ndarray | np.generic):
        yield from (value.shape, value.dtype.str, b"" if value.dtype.hasobject else value.tobytes())
    else:
        yield from attributes(value)


def compiled_from(value: Any) -> object | None:
    """Return the function behind a library's wrapper, whose own state is only a cache."""
    maker = (
        value.__code__.co_filename if isinstance(value, FunctionType) else type(value).__module__
    )
    file = getattr(sys.modules.get(maker), "__file__", maker)
    own = getattr(value, "__dict__", None)
    if not callable(value) or not isinstance(own, dict) or "-packages" not in str(file):
        return None
    return next((own[name] for name in WRAPPED if callable(own.get(name))), None)


def attributes(value: Any) -> Iterator[object]:
    """Yield what any other object holds, such as a tensor's numbers or an instance's fields."""
    with suppress(Exception):
        if hasattr(type(value), "tolist"):
            # A large tensor is quicker to send than to compare.
            yield repr(value.tolist()) if prod(value.shape) < LARGE else os.getpid()
    if isinstance(own := getattr(value, "__dict__", None), Mapping) and own:
        yield from (part for item in own.items() for part in item)
    elif not hasattr(type(value), "tolist"):
        # Builtin functions, dtypes and paths tell what they are in no other way.
        yield ADDRESS.sub("", repr(value))
    for name in getattr(type(value), "__slots__", ()):
        yield getattr(value, name, None)
