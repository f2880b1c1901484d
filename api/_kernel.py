"""Checking the options of `opdiff.check`, and starting a backend for the user's function."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from .adapters.hosted import parameters_of
from .adapters.registry import DIALECTS
from .cases import catalogue
from .engine.backends.backend import Backend
from .engine.backends.kernels import Kernel, open_kernel
from .engine.backends.signatures import optional_parameters
from .engine.backends.specs import require
from .engine.domain import Domain
from .engine.errors import UsageError
from .engine.options import Scope
from .engine.selection import Selection
from .engine.vocabulary import CHECKS, DTYPES, chosen
from .reference.bounds.precision import FORMATS, OWN


@contextmanager
def prepared(
    op: str,
    fn: Callable[..., Any],
    *,
    tensors: str = "numpy",
    dtypes: Iterable[Any] | None = None,
    checks: Iterable[str] | None = None,
    examples: int | None = None,
    seed: int = 0,
    where: Callable[[dict[str, Any]], object] | None = None,
    vjp: Callable[..., Any] | None = None,
    accumulate: str | None = None,
    isolate: bool = True,
    device: str = "cpu",
) -> Iterator[tuple[Domain, Backend, Selection]]:
    operator = catalogue.load(op)
    for name, function in {"fn": fn, "where": where, "vjp": vjp}.items():
        if not callable(function) and (name == "fn" or function is not None):
            raise TypeError(f"{name} must be callable, not {type(function).__name__}")
    if examples is not None and examples < 1:
        raise UsageError(f"examples must be at least 1, not {examples}")
    (framework,) = chosen("kind of tensors", [tensors], list(DIALECTS))
    if framework != "numpy":
        require(framework)
    asked = DTYPES if dtypes is None else chosen("dtype", dtypes, DTYPES)
    types = tuple(dtype for dtype in operator.dtypes if dtype in asked)
    if not types:
        raise UsageError(f"{op} is defined for {', '.join(operator.dtypes)}, not {asked[0]}")
    named = CHECKS if checks is None else chosen("check", checks, CHECKS)
    demanded = {*(() if dtypes is None else types), *(() if checks is None else named)}
    if vjp is not None and operator.differentiable and any("float" in t for t in types):
        demanded |= {"gradient"} & set(named)
    arithmetic = None if accumulate is None else chosen("format", [accumulate], [*FORMATS, OWN])[0]

    device = str(device).strip()
    if device != "cpu" and not isolate:
        raise UsageError("a device needs isolate=True: one failed assertion would spoil it here")

    parameters = parameters_of(fn)
    optional = optional_parameters(operator, parameters, "fn")
    kernel = Kernel(fn, vjp, framework, parameters, arithmetic, device)
    scope = Scope(frozenset(operator.defaults.keys() - optional), extensions=False)
    if not any(operator.options.allows(row, types[0], scope) for row in operator.options.rows):
        raise UsageError(f"fn declares too few of {op}'s parameters for any call to be valid")
    domain = Domain(operator, scope, where).screened(types)
    backend = open_kernel(kernel, isolate)
    try:
        yield domain, backend, Selection(types, named, examples, seed, True, frozenset(demanded))
    finally:
        backend.worker.close()
