"""A generated program as the source of one function, in a framework's own calls."""

from dataclasses import replace

from ...adapters.native import NativeCall, Unsupported
from ...adapters.registry import ADAPTERS
from ...adapters.writes import IN_PLACE, writing
from ..backends.backend import Target, with_refs
from ..case import Case
from ..spec import OpSpec
from .spec import GraphSpec
from .text import Call, with_names


def native_program(target: Target, spec: GraphSpec, case: Case) -> NativeCall:
    """Translate each call by its binding. Raise `Unsupported` if the framework lacks one."""
    found, adapter = spec.answers_for(case.args), ADAPTERS[target.framework]
    graph, lowering = found.graph, found.lowering
    if lowering.promotes and not adapter.promotes:
        raise Unsupported("no operands of different types")
    if lowering.writes_shared and not adapter.shares_memory:
        raise Unsupported("no write to shared memory in a program")
    lines, helpers = [], dict[str, str]()
    for call, own in zip(graph.calls, lowering.cases, strict=True):
        op = spec.ops.load(call.op)
        try:
            native = native_call(target, op, call, own)
        except Unsupported:
            raise Unsupported("no counterpart of one of its calls") from None
        if native.wrapper:
            # The wrappers of two operators may have one name.
            name = native.wrapper_name
            renamed = native.wrapper.replace(f"def {name}(", f"def {name}_{len(helpers)}(")
            native = replace(native, wrapper=helpers.setdefault(native.wrapper, renamed))
        names = call.operands
        args, kwargs = with_names(native.args, names), with_names(native.kwargs, names)
        printed = target.printed(op, replace(native, args=args, kwargs=kwargs))
        # Where a tensor is a value, as in a static graph, a write gives a new one.
        rebinds = f"{call.target} = " if call.target and not adapter.shares_memory else ""
        lines.append(f"{call.assignment or rebinds}{printed.source}")
    lines.append(f"return ({', '.join(graph.returned)}{',' * (len(graph.returned) == 1)})")
    function = f"def program({', '.join(graph.inputs)}):" + "".join(f"\n    {x}" for x in lines)
    source = "\n\n\n".join([*helpers.values(), function]) + "\n\n"
    inputs = tuple(case.tensors[name] for name in graph.inputs)
    return NativeCall(
        target.framework, inputs, {}, wrapper=source, mutates=tuple(spec.updated(case))
    )


def native_call(target: Target, op: OpSpec, call: Call, case: Case) -> NativeCall:
    adapter, native = ADAPTERS[target.framework], with_refs(target, op, replace(case, layouts={}))
    if native.first_only and call.unpacks:
        raise Unsupported("it has only the first result")
    if call.target and native.wrapper and adapter.shares_memory:
        # The wrapper only makes a copy for the function that works in place.
        return replace(native, wrapper="")
    return writing(native, adapter.writes.get(op.name, {}), IN_PLACE, {}) if call.target else native
