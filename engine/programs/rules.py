"""How a step of a program is evaluated and differentiated, and where its error comes from.

`Bounded` serves any operator, through its bounds. Those cost many times what the values do, and a
program is run dozens of times, so the common operators have quicker rules.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...adapters.native import named_results
from ...reference.arguments import Array, is_floating
from ...reference.blocks import blocks
from ...reference.bounds.expected import Expected
from ...reference.bounds.noise import TINY
from ...reference.bounds.precision import Precision
from ..spec import Args, OpSpec
from .errors import VARIANCE, Dice, Error, joined

Arrays = tuple[Array, ...]
Errors = dict[str, Error]
Vjp = Callable[..., Mapping[str, Callable[[], Any]]]
"""`vjp(upstream, out, **args)` returns, for each tensor, a function that gives its gradient."""

EXACT = Precision.of("float64")
TIE_BREAK = 2.0**-30
"""Far below float32's roundoff, and far enough above float64's to order millions of elements."""
NEARLY_EQUAL = 16
"""Numbers that a run has moved within so many roundoffs of each other may have been equal."""


class Rule:
    """A step. Unless a rule says otherwise, its only error is the rounding of what it gives."""

    smooth = True
    """Whether neither its results nor its gradients ever jump."""
    rounds = True
    """Whether its floating results are rounded into their type."""
    rounds_gradients = True
    differentiable = True
    cancels = False
    """Whether it can magnify the relative error of an operand."""
    apart: str | None = None
    """An operand whose gradient a kernel may take from another copy of the upstream gradient.

    The errors of two copies do not cancel, where those of one would in the reference's own steps.
    """
    recomputed = False
    """Whether a backward pass may compute its result again, with another error."""
    chooses = False
    """Whether its integer results are positions, of which one is no nearer than another."""

    def forward(self, args: Args) -> Arrays:
        raise NotImplementedError

    def keeps_whole(self, args: Args) -> bool:
        """Say whether a whole result of small whole operands is sure to be exact."""
        return True

    def forward_otherwise(self, args: Args, dice: Dice, unit: float) -> Arrays:
        """Return other results that are right too, where the operator leaves a choice.

        `unit` is the operands' roundoff, or 0 if they are exact.
        """
        return self.forward(args)

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        raise NotImplementedError

    def errors(self, p: Precision, args: Args) -> Sequence[Error]:
        """Return what each result may lose before it is rounded into its type."""
        return ()

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        return {}


@dataclass(eq=False)
class Bounded(Rule):
    """The reference gives the values, and the operator's bounds the gradients and the errors."""

    op: OpSpec

    smooth = False

    def keeps_whole(self, args: Args) -> bool:
        """A function need not hit its zeros, as sinc does not. Infinities may give NaN."""
        finite = (np.isfinite(x).all() for x in args.values() if isinstance(x, np.ndarray))
        return not (self.op.elementwise and len(self.op.data) == 1) and all(finite)

    def forward(self, args: Args) -> Arrays:
        return tuple(named_results(self.op.reference(**args)).values())

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        found = self.gradient_bounds(EXACT, args, upstreams)
        return {name: found[name].value for name in wanted if name in found}

    def errors(self, p: Precision, args: Args) -> Sequence[Error]:
        """Return what each result may lose before it is rounded into its type."""
        found = named_results(self.op.bound(p, **args)).values()
        return [Error.within(each, p) for each in found]

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        found = self.gradient_bounds(p, args, upstreams)
        return {name: Error.within(found[name], p) for name in wanted if name in found}

    def gradient_bounds(self, p: Precision, args: Args, upstreams: Arrays) -> dict[str, Expected]:
        if self.op.gradient is None:
            return {}
        return self.op.gradient(p, upstreams if len(upstreams) > 1 else upstreams[0], **args)


class Choice(Bounded):
    """An operator that gives positions."""

    chooses = True


class Ranking(Choice):
    """It takes equal elements in any order unless it is `stable`, and all if not `sorted`."""

    def forward_otherwise(self, args: Args, dice: Dice, unit: float) -> Arrays:
        found = self.forward(args if args.get("stable") else with_ties_broken(args, dice))
        if args.get("sorted", True) or not found[0].ndim:
            return found
        return tuple(np.roll(x, 1 + dice.number, args["dim"]) for x in found)


class Comparison(Bounded):
    """Rounding can make two numbers equal, which random errors never do."""

    def forward_otherwise(self, args: Args, dice: Dice, unit: float) -> Arrays:
        a, b = args["input"], args["other"]
        if unit:
            args = {**args, "input": np.where(abs(a - b) < NEARLY_EQUAL * unit * abs(b), b, a)}
        return self.forward(args)


def with_ties_broken(args: Args, dice: Dice) -> Args:
    """Move the first tensor's elements by next to nothing: rising, falling or at random."""
    tensors = ((name, x) for name, x in args.items() if isinstance(x, np.ndarray))
    name, x = next(tensors, ("", np.array(0)))
    if not is_floating(x):
        return args
    ramp = np.linspace(-1, 1, x.size) if dice.number % 4 < 2 else dice.events.uniform(-1, 1, x.size)
    step = (-1) ** dice.number * TIE_BREAK * ramp.reshape(x.shape)
    return {**args, name: np.where(np.isfinite(x), x + step * (abs(x) + TINY), x)}


@dataclass(eq=False)
class Formula(Rule):
    """An operator of one result whose gradient has a formula."""

    op: OpSpec
    vjp: Vjp
    smooth: bool = True
    rounds: bool = True
    rounds_gradients: bool = True
    cancels: bool = False
    apart: str | None = None

    def forward(self, args: Args) -> Arrays:
        return Bounded(self.op).forward(args)

    def backward(
        self, args: Args, results: Arrays, upstreams: Arrays, wanted: Collection[str]
    ) -> dict[str, Array]:
        found = self.vjp(upstreams[0], results[0], **args)
        return {name: np.asarray(found[name]()) for name in wanted if name in found}


@dataclass(eq=False)
class Curve(Formula):
    """An elementwise function, whose bounds give its errors."""

    cancels: bool = True
    recomputed: bool = False
    in_float32: Collection[str] = ()
    """The passes in which a half kernel calls float32's function, and so rounds only once."""

    def precision(self, p: Precision, which: str) -> Precision:
        """A function errs alike on any data. `Error.and_rounding` has the errors that line up."""
        wide = which in self.in_float32 and not p.fast_math
        return replace(p, random=True, working=p.sums if wide else p.working)

    def errors(self, p: Precision, args: Args) -> Sequence[Error]:
        bounded, p = Bounded(self.op), self.precision(p, "forward")
        return [joined([bounded.errors(p, part)[0] for part in in_blocks(args)], shape_of(args))]

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        bounded, p = Bounded(self.op), self.precision(p, "backward")
        parts = [
            bounded.gradient_errors(p, part, (part.pop("upstream"),), wanted)
            for part in in_blocks({**args, "upstream": upstreams[0]})
        ]
        error = joined([part["input"] for part in parts], shape_of(args))
        # A bound allows NaN at an infinity, but the gradient of a masked score must be zero.
        return {
            "input": replace(error, wild=error.wild[np.isfinite(args["input"].flat[error.wild])])
        }


def shape_of(args: Args) -> tuple[int, ...]:
    return np.shape(args["input"])


def in_blocks(args: Args) -> list[Args]:
    """Cut an elementwise call, whose tensors have one shape, into flat ones that fit the cache."""
    flat = {name: x.ravel() for name, x in args.items() if isinstance(x, np.ndarray)}
    parts = blocks(int(np.prod(shape_of(args))), 4)
    return [{**args, **{name: x[part] for name, x in flat.items()}} for part in parts]


def sum_vjp(
    g: Array, out: Array, input: Array, dim: Any, **options: Any
) -> dict[str, Callable[[], Array]]:
    axes = range(input.ndim) if dim in (None, (), []) else np.atleast_1d(dim) % max(input.ndim, 1)
    kept = [1 if axis in axes else n for axis, n in enumerate(input.shape)]
    return {"input": lambda: np.broadcast_to(g.reshape(kept), input.shape)}


class Sum(Formula):
    """The bound of a sum gives what its accumulator loses. Its gradient only copies."""

    def errors(self, p: Precision, args: Args) -> Sequence[Error]:
        if p.working == p.sums:
            return Bounded(self.op).errors(p, args)
        # A half kernel may also round each term. The bound would count that as a bias.
        (error,) = Bounded(self.op).errors(replace(p, working=p.sums), args)
        assert error.sigma is not None
        squares = {n: np.square(x) if isinstance(x, np.ndarray) else x for n, x in args.items()}
        variance = VARIANCE * p.unit**2 * np.nan_to_num(self.forward(squares)[0], posinf=0)
        variance = variance + self.underflows(args) * p.working.subnormal**2 / 12
        return [replace(error, sigma=np.sqrt(np.square(error.sigma) + variance))]

    def underflows(self, args: Args) -> int:
        """Return how many terms of each sum are computed, and so may underflow."""
        return 0


class Product(Sum):
    """A product of two stacks of matrices, whose gradients are such products too."""

    def underflows(self, args: Args) -> int:
        return int(args["input"].shape[-1])

    def gradient_errors(
        self, p: Precision, args: Args, upstreams: Arrays, wanted: Collection[str]
    ) -> Errors:
        (first, a), (second, b) = args.items()
        factors = {first: (upstreams[0], b.mT), second: (a.mT, upstreams[0])}
        return {
            name: self.errors(p, dict(zip(args, factors[name], strict=True)))[0] for name in wanted
        }
