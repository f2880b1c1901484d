"""Follow the calls of one run of a function, and what each of its tensors holds."""

import random
import sys
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from ..call_meta import Signatures, Unusable
from ..call_sites import frames_inside, source_of
from ..native import EVERY_TYPE, FLOAT8S, UPDATED, flat_results, named_results
from ..program import Program, Value
from .aliases import Layout, Memory, Slot, Write
from .builder import Builder
from .call import Call, pure_name
from .framework import Framework
from .held import modules_restored, reached
from .reading import by_reader
from .refusal import (
    BARE_KERNEL,
    NOT_IN_CATALOGUE,
    OWN_BACKWARD,
    RANDOM,
    REWRITE,
    UNSEEN,
    Untraceable,
)
from .rules import free

DTYPES = (*EVERY_TYPE, *FLOAT8S)
TYPED_BY_OUT = ("sum", "nansum", "mean", "prod", "cumsum", "cumprod")
"""These compute in the type of their `out`, as calls that take no tensor do."""


class Tracer:
    def __init__(self, framework: Framework, signatures: Signatures) -> None:
        self.framework = framework
        self.readers = framework.readers(signatures)
        self.builder = Builder(signatures)
        self.slots: dict[int, Slot] = {}
        """By the identity of a tensor."""
        self.tensors: list[Any] = []
        """Every tensor is kept, so that no identity and no address is used twice."""
        self.stand_ins: dict[int, tuple[Any, Any]] = {}
        """Each complex tensor with the real one that is followed in its place, by its identity."""
        self.memories: dict[Hashable, Memory] = {}
        self.inputs: dict[str, Slot] = {}
        self.strangers: list[tuple[Callable[[], Any], Untraceable]] = []
        """A weak reference to each tensor that was neither given nor seen being made."""
        self.undo = ExitStack()
        self.saved: set[int] = set()
        self.refusal: Untraceable | None = None
        self.frame: FrameType | None = None
        self.held: list[Any] = []
        """The objects that the function can reach."""
        self.outer: list[tuple[str, str | None]] = []
        """The functions that are being traced inside, each with the reason that its reader gave."""
        self.path = "the function"
        """What a refusal names."""

    def trace(
        self, function: Callable[..., Any], args: Mapping[str, Any], parameters: Mapping[str, Any]
    ) -> Program:
        self.held = [x for _, x in reached(function, self.framework)]
        given = [self.argument(name, x) for name, x in args.items()]
        for name, x in parameters.items():
            # One that no program can hold is refused only if it is used, and cannot be followed.
            with suppress(Unusable):
                if self.framework.layout(x).dtype in DTYPES:
                    self.take(name, x)
        with self.undo, modules_restored(self.held, self.framework):
            outputs, length = self.outputs(self.run(function, given))
        # A tensor that was there before the call is still there, and one made during it is gone.
        # For this to hold, the tracer makes no reference cycle that has a tensor in it.
        self.tensors.clear()
        self.stand_ins.clear()
        for reference, refusal in self.strangers:
            if reference() is None:
                raise refusal
        return self.builder.program(outputs, length)

    def argument(self, name: str, x: Any) -> Any:
        if type(x) in (list, tuple):
            return type(x)(self.argument(f"{name}_{i}", item) for i, item in enumerate(x))
        if self.framework.is_tensor(x):
            self.take(name, x := self.framework.argument(x))
        return x

    def take(self, name: str, x: Any) -> None:
        self.path = f"the tensor {name}"
        layout = self.layout(x)
        value = self.builder.input(name, layout.dtype, layout.shape)
        self.inputs[name] = self.bind(x, layout, value, [], made=False)

    def run(self, function: Callable[..., Any], args: Sequence[Any]) -> Any:
        self.frame = sys._getframe()
        try:
            with self.without_host_randomness(), self.framework.intercept(self):
                result = self.framework.entry(self, function)(*args)
        except Exception:
            if self.refusal is None:
                raise
        finally:
            self.frame = None
        # The function may have caught the refusal, or turned it into another error.
        if self.refusal is not None:
            raise self.refusal
        return result

    @contextmanager
    def without_host_randomness(self) -> Iterator[None]:
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            after: Any = np.random.get_state()  # noqa: NPY002
            drew = random.getstate() != python or not all(map(np.array_equal, after, numpy))
            if drew:
                random.setstate(python)
                np.random.set_state(numpy)  # noqa: NPY002
        if drew:
            self.builder.source = ""
            self.refuse(RANDOM, "the function's use of `random` or `numpy.random`")

    def outputs(self, result: Any) -> tuple[dict[str, Value], int | None]:
        self.path, self.builder.source = "the function's result", ""
        flat = flat_results(result)
        for x in (x for x in flat if not self.framework.is_tensor(x)):
            self.refuse(f"it holds a {type(x).__name__}. Return only tensors.")
        outputs: dict[str, Value] = named_results(tuple(map(self.current, flat)))
        for name, slot in self.inputs.items():
            if (value := slot.current(self.builder)) != self.builder.inputs[name]:
                outputs[UPDATED + name] = self.builder.without_overwrite(value)
        if not outputs:
            self.refuse("the function returns no tensor, and writes to none of its arguments.")
        return outputs, None if self.framework.is_tensor(result) else len(flat)

    def call(
        self,
        path: str,
        name: str,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Mapping[str, Any],
    ) -> Any:
        """Trace and make a call that the framework's hook has intercepted."""
        rule = self.framework.rules.get(name) or self.framework.rules.get(pure_name(name))
        if rule is free:
            return function(*args, **kwargs)
        if self.refusal is not None:
            raise self.refusal
        call = Call(self, path, name, function, args, kwargs)
        self.locate(path)
        if call.kwargs.get("out") is not None:
            return call.defined_by(
                self.framework.entry(self, function), *args, **self.without_out(call)
            )
        if rule is not None and (result := rule(call)) is not NotImplemented:
            return result
        reason = None
        if reader := self.readers.get(path):
            try:
                return by_reader(call, reader)
            except Unusable as error:
                reason = f"the catalogue does not have this form of it ({error}). {REWRITE}"
        if body := self.framework.body(call):
            self.outer.append((path, reason))
            try:
                return call.instead(body)
            finally:
                self.outer.pop()
        if reason:
            call.refuse_if_valid(reason)
        if call.tensors or call.outputs:
            self.refuse_unknown(path)
        return call.result

    def refuse_unknown(self, path: str) -> NoReturn:
        """Name the function that the user has called, and not only the one that it ends in."""
        if not self.outer:
            self.refuse(BARE_KERNEL if "._C_ops." in path else NOT_IN_CATALOGUE, path)
        outer, reason = self.outer[0]
        self.refuse(reason or NOT_IN_CATALOGUE, outer if reason else f"{path} inside {outer}")

    def without_out(self, call: Call) -> dict[str, Any]:
        kwargs = {name: x for name, x in call.kwargs.items() if name != "out"}
        typed = call.name in TYPED_BY_OUT or not call.tensors_in(call.args)
        return {"dtype": call.targets[0].dtype} | kwargs if typed else kwargs

    def locate(self, path: str) -> None:
        """Note where the running call comes from, and refuse it inside a custom function."""
        frames = list(frames_inside(self.frame))
        self.path, self.builder.source = path, source_of(frames)
        if name := self.framework.custom_function(frames):
            self.refuse(OWN_BACKWARD, name)

    def refuse(self, reason: str, path: str | None = None) -> NoReturn:
        self.refusal = self.refusal or Untraceable.at(
            path or self.path, self.builder.source, reason
        )
        raise self.refusal

    def layout(self, x: Any) -> Layout:
        try:
            layout = self.framework.layout(x)
        except Unusable as kind:
            self.refuse(f"{kind} cannot be followed. Use plain, dense tensors.")
        if layout.dtype not in DTYPES:
            self.refuse(f"the catalogue does not compute in {layout.dtype}. Use another type.")
        return layout

    def slot(self, x: Any) -> Slot:
        layout = self.layout(x)
        if self.framework.has_hooks(x):
            self.refuse(f"one of its tensors has a gradient hook, so {OWN_BACKWARD}")
        if (slot := self.slots.get(id(x))) is not None:
            if slot.layout != layout:
                self.refuse(UNSEEN)
            return slot
        # A new parameter is detached from its data. Any other alias may carry a gradient.
        if not isinstance(x, self.framework.parameter) or layout.memory not in self.memories:
            refusal = Untraceable.at(self.path, self.builder.source, UNSEEN)
            self.strangers.append((weakref.ref(x), refusal))
        memory = self.memories.get(layout.memory)
        for twin in memory.slots if memory else ():
            if twin.layout == layout:
                return self.bind(x, layout, self.builder.detach(twin.current(self.builder)), [])
        if memory and (memory.made or memory.writes):
            self.refuse(UNSEEN)
        return self.constant(x)

    def constant(self, x: Any) -> Slot:
        layout = self.layout(x)
        value = self.builder.constant(self.framework.values(x), layout.dtype)
        return self.bind(x, layout, value, [], made=False)

    def current(self, x: Any) -> Value:
        slot = self.slot(x)
        value = slot.current(self.builder)
        return self.builder.detach(value) if slot.stopped else value

    def operand(self, x: Any) -> Value:
        value = self.current(x)
        return value if self.framework.grad_enabled() else self.builder.detach(value)

    def needs_gradient(self, x: Any) -> bool:
        """Return what autograd would say, if every floating input needed a gradient."""
        return id(x) in self.slots and self.current(x) in self.builder.tracked

    def bind(
        self, x: Any, layout: Layout, value: Value, sources: Sequence[Any], made: bool = True
    ) -> Slot:
        """Give a tensor its value. It may be a view of one of `sources`."""
        memory = self.memories.setdefault(layout.memory, Memory(made))
        if memory.slots and memory.slots[0].layout.dtype != layout.dtype:
            self.refuse(f"it takes the bits of one type for another type. {REWRITE}")
        bases = (self.slots[id(each)] for each in sources if self.framework.grad_enabled())
        family = next((base.family for base in bases if base.memory is memory), object())
        self.slots[id(x)] = slot = Slot(layout, memory, value, family, len(memory.writes))
        memory.slots.append(slot)
        self.tensors.append(x)
        return slot

    def save(self, x: Any) -> None:
        """Prepare for a write, which must be undone unless the function made the tensor."""
        # The write may give the tensor other memory, and the old address must stay taken.
        self.tensors.append(self.framework.argument(x))
        if not self.slot(x).memory.made and id(x) not in self.saved:
            self.saved.add(id(x))
            self.undo.callback(self.framework.saved(x))

    def write(self, x: Any, layout: Layout, value: Value) -> None:
        slot = self.slots[id(x)]
        if layout == slot.layout:
            family = slot.family if self.framework.grad_enabled() else None
            slot.memory.writes.append(Write(layout, value, family))
            slot.stopped &= value not in self.builder.tracked
        else:
            self.move(x, slot, layout, value, [x])

    def move(self, x: Any, old: Slot, layout: Layout, value: Value, sources: Sequence[Any]) -> None:
        """Follow a tensor that has got another shape or other memory. Its views stay behind."""
        new = self.bind(x, layout, value, sources)
        if old in self.inputs.values() and layout.shape != old.layout.shape:
            self.refuse("it changes the shape of an input in place. Use the form without `_`.")
        if layout.memory != old.layout.memory:
            self.inputs = {name: new if slot is old else slot for name, slot in self.inputs.items()}
