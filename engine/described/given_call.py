"""One call of the user's own, and further calls that differ from it only in their floating data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...adapters.call_meta import TensorMeta, with_metas
from ...adapters.native import FLOATS, holds_tensor
from ...reference.arguments import Array, is_floating
from ..calls.inputs import fill_of
from ..calls.replay_call import THREADED
from ..case import Case
from ..draw import Draw
from ..errors import UsageError
from ..generate import Recipe
from ..layouts import extent, layout_like
from ..options import Row
from ..spec import Args, OpSpec
from ..vocabulary import CheckName
from .description import DENSE, WORK_PER_CELL, InvalidCall, as_metas, dtype_of, new_data, work_of

MOST_EXAMPLES = 24
WIDEST_VIEW = 2**24
"""A view may stretch over this many elements of memory, or over twice its own."""
GIVEN = "with the values in `args`"


@dataclass(frozen=True, eq=False)
class GivenCall:
    op: OpSpec
    args: Args
    """The arguments in order, with a contiguous copy of each tensor."""
    metas: Mapping[str, TensorMeta]
    """The strides of each tensor, and whether it needs a gradient."""
    asked: Sequence[str] | None = None
    """The dtypes that the user named. The call is converted to those that are not its own."""
    checks: tuple[CheckName, ...] = ("forward", "gradient")
    typical_work = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.args)

    @cached_property
    def case(self) -> Case:
        args = self.op.trimmed(self.args)
        return Case(self.op.name, dtype_of(self.op, as_metas(self.args)), "forward", args)

    @cached_property
    def dtypes(self) -> tuple[str, ...]:
        own = self.case.dtype
        for dtype in dict.fromkeys([own, *(self.asked or ())]):
            if dtype != own and not {own, dtype} <= set(FLOATS):
                raise UsageError(f"`args` is a call in {own}, and cannot be converted to {dtype}")
            dtype_of(self.op, as_metas(args := self.in_dtype(dtype).args))
            if (refusal := self.op.refusal(args)) is not None:
                raise UsageError(f"the call is not valid for {self.op.name}: {refusal}")
        return tuple(sorted(self.asked or [own], key=lambda dtype: dtype != own))

    def in_dtype(self, dtype: str) -> Case:
        return self.case if dtype == self.case.dtype else self.case.in_dtype(dtype)

    @cached_property
    def renewed(self) -> list[str]:
        """The tensors that get new values in the further cases."""
        return [n for n in self.case.tensors_of(self.op.data) if is_floating(self.case.tensors[n])]

    @cached_property
    def wrt(self) -> tuple[str, ...]:
        """The tensors that need a gradient, among those for which the operator defines one."""
        names = self.case.data_of(self.op.differentiable)
        return tuple(name for name in names if self.metas[name].gradient)

    @cached_property
    def work(self) -> int:
        return work_of(self.op, as_metas(self.args))

    def count(self, examples: int | None) -> int:
        if examples is None:
            fewest = len(DENSE) if self.work < WORK_PER_CELL else 2
            examples = min(max(WORK_PER_CELL // self.work, fewest), MOST_EXAMPLES)
            examples *= bool(self.renewed)
        return 1 + examples

    def row(self, recipe: Recipe, number: int) -> Row | None:
        if recipe.row.get("special") == "empty":
            return None
        threaded = number % 2 and self.work >= THREADED
        row = {**recipe.row, "number": number, "sizes": "medium" if threaded else "small"}
        data = DENSE[(number - 1) % len(DENSE)] if number else {**DENSE[0], "goal": GIVEN}
        return {**row, **data}

    def sample(self, d: Draw) -> Args:
        """Return the call itself for the first case, and for a row that has no number."""
        call = self.in_dtype(d.dtype)
        if not d.row.get("number"):
            return dict(call.args)
        # A tensor's domain may depend on values that are kept, as a sorted row does on its order.
        free = [n for n in self.renewed if fill_of(self.op, call.argument_of(n)) is None]
        for names in (self.renewed, free):
            new = call.with_tensors({name: self.new_values(call, name, d) for name in names})
            if self.op.refusal(new.args) is None:
                return dict(new.args)
        raise InvalidCall("the operator does not take this kind of data")

    def must_be_valid(self, recipe: Recipe) -> bool:
        """The call itself is known to be valid, and the user did not choose the new data."""
        return False

    def new_values(self, call: Case, name: str, d: Draw) -> Array:
        old, argument = call.tensors[name], call.argument_of(name)
        steps = self.metas[name].strides or (1,) * old.ndim
        shape = tuple(n if step else min(n, 1) for n, step in zip(old.shape, steps, strict=True))
        new = new_data(self.op, as_metas(call.args), argument, TensorMeta(old.dtype.name, shape), d)
        if fill_of(self.op, argument) is not None:
            # What an additive mask hides stays hidden.
            new = np.where(old == np.array(-np.inf, old.dtype), old, new)
        return np.broadcast_to(new, old.shape).copy()

    def finished(self, case: Case, args: Args) -> Case:
        plain = {n: x for n, x in args.items() if not holds_tensor(x)}
        case = replace(case, args=self.op.trimmed({**case.args, **plain}))
        case = case.with_tensors(self.kept(case.dtype))
        strided = {name: x.strides for name, x in self.metas.items() if x.strides}
        layouts = {name: layout_of(case.tensors[name], steps) for name, steps in strided.items()}
        wrt = case.wrt and (self.wrt or tuple(case.data_of(self.op.differentiable)))
        return replace(case, layouts={**layouts, **case.layouts}, wrt=wrt)

    def kept(self, dtype: str) -> dict[str, Array]:
        """Return the tensors that have the same values in every case."""
        kept = {name: x for name, x in self.case.tensors.items() if name not in self.renewed}
        return dict(replace(self.case, args=kept).in_dtype(dtype).tensors)

    def holds(self, case: Case) -> bool:
        def converted(name: str, x: TensorMeta) -> TensorMeta:
            return replace(x, dtype=case.dtype) if x.dtype == self.case.dtype else x

        own = with_metas(as_metas(self.op.complete(self.args)), converted)
        # As text, a NaN equals itself, and 1 differs from 1.0.
        return repr(as_metas(self.op.complete(case.args))) == repr(own) and all(
            case.tensors[name].tobytes() == x.tobytes() for name, x in self.kept(case.dtype).items()
        )

    def smaller(self, case: Case) -> Iterator[Case]:
        yield from ()


def layout_of(x: Array, strides: Sequence[int]) -> str:
    """Name a view's layout. A small cut of a huge tensor gets narrower gaps, to save memory."""
    if extent(x.shape, strides) > max(WIDEST_VIEW, 2 * x.size) and 0 not in strides:
        return "cropped" if strides[-1] == 1 else "stepped"
    return layout_like(x, strides)
