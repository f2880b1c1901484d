"""A generated program as lines of text, which are parsed and never run."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...adapters.native import items_of
from ...adapters.spelling import spelling
from ...adapters.wire import Ref
from ..backends.source import arguments_source
from ..errors import UsageError
from ..spec import OpSpec

MOST_LINES, LONGEST_LINE = 64, 1000
RESULT = re.compile(r"v\d{1,4}")
WRITES = "_"
"""Ends the name of a call that writes its result to its first argument."""


@dataclass(frozen=True)
class Call:
    op: str
    args: Mapping[str, Any]
    """The arguments in the common signature, with a `Ref` for each tensor."""
    results: tuple[str, ...] = ()
    """A call that writes to its first argument has none."""
    unpacks: bool = False
    """Whether the operator returns a tuple."""

    @property
    def operands(self) -> dict[str, str]:
        """The variable behind each tensor. Those in a list are `name_0`, `name_1`, and so on."""
        return {name: x.name for name, x in items_of(self.args) if isinstance(x, Ref)}

    @property
    def target(self) -> str | None:
        return None if self.results else next(iter(self.operands.values()), "")

    def renamed(self, names: Mapping[str, str]) -> "Call":
        results = tuple(names.get(name, name) for name in self.results)
        return replace(self, args=with_names(self.args, names), results=results)

    @property
    def assignment(self) -> str:
        comma = "," * (self.unpacks and len(self.results) == 1)
        return f"{', '.join(self.results)}{comma} = " if self.results else ""


def with_names(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {key: with_names(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_names(item, names) for item in value)
    return Ref(names.get(value.name, value.name)) if isinstance(value, Ref) else value


def lines_of(calls: Sequence[Call], returned: Sequence[str]) -> Iterator[str]:
    for call in calls:
        first = [name for name, x in call.args.items() if isinstance(x, Ref) and name == "input"]
        named = {name: x for name, x in call.args.items() if name not in first}
        # Another parameter may come before `input`, as the condition of `where` does.
        leads = first and first[0] == next(iter(call.args))
        text = arguments_source((call.args["input"],), named) if leads else ""
        name = call.op + WRITES * (not call.results)
        yield f"{call.assignment}{name}({text or arguments_source((), call.args)})"
    yield f"return {', '.join(returned)}"


def parsed(lines: Any, load: Callable[[str], OpSpec]) -> tuple[list[Call], tuple[str, ...]]:
    """Return the calls and the variables that are returned, or raise `ValueError`."""
    if not isinstance(lines, list | tuple) or not all(isinstance(line, str) for line in lines):
        raise ValueError("`calls` must be a list of lines")
    lines = [line.strip() for line in lines if line.strip()]
    if len(lines) > MOST_LINES or any(len(line) > LONGEST_LINE for line in lines):
        raise ValueError(f"a program has at most {MOST_LINES} lines of {LONGEST_LINE} characters")
    if not (last := re.fullmatch(r"return\s([\w\s,]+)", "".join(lines[-1:]).lower())):
        raise ValueError("the last line of a program must be like `return v0, v1`")
    calls = []
    for line in lines[:-1]:
        try:
            calls.append(call_of(line, load))
        except (SyntaxError, ValueError, TypeError, UsageError, RecursionError) as error:
            raise ValueError(f"cannot read the line {line!r:.80}: {error}") from None
    return calls, tuple(last[1].replace(",", " ").split())


def call_of(line: str, load: Callable[[str], OpSpec]) -> Call:
    names: list[ast.expr]
    match ast.parse(line).body:
        case [ast.Assign([ast.Tuple(names)], ast.Call(ast.Name(name)) as call)] if names:
            unpacks = True
        case [ast.Assign([only], ast.Call(ast.Name(name)) as call)]:
            names, unpacks = [only], False
        case [ast.Expr(ast.Call(ast.Name(name)) as call)] if name.endswith(WRITES):
            name, names, unpacks = name.removesuffix(WRITES), [], False
        case _:
            raise ValueError("it must be like `v1 = add(v0, other=x_1)` or `add_(v0, other=1)`")
    op, results = load(name.lower()), tuple(ast.unparse(each).lower() for each in names)
    if not all(map(RESULT.fullmatch, results)):
        raise ValueError("a result is named v0, v1, and so on")
    if op.composed or not op.built_in or len(call.args) > len(op.parameters):
        raise ValueError("it is no call of a built-in operator")
    spell = spelling(op.parameters)
    given = dict(zip(op.parameters, call.args, strict=False))
    given |= {spell(str(keyword.arg)): keyword.value for keyword in call.keywords}
    if odd := given.keys() - op.parameters.keys():
        raise ValueError(f"{op.name} has no parameter {min(odd)}")
    return Call(op.name, op.trimmed({n: value_of(x) for n, x in given.items()}), results, unpacks)


def value_of(node: ast.expr) -> Any:
    match node:
        case ast.Call(ast.Name("slice"), parts, []):
            return slice(*map(ast.literal_eval, parts))
        case ast.Call(ast.Name("float"), [ast.Constant(str(text))], []):
            return float(text)
        case ast.Name(name):
            return Ref(name.lower())
        case ast.List(items):
            return list(map(value_of, items))
        case ast.Tuple(items):
            return tuple(map(value_of, items))
    value = ast.literal_eval(node)
    if not (isinstance(value, str | int | float) or value in (None, ...)):
        raise ValueError(f"{value!r:.40} cannot be an argument")
    return value
