"""Calling a function that has the reference's signature, or a part of it."""

from functools import cache
from inspect import Parameter, Signature
from typing import Any

from ...adapters.hosted import Parameters
from ...adapters.native import NativeCall, Unsupported
from ...adapters.registry import ADAPTERS
from ..case import Case
from ..errors import UsageError
from ..spec import OpSpec


def optional_parameters(op: OpSpec, declared: Parameters | None, who: str) -> tuple[str, ...]:
    """Return the optional parameters that a function declares.

    A function with `**kwargs`, or without a signature, gets all that torch has.
    """
    return _optional(op, None if declared is None else tuple(map(tuple, declared)), who)


@cache
def _optional(op: OpSpec, declared: tuple[Any, ...] | None, who: str) -> tuple[str, ...]:
    standard = [name for name in op.defaults if name not in op.extensions]
    if declared is None:
        return tuple(standard)
    named = [n for n, kind, _ in declared if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]
    takes_all = any(kind == "VAR_KEYWORD" for _, kind, _ in declared)
    optional = tuple(n for n in op.defaults if n in named or (takes_all and n in standard))
    signature = Signature(
        [
            Parameter(name, getattr(Parameter, kind), default=None if has else Parameter.empty)
            for name, kind, has in declared
        ]
    )
    try:
        signature.bind(*op.required, **dict.fromkeys(optional))
    except TypeError as error:
        call = ", ".join([*op.required, *(f"{name}=…" for name in optional)])
        raise UsageError(f"{who} cannot be called as {op.name}({call}): {error}") from None
    return optional


def called_with(path: str, op: OpSpec, case: Case, declared: Parameters | None) -> NativeCall:
    """Build the call. Raise `Unsupported` if the function or torch's signature cannot take it."""
    optional, given = optional_parameters(op, declared, path), op.trimmed(case.args)
    for name in given:
        if name in op.defaults and name not in optional:
            raise Unsupported(f"no {name}")
    if mixed := op.float32_tensors(case):
        # A function that is sound for tensors of one type need not take two types.
        raise Unsupported(f"no float32 {mixed[0]} with {case.dtype} data")
    torch = ADAPTERS["torch"].bindings.get(op.name)
    standard = {name: value for name, value in given.items() if name not in op.extensions}
    for what, needed in torch.lacks.items() if torch else ():
        if needed(standard):
            raise Unsupported(f"no {what}")
    if torch and given.keys().isdisjoint(torch.overload):
        named = {name for name, _, _ in declared or ()}
        optional = tuple(n for n in optional if n in named or n not in torch.overload)
    args = op.complete(case.args)
    required = tuple(args[name] for name in op.required)
    return NativeCall(path, required, {name: args[name] for name in optional})
