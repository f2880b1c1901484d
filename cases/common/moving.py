"""What the operators that only copy or fill in elements share."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, EVERY_TYPE, INEXACT, named_results
from ...engine.draw import Draw
from ...engine.explainer import Args, Explainer, Index, Mistake, number, place
from ...engine.params import Data, Role
from ...engine.results import Trace
from ...engine.spec import OpSpec, Result
from ...reference.arguments import Array
from ...reference.bounds.expected import Gradients
from ...reference.bounds.moves import Movement

Mistakes = Callable[[Args], Iterable[Mistake]]


def moving(
    reference: Callable[..., Result],
    *,
    phrases: Mapping[str, str],
    params: Mapping[str, Role] = {"input": Data()},
    masked: tuple[str, ...] = (),
    gradient: Callable[..., Gradients] | None = None,
    mistakes: Mistakes = lambda args: (),
    leniencies: Mistakes = lambda args: (),
    examples: int = 12,
    dtypes: tuple[str, ...] = EVERY_TYPE,
    **fields: Any,
) -> OpSpec:
    """Return the spec of an operator that only moves data.

    `Movement` derives its bound and trace from the reference, and its gradient unless one is given.
    `masked` has the same meaning as there.
    """
    data = tuple(name for name, role in params.items() if isinstance(role, Data))
    movement = Movement(reference, data, masked)
    return OpSpec(
        reference,
        bound=movement.bound,
        gradient=gradient or movement.gradient,
        dtypes=dtypes,
        params=params,
        explainer=Explainer(
            partial(trace, movement, "out"),
            mistakes,
            leniencies,
            phrases=phrases,
            trace_of=partial(trace, movement),
        ),
        examples=examples,
        **fields,
    )


def trace(movement: Movement, output: str, args: Args, index: Index) -> Trace:
    sources, operands = movement.sources(args)
    by_name: dict[str, Array] = named_results(sources)
    out, source = place(output, index), by_name[output][index]
    for operand in operands:
        if operand.holds(source):
            values = np.asarray(operand.value)
            at = np.unravel_index(source - operand.start, values.shape)
            return Trace((f"{out} copies {place(operand.name, at)} = {number(values[at])}",))
    return Trace((f"no element is copied to {out}, so it is zero",))


def draw_scalar(d: Draw) -> Any:
    """Draw a Python number. Half of the floats have more digits than the dtype can hold."""
    if d.dtype in INEXACT and d.one_in(2):
        return float(d.rng.standard_normal())
    return (d.data().real if d.dtype in COMPLEX else d.data()).item()


def draw_tiling(d: Draw, count: int) -> tuple[Array, Sequence[int]]:
    """Draw an input and `count` numbers of copies. With the option `no_copies`, one is 0."""
    rank = d["rank"]
    inner = [f"axis_{axis}" for axis in range(rank)]
    outer = [f"copies_{axis}" for axis in range(count)]
    small = dict.fromkeys(inner, max(6 - rank, 2)) | dict.fromkeys(outer, 3 if rank < 4 else 2)
    n = d.sizes(small, lambda n: prod(n.values()), emptiable=inner)
    copies = [n[name] for name in outer]
    if d["no_copies"]:
        copies = copies or [1]
        copies[d.integer(0, len(copies) - 1)] = 0
    return d.data(*(n[name] for name in inner)), d.sequence(copies)
