"""Trace a torch or Paddle function into a `Program`, by running it once in this process."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from ..call_meta import Signatures
from ..program import Program
from .framework import Framework
from .held import reached
from .refusal import Untraceable
from .tracer import Tracer

__all__ = ["Untraceable", "held_tensors", "trace"]


def trace(
    framework: str,
    function: Callable[..., Any],
    args: Mapping[str, Any],
    parameters: Mapping[str, Any],
    signatures: Signatures,
) -> Program:
    """Return the program that `function(*args.values())` runs, or raise `Untraceable`.

    The tensors of `args` and `parameters` are its inputs. Any other tensor that the function uses
    is a constant, and so is a complex one among `parameters`. An error of the function itself
    passes through. Whatever the function writes to a tensor or to a module is undone.
    """
    return Tracer(framework_of(framework), signatures).trace(function, args, parameters)


def held_tensors(framework: str, function: Callable[..., Any]) -> dict[str, Any]:
    """Return a module's parameters, or the tensors that need a gradient and a function can reach.

    A function reaches them through its closure, globals, defaults, bound `self` or partial.
    """
    native = framework_of(framework)
    own = dict(function.named_parameters()) if isinstance(function, native.module) else {}
    known = set(map(id, own.values()))
    for name, x in reached(function, native):
        if native.is_tensor(x) and id(x) not in known and native.needs_gradient(x):
            while name in own:
                name += "_"
            own[name] = x
    return own


def framework_of(name: str) -> Framework:
    return import_module(f"..{name}.trace", __name__).FRAMEWORK  # type: ignore[no-any-return]
