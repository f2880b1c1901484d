"""The rules that both frameworks need, for calls that are not just one catalogue call."""

from collections.abc import Callable, Sequence
from math import nan
from typing import Any

import numpy as np

from ..call_meta import Unusable
from ..program import Value
from .aliases import overlaid
from .call import Call
from .framework import Rule
from .promotion import is_floating
from .reading import as_operator, numbers
from .refusal import REWRITE


def each(names: str, rule: Rule, prefix: str = "") -> dict[str, Rule]:
    return {prefix + name: rule for name in names.split()}


def definitions(table: dict[str, Callable[..., Any]]) -> dict[str, Rule]:
    """Make rules of functions that compute a call's result in other calls of the framework.

    A key has all the names of one function. The in-place forms need no entries.
    """

    def rule_of(function: Callable[..., Any]) -> Rule:
        return lambda call: call.defined_by(function, *call.args, **call.kwargs)

    return {name: rule_of(function) for names, function in table.items() for name in names.split()}


def replaced_by(function: Callable[..., Any]) -> Rule:
    """Run a function in place of the call. It may write to tensors, or return Python data."""
    return lambda call: call.instead(function, *call.args, **call.kwargs)


def refused(reason: str) -> Rule:
    return lambda call: call.refuse(reason)


def free(call: Call) -> Any:
    """The call asks about a shape, a type or the like, and never about values."""
    return call.function(*call.args, **call.kwargs)


def reads(call: Call) -> Any:
    """The call gives a tensor's values to Python."""
    for x in call.tensors:
        call.read(x)
    return call.result


def copies(call: Call) -> Any:
    """The result has the first tensor's values, perhaps in another type or on another device."""
    return call.gives(call.value(call.tensors[0])) if call.outputs else call.result


def detaches(call: Call) -> Any:
    return call.gives(call.tracer.builder.detach(call.value(call.tensors[0])), detached=True)


def detaches_in_place(call: Call) -> Any:
    x, tracer = call.args[0], call.tracer
    tracer.bind(x, tracer.layout(x), tracer.builder.detach(call.value(x)), [])
    return x


def replaces_data(call: Call) -> None:
    tracer, (x, data) = call.tracer, call.args
    old, new = tracer.current(x), call.value(data)
    if old in tracer.builder.tracked and (old.dtype, old.shape) != (new.dtype, new.shape):
        call.refuse("it changes the shape or the type of a tensor that needs a gradient.")
    tracer.save(x)
    before = tracer.slots[id(x)]
    call.function(x, data)
    tracer.move(x, before, tracer.layout(x), tracer.builder.overwritten(old, new), [])


def constant(call: Call) -> Any:
    """The call makes a tensor of Python data, which may hold tensors."""
    for x in call.tensors:
        if all(x is not target for target in call.targets):
            call.read(x)
    return made_of_data(call)


def made_of_data(call: Call) -> Any:
    """The result does not depend on the values of any tensor."""
    pairs = zip(call.outputs, call.layouts, strict=True)
    values = call.tracer.framework.values
    return call.gives(*(call.tracer.builder.constant(values(x), at.dtype) for x, at in pairs))


def converts(rule: Rule, *names: str) -> Rule:
    """The call takes a tensor, to which `rule` applies, or Python data."""

    def convert(call: Call) -> Any:
        is_tensor = call.tracer.framework.is_tensor(call.argument(0, *names))
        return rule(call) if is_tensor else constant(call)

    return convert


def filled(call: Call, number: Any) -> Any:
    (layout,) = call.layouts
    dtype, shape = layout.dtype, layout.shape
    number = (
        float(number) if is_floating(dtype) else bool(number) if dtype == "bool" else int(number)
    )
    args = {"size": shape, "fill_value": number, "dtype": dtype}
    return call.gives(*call.tracer.builder.step("full", args, [(dtype, shape)]))


def read_sizes(call: Call) -> None:
    like = "like" in call.name or "new_" in call.name or call.targets
    for x in call.tensors[1 if like else 0 :]:
        call.read(x)


def fills(number: int) -> Rule:
    def fill(call: Call) -> Any:
        read_sizes(call)
        return filled(call, number)

    return fill


def fills_with(place: int, *names: str) -> Rule:
    def fill(call: Call) -> Any:
        read_sizes(call)
        number = call.argument(place, *names)
        is_tensor = call.tracer.framework.is_tensor(number)
        return filled(call, np.ravel(call.read(number))[0] if is_tensor else number)

    return fill


def empty(call: Call) -> Any:
    """An element that is never written is NaN, so that it cannot pass for a result."""
    read_sizes(call)
    number = nan if is_floating(call.layouts[0].dtype) else 0
    call.tracer.framework.fill(call.outputs[0], number)
    return filled(call, number)


def assigns(*names: str) -> Rule:
    """The call broadcasts its second argument into its first."""

    def assign(call: Call) -> Any:
        source = call.argument(1, *names)
        if not call.tracer.framework.is_tensor(source):
            return filled(call, source)
        value, shape = call.value(source), call.layouts[0].shape
        return call.gives(call.tracer.builder.expand(value, shape))

    return assign


def by_address(call: Call) -> Any:
    """The results are views of the first tensor, so their strides say which elements they have."""
    x, builder = call.tensors[0], call.tracer.builder
    value, base = call.value(x), call.tracer.layout(x)
    values = []
    view: Value | None
    for layout in call.layouts:
        if 0 in layout.shape:
            view = builder.apply("full", layout.dtype, layout.shape, layout.shape, 0, layout.dtype)
        elif layout[:2] != base[:2] or not (view := overlaid(builder, layout, None, base, value)):
            call.refuse(f"its result is not a view of just its tensor's elements. {REWRITE}")
        values.append(view)
    return call.gives(*values)


def index_item(call: Call, item: Any) -> Any:
    is_tensor = call.tracer.framework.is_tensor
    if isinstance(item, slice):
        ends = numbers(call, (item.start, item.stop, item.step))
        return slice(*ends)
    if is_tensor(item):
        value = call.value(item)
        if value.dtype == "uint8":
            return call.tracer.builder.cast(value, "bool")
        # One integer selects a view, as a Python integer does.
        return call.read(item) if not value.shape and "int" in value.dtype else value
    if isinstance(item, bool | list | tuple | range | np.ndarray | np.bool_):
        array = np.array(numbers(call, item))
        return call.tracer.builder.constant(array if array.dtype == bool else array.astype("int64"))
    return item if item is None or item is Ellipsis else item.__index__()


def indexes(as_tuple: Callable[[Any], Sequence[Any]]) -> Rule:
    """Trace `x[i]` and `x[i] = value`. `as_tuple` splits an index as the framework does."""

    def index(call: Call) -> Any:
        x, given, *assigned = call.args
        try:
            indices = tuple(index_item(call, item) for item in as_tuple(given))
        except (AttributeError, TypeError, Unusable, ValueError):
            call.refuse_if_valid(f"its index is of an unknown kind. {REWRITE}")
        if any(isinstance(item, slice) and (item.step or 1) < 0 for item in indices):
            # Only Paddle takes these.
            if assigned:
                call.refuse_if_valid("it assigns to a slice that runs backwards. Use flip.")
            return by_address(call)
        args = {"input": call.value(x), "indices": indices}
        if not assigned:
            return as_operator(call, "getitem", args)
        (value,) = assigned
        if call.tracer.framework.is_tensor(value):
            value = call.value(value)
        elif np.ndim(value):
            value = call.tracer.builder.constant(np.array(value))
        else:
            value = np.asarray(value).item()
        return as_operator(call, "setitem", args | {"value": value})

    return index


def foreach(call: Call, function: Callable[..., Any]) -> Any:
    """Trace a call on lists of tensors as one call for each place in them."""

    def at(place: int, x: Any) -> Any:
        return x[place] if isinstance(x, list | tuple) else x

    results = [
        call.instead(
            function,
            *(at(place, x) for x in call.args),
            **{name: at(place, x) for name, x in call.kwargs.items()},
        )
        for place in range(len(call.args[0]))
    ]
    return call.args[0] if call.name.endswith("_") else tuple(results)
