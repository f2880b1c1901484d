"""The call lines of PaddleAPITest, such as `paddle.abs(Tensor([2, 3],"float32"), )`.

Python's parser makes a tree of a line, and only the forms named here are read. Nothing is run.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

from ...adapters.call_meta import CallMeta, Reader, Signatures, TensorMeta, Unusable
from ...adapters.paddle.inverse import FUNCTION_OF, inverse_reader
from ...adapters.paddle.readers import READERS
from .sheet import LONGEST_LINE, Line, Sheet

DEEPEST = 6
HEAD = re.compile(r"\s*(paddle(?:\s*\.\s*\w+)+)\s*\(", re.IGNORECASE | re.ASCII)
ANY_CALL = re.compile(r"^[ \t]*paddle ?\.", re.IGNORECASE | re.MULTILINE)
EMPTY_LIST = re.compile(r"\blist\s*\[\s*\]", re.IGNORECASE)
KNOWN = {path.lower(): path for path in (*FUNCTION_OF, *READERS)}
WORDS = {"true": True, "false": False, "none": None, "inf": math.inf, "nan": math.nan}
WORDS |= {"math.inf": math.inf, "math.nan": math.nan}


def has_call_lines(text: str) -> bool:
    return ANY_CALL.search(text) is not None


def read_call_lines(signatures: Signatures, file: str, text: str, sheet: Sheet) -> None:
    @cache
    def reader_of(path: str) -> Reader:
        return READERS.get(path) or inverse_reader(path, signatures)

    distinct: dict[str, list[int]] = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line and not line.startswith("#"):
            distinct.setdefault(line, []).append(number)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for line, numbers in distinct.items():
            try:
                sheet.lines.append(Line(file, numbers, sketch_of(line, reader_of), len(numbers)))
            except Unusable as reason:
                sheet.unusable[file, str(reason)] += numbers


def sketch_of(line: str, reader_of: Callable[[str], Reader]) -> CallMeta:
    """Raises `Unusable`."""
    if len(line) > LONGEST_LINE:
        raise Unusable(f"longer than {LONGEST_LINE:,} characters")
    if (head := HEAD.match(line)) is None:
        raise Unusable("not a call of Paddle")
    path = "".join(head[1].split())
    if path.lower() not in KNOWN:
        raise Unusable(f"{path[:100]} is not in the catalogue")
    try:
        call = ast.parse("f(" + EMPTY_LIST.sub("[]", line[head.end() :]), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise Unusable(f"cannot be parsed: {getattr(error, 'msg', error)}") from None
    except (RecursionError, MemoryError):
        raise Unusable(f"nested more than {DEEPEST} deep") from None
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise Unusable("more than a single call")
    keywords = {str(keyword.arg).lower(): value_of(keyword.value) for keyword in call.keywords}
    if len(keywords) < len(call.keywords):
        raise Unusable("invalid call: a keyword is given twice")
    return reader_of(KNOWN[path.lower()]).read([value_of(node) for node in call.args], keywords)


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
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.Call(function, given, []):
            return made(name_of(function), given, depth + 1)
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
        case _ if name_of(node).lower() in WORDS:
            return WORDS[name_of(node).lower()]
    raise Unusable("an argument is not a plain value")


def made(name: str, given: list[ast.expr], depth: int) -> Any:
    kind = name.lower()
    if kind == "dtype" and len(given) == 1 and name_of(given[0]):
        return name_of(given[0]).rpartition(".")[2].lower()
    if kind not in ("tensor", "tuple", "paddle.size"):
        raise Unusable(f"its operator takes no {name[:40] or 'such call'}(…)")
    match kind, [value_of(item, depth) for item in given]:
        case "tuple", items:
            return tuple(items)
        case "paddle.size", [list(shape)]:
            return shape
        case "tensor", [list(shape) | tuple(shape), str(dtype)] if {*map(type, shape)} <= {int}:
            # The lines are run backward as well.
            dtype = dtype.strip().lower()
            return TensorMeta(dtype, tuple(shape), gradient="float" in dtype)
    raise Unusable('a tensor must be written Tensor([2, 3], "float32")')
