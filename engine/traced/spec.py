"""The `OpSpec` of a user's reference. What a catalogue spec states, this one reads off a trace."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn, TypeVar

import numpy as np

from ...adapters.messages import Returned
from ...adapters.native import FLOATS, ResultForm, items_of, named_results
from ...adapters.program import Program
from ...reference.arguments import Array, in_double, is_floating
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision
from ..case import UPSTREAM, Case, Upstream, numpy_dtype
from ..params import Role
from ..programs.spec import StepsSpec
from ..randomness import SAMPLED, looks_random
from ..spec import Expectation, Result
from .reference import Reference, TracedCall
from .traits import HUGE, Traits

T = TypeVar("T")
BOUND = "The spread of the reference's own result, when each of its steps rounds at random."


@dataclass(frozen=True, eq=False, kw_only=True)
class ProgramSpec(StepsSpec):
    original: Reference
    asked: tuple[str, ...]
    """The tensors for which the user wants a gradient. With none, every floating one is tried."""

    @staticmethod
    def of(
        name: str,
        definition: Reference,
        params: Mapping[str, Role],
        asked: tuple[str, ...] = (),
        differentiable: bool = True,
    ) -> "ProgramSpec":
        def reference(**args: Any) -> Result:
            call = definition.call(args)
            return as_returned(call, call.evaluation.results)

        def bound(p: Precision, /, **args: Any) -> Expectation:
            call = definition.call(args)
            return as_returned(call, call.expected(p))

        def gradient(p: Precision, upstream: Upstream, /, **args: Any) -> dict[str, Expected]:
            return definition.call(args).gradients(
                p, spec.upstreams(upstream, args), spec.wrt(args)
            )

        def sample_inputs(d: object) -> NoReturn:
            raise AssertionError("the cases of a reference function come from a description")

        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(n, kind) for n in (*definition.names, *definition.held)]
        vars(reference)["__signature__"] = inspect.Signature(parameters)
        reference.__name__, bound.__doc__, gradient.__doc__ = name, BOUND, BOUND
        spec = ProgramSpec(
            reference,
            bound=bound,
            gradient=gradient if differentiable else None,
            params=params,
            sample_inputs=sample_inputs,
            family="reference",
            calls={},
            stops_early=True,
            original=definition,
            asked=asked,
        )
        return spec

    def wrt(self, args: Mapping[str, Any]) -> tuple[str, ...]:
        """Name the tensors whose gradients are judged."""
        tensors = items_of({name: args[name] for name in self.differentiable})
        names = (n for n, x in tensors if isinstance(x, np.ndarray) and x.dtype.name in FLOATS)
        return tuple(n for n in names if not self.asked or self.needs_gradient(n))

    def needs_gradient(self, tensor: str) -> bool:
        return tensor in self.asked or tensor in self.held

    def results(self, args: Mapping[str, Any]) -> Result:
        call = self.original.call(args)
        blanks = {
            name: np.broadcast_to(np.zeros((), numpy_dtype(x.dtype)), x.shape)
            for name, x in call.program.outputs.items()
        }
        return as_returned(call, blanks)

    def program(self, args: Mapping[str, Any]) -> Program:
        return self.original.call(args).program

    def answers(
        self, p: Precision, args: Mapping[str, Any]
    ) -> tuple[dict[str, Expected], int | None]:
        call = self.original.call(args)
        return call.expected(p), call.program.length

    def dtype_of(self, args: Mapping[str, Any]) -> str:
        """Return the first floating dtype in which a kernel can compute."""
        dtypes = [str(x.dtype) for _, x in items_of(args) if hasattr(x, "dtype")]
        fallback = "float32" if any("float" in dtype for dtype in dtypes) else None
        return next((d for d in dtypes if d in FLOATS), fallback or next(iter(dtypes), "float32"))

    def differentiable_outputs(self, args: Mapping[str, Any]) -> dict[str, Array]:
        outputs = named_results(self.results(args))
        return {name: x for name, x in outputs.items() if x.dtype.name in FLOATS}

    def form(self, case: Case) -> ResultForm:
        call, wanted = self.original.call(case.args), self.differentiable_outputs(case.args)
        places = (i for i, name in enumerate(call.program.outputs) if name in wanted)
        return ResultForm(call.keys, tuple(places))

    def why_missing(self, case: Case, gradient: str, reply: Returned) -> str:
        if reply.outputs[gradient] is None:
            return "`fn` gives no gradient for it."
        return " ".join(
            f"{name} is not attached to autograd; if that is meant, detach it in the reference."
            for name in self.original.call(case.args).depending_on(gradient)
            if name in reply.detached
        )

    def is_random(self, case: Case) -> bool:
        tensors = (x for name, x in case.tensors.items() if name not in case.upstreams)
        return case.is_random or looks_random(map(varying_part, filter(is_floating, tensors)))

    def shuffled(self, case: Case, rng: np.random.Generator) -> Case:
        names = case.data_of([*self.data, UPSTREAM])
        tensors = {n: Traits.of(x := case.tensors[n]).shuffled(x, rng) for n in names}
        return case.with_tensors(tensors)


def varying_part(x: Array) -> Array:
    """Leave out what a mask hides, and an offset that is a power of two, which rounds exactly."""
    x = np.where(x <= np.float64(-HUGE) * HUGE, 0, in_double(x))
    middle = float(np.median(x.flat[:: x.size // SAMPLED | 1])) if x.size else 0
    if middle == 0 or not np.isfinite(middle):
        return x
    rest = x - np.sign(middle) * 2.0 ** round(np.log2(abs(middle)))
    return rest if abs(rest.mean()) < rest.std() < abs(middle) / 8 else x


def as_returned(call: TracedCall, outputs: Mapping[str, T]) -> T | tuple[T, ...]:
    """Return one of the outputs or a tuple of them, as the function does."""
    length = call.program.length
    return outputs["out"] if length is None else tuple(outputs.values())[:length]
