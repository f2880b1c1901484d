"""Calling a function that has the reference's signature, or a part of it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from inspect import Parameter, Signature
from typing import Any

from ...adapters.hosted import Parameters
from ...adapters.native import NativeCall, Unsupported
from ...adapters.registry import ADAPTERS
from ..case import UPSTREAM, Case
from ..errors import UsageError, unknown
from ..spec import OpSpec
from .backend import native_dtype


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
    optional = keywords(op, declared, standard)
    if error := binding_error(declared, op.required, optional):
        raise cannot_call(who, op, op.required, optional, error)
    return optional


def keywords(op: OpSpec, declared: Sequence[Any], wanted: Sequence[str]) -> tuple[str, ...]:
    """Return the optional parameters that a function names, and with `**kwargs` the wanted too."""
    named = [n for n, kind, _ in declared if kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")]
    takes_all = any(kind == "VAR_KEYWORD" for _, kind, _ in declared)
    return tuple(n for n in op.defaults if n in named or (takes_all and n in wanted))


def binding_error(
    declared: Sequence[Any], first: Sequence[str], named: Sequence[str]
) -> str | None:
    """Return why a function cannot take `first` by position and `named` by keyword, or None."""
    signature = Signature(
        [
            Parameter(name, getattr(Parameter, kind), default=None if has else Parameter.empty)
            for name, kind, has in declared
        ]
    )
    try:
        signature.bind(*first, **dict.fromkeys(named))
    except TypeError as error:
        return str(error)
    return None


def cannot_call(
    who: str, op: OpSpec, first: Sequence[str], named: Sequence[str], why: str
) -> UsageError:
    call = ", ".join([*first, *(f"{name}=…" for name in named)])
    return UsageError(f"{who} cannot be called as {op.name}({call}): {why}")


@dataclass(frozen=True)
class Passing:
    """How a function gets the arguments of a described call, whatever their values."""

    by_position: tuple[str, ...]
    by_name: tuple[str, ...] = ()
    spelling: Mapping[str, str] = field(default_factory=dict)
    """The user's name for each parameter, if a case may have another."""
    dtype_arguments: tuple[str, ...] = ("dtype",)

    @staticmethod
    def in_order(op: OpSpec, names: tuple[str, ...], declared: Parameters | None) -> "Passing":
        if declared is not None and (error := binding_error(declared, names, ())):
            raise cannot_call("fn", op, names, (), error)
        return Passing(names)

    @staticmethod
    def as_torch(op: OpSpec, names: tuple[str, ...], declared: Parameters | None) -> "Passing":
        """Pass optional parameters by name, or in order if `fn` has other names for them."""
        wanted = tuple(name for name in names if name in op.defaults)
        if declared is None:
            return Passing(op.required, wanted)
        named = keywords(op, declared, wanted)
        error = binding_error(declared, op.required, named)
        if not error and set(wanted) <= set(named):
            return Passing(op.required, named)
        # A parameter of another name that has a default may mean something else.
        needed = [(name, kind, has) for name, kind, has in declared if not has or name in names]
        leading = names == tuple(op.parameters)[: len(names)] and set(named) <= set(names)
        if leading and not binding_error(needed, names, ()):
            return Passing(names)
        error = error or binding_error(declared, op.required, wanted)
        raise cannot_call("fn", op, op.required, tuple(dict.fromkeys(wanted + named)), str(error))

    def call(self, path: str, op: OpSpec, case: Case, framework: str) -> NativeCall:
        args = op.complete(case.args)
        args |= {n: native_dtype(framework, args[n]) for n in self.dtype_arguments if n in args}
        first = tuple(args[name] for name in self.by_position)
        return NativeCall(path, first, {self.spelling.get(n, n): args[n] for n in self.by_name})


def overwritten(
    mutates: Any, op: OpSpec, passing: Passing | None, declared: Parameters | None
) -> tuple[str, ...]:
    """Return the operator's names for the arguments in a user's `mutates`.

    Each may be given by that name, by the function's own name for it, or by its position.
    """
    by_position = op.required if passing is None else passing.by_position
    own = [name for name, kind, _ in declared or () if kind.startswith("POSITIONAL")]
    order = dict(enumerate([*by_position, *own[len(by_position) :]]))
    names: dict[Any, str] = {
        **{place: name for place, name in order.items() if name in op.parameters},
        **dict(zip(own, by_position, strict=False)),
        **{name: name for name in (*op.parameters, UPSTREAM)},
        **{own: name for name, own in (passing.spelling if passing else {}).items()},
    }
    several = isinstance(mutates, Iterable) and not isinstance(mutates, str)
    given = [] if mutates is None else list(mutates) if several else [mutates]
    for each in given:
        if type(each) not in (str, int) or hasattr(mutates, "shape"):
            raise UsageError(f"`mutates` takes names or positions, not a {type(each).__name__}")
        if each not in names:
            raise unknown("argument in `mutates`", each, [n for n in names if isinstance(n, str)])
    return tuple(dict.fromkeys(names[each] for each in given))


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
