"""One intercepted call, and the ways to give its results their values."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

from ..program import Value
from .aliases import Layout

if TYPE_CHECKING:
    from .tracer import Tracer

OPERATORS = "add sub mul div truediv floordiv mod pow matmul and or xor lshift rshift"
IN_PLACE_OPERATORS = frozenset(f"__i{name}__" for name in OPERATORS.split())


def leaves(x: Any) -> Iterator[Any]:
    """Yield what is inside nested lists, tuples and slices."""
    if isinstance(x, list | tuple | slice):
        for item in (x.start, x.stop, x.step) if isinstance(x, slice) else x:
            yield from leaves(item)
    else:
        yield x


def pure_name(name: str) -> str:
    """Return the name of the call that gives what an in-place call writes."""
    if name in IN_PLACE_OPERATORS:
        return f"__{name[3:]}"
    return name[:-1] if name.endswith("_") and not name.endswith("__") else name


@dataclass(eq=False)
class Call:
    tracer: "Tracer"
    path: str
    name: str
    """The path without the framework and its tensor class, such as "nn.functional.relu"."""
    function: Callable[..., Any]
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    operands: dict[int, Value] = field(default_factory=dict)
    """What each tensor held before the call, by its identity."""

    def tensors_in(self, x: Any) -> list[Any]:
        return list(filter(self.tracer.framework.is_tensor, leaves(x)))

    @cached_property
    def tensors(self) -> list[Any]:
        return self.tensors_in([*self.args, *self.kwargs.values()])

    @cached_property
    def targets(self) -> list[Any]:
        """The tensors that it writes to."""
        if self.kwargs.get("out") is not None:
            return self.tensors_in(self.kwargs["out"])
        writes = pure_name(self.name) != self.name or self.name == "__setitem__"
        return self.tensors[:1] if writes or self.kwargs.get("inplace") else []

    @property
    def under_autocast(self) -> bool:
        return not self.targets and self.tracer.framework.autocast_enabled()

    def argument(self, place: int, *names: str, default: Any = None) -> Any:
        if place < len(self.args):
            return self.args[place]
        return next((self.kwargs[name] for name in names if name in self.kwargs), default)

    def value(self, x: Any) -> Value:
        """Return what a tensor held before the call. Ask for the first time before `result`."""
        if id(x) not in self.operands:
            self.operands[id(x)] = self.tracer.operand(x)
        return self.operands[id(x)]

    def read(self, x: Any) -> Any:
        """Return a tensor's values as Python data, and note that the program depends on them."""
        got = self.tracer.framework.values(x)
        self.tracer.builder.read(self.value(x), got, self.path)
        return got.tolist()

    @cached_property
    def result(self) -> Any:
        """Make the real call. Autograd stays off, so that it touches no tensor of the user's."""
        for x in self.tensors:
            self.value(x)
        for x in self.targets:
            self.tracer.save(x)
        with self.tracer.framework.no_grad():
            return self.function(*self.args, **self.kwargs)

    @cached_property
    def outputs(self) -> list[Any]:
        result = self.result
        return self.targets or self.tensors_in(result)

    @cached_property
    def layouts(self) -> list[Layout]:
        return [self.tracer.layout(x) for x in self.outputs]

    def gives(self, *values: Value, detached: bool = False) -> Any:
        """Declare the value of each output, which is cast to the real type. Return the result."""
        if [x.shape for x in values] != [layout.shape for layout in self.layouts]:
            self.refuse("its results do not have the shapes that its definition gives.")
        for x, layout, value in zip(self.outputs, self.layouts, values, strict=True):
            value = self.tracer.builder.cast(value, layout.dtype)
            if self.targets:
                if value != self.value(x) or layout != self.tracer.slots[id(x)].layout:
                    self.tracer.write(x, layout, value)
            elif id(x) not in self.tracer.slots:
                self.tracer.bind(x, layout, value, [] if detached else self.tensors)
            elif detached:
                self.tracer.bind(x, layout, value, [])
        # Paddle may return another tensor than the one that it has written to.
        for x, target in zip(self.tensors_in(self.result), self.targets, strict=False):
            if id(x) not in self.tracer.slots:
                self.tracer.bind(x, self.tracer.layout(x), self.tracer.current(target), [target])
        return self.result

    def instead(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Trace a function that is written in the framework's own calls."""
        with self.tracer.framework.resumed(self.tracer):
            return function(*args, **kwargs)

    def defined_by(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Make the real call, and give its outputs the values of a function's."""
        try:
            defined = self.instead(function, *args, **kwargs)
        except Exception as error:
            if self.tracer.refusal is not None:
                raise
            self.refuse_if_valid(f"its definition does not cover this form ({error}).")
        if defined is NotImplemented:
            return defined
        return self.gives(*map(self.tracer.operand, self.tensors_in(defined)))

    def refuse(self, reason: str) -> NoReturn:
        self.tracer.refuse(reason, self.path)

    def refuse_if_valid(self, reason: str) -> NoReturn:
        """Refuse the call, unless it is a mistake, for which the framework has its own error."""
        self.result  # noqa: B018
        self.refuse(reason)
