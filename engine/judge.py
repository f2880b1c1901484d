"""Comparing one output with the answers that are allowed: its shape, its type, its values."""

import inspect
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import msgspec
import numpy as np

from ..adapters.native import part_type
from ..adapters.wire import name_of
from ..reference.arguments import Array, in_double, is_inexact
from ..reference.bounds.expected import (
    MINUS_INFINITY,
    NAN,
    PLUS_INFINITY,
    Expected,
    Residual,
    Total,
)
from ..reference.bounds.precision import FLOAT64, FORMATS, Format
from .explainer import place
from .outputs import label
from .pooled import Test, pooled_tests, resolution
from .problems import Answer, Deviation, Element, Problem, ResidualSource, Worst, worst_of

TOO_WIDE = 0.25
"""An element whose terms cancel is judged if its bound is below this share of its neighbours."""
CANCELLED = 2.0**-40
"""A value below this share of the data's size is zero, but for the reference's own rounding."""
LISTED_ANSWERS = 64


@dataclass
class Accuracy:
    """Counts of judged elements, and the worst error, over any number of outputs."""

    judged: int = 0
    not_judged: int = 0
    worst: Worst | None = None
    resolution: float = np.inf
    """The smallest relative error in all floating outputs that would have been caught."""
    unsampled: int = 0
    """The elements of large calls that lay outside the sample."""

    def add(self, other: "Accuracy") -> None:
        self.judged += other.judged
        self.not_judged += other.not_judged
        self.unsampled += other.unsampled
        self.worst = worst_of((self.worst, other.worst))
        self.resolution = min(self.resolution, other.resolution)


def judge_output(
    output: str, got: Array, dtype: str, expected: Expected
) -> tuple[list[Problem], Accuracy]:
    problems, name = [], label(output)
    if name_of(got.dtype) != dtype:
        message = f"{name} is {got.dtype.name}, expected {dtype}"
        problems.append(Problem("dtype", output, message, dtype=dtype))
    if (expected := expected.in_shape(got.shape)).value.shape != got.shape:
        return [wrong_shape(output, got.shape, expected)], Accuracy()
    if not is_numeric(expected.value):
        raise TypeError(f"{name} cannot be judged: its right value is {expected.value.dtype}")
    if not is_numeric(got) or (got.dtype.kind == "c") != (expected.value.dtype.kind == "c"):
        message = f"{name} is {got.dtype.name}, which cannot be compared with its right value"
        return problems or [Problem("dtype", output, message, dtype=dtype)], Accuracy()
    problem, accuracy = judge_values(output, got, expected)
    return problems + ([problem] if problem else []), accuracy


def is_numeric(x: Array) -> bool:
    return is_inexact(x) or x.dtype.kind in "biu"


def judge_residual(
    output: str, residual: Residual, arrays: Mapping[str, Array]
) -> tuple[Problem | None, Accuracy]:
    """Judge a residual. `arrays` holds the call's tensors and the kernel's outputs, by name."""
    function, constants = residual.function, residual.constants
    names = tuple(name for name in inspect.signature(function).parameters if name not in constants)
    got = np.asarray(function(*(in_double(arrays[name]) for name in names), **constants))
    problem, accuracy = judge_values(output, got, residual.expected(got.shape), residual)
    if problem is None:
        return None, accuracy
    source = textwrap.dedent(inspect.getsource(function))
    formula = ResidualSource(residual.name, function.__name__, names, source, (*constants.items(),))
    return msgspec.structs.replace(problem, residual=formula, deviation=None), accuracy


def wrong_shape(output: str, shape: tuple[int, ...], expected: Expected) -> Problem:
    message = f"{label(output)} has shape {shape}, expected {expected.value.shape}"
    return Problem("shape", output, message, shape=expected.value.shape)


def format_of(dtype: str) -> Format:
    return FORMATS.get(part_type(dtype), FLOAT64)


def judged_elements(expected: Expected, dtype: str) -> Array:
    """Return a mask of the elements whose bounds are narrow enough to tell something.

    An element is judged if zero, or twice its value, would fail. One whose terms cancel is
    measured against the typical element that is judged so, or else against the data's size.
    """
    bound, size = expected.error, abs(expected.value * 1.0)
    if not is_inexact(expected.value):
        return np.asarray(np.isfinite(bound))
    if (sharp := np.asarray(bound < size)).all():
        return sharp
    finite, format = np.isfinite(size), format_of(dtype)
    special = ~finite & np.isfinite(bound)
    if (typical := size[sharp & finite]).size:
        judged = np.asarray(sharp | special | (bound <= TOO_WIDE * typical.min()))
        return judged if judged.all() else judged | (bound <= TOO_WIDE * np.median(typical))
    # Zero is the right answer for whatever underflows, and in bfloat16 for a subnormal number too.
    least = format.normal if dtype == "bfloat16" else 4 * format.subnormal
    if (size[finite] > max(CANCELLED * expected.scale, least)).any():
        return np.asarray(special)
    limit = max(TOO_WIDE * expected.scale, format.normal) if expected.scale else FLOAT64.largest
    return np.asarray(bound <= limit)


def judge_values(
    output: str, got: Array, expected: Expected, residual: Residual | None = None
) -> tuple[Problem | None, Accuracy]:
    """Judge each element. With a `residual`, `got` is that residual, and not the output itself."""
    value, bound = expected.value.ravel(), expected.error.ravel()
    seen = comparable(got, expected)
    near, error = matches(seen, value, bound, expected.keeps_sign)
    all_near = np.count_nonzero(near) == near.size
    right = near if all_near else near | otherwise_right(seen, expected)

    if residual is None:
        judged = judged_elements(expected, name_of(got.dtype)).ravel()
    else:
        judged = np.isfinite(bound) & (expected.error <= TOO_WIDE * residual.scale).ravel()
    accuracy = Accuracy(count := int(np.count_nonzero(judged)), judged.size - count)
    tests = pooled_tests(expected, near)
    if residual is None and is_inexact(value):
        accuracy.resolution = max(resolution(expected, tests), format_of(name_of(got.dtype)).unit)
    # An element that took another allowed answer has no error to speak of.
    counted = judged if all_near else ~right | (near & judged)
    if not np.count_nonzero(counted):
        return None, accuracy
    share = np.where(right & ~(error > 0), 0, error / bound)
    if not all_near:
        share[np.isnan(share) | (~right & (share <= 1))] = np.inf
    share[~counted] = -1
    at = int(share.argmax())
    accuracy.worst = Worst.of(error[at] if share[at] else 0, bound[at], share[at])
    if right[at]:
        failed = (pooled_problem(output, seen, expected, test) for test in tests)
        return next(filter(None, failed), None), accuracy

    answers = allowed_answers(expected, at)
    element = Element(output, tuple(map(int, np.unravel_index(at, got.shape))))
    where = element_name(element, residual.name if residual else "")
    message = f"{where} = {shown(seen[at], got.dtype.name)}, expected {listed(answers)}"
    if (wrong := int((~right).sum())) > 1:
        message += f" ({wrong} of {right.size} elements are wrong)"
    finite = bool(np.isfinite(seen[at]))
    off = deviation(seen[~right], value[~right])
    problem = Problem("value", output, message, (element,), answers, finite=finite, deviation=off)
    return problem, accuracy


def pooled_problem(output: str, seen: Array, expected: Expected, test: Test) -> Problem | None:
    if (pooled := test.failed(seen)) is None:
        return None
    at = int(test.places[abs(test.errors(seen)).argmax()])
    element = Element(output, tuple(map(int, np.unravel_index(at, expected.value.shape))))
    message, answers = pooled.in_words(label(output)), allowed_answers(expected, at)
    off = deviation(seen[test.places], test.values)
    return Problem("value", output, message, (element,), answers, deviation=off, pooled=pooled)


def deviation(seen: Array, value: Array) -> Deviation:
    """Describe how the wrong elements `seen` differ from their right values."""
    seen, value = in_double(seen), in_double(value)
    plain = np.isfinite(seen) & (seen != 0)
    gives = sorted({f"{x + 0:g}" for x in np.unique(special_part(seen[~plain]))})
    error = np.nan_to_num(abs(seen - value)[plain], nan=np.inf, posinf=np.inf)
    most = (float(x.max(initial=0)) for x in (error, error / abs(value[plain])))
    absolute, relative = (x if np.isfinite(x) else None for x in most)
    return Deviation(tuple(gives), absolute, relative)


def special_part(x: Array) -> Array:
    """Return a real array as it is. Of complex numbers, return the part that is not finite."""
    return np.where(np.isfinite(x.real), x.imag, x.real) if x.dtype.kind == "c" else x


def comparable(got: Array, expected: Expected) -> Array:
    """Return `got` flat, and in double precision unless both sides are integers."""
    exact = not (is_inexact(expected.value) or is_inexact(got))
    return got.ravel() if exact else in_double(got).ravel()


def right_elements(got: Array, expected: Expected) -> Array:
    seen = comparable(got, expected)
    near, _ = matches(seen, expected.value.ravel(), expected.error.ravel(), expected.keeps_sign)
    return np.asarray(near | otherwise_right(seen, expected)).reshape(got.shape)


def matches(seen: Array, value: Array, bound: Array, keeps_sign: bool) -> tuple[Array, Array]:
    """Return a mask of the elements within `value ± bound`, and the error of each."""
    if "c" in (seen.dtype.kind, value.dtype.kind):
        return matches_parts(in_double(seen), value, bound, keeps_sign)
    error = abs(in_double(seen) - value)
    if not is_inexact(value):
        return (seen == value) | np.isinf(bound), error
    near = error <= bound
    if np.count_nonzero(near) < near.size:
        near |= (seen == value) | (np.isnan(seen) & np.isnan(value)) | np.isinf(bound)
    if keeps_sign:
        near &= ~((value == 0) & np.signbit(value) & ~np.signbit(seen) & (bound == 0))
    return near, error


def matches_parts(seen: Array, value: Array, bound: Array, keeps_sign: bool) -> tuple[Array, Array]:
    """Do the same in the plane. A part that is the right infinity or NaN adds no error."""
    got, right = np.array([seen.real, seen.imag]), np.array([value.real, value.imag])
    same = (got == right) | (np.isnan(got) & np.isnan(right))
    error = np.hypot(*np.where(same, 0, got - right))
    near = error <= bound
    if keeps_sign:
        near &= ~((right == 0) & (got == 0) & np.signbit(right) & ~np.signbit(got)).any(0)
    return near | np.isinf(bound), error


def otherwise_right(seen: Array, expected: Expected) -> Array:
    """Return a mask of the elements that are an allowed special value or alternative answer."""
    right = np.zeros(seen.shape, bool)
    if is_inexact(seen):
        part = special_part(seen)
        kind = NAN * np.isnan(part) | PLUS_INFINITY * (part == np.inf)
        right = (kind | MINUS_INFINITY * (part == -np.inf)) & expected.special.ravel() > 0
    for other in expected.others:
        near, _ = matches(seen[other.position], other.value, other.error, expected.keeps_sign)
        right[other.position[near]] = True
    return right


def allowed_answers(expected: Expected, at: int) -> tuple[Answer, ...]:
    answer = partial(Answer.of, keeps_sign=expected.keeps_sign)
    answers = [answer(expected.value.ravel()[at], expected.error.ravel()[at])]
    for other in expected.others:
        here = other.position == at
        answers += map(answer, other.value[here], other.error[here])
    bits = {NAN: np.nan, PLUS_INFINITY: np.inf, MINUS_INFINITY: -np.inf}
    answers += [Answer.of(x, 0) for bit, x in bits.items() if expected.special.ravel()[at] & bit]
    return tuple(dict.fromkeys(answers))[:LISTED_ANSWERS]


def wrong_totals(outputs: Mapping[str, Array], total: Total) -> tuple[Array, Array]:
    """Return the groups whose elements do not add up to their total, and every group's sum."""
    group = np.concatenate([ids.ravel() for ids in total.groups.values()])
    seen = np.concatenate([in_double(outputs[name]).ravel() for name in total.groups])
    member, sums = group >= 0, np.zeros(total.value.size, seen.dtype)
    np.add.at(sums, group[member], seen[member])
    present = np.bincount(group[member], minlength=total.value.size) > 0
    return np.flatnonzero(present & (abs(sums - total.value) > total.error)), sums


def judge_total(outputs: Mapping[str, Array], total: Total) -> Problem | None:
    """Check sums of elements, which may each be allowed and yet come from different choices."""
    if not all(n in outputs and outputs[n].shape == g.shape for n, g in total.groups.items()):
        return None
    wrong, sums = wrong_totals(outputs, total)
    if wrong.size == 0:
        return None
    at = wrong[0]
    elements = tuple(
        Element(name, tuple(map(int, index)))
        for name, ids in total.groups.items()
        for index in np.argwhere(ids == at)
    )
    answers = (Answer.of(total.value[at], total.error[at]),)
    terms = " + ".join([*map(element_name, elements[:4]), *["…"] * (len(elements) > 4)])
    message = f"{terms} = {shown(sums[at], 'float64')}, expected {listed(answers)}"
    return Problem("value", elements[-1].output, message, elements, answers)


def element_name(element: Element, residual: str = "") -> str:
    return place(f"({residual})" if residual else label(element.output), element.index)


def shown(number: np.generic, dtype: str) -> str:
    """Format a number with no more digits than `dtype` holds."""
    return str(
        np.dtype(dtype).type(number) if dtype in ("complex64", "float32", "float16") else number
    )


def listed(answers: tuple[Answer, ...]) -> str:
    texts = [answer.in_words() for answer in answers]
    return " or ".join(texts[:4] + ["…"] * (len(texts) > 4))
