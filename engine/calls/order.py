"""Whether a call can be run, and the cases that stand for it. Nothing large is made before then."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import prod
from random import Random
from typing import Any

import numpy as np

from ...adapters.sketch import Blank, Unusable
from ..backend import source
from ..case import Case
from ..errors import UsageError
from ..examine import Selection
from ..layouts import extent, layout_like
from ..operator import REFUSALS, Operator, overflows
from ..stored import MOST_ELEMENTS
from ..vocabulary import DTYPES, Check
from .sheet import Line, Sheet

MEMORY = 2048
"""The default limit for one call, in MiB."""
FILLS = 2
MOST_AXES = 8
THREADED = 2**15
"""From this many elements, every second case runs on two threads."""


@dataclass(frozen=True, eq=False)
class Order:
    """A call that has passed all that can be checked without its data."""

    line: Line
    op: str
    dtype: str
    args: dict[str, Any]
    checks: tuple[Check, ...]
    memory: int
    """An estimate from above, in bytes."""

    @property
    def text(self) -> str:
        return f"{self.op}({', '.join(f'{name}={shown(x)}' for name, x in self.args.items())})"

    @property
    def blanks(self) -> dict[str, Blank]:
        return {name: x for name, x in self.args.items() if isinstance(x, Blank)}

    def cases(self, selection: Selection) -> Iterator[tuple[Check, int]]:
        return (
            (check, fill) for check in self.checks for fill in range(selection.examples or FILLS)
        )

    def case(self, op: Operator, check: Check, fill: int, seed: int) -> Case:
        """The same whatever the file and the line. Raises `Unusable`."""
        assert op.sketching is not None
        rng = np.random.default_rng(Random(f"{seed}/{self.text}/{check}/{fill}").getrandbits(64))
        args, data = op.sketching.fill(op, self.args, rng, fill)
        case = Case(op.name, self.dtype, check, args)
        try:
            with np.errstate(all="ignore"):
                shape = op.out(args).shape
        except REFUSALS as error:
            raise Unusable(f"invalid call: {error}") from None
        case = replace(case, threads=2 if fill % 2 and case.elements >= THREADED else 1)
        if check == "layout":
            strided = {name: x for name, x in self.blanks.items() if x.strides}
            layouts = {n: layout_like(args[n], x.strides or ()) for n, x in strided.items()}
            case = replace(case, layouts=layouts)
        data_names = [name for name in op.differentiable if name in self.blanks]
        wrt = [name for name in data_names if self.blanks[name].gradient]
        if check == "gradient" or (check == "layout" and wrt):
            case = replace(case, upstream=data(shape, self.dtype), wrt=tuple(wrt or data_names))
        return case


def shown(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype} tensor {value.tolist()}"
    if isinstance(value, list) and any(isinstance(item, np.ndarray) for item in value):
        return f"[{', '.join(map(shown, value))}]"
    if not isinstance(value, Blank):
        return source(value)
    notes = [f"strides {list(value.strides)}"] if value.strides else []
    notes += [f"repeated along {list(value.repeats)}"] * bool(value.repeats)
    return " ".join([f"{value.dtype}{list(value.shape)}", *notes])


def orders_of(
    sheet: Sheet, load: Callable[[str], Operator], selection: Selection, asked: bool, limit: int
) -> list[Order]:
    """Lines that cannot be run go to the sheet's `unusable`. `asked`: the checks were named."""
    orders: dict[tuple[Any, ...], Order] = {}
    for line in sheet.lines:
        try:
            order = ordered(line, load, limit)
            order = replace(order, checks=checks_of(order, load(order.op), selection, asked))
        except Unusable as reason:
            sheet.unusable[line.file, str(reason)] += line.numbers
            continue
        key = line.file, order.text, *(x.gradient for x in order.blanks.values())
        if (first := orders.setdefault(key, order)) is not order:
            first.line.numbers += line.numbers
            first.line.count += line.count
    return list(orders.values())


def checks_of(order: Order, op: Operator, selection: Selection, asked: bool) -> tuple[Check, ...]:
    blanks = order.blanks.values()
    applies = {
        "forward": True,
        "gradient": asked or any(x.gradient for x in blanks),
        "layout": any(x.strides for x in blanks),
    }
    checks = tuple(c for c in op.checks(order.dtype) if applies.get(c) and c in selection.checks)
    if not checks or order.dtype not in selection.dtypes:
        raise Unusable("not of a chosen dtype and check")
    return checks


def ordered(line: Line, load: Callable[[str], Operator], limit: int) -> Order:
    try:
        op = load(line.sketch.op)
    except UsageError as error:
        raise Unusable(str(error)) from None
    if op.sketching is None:
        raise Unusable(f"{op.name} cannot be replayed without its data")
    given = line.sketch.args
    for name in given.keys() - op.parameters.keys():
        raise Unusable(f"invalid call: {op.name} has no parameter {name}")
    for name in (name for name in op.required if name not in given):
        raise Unusable(f"invalid call: it lacks {name}")
    dtype = check_tensors(op, given)
    needed = sum(8 * extent(x.shape, x.strides) for x in given.values() if isinstance(x, Blank))
    if needed <= limit:
        try:
            given = op.sketching.settle(given)
            needed += op.sketching.footprint(op, given)
        except (*REFUSALS, ArithmeticError) as error:
            raise Unusable(f"invalid call: {error}") from None
    if needed > limit:
        raise Unusable(f"too large: it may need more than {limit // 2**20:,} MiB; see --memory")
    if any(prod(x.shape) > MOST_ELEMENTS for x in given.values() if isinstance(x, Blank)):
        raise Unusable(f"too large: a tensor may have {MOST_ELEMENTS:,} elements at most")
    return Order(line, op.name, dtype, op.trimmed(given), (), needed)


def check_tensors(op: Operator, args: dict[str, Any]) -> str:
    """Returns the call's dtype."""
    for name, x in args.items():
        if overflows(x):
            raise Unusable(f"invalid call: {name} holds an integer past 64 bits")
        if not isinstance(x, Blank):
            continue
        if x.dtype not in DTYPES:
            raise Unusable(f"opdiff has no dtype {x.dtype[:40]}")
        fits = len(x.strides or x.shape) == x.ndim and set(x.repeats) <= set(range(x.ndim))
        if not fits or x.ndim > MOST_AXES or min(x.shape, default=0) < 0:
            raise Unusable(f"invalid call: {name} has no proper shape of up to {MOST_AXES} axes")
    name = next(iter(op.parameters))
    if not isinstance(first := args[name], Blank):
        raise Unusable(f"invalid call: {name} must be a tensor")
    if first.dtype not in (*op.dtypes, *op.other_dtypes):
        raise Unusable(f"{op.name} is not defined for {first.dtype}")
    for other in op.differentiable:
        if isinstance(x := args.get(other), Blank) and x.dtype != first.dtype:
            raise Unusable(f"{other} is {x.dtype}, and {name} is {first.dtype}")
    return first.dtype
