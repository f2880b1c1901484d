"""Parse the call lines of PaddleAPITest, such as `paddle.abs(Tensor([2, 3],"float32"), )`.

Python's parser makes a tree of a line, and only the forms named here are read. Nothing is run, and
Paddle need not be installed.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable
from types import EllipsisType
from typing import Any

from ..call_meta import CallMeta, Signatures, TensorMeta, Unusable
from ..spelling import Spelling, spelling
from .readers import call_readers, in_usual_case

DEEPEST = 6
HEAD = re.compile(r"\s*(paddle(?:\s*\.\s*\w+)+)\s*\(", re.IGNORECASE | re.ASCII)
ANY_CALL = re.compile(r"^[ \t]*paddle ?\.", re.IGNORECASE | re.MULTILINE)
EMPTY_LIST = re.compile(r"\blist\s*\[\s*\]", re.IGNORECASE)
CONSTANTS: dict[str, Any] = {
    "true": True,
    "false": False,
    "none": None,
    "inf": math.inf,
    "nan": math.nan,
}
CONSTANTS |= {"math.inf": math.inf, "math.nan": math.nan, "ellipsis": ...}


def has_call_lines(text: str) -> bool:
    return ANY_CALL.search(text) is not None


def line_parser(signatures: Signatures) -> Callable[[str], CallMeta]:
    """Return a function that reads one line as a catalogue call, or raises `Unusable`."""
    readers = {path.lower(): reader for path, reader in call_readers(signatures).items()}

    def parse(line: str) -> CallMeta:
        if (head := HEAD.match(line)) is None:
            raise Unusable("not a call of Paddle")
        path = "".join(head[1].split())
        if path.lower() not in readers:
            raise Unusable(f"{path[:100]} is not in the catalogue")
        reader = readers[path.lower()]
        spell = spelling([*reader.aliases, *reader.parameters])
        (call,) = reader.read_all(*arguments_in(line[head.end() :], spell), in_usual_case)
        return call.essential

    return parse


def arguments_in(text: str, spell: Spelling) -> tuple[list[Any], dict[str, Any]]:
    """Parse what follows a call's opening bracket."""
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse("f(" + EMPTY_LIST.sub("[]", text), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise Unusable(f"cannot be parsed: {getattr(error, 'msg', error)}") from None
    except (RecursionError, MemoryError):
        raise Unusable(f"nested more than {DEEPEST} deep") from None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise Unusable("more than a single call")
    keywords = {spell(str(keyword.arg)): value_of(keyword.value) for keyword in call.keywords}
    if len(keywords) < len(call.keywords):
        raise Unusable("invalid call: a keyword is given twice")
    return [value_of(node) for node in call.args], keywords


def name_of(node: ast.expr) -> str:
    match node:
        case ast.Name(name):
            return name
        case ast.Attribute(ast.Name(module), name):
            return f"{module}.{name}"
    return ""


def value_of(node: ast.expr, depth: int = 0) -> Any:
    if depth > DEEPEST:
        raise Unusable(f"nested more than {DEEPEST} deep")
    match node:
        case ast.Constant(None | int() | float() | str() | EllipsisType() as value):
            return value
        case ast.Call(function, given, []):
            return constructed(name_of(function), given, depth + 1)
        case ast.List(items):
            return [value_of(item, depth + 1) for item in items]
        case ast.Tuple(items):
            return tuple(value_of(item, depth + 1) for item in items)
        case ast.Subscript(kind, inside) if name_of(kind).lower() == "list":
            items = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            return [value_of(item, depth + 1) for item in items]
        case ast.UnaryOp(ast.USub(), operand):
            if isinstance(number := value_of(operand, depth + 1), int | float):
                return -number
        case _ if name_of(node).lower() in CONSTANTS:
            return CONSTANTS[name_of(node).lower()]
    raise Unusable("an argument is not a plain value")


def constructed(name: str, given: list[ast.expr], depth: int) -> Any:
    """Return the value of a nested call, such as `Tensor([2, 3], "float32")` or `tuple(1, 2)`."""
    kind = name.lower()
    if kind in ("dtype", "vartype", "type") and len(given) == 1 and name_of(given[0]):
        return name_of(given[0]).rpartition(".")[2].lower()
    if kind not in ("tensor", "tuple", "paddle.size", "slice"):
        raise Unusable(f"its operator takes no {name[:40] or 'such call'}(…)")
    match kind, [value_of(item, depth) for item in given]:
        case "tuple", items:
            return tuple(items)
        case "slice", items:
            if not 0 < len(items) < 4 or not {*map(type, items)} <= {int, type(None)}:
                raise Unusable("a slice must have one to three integers")
            return slice(*items)
        case "paddle.size", [list(shape)]:
            return shape
        case "tensor", [list(shape) | tuple(shape), str(dtype)] if {*map(type, shape)} <= {int}:
            # PaddleAPITest runs the backward pass of every line.
            dtype = dtype.strip().lower()
            return TensorMeta(dtype, tuple(shape), gradient="float" in dtype)
    raise Unusable('a tensor must be written Tensor([2, 3], "float32")')
