"""The operators that copy elements, and those that choose which."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from ...adapters.native import items_of
from ...engine.programs.moves import Move, View
from ...engine.programs.rules import Choice, Ranking
from ...engine.programs.runs import lost_by_rounding
from ...engine.programs.tape import Tape, Tensor
from ...engine.spec import OpSpec
from ...reference.bounds.precision import FORMATS
from .elementwise import Results

MOVES = (
    "transpose permute narrow split chunk unbind tensor_split movedim repeat getitem cat stack "
    "flip roll tile repeat_interleave tril triu diagonal diag_embed rot90 pad pixel_shuffle "
    "pixel_unshuffle channel_shuffle index_select index_fill take take_along_dim gather "
    "masked_select masked_scatter slice_scatter select_scatter diagonal_scatter index_copy diag "
    "diagflat block_diag meshgrid"
)
RESHAPES = "reshape squeeze unsqueeze flatten unflatten"
CHOICES = "argmax argmin cummax cummin nonzero"
RANKINGS = "argsort kthvalue median"


def move(tape: Tape, op: OpSpec, /, **args: Any) -> Results:
    data = [x for _, x in items_of({name: args[name] for name in op.data})]
    if not any(isinstance(x, Tensor) and x.floating for x in data):
        return None
    numbers = (np.array(float(x)) for x in data if isinstance(x, int | float))
    rounds = any(lost_by_rounding(x, FORMATS[tape.dtype]) for x in numbers)
    return tape.apply(Move(op, rounds), **args)


def setitem(tape: Tape, op: OpSpec, /, **args: Any) -> Results:
    """Where an index repeats, any of its values may stay, which the bound knows."""
    indices = (x.value for _, x in items_of({"at": args["indices"]}) if isinstance(x, Tensor))
    if (listed := [x for x in indices if x.dtype != bool]) and (
        len(listed) > 1
        or listed[0].min(initial=0) < 0
        or np.unique(listed[0]).size < listed[0].size
    ):
        return None
    return move(tape, op, **args)


def result_shape(op: OpSpec, input: Tensor, **options: Any) -> tuple[int, ...] | None:
    if any(isinstance(x, Tensor) for _, x in items_of(options)):
        return None
    return op.out({"input": np.broadcast_to(False, input.shape), **options}).shape


def reshape(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    return None if (shape := result_shape(op, input, **options)) is None else input.reshape(*shape)


def expand(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    if (shape := result_shape(op, input, **options)) is None:
        return None
    return input.through(View()).expand(*shape)


def embedding(
    tape: Tape,
    op: OpSpec,
    /,
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None,
    **options: Any,
) -> Results:
    if options["max_norm"] is not None or options["scale_grad_by_freq"] or not weight.floating:
        return None
    rows = weight.then("index_select", 0, flat := input.reshape(prod(input.shape)))
    if padding_idx is not None:
        padding = flat.then("eq", padding_idx % weight.shape[0]).reshape(*flat.shape, 1)
        rows = padding.then("where", rows.detach(), rows)
    return rows.reshape(*input.shape, weight.shape[1])


def ranked(tape: Tape, op: OpSpec, /, input: Tensor, **options: Any) -> Results:
    """The values follow from the positions, and so does the gradient."""
    if not (input.floating and input.ndim):
        return None
    options["dim"] = -1 if options["dim"] is None else options["dim"]
    _, positions = tape.apply(Ranking(op), input=input.detach(), **options)
    return input.then("take_along_dim", positions, options["dim"]), positions


def extreme(tape: Tape, op: OpSpec, /, input: Tensor, dim: int | None, keepdim: bool) -> Results:
    values = input.then(f"a{op.name}", dim, keepdim)
    return values if dim is None else (values, input.then(f"arg{op.name}", dim, keepdim))


DEFINITIONS: dict[str, Callable[..., Results]] = {
    **dict.fromkeys(MOVES.split(), move),
    **dict.fromkeys(RESHAPES.split(), reshape),
    **dict.fromkeys(CHOICES.split(), lambda tape, op, **args: tape.apply(Choice(op), **args)),
    **dict.fromkeys(RANKINGS.split(), lambda tape, op, **args: tape.apply(Ranking(op), **args)),
    **dict.fromkeys(("topk", "sort"), ranked),
    **dict.fromkeys(("max", "min"), extreme),
    **{each.__name__: each for each in (setitem, expand, embedding)},
}
