"""What a kernel may return if it is declared to flush subnormal numbers to zero.

The bounds allow for flushed intermediates. This module adds the rest, alike for every operator: a
subnormal result may be zero, and a result is also right if it is right for the flushed inputs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial

import ml_dtypes
import numpy as np

from ..reference.arguments import (
    Array,
    in_double,
    is_floating,
    is_inexact,
    view_as_real,
    with_parts,
)
from ..reference.bounds.expected import Alternatives, Expected
from ..reference.bounds.precision import FLOAT32, FLOAT64
from .case import Case, numpy_dtype
from .judge import is_numeric, judge_total, judge_values, right_elements
from .spec import OpSpec

Outputs = Mapping[str, Expected]


def allowing_flushes(
    op: OpSpec, case: Case, outputs: Outputs, bound: Callable[[Case], Outputs]
) -> dict[str, Expected]:
    """Widen the `outputs` of one pass. `bound` gives those of another case, once one is needed."""
    cases = cache(lambda: [each for each in flushed_cases(case) if not op.refusal(each.args)])
    bound = cache(bound)

    def others(name: str, shape: tuple[int, ...]) -> Iterator[Expected]:
        for each in cases():
            found = bound(each).get(name)
            if found is not None and (found := found.in_shape(shape)).value.shape == shape:
                yield found

    def reshaped(name: str, shape: tuple[int, ...]) -> Expected | None:
        own = outputs[name].in_shape(shape)
        found = own if own.value.shape == shape else next(others(name, shape), None)
        return found and or_zero(found, smallest_normal(numpy_dtype(case.working_dtype)))

    def chosen(name: str, seen: Mapping[str, Array]) -> Expected:
        got = seen[name]
        return nearest(
            name,
            seen,
            outputs[name],
            (or_copied(x.given(seen), got, case) for x in others(name, got.shape)),
        )

    return {
        name: replace(each, reshaped=partial(reshaped, name), chosen=partial(chosen, name))
        for name, each in outputs.items()
    }


def nearest(
    name: str, seen: Mapping[str, Array], own: Expected, others: Iterator[Expected]
) -> Expected:
    """Return the answers to judge an output by: its `own`, or those for some flushed inputs."""
    got, joint = seen[name], own.chosen is not None or own.total is not None
    if not is_numeric(got) or (got.dtype.kind == "c") != (own.value.dtype.kind == "c"):
        return own.given(seen)
    normal = smallest_normal(got.dtype)

    def fits(expected: Expected) -> bool:
        total = expected.total and judge_total(seen, expected.total)
        return not total and not judge_values(name, got, expected)[0]

    if fits(mixed := or_zero(own.given(seen), normal)):
        return mixed
    wrong = ~right_elements(got, mixed)
    for other in others:
        if fits(other := or_zero(other, normal)):
            return other
        # A kernel may flush in some elements only, unless they must all follow one choice.
        if not joint:
            mixed = with_answers_of(mixed, other, wrong)
    return mixed


def with_answers_of(expected: Expected, other: Expected, where: Array) -> Expected:
    more = (
        Alternatives(each.position[at], each.value[at], each.error[at])
        for each in other.others
        for at in [where.ravel()[each.position]]
    )
    expected = expected.or_else(other, where)
    return replace(expected, others=(*expected.others, *more))


def or_zero(expected: Expected, normal: float) -> Expected:
    """Allow zero wherever a subnormal result is allowed."""
    if not is_floating(expected.value):
        return expected
    places = np.arange(expected.value.size)
    own = Alternatives(places, expected.value.ravel(), expected.error.ravel())
    small = (
        each.position[(each.value != 0) & (abs(each.value) - each.error < normal)]
        for each in (own, *expected.others)
    )
    if (total := expected.total) is not None:
        groups = np.concatenate([ids[ids >= 0] for ids in total.groups.values()])
        members = np.bincount(groups, minlength=total.error.size)
        expected = replace(expected, total=replace(total, error=total.error + members * normal))
    position = np.concatenate(list(small))
    return or_exactly(expected, position, np.zeros(position.shape))


def or_copied(expected: Expected, got: Array, case: Case) -> Expected:
    """Allow a subnormal input in place of zero. Hardware that compares it as 0 still copies it."""
    if not (is_floating(expected.value) and is_floating(got)):
        return expected
    inputs = [in_double(x[is_subnormal(x)]) for x in case.tensors.values() if is_floating(x)]
    seen = in_double(got).ravel()
    copied = np.isin(abs(seen), abs(np.concatenate([[], *inputs])))
    position = np.flatnonzero(copied & (expected.value.ravel() == 0))
    return or_exactly(expected, position, seen[position])


def or_exactly(expected: Expected, position: Array, value: Array) -> Expected:
    more = Alternatives(position, value, np.zeros(position.shape))
    return replace(expected, others=(*expected.others, more)) if position.size else expected


def is_subnormal(x: Array) -> Array:
    size = abs(in_double(x))
    return np.asarray((size > 0) & (size < smallest_normal(x.dtype)))


def smallest_normal(dtype: np.dtype) -> float:
    return float(ml_dtypes.finfo(dtype).smallest_normal) if is_inexact(np.empty(0, dtype)) else 0


def flushed_cases(case: Case) -> Iterator[Case]:
    """Yield the call with its subnormal numbers as zeros: all of them, then each tensor's alone.

    Hardware keeps the sign of such a zero, and a kernel that flushes by hand may not.
    """
    # A Python number beside half data is a float32, in which an eps of 1e-5 is normal.
    least = (FLOAT64 if case.dtype == "float64" else FLOAT32).normal
    numbers = {n: x * 0 for n, x in case.args.items() if type(x) is float and 0 < abs(x) < least}
    signed, positive = (
        {n: zeroed for n, x in case.tensors.items() if (zeroed := flushed(x, sign)) is not None}
        for sign in (True, False)
    )
    if signed or numbers:
        without_numbers = replace(case, args={**case.args, **numbers})
        yield without_numbers.with_tensors(signed)
        if any(x.tobytes() != positive[name].tobytes() for name, x in signed.items()):
            yield without_numbers.with_tensors(positive)
    if len(signed) + bool(numbers) > 1:
        yield from (case.with_tensors({name: x}) for name, x in signed.items())


def flushed(x: Array, keeps_sign: bool) -> Array | None:
    """Return the tensor with zeros for its subnormal numbers, or None if it has none."""
    if not (is_inexact(x) and (small := is_subnormal(view_as_real(x))).any()):
        return None
    parts = in_double(view_as_real(x))
    return with_parts(x, np.where(small, parts * 0 if keeps_sign else 0, parts))
