"""The programs that are smaller than a failing one. The caller drops those that are not valid."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from ...adapters.wire import Ref
from ...reference.arguments import Array, is_floating
from .graph import DATA, FIXED, Graph
from .lowering import Lowering, Operators
from .text import Call


def smaller_graphs(graph: Graph, lowering: Lowering) -> Iterator[Graph]:
    """Yield those with fewer calls first, the shortest of them first, and then smaller shapes."""
    shorter = (without_unused(each, lowering) for each in shortened(graph, lowering))
    yield from sorted((each for each in shorter if 0 < size(each) < size(graph)), key=size)
    for at, call in enumerate(graph.calls):
        for other in plainer(call, lowering.ops):
            calls = (*graph.calls[:at], other, *graph.calls[at + 1 :])
            yield replace(graph, calls=calls)
    yield from cropped(graph)


def plainer(call: Call, ops: Operators) -> Iterator[Call]:
    """Yield a plain operator in the call's place, and then the call with fewer options.

    Where an operator does not matter, the programs of one fault then end up alike.
    """
    for name, parameters in () if call.unpacks else ops.plainest.items():
        if name == call.op:
            break
        for operands in combinations(call.operands.values(), len(parameters)):
            yield replace(
                call, op=name, args=dict(zip(parameters, map(Ref, operands), strict=True))
            )
    for name in sorted(call.args.keys() & ops.load(call.op).defaults.keys()):
        yield replace(call, args={n: x for n, x in call.args.items() if n != name})


def size(graph: Graph) -> float:
    return len(graph.calls) and len(graph.calls) + len(graph.returned) / 100


def shortened(graph: Graph, lowering: Lowering) -> Iterator[Graph]:
    calls, returned = graph.calls, graph.returned
    for name in returned:
        yield replace(graph, returned=(name,))
    # One half of the calls often does, and each attempt may cost a compilation.
    for at in {len(calls) // 2, len(calls) // 4, 3 * len(calls) // 4} - {0}:
        yield given(graph, lowering, [name for call in calls[:at] for name in call.results])
    for at, call in enumerate(calls):
        rest, operands = (*calls[:at], *calls[at + 1 :]), list(call.operands.values())
        if call.target:
            yield replace(graph, calls=rest)
            continue
        yield replace(graph, returned=call.results)
        if not set(call.results) & set(returned):
            yield given(graph, lowering, call.results)
        for operand in dict.fromkeys(operands):
            names = dict.fromkeys(call.results, operand)
            kept = tuple(dict.fromkeys(names.get(name, name) for name in returned))
            kept = tuple(name for name in kept if name not in graph.inputs)
            yield Graph(graph.inputs, tuple(each.renamed(names) for each in rest), kept)
    for name in returned if len(returned) > 2 else ():
        yield replace(graph, returned=tuple(other for other in returned if other != name))


def given(graph: Graph, lowering: Lowering, results: Collection[str]) -> Graph:
    """Make inputs of some results, and leave out the calls that computed them."""
    indices = {
        variable
        for call, case in zip(lowering.calls, lowering.cases, strict=True)
        for name, variable in call.operands.items()
        if case.argument_of(name) not in lowering.ops.load(call.op).data
    }
    names = {name: f"{FIXED if name in indices else DATA} {name}" for name in results}
    inputs = {**graph.inputs, **{names[name]: lowering.array(name) for name in results}}
    calls = tuple(call.renamed(names) for call in graph.calls if not {*call.results} & {*names})
    return Graph(inputs, calls, tuple(name for name in graph.returned if name not in names))


def without_unused(graph: Graph, lowering: Lowering) -> Graph:
    """Leave out the calls that change neither a result nor an input."""

    def memory(name: str) -> str:
        return lowering.variables[name].memory if name in lowering.variables else name

    needed, calls = set(graph.returned), list[Call]()
    for call in reversed(graph.calls):
        seen = {*map(memory, needed), *lowering.inputs}
        if memory(call.target) in seen if call.target else needed & {*call.results}:
            calls.insert(0, call)
            needed.update(call.operands.values())
    if not graph.returned:
        return replace(graph, calls=())
    # The outputs with a gradient must come first.
    order = {name: not is_floating(lowering.array(name)) for name in lowering.variables}
    returned = sorted(graph.returned, key=lambda name: order.get(name, False))
    return Graph(graph.inputs, tuple(calls), tuple(returned))


def cropped(graph: Graph) -> Iterator[Graph]:
    """Cut all axes of one length at once, since they may have to match. Then try each alone."""
    axes = [(name, axis, n) for name, x in graph.inputs.items() for axis, n in enumerate(x.shape)]
    for length in sorted({n for _, _, n in axes if n > 1}, reverse=True):
        alike = [(name, axis) for name, axis, n in axes if n == length]
        ends = (1, 2, length // 2, *([length - 1] if length < 10 else [9, 17]))
        parts = [range(n) for n in ends if n < length] + [range(length // 2, length)]
        for part in dict.fromkeys(parts):
            inputs = cut(graph.inputs, alike, part)
            calls = tuple(resized(call, length, len(part)) for call in graph.calls)
            yield replace(graph, inputs=inputs, calls=calls)
            if calls != graph.calls:
                yield replace(graph, inputs=inputs)
        for each in alike if len(alike) > 1 else ():
            yield replace(graph, inputs=cut(graph.inputs, [each], range(1)))


def cut(
    inputs: Mapping[str, Array], axes: Sequence[tuple[str, int]], part: range
) -> dict[str, Array]:
    found = dict(inputs)
    for name, axis in axes:
        found[name] = found[name].take(part, axis)
    # Indices must stay within what is left.
    indices = (n for n, x in found.items() if n.startswith(FIXED) and x.dtype.kind == "i")
    length = inputs[axes[0][0]].shape[axes[0][1]]
    return found | {n: found[n] % len(part) for n in indices if found[n].max(initial=0) < length}


def resized(call: Call, old: int, new: int) -> Call:
    """Change a length in each argument that lists the lengths of a shape."""

    def changed(name: str, value: Any) -> Any:
        if isinstance(value, list | tuple) and ("shape" in name or "size" in name):
            return type(value)(new if item == old else item for item in value)
        return value

    return replace(call, args={name: changed(name, x) for name, x in call.args.items()})
