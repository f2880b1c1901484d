"""Ways to put one fault into a correct kernel."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial, wraps
from types import SimpleNamespace
from typing import Any

import numpy as np

from .correct import CORRECT, RECIPES
from .kernel import Array, Gradients, Kernel, Witness

Args = SimpleNamespace
"""Every argument of a call by name, with the defaults filled in."""
Change = Callable[[Kernel], Kernel]

BASES = {kernel.name: kernel for kernel in CORRECT}


def fault(
    kind: str, name: str, base: str, change: Change, args: Callable[[], dict[str, Any]]
) -> Kernel:
    """`base` with `change` made. `args` gives the witness, and may include its `upstream`."""
    right = BASES[base]

    def witness() -> Witness:
        given = args()
        upstream = given.pop("upstream", None)
        if upstream is None and kind == "gradient":
            out = right.fn(**given)
            upstream = noise(*out.shape, dtype=out.dtype)
        return Witness(given, upstream)

    return replace(change(right), name=f"{right.op}/{name}", kind=kind, base=base, witness=witness)


def noise(*shape: int, dtype: Any = np.float64) -> Array:
    """Values in [-1, 1] that depend on the shape alone."""
    return np.random.default_rng([0, *shape]).uniform(-1, 1, shape).astype(dtype)


def around(
    forward: Callable[[Any, Args], Array] | None = None,
    backward: Callable[[Any, Array, Args], Gradients] | None = None,
) -> Change:
    """Wrap either pass. A wrapper gets the right pass, which takes arguments to replace by name."""

    def change(kernel: Kernel) -> Kernel:
        right_fn, right_vjp, signature = kernel.fn, kernel.vjp, inspect.signature(kernel.fn)

        def named(args: Any, options: Any) -> dict[str, Any]:
            bound = signature.bind(*args, **options)
            bound.apply_defaults()
            return dict(bound.arguments)

        @wraps(right_fn)
        def fn(*args: Any, **options: Any) -> Array:
            given = named(args, options)
            with np.errstate(all="ignore"):
                return forward(partial(right_fn, **given), Args(**given))

        def vjp(upstream: Array, *args: Any, **options: Any) -> Gradients:
            given = named(args, options)
            with np.errstate(all="ignore"):
                return backward(partial(right_vjp, **given), upstream, Args(**given))

        return replace(kernel, fn=fn if forward else right_fn, vjp=vjp if backward else right_vjp)

    return change


def arguments(edit: Callable[[Args], dict[str, Any]]) -> Change:
    """Both passes see other arguments than were given."""
    both = around(lambda right, a: right(**edit(a)), lambda right, up, a: right(up, **edit(a)))
    return lambda kernel: both(kernel) if kernel.vjp else forward_arguments(edit)(kernel)


def forward_arguments(edit: Callable[[Args], dict[str, Any]]) -> Change:
    return around(forward=lambda right, a: right(**edit(a)))


def backward_arguments(edit: Callable[[Args], dict[str, Any]]) -> Change:
    return around(backward=lambda right, up, a: right(up, **edit(a)))


def result(edit: Callable[[Array, Args], Array]) -> Change:
    return around(forward=lambda right, a: np.asarray(edit(right(), a)))


def upstream(edit: Callable[[Array], Array]) -> Change:
    return around(backward=lambda right, up, a: right(edit(up)))


def gradient(name: str, compute: Callable[[Any, Array, Args], Gradients]) -> Change:
    """The gradient of `name` alone comes from `compute`."""

    def backward(right: Any, up: Array, a: Args) -> Gradients:
        found: Gradients = right(up)
        return found | {name: compute(right, up, a)[name]} if name in found else found

    return around(backward=backward)


def rebuilt(kernel: Kernel, recipe: Any) -> Kernel:
    return replace(kernel, fn=recipe.forward, vjp=getattr(recipe, "backward", None))


def step(name: str, wrong: Callable[..., Any]) -> Change:
    """Replace one method of the kernel's recipe by `wrong(right_method, *its_arguments)`."""

    def change(kernel: Kernel) -> Kernel:
        recipe = copy.copy(RECIPES[kernel.name])
        vars(recipe)[name] = partial(wrong, getattr(RECIPES[kernel.name], name))
        return rebuilt(kernel, recipe)

    return change


def setting(**fields: Any) -> Change:
    """Build the recipe with other fields, but declare what it did before."""
    return lambda kernel: rebuilt(kernel, replace(RECIPES[kernel.name], **fields))


def only(when: Callable[[Args], Any], change: Change) -> Change:
    """Make `change` on one path through the kernel: the valid calls for which `when` holds."""

    def choose(kernel: Kernel) -> Kernel:
        wrong = change(kernel)

        def forward(right: Any, a: Args) -> Array:
            # The right call comes first, so that it refuses what it should.
            out: Array = right()
            return wrong.fn(**vars(a)) if when(a) else out

        def backward(right: Any, up: Array, a: Args) -> Gradients:
            return wrong.vjp(up, **vars(a)) if when(a) else right(up)

        return around(forward, backward if kernel.vjp else None)(kernel)

    return choose


def in_backward(change: Change) -> Change:
    return lambda kernel: replace(kernel, vjp=change(kernel).vjp)


def lenient(repair: Callable[[Args], dict[str, Any]]) -> Change:
    """A missing check: a call that should be refused runs as it would after `repair`."""

    def forward(right: Any, a: Args) -> Array:
        try:
            return right()
        except (ValueError, TypeError, IndexError) as refusal:
            try:
                return right(**repair(a))
            except (ValueError, TypeError, IndexError, ArithmeticError):
                raise refusal from None

    return around(forward)


def overwrites(name: str, value: Callable[[Array, Args], Array]) -> Change:
    """The right result, but the argument `name` is left holding `value(out, args)`."""

    def edit(out: Array, a: Args) -> Array:
        victim = getattr(a, name)
        if isinstance(victim, np.ndarray) and victim.flags.writeable:
            victim[...] = value(out, a)
        return out

    return result(edit)


def misreads(name: str, read: Callable[[Array], Array]) -> Change:
    """The tensor `name`, if there is one, goes through `read` on its way in."""
    return arguments(
        lambda a: {name: read(vars(a)[name])} if isinstance(vars(a)[name], np.ndarray) else {}
    )
