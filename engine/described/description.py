"""What the two kinds of description have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from math import prod
from typing import Any, Protocol

import numpy as np

from ...adapters.call_meta import TensorMeta, Unusable, metas_in, with_metas
from ...adapters.native import FLOATS
from ...reference.arguments import Array
from .. import values
from ..calls import inputs
from ..calls.inputs import fill_of
from ..calls.replay_call import check_tensors, mixed_types
from ..case import Case
from ..draw import Draw
from ..errors import UsageError
from ..files.stored import MOST_ELEMENTS
from ..generate import Recipe
from ..large.limits import MEMORY
from ..memory_estimates import PER_ELEMENT
from ..options import Row
from ..params import Data
from ..randomness import LONG
from ..spec import REFUSALS, Args, OpSpec
from ..vocabulary import CheckName

DENSE: tuple[Row, ...] = (
    # A softmax of these is flat, so its own rounding is small.
    {"values": "normal", "scale": 1 / 4},
    # A kernel that drops the tail of a long axis misses the largest terms of these.
    {"values": "normal", "scale": 1, "tail": 10},
    {"values": "positive"},
    {"values": "normal", "scale": 4},
    {"values": "normal"},
)
"""The kinds of dense random data, in the order in which they come."""
WORK_PER_CELL = 3_000_000
"""By default, the cases of one check and dtype have about this many elements in all."""


class InvalidCall(UsageError):
    """A description gives a call that the operator does not define."""


class Description(Protocol):
    """The calls that a user wants judged. The kernel may support no others."""

    @property
    def op(self) -> OpSpec: ...

    @property
    def names(self) -> tuple[str, ...]:
        """The parameters that it gives. All others keep their defaults."""

    @property
    def dtypes(self) -> tuple[str, ...]:
        """The types to judge, in order."""

    @property
    def checks(self) -> tuple[CheckName, ...]:
        """The checks to run, if the user names none."""

    @property
    def typical_work(self) -> int | None:
        """The elements of an average case, or None if all cases have the same shapes."""

    def count(self, examples: int | None) -> int | None:
        """Return the number of cases for each check and dtype, or None for the usual number."""

    def row(self, recipe: Recipe, number: int) -> Row | None:
        """Return the row of a cell's case, in place of the recipe's. None leaves the case out."""

    def sample(self, d: Draw) -> Args:
        """Draw a valid call, or raise `InvalidCall`."""

    def must_be_valid(self, recipe: Recipe) -> bool:
        """Return whether an invalid sample is the user's error. Otherwise it is left out."""

    def finished(self, case: Case, args: Args) -> Case:
        """Restore what a check has changed in the sample `args`, and was not free to change."""

    def holds(self, case: Case) -> bool:
        """Return whether a valid case fits the description."""

    def smaller(self, case: Case) -> Iterator[Case]:
        """Yield the case cropped to other shapes that fit the description, the smallest first."""


def with_float32_parameters(op: OpSpec) -> OpSpec:
    """Let weights, biases and statistics be float32 beside half data, as in mixed precision.

    An elementwise operator would promote its result, which is not judged.
    """
    leading = next(iter(op.data), None)

    def widened(name: str, role: Data) -> Data:
        beside = name != leading and (name in op.defaults or not role.gradient)
        return replace(role, float32_for_half=True) if beside and not op.elementwise else role

    return replace(op, params={**op.params, **{n: widened(n, r) for n, r in op.data.items()}})


def dtype_of(op: OpSpec, metas: Args) -> str:
    """Return a call's dtype, or raise `InvalidCall` if its tensors do not suit the operator."""
    if op.traced:
        return op.dtype_of(metas)
    try:
        dtype = check_tensors(op, op.complete(metas))
        if mixed := mixed_types(op, op.complete(metas), dtype):
            raise Unusable(f"{mixed}; for mixed types, give a reference function")
        return dtype
    except Unusable as reason:
        cause = str(reason).removeprefix("invalid call: ")
        raise InvalidCall(f"the call is not valid for {op.name}: {cause}") from None


@contextmanager
def reading_shapes(op: OpSpec) -> Iterator[None]:
    """Raise `InvalidCall` if an estimate fails, as it may on the shapes of an invalid call."""
    try:
        yield
    except (*REFUSALS, ArithmeticError, AttributeError) as error:
        raise InvalidCall(f"the call is not valid for {op.name}: {error}") from None


def elements_in(metas: Args) -> int:
    return sum(prod(x.shape) for x in metas_in(metas).values())


def work_of(op: OpSpec, metas: Args) -> int:
    """Estimate from a call's shapes how many elements it takes to judge it whole."""
    if (elements := elements_in(metas)) > MOST_ELEMENTS:
        return elements
    with reading_shapes(op):
        estimate = op.estimate(op.complete(inputs.with_zeros(metas)))
    return max(estimate // (2 * PER_ELEMENT), elements, 1)


def too_large(op: OpSpec, metas: Args) -> str | None:
    """Return why a call is too large to judge, or None if it is not."""
    if not op.built_in:
        fits = 2 * PER_ELEMENT * elements_in(metas) <= MEMORY * 2**20
        return None if fits else f"too large: it may need more than {MEMORY:,} MiB"
    with reading_shapes(op):
        # A view of a huge tensor gets narrower gaps, so its strides do not count.
        return inputs.too_large(op, with_metas(metas, lambda name, x: replace(x, strides=None)))


def as_metas(args: Mapping[str, Any]) -> Args:
    """Return the call with each array replaced by its dtype and shape."""

    def meta(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return type(x)(map(meta, x))
        return TensorMeta(x.dtype.name, x.shape) if isinstance(x, np.ndarray) else x

    return {name: meta(x) for name, x in args.items()}


def new_data(op: OpSpec, metas: Args, name: str, x: TensorMeta, d: Draw) -> Array:
    """Draw a tensor of the argument `name`: by its role if it has a domain, and else by the row."""
    if (fill := fill_of(op, name)) is not None:
        drawn = fill(op.complete(metas), x.shape, d.rng, d.row.get("number", 0))
        return values.rounded(drawn, x.dtype)
    if x.dtype in FLOATS and "scale" in d.row:
        drawn = np.asarray(d["scale"] * d.rng.standard_normal(x.shape))
        for axis in (axis for axis, length in enumerate(x.shape) if length > LONG):
            np.moveaxis(drawn, axis, 0)[-1] += d.row.get("tail", 0)
        return values.rounded(drawn, x.dtype)
    kinds = values.kinds(x.dtype)
    return values.ordinary(
        d.rng, x.shape, x.dtype, d["values"] if d["values"] in kinds else kinds[0]
    )
