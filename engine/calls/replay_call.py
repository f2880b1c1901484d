"""Check that a call can be replayed, before anything large is allocated, and make its cases."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Any

import numpy as np

from ...adapters.call_meta import TensorMeta, Unusable, metas_in
from ...adapters.native import FLOATS, INEXACT, INTEGERS, holds_tensor
from ...adapters.promotion import NUMBER_TYPES, common_type
from ..backends.source import source
from ..case import Case
from ..checks import checks_of
from ..errors import UsageError
from ..features import spelling_of
from ..files.reading import spelt_keys
from ..forms.promotion import PROMOTION, Promotion, converted, mixes
from ..large.limits import kernel_memory
from ..layouts import layout_like
from ..results import NOT_CHOSEN
from ..selection import Selection
from ..spec import REFUSALS, OpSpec
from ..validation import overflows
from ..vocabulary import DTYPES, CheckName
from .inputs import (
    InputFactory,
    fill_of,
    memory_needed,
    too_large,
    views_memory,
    with_sizes,
    with_zeros,
)
from .parsed import Line, ParsedCalls

FILLS = 2
"""The default number of cases for each call and check."""
MOST_AXES = 8
THREADED = 2**15
"""From this many elements, every second case runs on two threads."""


@dataclass(frozen=True, eq=False)
class ReplayCall:
    """A call that is valid, as far as that can be checked without its data."""

    line: Line
    op: str
    dtype: str
    args: dict[str, Any]
    checks: tuple[CheckName, ...]
    memory: int
    """An upper estimate, in bytes, for the judge and for the kernel."""
    switched_off: Mapping[str, float]
    """The recorded values of the random options, which `args` lacks."""
    mixed: bool = False
    """Whether its data have different types, so that only the promotion check can judge it."""

    @property
    def text(self) -> str:
        args = {**self.args, **self.switched_off}
        return f"{self.op}({', '.join(f'{name}={shown(x)}' for name, x in args.items())})"

    @property
    def tensors(self) -> dict[str, TensorMeta]:
        return metas_in(self.args)

    def cases(self, selection: Selection) -> Iterator[tuple[CheckName, int]]:
        return (
            (check, fill) for check in self.checks for fill in range(selection.examples or FILLS)
        )

    def case(self, op: OpSpec, check: CheckName, fill: int, seed: int) -> Case:
        """Draw a case that depends on the call, and not on its file or line. Raises `Unusable`."""
        rng = np.random.default_rng(Random(f"{seed}/{self.text}/{check}/{fill}").getrandbits(64))
        factory = InputFactory(rng, fill)
        case = Case(op.name, self.dtype, check, factory.filled(op, self.args))
        if check == "promotion":
            return with_mixed_types(op, case)
        if (refusal := op.refusal(case.args)) is not None:
            raise invalid(op, refusal)
        case = replace(case, threads=2 if fill % 2 and case.elements >= THREADED else 1)
        if check == "layout":
            strided = {name: x for name, x in self.tensors.items() if x.strides}
            layouts = {n: layout_like(case.tensors[n], x.strides or ()) for n, x in strided.items()}
            case = replace(case, layouts=layouts)
        data_names = case.data_of(op.differentiable)
        wrt = [name for name in data_names if self.tensors[name].gradient]
        if check == "gradient" or (check == "layout" and wrt):
            case = op.with_upstream(replace(case, wrt=tuple(wrt or data_names)), factory.data)
        return case


def invalid(op: OpSpec, why: object) -> Unusable:
    """Say whose rules a call breaks, since the framework that made it may have others."""
    return Unusable(f"invalid call: {why}, by the rules of torch's {op.name}")


def with_mixed_types(op: OpSpec, case: Case) -> Case:
    """Return the case in the form of the promotion check, or raise `Unusable`."""
    form, case = Promotion(), replace(case, form=PROMOTION)
    tensors = form.operands(op, case)
    if op.promotion != "common":
        # Such a kernel may convert the others to the first type, which must then lose nothing.
        held = {n: converted(converted(x, case.dtype), x.dtype.name) for n, x in tensors.items()}
        case = case.with_tensors(held)
    with np.errstate(all="ignore"):
        if (fitted := form.fitted(op, case)) is not None:
            return fitted
        plain = form.plain(op, case)
    if plain.dtype in op.dtypes and (refusal := op.refusal(plain.args)) is not None:
        raise invalid(op, refusal)
    types = " and ".join(dict.fromkeys(x.dtype.name for x in tensors.values()))
    raise Unusable(f"the promotion of {types} is not judged in this call of {op.name}")


def shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} tensor {value.tolist()}"
    if isinstance(value, list | tuple) and holds_tensor(value):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, TensorMeta):
        return source(value)
    notes = [f"strides {list(value.strides)}"] if value.strides else []
    notes += [f"repeated along {list(value.repeats)}"] * bool(value.repeats)
    return " ".join([f"{value.dtype}{list(value.shape)}", *notes])


def replay_calls(
    parsed: ParsedCalls,
    load: Callable[[str], OpSpec],
    selection: Selection,
    checks_named: bool,
    limit: int,
) -> list[ReplayCall]:
    """Return the distinct calls that can be run, and add the other lines to `parsed.left_out`.

    `checks_named` says whether the user chose the checks. `limit` is the memory for one call.
    """
    calls: dict[tuple[Any, ...], ReplayCall] = {}
    for line in parsed.lines:
        try:
            call = replay_call(line, load, limit)
            call = replace(call, checks=checks_for(call, load(call.op), selection, checks_named))
        except Unusable as reason:
            parsed.left_out.append(line.left_out(str(reason)))
            continue
        key = line.file, call.text, line.call.written, *(x.gradient for x in call.tensors.values())
        if (first := calls.setdefault(key, call)) is not call:
            first.line.numbers += line.numbers
            first.line.count += line.count
            first.line.sources = tuple(dict.fromkeys(first.line.sources + line.sources))
    return list(calls.values())


def checks_for(
    call: ReplayCall, op: OpSpec, selection: Selection, checks_named: bool
) -> tuple[CheckName, ...]:
    tensors, floating = call.tensors.values(), call.args.get("dtype") in (None, *INEXACT)
    # A sparse gradient cannot be read.
    floating = floating and call.args.get("sparse") is not True
    applies = {
        "forward": True,
        "gradient": (checks_named or any(x.gradient for x in tensors)) and floating,
        "layout": any(x.strides for x in tensors),
    }
    applies = {"promotion": True} if call.mixed else applies
    checks = tuple(c for c in checks_of(op, call.dtype) if applies.get(c) and c in selection.checks)
    if not checks or call.dtype not in selection.dtypes:
        raise Unusable(NOT_CHOSEN)
    return checks


def replay_call(line: Line, load: Callable[[str], OpSpec], limit: int) -> ReplayCall:
    try:
        op = load(line.call.op)
    except UsageError as error:
        raise Unusable(str(error)) from None
    if not op.built_in:
        raise Unusable(f"{op.name} cannot be replayed without its data")
    given = spelt_keys(line.call.args, spelling_of(op))
    for name in given.keys() - op.parameters.keys():
        raise Unusable(f"invalid call: {op.name} has no parameter {name}")
    for name in (name for name in op.required if name not in given):
        raise Unusable(f"invalid call: it lacks {name}")
    numbers = (name for name in op.random_options if isinstance(given.get(name), int | float))
    switched_off = {name: given[name] for name in numbers if 0 < given[name] <= 1}
    given |= dict.fromkeys(switched_off, 0.0)
    dtype = check_tensors(op, given)
    if (mixed := mixed_types(op, given, dtype)) and not mixes(op, dtype):
        raise Unusable(f"{mixed}; type promotion is not judged in {op.name}")
    if switched_off:
        # The line's own call would draw random numbers.
        line.call = replace(line.call, written=None)
    try:
        given = with_sizes(op, given)
        if why := too_large(op, given, limit):
            raise Unusable(why + "; see --memory" * why.endswith("MiB"))
    except (*REFUSALS, ArithmeticError) as error:
        raise invalid(op, error) from None
    needed = memory_needed(op, given) + views_memory(given)
    needed = max(needed, kernel_memory(op, with_zeros(given)))
    return ReplayCall(
        line, op.name, dtype, op.trimmed(given), (), needed, switched_off, bool(mixed)
    )


def made_dtype(op: OpSpec, args: dict[str, Any]) -> str:
    """Return the dtype of a call without tensors, or raise `Unusable`."""
    for name in metas_in(args):
        raise Unusable(f"{name} is a tensor, and its value is not known")
    try:
        dtype = op.dtype_of(args)
    except REFUSALS as error:
        raise Unusable(f"invalid call: {error}") from None
    if dtype not in op.dtypes:
        raise Unusable(f"{op.name} is not defined for {dtype}")
    return dtype


def check_tensors(op: OpSpec, args: dict[str, Any]) -> str:
    """Return the call's dtype, or raise `Unusable` if its tensors do not suit the operator."""
    for name in (name for name, x in args.items() if overflows(x)):
        raise Unusable(f"invalid call: {name} holds an integer past 64 bits")
    for name, x in metas_in(args).items():
        if x.dtype not in DTYPES:
            raise Unusable(f"opdiff has no dtype {x.dtype[:40]}")
        fits = len(x.strides or x.shape) == x.ndim and set(x.repeats) <= set(range(x.ndim))
        if not fits or x.ndim > MOST_AXES or min(x.shape, default=0) < 0:
            raise Unusable(f"invalid call: {name} has no proper shape of up to {MOST_AXES} axes")
    if not op.takes_tensors:
        return made_dtype(op, args)
    for name, x in args.items():
        if name not in op.params and "TensorMeta(" in repr(x):
            raise Unusable(f"{name} is a tensor, and its value is not known")
        if name in op.dense and getattr(x, "strides", None):
            raise Unusable(f"{name} is a view, and the memory behind it is not known")
    name = next(name for name in op.parameters if name in op.params)
    data = metas_in({n: args[n] for n in op.data if n in args}) or metas_in({name: args[name]})
    scalar = name in op.data and isinstance(args[name], int | float)
    if not data or not (scalar or metas_in({name: args[name]})):
        raise Unusable(f"invalid call: {name} must be a tensor")
    name, first = next(iter(data.items()))
    if first.dtype not in (*op.dtypes, *op.other_dtypes):
        raise Unusable(f"{op.name} is not defined for {first.dtype}")
    return first.dtype


def mixed_types(op: OpSpec, args: dict[str, Any], dtype: str) -> str | None:
    """Say in words which of a call's data does not have the type `dtype` of the first."""
    data = metas_in({name: args[name] for name in op.data if name in args})
    # Where data cannot be integers, a tensor of them holds classes or a mask.
    only_floats = set(op.dtypes) <= set(FLOATS)
    for other, x in data.items():
        if other in op.data and op.data[other].may_be_integer and x.dtype in INTEGERS:
            continue
        allowed = op.dtypes_allowed(other, dtype) if other in op.data else (dtype,)
        if x.dtype not in allowed and (
            x.dtype in FLOATS or not (only_floats and fill_of(op, other))
        ):
            return f"{other} is {x.dtype} beside {dtype}"
    numbers = {n: args[n] for n in op.data if type(args.get(n)) in NUMBER_TYPES}
    if op.promotion == "common" and common_type([(dtype, True)], numbers.values()) != dtype:
        return f"{next(iter(numbers))} is a number that {dtype} does not hold"
    return None
