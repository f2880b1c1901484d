"""Reading the `args`, `inputs` and `dims` of `opdiff.check`."""

import sys
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from .adapters.call_meta import TensorMeta, metas_in
from .adapters.native import items_of
from .adapters.registry import ADAPTERS
from .adapters.runtime import load_runtime
from .engine.backends.backend import as_array
from .engine.case import Case
from .engine.described.description import (
    Description,
    dtype_of,
    too_large,
    with_float32_parameters,
)
from .engine.described.given_call import GivenCall
from .engine.described.patterns import leaves, plain, read_dims, read_inputs
from .engine.described.shapes import Shapes
from .engine.errors import UsageError, naming
from .engine.spec import OpSpec
from .reference.arguments import Array


def description_of(
    op: OpSpec, args: Any, inputs: Any, dims: Any, dtypes: Sequence[str] | None
) -> Description | None:
    """Return None if the user describes nothing, and so asks for the operator's own cases."""
    check_one_description(args, inputs, dims)
    if args is not None:
        return given_call(with_float32_parameters(op), args, dtypes)
    if inputs is not None:
        listed = read_dims({} if dims is None else dims)
        return Shapes(with_float32_parameters(op), read_inputs(op, inputs, listed), listed, dtypes)
    return None


def check_one_description(args: Any, inputs: Any, dims: Any) -> None:
    if args is not None and (inputs is not None or dims is not None):
        raise UsageError("`args` fixes the shapes, so it cannot go with `inputs` or `dims`")
    if inputs is None and dims is not None:
        raise UsageError("`dims` needs `inputs`, whose shapes name the dimensions")


def given_call(op: OpSpec, args: Any, dtypes: Sequence[str] | None) -> GivenCall:
    if not isinstance(args, tuple | list):
        raise UsageError(f"args must be a tuple, such as (x,), and not a {type(args).__name__}")
    names = list(op.parameters)
    if len(args) > len(names):
        listed = ", ".join(names)
        raise UsageError(f"`args` has {len(args)} arguments, but {op.name} takes only {listed}")
    if missing := [name for name in op.required if name not in names[: len(args)]]:
        raise UsageError(f"`args` lacks {', '.join(missing)}, which {op.name} requires")
    given, metas = dict(zip(names, args, strict=False)), {}
    for name, value in given.items():
        with naming(f"{name} in `args`"):
            metas[name] = described(value)
    dtype = dtype_of(op, metas)
    if why := too_large(op, metas):
        raise UsageError(f"the call in `args` is {why}")
    found = metas_in(metas)
    copies = {name: copied(x) for name, x in items_of(given) if name in found}
    call = Case(op.name, dtype, "forward", metas).with_tensors(copies)
    return GivenCall(op, dict(call.args), found, dtypes)


def described(value: Any, nested: bool = False) -> Any:
    """Return an argument as plain data, with a `TensorMeta` for each tensor."""
    if isinstance(value, list | tuple):
        items = [described(item, True) for item in value]
        if nested and any(isinstance(item, TensorMeta) for item in items):
            raise UsageError("a list of tensors cannot be inside another list")
        return tuple(items) if isinstance(value, tuple) else items
    if (library := library_of(value)) is None:
        return plain(value)
    if library == "jax":
        return TensorMeta(value.dtype.name, value.shape)
    if library == "numpy":
        x = np.asarray(value)
        if np.ma.is_masked(value):
            raise UsageError("a masked array cannot be judged")
        return TensorMeta.of(x.dtype.name, x.shape, [n // x.itemsize for n in x.strides], False)
    hook = import_module(f".adapters.{library}.hook", __package__)
    if (meta := hook.meta_of(value)) is None or getattr(value, "is_meta", False):
        raise UsageError("only a dense tensor that holds values can be judged")
    return meta


def copied(value: Any) -> Array:
    """Return a contiguous copy, which shares no memory with the caller's tensor."""
    library = library_of(value)
    assert library is not None
    tensor = load_runtime(library).read(value)
    assert tensor is not None
    x = as_array(tensor)
    return np.array(x, x.dtype.newbyteorder("="), order="C")


def library_of(value: Any) -> str | None:
    """Return the library of a tensor, or None for any other value. This imports no framework."""
    for name in ADAPTERS:
        if name in sys.modules and isinstance(value, sys.modules[name].Tensor):
            return name
    if "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
        return "jax"
    is_array = hasattr(value, "__array__") and not isinstance(value, np.generic | type)
    return "numpy" if is_array else None


def framework_tensors(args: Any) -> Iterator[tuple[str, Any]]:
    for value in leaves(args):
        if (library := library_of(value)) not in (None, "numpy"):
            yield str(library), value


def tensors_in(args: Any) -> str:
    """Return the kind of tensors that `fn` is taken to want: those of `args`, or else NumPy's."""
    if len(libraries := dict(framework_tensors(args))) > 1:
        raise UsageError(f"`args` mixes {' and '.join(libraries)}; say which `tensors` fn takes")
    return next(iter(libraries), "numpy")


def device_in(args: Any, framework: str) -> str:
    """Return the device of the framework's tensors in `args`. Indices may stay on the CPU."""
    for library, x in framework_tensors(args):
        if library == framework == "torch" and x.device.type != "cpu":
            return str(x.device)
        if library == framework == "paddle" and x.place.is_gpu_place():
            return f"gpu:{x.place.gpu_device_id()}"
        if library == framework == "jax" and (device := next(iter(x.devices()))).platform != "cpu":
            return f"{device.platform}:{device.local_hardware_id}"
    return "cpu"
