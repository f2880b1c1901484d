"""Building an `OpSpec` from another package's `opdiff.Operator`."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial, wraps
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..adapters.registry import ADAPTERS
from ..engine.draw import Draw
from ..engine.errors import UsageError, naming, unknown
from ..engine.explainer import Explainer, Index, number, place
from ..engine.judge import is_numeric
from ..engine.options import Options
from ..engine.params import Data
from ..engine.plugins import Plugin
from ..engine.results import Trace
from ..engine.spec import REFUSALS, Args, OpSpec
from ..engine.vocabulary import DTYPES, chosen
from ..reference.arguments import Array, is_floating, is_inexact
from ..reference.bounds.expected import ANY_SPECIAL, Expected
from ..reference.bounds.precision import Precision
from ..reference.bounds.rules import Estimate, expect_exact, finite_part
from . import interface

DECLARED = "2u·|ref| + v·E, where E is the error that the operator's package declares"


@cache
def load_added(name: str, plugin: Plugin) -> OpSpec:
    with naming(f"operator {name} of {plugin.package}"):
        try:
            given = resolve_name(plugin.target)
        except Exception as error:
            raise UsageError(f"cannot load {plugin.target}: {error!r}") from None
        if not isinstance(given, interface.Operator):
            raise UsageError(f"{plugin.target} is no opdiff.Operator")
        return SpecBuilder(name, plugin.package, given).spec()


def in_float64(args: Mapping[str, Any]) -> Args:
    """Copy the arrays, floating ones as float64, so that the package cannot change a case."""
    return {
        name: x.astype(np.float64 if is_floating(x) else x.dtype) if hasattr(x, "astype") else x
        for name, x in args.items()
    }


def as_numbers(result: Any) -> Array:
    if not is_numeric(array := np.asarray(result)):
        raise UsageError(f"gave {array.dtype}, and not numbers")
    return array


def expected(value: Array, error: Any, p: Precision, operands: Iterable[Any]) -> Expected:
    """Turn a value and its declared error, in roundoffs, into the answers that are allowed."""
    if error is None or not is_inexact(value):
        return expect_exact(value, p)
    finite, magnitude, nothing = np.isfinite(value), abs(finite_part(value)), np.zeros(value.shape)
    size = np.where(finite, np.broadcast_to(abs(np.asarray(error)), value.shape), 0)
    # An intermediate result that underflows may be multiplied by any operand afterwards.
    floats = (x for x in operands if isinstance(x, np.ndarray) and is_floating(x))
    largest = max(
        (abs(finite_part(x.astype(np.float64))).max(initial=0) for x in floats), default=0
    )
    max_intermediate, special = size + magnitude + largest + 1, ANY_SPECIAL * ~finite
    found = Estimate(
        abs(value) if value.dtype.kind == "c" else value,
        size,
        nothing,
        nothing + 1,
        max_intermediate,
        special,
    ).rounded(p)
    return replace(found, value=value, scale=float(magnitude.max(initial=0)))


@dataclass(frozen=True)
class SpecBuilder:
    name: str
    package: str
    given: interface.Operator

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.given.reference).parameters

    @cached_property
    def data(self) -> tuple[str, ...]:
        return tuple(self.given.data or list(self.parameters)[:1])

    def spec(self) -> OpSpec:
        given = self.given
        self.check_names()

        @wraps(given.reference)
        def reference(**args: Any) -> Array:
            return np.asarray(given.reference(**in_float64(args)))

        reference.__name__ = self.name

        def trace(args: Mapping[str, Any], index: Index) -> Trace:
            gives = number(reference(**args)[index])
            return Trace(
                (f"the reference of {self.package} gives {place('out', index)} = {gives}",)
            )

        bound, gradient = partial(self.expect), partial(self.expect_gradient)
        bound.__doc__ = gradient.__doc__ = DECLARED if given.error else "exact"
        return OpSpec(
            reference,
            bound=bound,
            gradient=gradient if given.vjp else None,
            dtypes=chosen("dtype", given.dtypes, DTYPES),
            params=dict.fromkeys(self.data, Data()),
            options=Options({name: self.values(name) for name in given.options}),
            sample_inputs=self.arguments,
            error_inputs={name: partial(self.broken, name) for name in given.invalid},
            features=lambda args: {name: args[name] for name in given.options},
            explainer=Explainer(trace),
            examples=48,
            result_dtype=lambda args, dtype: dtype,
            family=self.package,
            calls=given.calls,
        )

    def check_names(self) -> None:
        for name in (*self.data, *self.given.options):
            if name not in self.parameters:
                raise unknown("parameter", name, self.parameters)
        for name in self.given.options:
            if self.parameters[name].default is inspect.Parameter.empty:
                raise UsageError(f"the option {name} needs a default in the reference")
        for framework, path in self.given.calls.items():
            if framework not in ADAPTERS:
                raise unknown("framework in `calls`", framework, ADAPTERS)
            if ":" not in path:
                raise UsageError(f'`calls` takes "module:function", not {path!r}')
        if self.given.vjp and self.given.error and not self.given.vjp_error:
            raise UsageError("an operator with `error` and `vjp` needs `vjp_error` too")

    def values(self, option: str) -> tuple[Any, ...]:
        return tuple(dict.fromkeys([self.parameters[option].default, *self.given.options[option]]))

    @contextmanager
    def package_code(self, part: str) -> Iterator[None]:
        """Report an exception in the package's own code as a usage error that names the package."""
        try:
            yield
        except Exception as error:
            cause = error if isinstance(error, UsageError) else f"failed with {error!r}"
            raise UsageError(f"operator {self.name} of {self.package}: `{part}` {cause}") from None

    def refusal(self, args: Args) -> Exception | None:
        with self.package_code("reference"):
            try:
                result = self.given.reference(**in_float64(args))
            except REFUSALS as error:
                return error
            as_numbers(result)
        return None

    def arguments(self, d: Draw) -> Args:
        with self.package_code("arguments"):
            args = {name: d[name] for name in self.given.options}
            args |= self.given.arguments(d)
        if (error := self.refusal(args)) is None:
            return args
        if d.row.get("special") == "empty":
            # Some operators are not defined for empty tensors.
            return self.arguments(Draw(d.pick, d.dtype, {**d.row, "special": None}))
        with self.package_code("arguments"):
            raise UsageError(f"drew a call that the reference refuses: {error}")

    def broken(self, name: str, args: Args) -> Args | None:
        with self.package_code("invalid"):
            changes = self.given.invalid[name](dict(args))
            if changes is not None and self.refusal(args | dict(changes)) is None:
                raise UsageError(f"has {name!r}, which the reference accepts")
        return None if changes is None else dict(changes)

    def called(self, part: str, /, *leading: Any, **args: Any) -> Any:
        function: Callable[..., Any] | None = getattr(self.given, part)
        with self.package_code(part):
            return function(*leading, **in_float64(args)) if function else None

    def expect(self, p: Precision, /, **args: Any) -> Expected:
        result, error = self.called("reference", **args), self.called("error", **args)
        with self.package_code("reference"):
            value = as_numbers(result)
        with self.package_code("error"):
            return expected(value, error, p, args.values())

    def expect_gradient(self, p: Precision, upstream: Array, /, **args: Any) -> dict[str, Expected]:
        values, errors = (self.called(part, upstream, **args) for part in ("vjp", "vjp_error"))
        names = [name for name in self.data if isinstance(args[name], np.ndarray)]
        with self.package_code("vjp"):
            operands = upstream, *args.values()
            return {
                n: expected(as_numbers(values[n]), errors and errors[n], p, operands) for n in names
            }
