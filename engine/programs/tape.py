"""The exact evaluation of a program, which also notes each simple step that it takes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...adapters.native import items_of
from ...reference.arguments import Array, is_floating
from ...reference.bounds.precision import FORMATS
from ..spec import Args, OpSpec
from .moves import Broadcast, Substitute, View
from .rules import Bounded, Rule, Sum, sum_vjp


@dataclass(eq=False)
class Tensor:
    """A value on the tape. A definition of an operator computes with these."""

    tape: "Tape"
    value: Array
    """The exact value, in float64 if it is floating."""
    dtype: str
    data: str | None = None
    """The narrowest floating type among the inputs that it depends on."""
    stored: bool = False
    """Whether the reference holds it as a tensor. A step inside an operator cannot overflow."""

    __array_ufunc__ = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def floating(self) -> bool:
        return is_floating(self.value)

    def then(self, op: str, *args: Any, **kwargs: Any) -> "Tensor":
        """Return the first result of an operator whose first argument is this tensor."""
        return self.tape.call(op, self, *args, **kwargs)[0]

    def __add__(self, other: Any) -> "Tensor":
        return self.then("add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.then("sub", other)

    def __mul__(self, other: Any) -> "Tensor":
        return self.then("mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.then("div", other)

    def __matmul__(self, other: Any) -> "Tensor":
        return self.then("matmul", other)

    def __neg__(self) -> "Tensor":
        return self.then("neg")

    def through(self, rule: Rule, **more: Any) -> "Tensor":
        return self.tape.apply(rule, input=self, **more)[0]

    def reshape(self, *shape: int) -> "Tensor":
        old = self.shape
        return self.through(View(lambda x: x.reshape(shape), lambda g: g.reshape(old)))

    def permute(self, *axes: int) -> "Tensor":
        return self.through(
            View(lambda x: x.transpose(axes), lambda g: g.transpose(np.argsort(axes)))
        )

    @property
    def transposed(self) -> "Tensor":
        return self.through(View(np.matrix_transpose, np.matrix_transpose))

    def expand(self, *shape: int) -> "Tensor":
        return (
            self
            if shape == self.shape
            else self.through(Broadcast(Sum(self.tape.load("sum"), sum_vjp), shape))
        )

    def detach(self) -> "Tensor":
        return self.through(View(differentiable=False))

    def rounded_again(self) -> "Tensor":
        """Return the value with one more rounding, such as that of a divisor's reciprocal."""
        return self.through(View(rounds=True))

    def with_gradient_of(self, formula: Callable[[], "Tensor"]) -> "Tensor":
        """Return this value, with the gradient of a linear formula whose own value is not used."""
        first, other = len(self.tape.nodes), formula()
        self.tape.unused.update(self.tape.nodes[first:])
        return self.detach().through(Substitute(), other=other)


@dataclass(frozen=True, eq=False)
class Node:
    rule: Rule
    args: Args
    results: tuple[Tensor, ...]
    dtype: str
    """The floating type that the step computes in."""

    @property
    def operands(self) -> Iterator[tuple[str, Tensor]]:
        return ((name, x) for name, x in items_of(self.args) if isinstance(x, Tensor))

    @property
    def may_jump(self) -> bool:
        return not self.rule.smooth and any(x.floating for _, x in self.operands)

    def call(self, value_of: Callable[[Tensor], Array] = lambda x: x.value) -> Args:
        return filled(self.args, Tensor, value_of)


def filled(args: Mapping[str, Any], kind: type, change: Callable[[Any], Any]) -> Args:
    """Replace each argument of the type `kind`, in a list too, by `change` of it."""

    def changed(x: Any) -> Any:
        if isinstance(x, list | tuple):
            return (list if isinstance(x, list) else tuple)(map(changed, x))
        return change(x) if isinstance(x, kind) else x

    return {name: changed(x) for name, x in args.items()}


@dataclass
class Tape:
    load: Callable[[str], OpSpec]
    nodes: list[Node] = field(default_factory=list)
    numbers: dict[Tensor, bool] = field(default_factory=dict)
    """The Python numbers, which a kernel may round, and whether each is a divisor."""
    unused: set[Node] = field(default_factory=set)
    """The steps that are there only for their gradients."""
    dtype: str = "float32"
    """The floating type of the call that is being evaluated."""

    def constant(self, value: Array) -> Tensor:
        return Tensor(self, value, self.dtype if is_floating(value) else value.dtype.name)

    def number(self, value: float, divisor: bool = False) -> Tensor:
        tensor = self.constant(np.array(float(value)))
        self.numbers[tensor] = divisor
        return tensor

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        """Evaluate a catalogue call, in simpler steps if the operator has a definition."""
        op = self.load(name)
        call = op.complete(dict(zip(op.parameters, args, strict=False)) | kwargs)
        found = op.definition(self, op, **call) if op.definition else None
        return (found,) if isinstance(found, Tensor) else found or self.apply(Bounded(op), **call)

    def apply(self, rule: Rule, **args: Any) -> tuple[Tensor, ...]:
        """Evaluate one simple step."""
        operands = [x for _, x in items_of(args) if isinstance(x, Tensor)]
        types = [x.data for x in operands if x.data]
        data = min(types, key=lambda dtype: FORMATS[dtype].digits, default=None)
        values = rule.forward(filled(args, Tensor, lambda x: x.value))
        results = tuple(self.constant(np.asarray(x)) for x in values)
        for tensor in results:
            tensor.data = data if tensor.floating else None
        self.nodes.append(Node(rule, args, results, self.dtype))
        return results
