"""Running a user's reference on a case's arguments, which gives that case's program."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import ml_dtypes
import numpy as np

from ...adapters.call_meta import Signatures
from ...adapters.errors import located, text_of
from ...adapters.execute import filled
from ...adapters.native import UPDATED, flat_results, items_of, named_results
from ...adapters.parameters import holding
from ...adapters.program import DETACH, Program
from ...adapters.runtime import Runtime, load_runtime
from ...adapters.tracing import Untraceable, trace
from ...adapters.wire import Tensor, raw
from ...reference.arguments import Array, is_floating
from ...reference.bounds.expected import Expected, unjudged
from ...reference.bounds.precision import Precision
from ..backends.backend import as_array, native_dtype
from ..case import numpy_dtype, special_kinds
from ..judge import right_elements
from ..programs.evaluation import Evaluation
from ..spec import OpSpec
from ..verdict import gist

BYTES_PER_ELEMENT = 24
MOST_MEMORY = 6 * 2**30
KEPT_MEMORY, KEPT_CALLS = 2**30, 48
"""The limits for the calls that are kept, since both passes and a finding's search repeat them."""
STEP_WORK = 8_000
"""What a step costs however small it is, as a number of elements."""


@dataclass(eq=False)
class TracedCall:
    """One call of the reference."""

    program: Program
    keys: tuple[str, ...]
    """The keys of the dict that it returned, if it did."""
    args: Mapping[str, Any]
    load: Callable[[str], OpSpec]
    own_results: Mapping[str, Array]
    """What the framework itself gave, if the call has special values."""
    last_gradients: dict[object, dict[str, Expected]] = field(default_factory=dict)

    @cached_property
    def sizes(self) -> list[int]:
        """The elements of each tensor of the program."""
        program = self.program
        results = (x for step in program.steps for x in step.results)
        return [prod(x.shape) for x in (*program.inputs.values(), *program.constants, *results)]

    @property
    def work(self) -> int:
        return sum(self.sizes) + STEP_WORK * max(len(self.program.steps), 1)

    @cached_property
    def evaluation(self) -> Evaluation:
        if why := too_large(sum(self.sizes)):
            raise Untraceable(f"a call of the reference is {why}")
        try:
            return Evaluation(self.program, dict(items_of(self.args)), self.load)
        except (ValueError, TypeError, IndexError) as error:
            # The framework has taken this call, so it must not be left out as an invalid one.
            raise Untraceable(f"cannot evaluate {error}") from None

    def expected(self, p: Precision) -> dict[str, Expected]:
        """On special values, a kernel is not blamed where the reference itself goes wrong."""

        def excusing(name: str, seen: Mapping[str, Array]) -> Expected:
            settled = answers[name].given(seen)
            return unjudged(settled, ~right_elements(self.own_results[name], settled))

        answers = self.evaluation.expected(p)
        odd = {n: replace(answers[n], chosen=partial(excusing, n)) for n in self.own_results}
        return answers | odd

    def gradients(
        self, p: Precision, upstreams: Mapping[str, Array], wrt: tuple[str, ...]
    ) -> dict[str, Expected]:
        if (key := (p, digest(upstreams), wrt)) not in self.last_gradients:
            # A failure is judged in two precisions.
            kept = list(self.last_gradients.items())[-1:]
            self.last_gradients = dict([*kept, (key, self.evaluation.gradients(p, upstreams, wrt))])
        return self.last_gradients[key]

    def depending_on(self, tensor: str) -> list[str]:
        """Name the outputs from which a gradient reaches an input."""
        reached = {self.program.inputs[tensor]}
        for step in self.program.steps:
            if step.op != DETACH and any(x in reached for _, x in step.operands):
                reached.update(x for x in step.results if "float" in x.dtype)
        return [name for name, x in self.program.outputs.items() if x in reached]

    @cached_property
    def out_of_range(self) -> dict[str, Array]:
        """For each floating output, which elements are NaN or too large. −∞ is a mask."""
        outputs, results = self.program.outputs, self.evaluation.results
        return {
            name: (x != -np.inf)
            & ~(abs(x) <= float(ml_dtypes.finfo(numpy_dtype(outputs[name].dtype)).max))
            for name, x in results.items()
            if is_floating(x)
        }

    def is_as_finite_as(self, other: "TracedCall | None") -> bool:
        """Return whether its results are finite wherever those of `other` are, or everywhere."""
        for name, odd in self.out_of_range.items():
            if odd.any():
                allowed = other.out_of_range.get(name) if other else None
                if allowed is None or allowed.shape != odd.shape or (odd & ~allowed).any():
                    return False
        return True


@dataclass(frozen=True, eq=False)
class Reference:
    function: Callable[..., Any]
    framework: str
    device: str
    load: Callable[[str], OpSpec]
    signatures: Signatures
    names: Mapping[str, str]
    """The user's name for each argument. A case has another if that is reserved, as `out` is."""
    by_name: tuple[str, ...] = ()
    """The arguments that it gets by keyword."""
    dtype_arguments: tuple[str, ...] = ()
    """The arguments whose text stands for a dtype of the framework."""
    held: Mapping[str, Any] = field(default_factory=dict)
    """The tensors of its own for which a case has values."""
    strides: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Those of the given tensors. The function may count on their order, as `view` does."""
    calls: OrderedDict[bytes, TracedCall] = field(default_factory=OrderedDict, init=False)

    def call(self, args: Mapping[str, Any]) -> TracedCall:
        """Trace a call. Raise `Untraceable`, or `ValueError` if the function itself raises."""
        if self.calls and is_same(args, (last := next(reversed(self.calls.values()))).args):
            return last
        if (key := digest(args)) in self.calls:
            self.calls.move_to_end(key)
            self.calls[key].args = dict(args)
            return self.calls[key]
        with holding(self.held, {name: self.native(name, args[name]) for name in self.held}):
            self.calls[key] = found = self.traced(args, self.held)
        while len(self.calls) > 1 and (len(self.calls) > KEPT_CALLS or self.memory > KEPT_MEMORY):
            self.calls.popitem(last=False)
        return found

    def spelt(self, args: Mapping[str, Any]) -> dict[str, Any]:
        """Return a case's arguments under the user's names, without what the function holds."""
        return {own: args[name] for name, own in self.names.items()}

    @property
    def memory(self) -> int:
        return BYTES_PER_ELEMENT * sum(sum(call.sizes) for call in self.calls.values())

    @cached_property
    def runtime(self) -> Runtime:
        """A runtime that loads tensors to the device, and leaves the caller's current one alone."""
        runtime: Any = copy(load_runtime(self.framework))
        runtime.device = self.device
        return runtime  # type: ignore[no-any-return]

    def traced(self, args: Mapping[str, Any], held: Mapping[str, Any]) -> TracedCall:
        results: list[Any] = []
        function, keywords = self.function, [self.names[name] for name in self.by_name]

        def called(*values: Any) -> Any:
            count = len(values) - len(keywords)
            result = function(*values[:count], **dict(zip(keywords, values[count:], strict=True)))
            results.append(result)
            return result

        order = [*(name for name in self.names if name not in self.by_name), *self.by_name]
        given = {name: self.native(name, args[name]) for name in order}
        try:
            program = trace(self.framework, called, given, held, self.signatures)
        except Untraceable:
            raise
        except Exception as error:
            text = located(f"{type(error).__name__}: {text_of(error)}", error)
            raise ValueError(f"the reference raised {gist(text)}") from None
        keys = tuple(map(str, results[0])) if isinstance(results[0], Mapping) else ()
        tensors = (x for _, x in items_of(args) if isinstance(x, np.ndarray))
        special = any(kind != "negative_zero" for x in tensors for kind in special_kinds(x))
        outputs = named_results(flat_results(results[0])) if special else {}
        read = {name: self.runtime.read(x) for name, x in outputs.items()}
        # The tracer has undone the writes to the arguments, which a result may be a view of.
        writes = any(name.startswith(UPDATED) for name in program.outputs)
        own = {name: as_array(x).copy() for name, x in read.items() if x and not writes}
        return TracedCall(program, keys, dict(args), self.load, own)

    def native(self, name: str, value: Any) -> Any:
        if name in self.dtype_arguments:
            return filled(native_dtype(self.framework, value), {})
        if isinstance(value, list | tuple):
            return type(value)(self.native(f"{name}_{i}", item) for i, item in enumerate(value))
        return (
            self.loaded(value, self.strides.get(name)) if isinstance(value, np.ndarray) else value
        )

    def loaded(self, x: Array, strides: Sequence[int] | None) -> Any:
        """Return a dense tensor of the framework, with its axes in the order of `strides`."""
        if strides is None or 0 in strides or not x.size:
            sent = Tensor.of(x)
            return self.runtime.load(sent.data, sent.dtype)
        order = np.argsort(np.negative(strides), kind="stable")
        stored = np.ascontiguousarray(x.transpose(order))
        steps = tuple(stored.strides[at] // x.itemsize for at in np.argsort(order))
        sent = replace(Tensor.of(stored.ravel()), shape=x.shape, strides=steps)
        return self.runtime.view(self.runtime.load(sent.data, sent.dtype), sent)


def too_large(elements: float) -> str | None:
    if BYTES_PER_ELEMENT * elements <= MOST_MEMORY:
        return None
    return (
        f"too large: its steps have {elements:,.0f} elements, which need more than "
        f"{MOST_MEMORY // 2**30} GiB to judge. Use fewer rows, or a smaller batch"
    )


def is_same(a: Mapping[str, Any], b: Mapping[str, Any]) -> bool:
    return a.keys() == b.keys() and all(a[name] is b[name] for name in a)


def digest(args: Mapping[str, Any]) -> bytes:
    found = hashlib.sha256(repr([(name, type(args[name])) for name in sorted(args)]).encode())
    for name, x in sorted(items_of(args), key=lambda item: item[0]):
        is_array = isinstance(x, np.ndarray)
        found.update(repr((name, x.dtype, x.shape) if is_array else (name, x)).encode())
        found.update(raw(x).data if is_array else b"")
    return found.digest()
