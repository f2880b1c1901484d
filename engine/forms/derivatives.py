"""Forward-mode and second derivatives. Their right values come from `differences`."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, reduce
from itertools import cycle

import numpy as np
from numpy.random import Generator

from ...adapters.derivatives import COTANGENT_STEP
from ...adapters.native import items_of, named_results, with_items
from ...reference.arguments import Array, in_double, is_inexact, view_as_real
from ...reference.bounds.expected import Expected, unjudged
from ...reference.bounds.precision import FLOAT64, Precision
from .. import values
from ..case import COTANGENT, TANGENT, Case, map_upstream, resized
from ..draw import Draw
from ..spec import REFUSALS, Args, OpSpec
from .differences import ROUNDINGS, Line, derivative, step_for
from .form import Answers

DTYPES = ("float64", "float32", "complex128", "complex64")
"""A half type has too few digits for finite differences to tell anything."""
SECOND_ORDER = ("backward_twice", "forward_twice", "forward_over_backward", "backward_over_forward")
LARGEST = 2.0**20
"""Next to a larger number, a step is lost to rounding."""
NO_DERIVATIVE = "the call has no derivative at this point"
BEND = 4
"""A gradient bends where its second difference passes this many times step^1.5 of its size."""
JUMP = 32
"""A gradient jumps where two steps change it by more than this many steps times its size."""


def away_from_zero(rng: Generator, shape: tuple[int, ...], dtype: str) -> Array:
    size = values.ordinary(rng, shape, dtype, "positive")
    return np.asarray(size * values.signs(rng, shape)).astype(size.dtype)


def with_derivative(op: OpSpec, d: Draw, case: Case) -> Case | None:
    """Give the tensors that need a gradient a tangent, and each floating output a cotangent."""
    if not case.wrt:
        return None
    likes = {TANGENT + name: case.tensors[name] for name in case.wrt}
    likes |= items_of({COTANGENT: case.upstream})
    extras = {name: away_from_zero(d.rng, x.shape, x.dtype.name) for name, x in likes.items()}
    return Derivative().fitted(op, replace(case.forward_only(), form=d["form"], extras=extras))


@np.errstate(all="ignore")
def free_outputs(op: OpSpec, case: Case) -> list[bool]:
    """Say of each output whether a kernel may choose it, as it does a singular vector's sign."""
    if not op.built_in or op.elementwise:
        return [False] * len(case.cotangents)
    outputs = op.expected(Precision.of(case.dtype), case.args)
    has_residuals = any(each.residuals for each in outputs.values())
    flipped = {n: np.flip(x.value) if is_inexact(x.value) else x.value for n, x in outputs.items()}

    def is_free(x: Expected) -> bool:
        if has_residuals:
            return bool(x.chosen) or bool((x.error > abs(x.value)).all())
        # The order of an unsorted top-k follows the kernel's.
        return not np.array_equal(x.given(flipped).value, x.value, equal_nan=is_inexact(x.value))

    return list(map(is_free, outputs.values()))


class Derivative:
    def plain(self, op: OpSpec, case: Case) -> Case:
        cotangents = tuple(case.extras[name] for name in case.cotangents)
        upstream = cotangents if cotangents[1:] else cotangents[0]
        return replace(case.without_form("gradient"), upstream=upstream, wrt=case.moved)

    def features(self, op: OpSpec, case: Case) -> Mapping[str, object]:
        return {}

    def may_refuse(self, case: Case) -> bool:
        return False

    def simpler(self, op: OpSpec, case: Case) -> Iterator[Case]:
        for name in case.moved if len(case.moved) > 1 else ():
            kept = (TANGENT + name, *case.cotangents)
            yield replace(case, extras={n: case.extras[n] for n in kept})

    def fitted(self, op: OpSpec, case: Case) -> Case | None:
        moved = [name for name in case.data_of(op.differentiable) if name in case.moved]
        moved = [name for name in moved if name not in op.held]
        if not (moved and case.cotangents and {case.dtype, case.working_dtype} <= {*DTYPES}):
            return None
        if op.refusal(case.args) is not None or op.random(op.complete(case.args)):
            return None
        form = op.form(case)
        leading = form is None or form.is_plain
        if op.large(case.args) or not leading:
            return None
        extras = {}
        for name, x in ((name, case.tensors[name]) for name in moved):
            t = resized(case.extras[TANGENT + name], x.shape, x.dtype.name)
            if is_hermitian(op, case, name):
                t = np.tril(t, -1) + np.tril(t, -1).conj().mT + t.real * np.eye(t.shape[-1])
            # A zero tangent times an infinite slope has no one right value.
            if not (t.all() and (abs(view_as_real(x)) < LARGEST).all()):
                return None
            extras[TANGENT + name] = t.astype(x.dtype)
        given = cycle(case.extras[name] for name in case.cotangents)
        plain = op.with_upstream(case, lambda shape, dtype: resized(next(given), shape, dtype))
        free = zip(plain.upstreams.items(), free_outputs(op, case), strict=False)
        plain = plain.with_tensors(
            {name: np.zeros_like(u) for (name, u), is_free in free if is_free}
        )
        if not any(x.any() for x in plain.upstreams.values()):
            return None
        return replace(case, extras=extras | dict(items_of({COTANGENT: plain.upstream})))

    def answers(self, op: OpSpec, case: Case, p: Precision) -> Answers:
        point = Point(op, self.plain(op, case), case.extras, p)
        inputs = [case.tensors[name].dtype.name for name in case.moved]
        outputs = [case.extras[name].dtype.name for name in case.cotangents]
        slope = point.slope
        if case.form == "tangent":
            found, dtypes = slope(point.outputs)(0), outputs
        elif case.form == "forward_twice":
            found, dtypes = slope(slope(point.outputs))(0), outputs
        elif case.form == "forward_over_backward":
            found, dtypes = slope(lambda k: point.gradients(k, COTANGENT_STEP))(0), inputs
        elif case.form == "backward_twice":
            # The Hessian is symmetric, and the gradient is linear in the cotangent.
            found, dtypes = [*slope(point.gradients)(0), *slope(point.outputs)(0)], inputs + outputs
        else:
            own = [alone(each, p) for each in point.gradients(0)]
            found, dtypes = [*slope(point.gradients)(0), *own], inputs + inputs
        bends = case.form in SECOND_ORDER and not op.elementwise and point.bends()
        found = [unjudged(each, point.doubtful(each.value.shape) | bends) for each in found]
        if reason := next(
            (each.may_raise for each in point.generic.gradients(1) if each.may_raise), None
        ):
            found = [replace(each, may_raise=reason) for each in found]
        elif point.spoilt is None:
            found = [replace(each, may_raise=NO_DERIVATIVE) for each in found]
        named: dict[str, Expected] = named_results(tuple(found))
        types = {name: (dtype,) for name, dtype in zip(named, dtypes, strict=True)}
        by_inputs = case.moved * {"backward_over_forward": 2}.get(str(case.form), 1)
        for output, name in zip(
            named, by_inputs if "backward" in str(case.form) else (), strict=False
        ):
            if is_hermitian(op, case, name):
                named[output] = with_any_skew_part(output, named[output])
        return Answers(named, types, len(found) if found[1:] else None)


def is_hermitian(op: OpSpec, case: Case, tensor: str) -> bool:
    role = op.data.get(case.argument_of(tensor))
    return role is not None and role.is_hermitian(case.args)


def with_any_skew_part(output: str, gradient: Expected) -> Expected:
    """Only the Hermitian part of a gradient by a Hermitian matrix means anything."""

    def chosen(seen: Mapping[str, Array]) -> Expected:
        off = in_double(seen[output]) - gradient.value
        skew = np.nan_to_num((off - off.conj().mT) / 2)
        return replace(gradient, value=gradient.value + skew, error=np.maximum(error, error.mT))

    error = gradient.error
    return replace(gradient, chosen=chosen)


def alone(gradient: Expected, p: Precision) -> Expected:
    """Return a gradient's answers without what ties them to the other outputs of a plain call."""
    # It comes from the formula for a tangent, and so is held to no more than that is.
    slack = ROUNDINGS * p.unit / step_for(p) * (abs(gradient.value) + 1)
    known = np.isfinite(gradient.value)
    error = np.where(known, gradient.error + slack, np.inf)
    return replace(gradient, error=error, chosen=None, total=None, residuals=(), noise=None)


class Point:
    """A plain call with its gradient, and the line through it along the tangents."""

    def __init__(self, op: OpSpec, case: Case, extras: Mapping[str, Array], p: Precision) -> None:
        self.op, self.case, self.extras, self.p, self.step = op, case, extras, p, step_for(p)
        self.tangents = {name: in_double(extras[TANGENT + name]) for name in case.wrt}
        self.outputs = cache(self.outputs_at)
        self.every_gradient = cache(self.every_gradient_at)

    def slope(self, line: Line) -> Line:
        sizes = (abs(self.case.tensors[name]).max(initial=1) for name in self.case.wrt)
        unit = self.p.output.unit if self.op.traced else FLOAT64.unit
        return derivative(line, self.step, self.p, unit * float(max(sizes)))

    def args(self, steps: int) -> Args:
        tensors, length = self.case.tensors, steps * self.step
        moved = {n: np.asarray(tensors[n] + length * t) for n, t in self.tangents.items()}
        if self.op.traced:
            # A user's function may take its own types only.
            moved = {name: x.astype(tensors[name].dtype) for name, x in moved.items()}
        return self.op.complete(with_items(self.case.args, moved))

    def outputs_at(self, steps: int) -> Sequence[Expected]:
        cotangents: dict[str, Array] = named_results([*self.case.upstreams.values()])
        shapes = {name: u.shape for name, u in cotangents.items()}
        found = defined(within_domain(lambda: self.op.answers(self.p, self.args(steps))[0]), shapes)
        # A free output has no cotangent.
        pairs = zip(found, self.case.upstreams.values(), strict=True)
        return [each if u.any() else unjudged(each, np.array(True)) for each, u in pairs]

    def every_gradient_at(self, steps: int, growth: float) -> Mapping[str, Expected]:
        gradient, upstream = self.op.gradient, self.case.upstream
        assert gradient is not None and upstream is not None
        factor = 1 + growth * steps * self.step
        scaled = map_upstream(lambda u: np.asarray(in_double(u) * factor), upstream)
        return within_domain(lambda: gradient(self.p, scaled, **self.args(steps)))

    def gradients(self, steps: int, growth: float = 0) -> Sequence[Expected]:
        shapes = {name: t.shape for name, t in self.tangents.items()}
        return defined(self.every_gradient(steps, growth), shapes)

    def with_cotangents(self, cotangents: Iterable[Array]) -> "Point":
        given = iter(cotangents)
        case = self.op.with_upstream(self.case, lambda shape, dtype: next(given))
        return Point(self.op, case, self.extras, self.p)

    @cached_property
    def generic(self) -> "Point":
        """The same point with cotangents of which no two are alike, as shrunk ones may be."""
        rng, own = np.random.default_rng(0), self.case.upstreams.values()
        return self.with_cotangents(
            away_from_zero(rng, u.shape, u.dtype.name) * u.any() for u in own
        )

    def kinks(self) -> Iterator[Array]:
        """Yield for each input where its gradient jumps, is infinite, or has several answers.

        A line through a tie of three is smooth, so the differences alone would not show it.
        """
        for behind, own, ahead in zip(*map(self.generic.gradients, (-1, 0, 1)), strict=True):
            size = abs(ahead.value)
            size = size + 1 if self.op.elementwise else size.max(initial=0)
            limit = JUMP * self.step * size + ahead.error + behind.error
            jump = own.error + np.maximum(
                abs(ahead.value - own.value), abs(own.value - behind.value)
            )
            steady = np.array(jump <= limit)
            for other in own.others:
                steady.reshape(-1)[other.position] = False
            yield ~steady

    def bends(self) -> bool:
        """Return whether the gradient of any tensor has a kink, as that of a Huber loss may.

        The kinks of several terms can cancel in a sum, which then looks smooth.
        """
        shapes = {name: x.value.shape for name, x in self.generic.every_gradient(0, 0).items()}
        lines = (defined(self.generic.every_gradient(k, 0), shapes) for k in (-1, 0, 1))
        for behind, own, ahead in zip(*lines, strict=True):
            # A kink gives about one step, and a smooth gradient its square.
            limit = BEND * self.step**1.5 * abs(own.value).max(initial=0)
            if curves_more(behind, own, ahead, limit):
                return True
        return False

    def doubtful(self, shape: tuple[int, ...]) -> Array:
        """Return where a derivative of this shape has no single right value."""
        if self.spoilt is None:
            return np.array(True)
        if not self.op.elementwise:
            return np.array(False)
        whole = np.broadcast_shapes(shape, self.spoilt.shape)
        axes = tuple(
            axis for axis in range(-len(whole), 0) if -axis > len(shape) or shape[axis] == 1
        )
        return np.asarray(np.broadcast_to(self.spoilt, whole).any(axes)).reshape(shape)

    @cached_property
    def spoilt(self) -> Array | None:
        """The outputs of an elementwise call that lie at a kink, or None if all of a call does.

        In any other operator, one kink may spoil each element that shares a sum with it.
        """
        kinks = list(self.kinks())
        if not self.op.elementwise and (any(map(np.any, kinks)) or self.jumps()):
            return None
        slopes, signs = self.slope(self.outputs)(0), list(self.generic.case.upstreams.values())
        # Errors of one size can cancel under random signs, but not under those of the slopes.
        aligned = [abs(u) * np.sign(each.value) for each, u in zip(slopes, signs, strict=True)]
        if not (self.is_consistent(slopes, signs) and self.is_consistent(slopes, aligned)):
            return None
        rough = (np.isinf(each.error) for each in slopes)
        return reduce(np.logical_or, [*kinks, *rough]) if self.op.elementwise else np.array(False)

    def jumps(self) -> bool:
        """Return whether an output stands apart from its neighbours, as a cosine of zeros does."""
        for behind, own, ahead in zip(*map(self.outputs, (-1, 0, 1)), strict=True):
            limit = JUMP * self.step * (abs(own.value) + 1) + abs(ahead.value - behind.value)
            if curves_more(behind, own, ahead, limit):
                return True
        return False

    def is_consistent(self, slopes: Sequence[Expected], signs: Sequence[Array]) -> bool:
        """Return whether the differences of the outputs agree with the operator's own gradient.

        They do not where the gradient is defined otherwise, as for an embedding's padding, or on a
        staircase that is finer than a step. Each element is weighted by its own accuracy.
        """
        least = min(each.error.min(initial=1) for each in slopes)
        pairs = zip(slopes, signs, strict=True)
        point = self.with_cotangents(np.asarray(u * (least / each.error)) for each, u in pairs)
        terms = [
            *zip(self.tangents.values(), point.gradients(0), strict=True),
            *zip((-u for u in point.case.upstreams.values()), slopes, strict=True),
        ]
        # One element of which nothing is known must not excuse the others.
        terms = [(np.where(np.isfinite(each.error), weight, 0), each) for weight, each in terms]
        gap = sum(np.nansum((weight.conj() * each.value).real) for weight, each in terms)
        return not abs(gap) > 2 * sum(np.nansum(abs(weight) * each.error) for weight, each in terms)


def curves_more(behind: Expected, own: Expected, ahead: Expected, limit: Array) -> bool:
    """Return whether the second difference of any element passes `limit`, beyond its errors."""
    noise = behind.error + 2 * own.error + ahead.error
    return bool((abs(behind.value - 2 * own.value + ahead.value) > limit + noise).any())


def within_domain(answers: Callable[[], Mapping[str, Expected]]) -> Mapping[str, Expected]:
    try:
        return answers()
    except REFUSALS:
        return {}


def defined(found: Mapping[str, Expected], shapes: Mapping[str, tuple[int, ...]]) -> list[Expected]:
    """Return the answers that have these shapes. Of any other, nothing is known."""
    return [
        found[name]
        if name in found and found[name].value.shape == shape
        else Expected(np.zeros(shape), np.full(shape, np.inf), np.zeros(shape, np.uint8), 0.0)
        for name, shape in shapes.items()
    ]
