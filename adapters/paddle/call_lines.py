"""Parse the call lines of PaddleAPITest, such as `paddle.abs(Tensor([2, 3],"float32"), )`.

Python's parser makes a tree of a line, and only the forms named here are read. The text is never
run, and Paddle need not be installed.
"""

import ast
import math
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import EllipsisType
from typing import Any

from ..call_meta import WITHOUT_EFFECT, Args, CallMeta, CallReader, Signatures, TensorMeta, Unusable
from ..native import INEXACT
from ..spelling import Spelling, spelling
from . import ADAPTER
from .as_written import as_written
from .option_tensors import as_numbers, with_values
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
NO_OPERATORS = {
    "it computes no tensor from its data": "broadcast_shape broadcast_shapes shape rank numel dim "
    "ndimension element_size __len__ is_complex is_empty is_floating_point is_integer is_tensor "
    "tolist item numpy detach cpu cuda __bool__ __nonzero__ __int__ __float__ __index__",
    "the values of its result are not defined": "empty empty_like new_empty",
    "its result is random": "bernoulli binomial exponential_ gumbel_softmax log_normal multinomial "
    "normal normal_ poisson rand rand_like randint randint_like randn randn_like randperm "
    "standard_gamma standard_normal uniform uniform_",
}
"""Why some functions cannot join the catalogue."""


def has_call_lines(text: str) -> bool:
    return ANY_CALL.search(text) is not None


def line_parser(signatures: Signatures) -> Callable[[str], CallMeta]:
    """Return a function that reads one line as a catalogue call, or raises `Unusable`."""
    readers = call_readers(signatures)
    # `t` is a function, and `T` only a property.
    paths = {path.lower(): path for path in sorted(readers)}

    def parse(line: str) -> CallMeta:
        if (head := HEAD.match(line)) is None:
            raise Unusable("not a call of Paddle")
        given = "".join(head[1].split())
        if (path := given if given in readers else paths.get(given.lower())) is None:
            raise Unusable(not_in_the_catalogue(given))
        reader = readers[path]
        spell = spelling([*reader.aliases, *reader.parameters])
        args, kwargs = prepared(path, reader, *arguments_in(line[head.end() :], spell))
        (whole,) = reader.read_all(args, kwargs, as_numbers)
        kwargs = {keyword: x for keyword, x in kwargs.items() if keyword not in WITHOUT_EFFECT}
        bound = is_bound(path, whole.essential.op, readers)
        in_place = reader.in_place or dict(zip(reader.parameters, args, strict=False)).get(
            "inplace"
        )
        written = as_written(
            path, args, kwargs, whole, in_place=bool(in_place), has_own_binding=bound
        )
        return replace(whole.essential, written=written)

    return parse


def not_in_the_catalogue(path: str) -> str:
    name = path.rpartition(".")[2].lower()
    why = next((why for why, names in NO_OPERATORS.items() if name in names.split()), "")
    why = "opdiff has no sparse tensors" if ".sparse." in path.lower() else why
    return f"{path[:100]} is not in the catalogue{', since ' * bool(why)}{why}"


def prepared(
    path: str, reader: CallReader, args: list[Any], kwargs: Args
) -> tuple[list[Any], Args]:
    """Put words into their usual case, and give values to the tensors that only spell an option."""

    def plain(name: str, value: Any) -> Any:
        return with_values(path.rpartition(".")[2], name, in_usual_case(name, value))

    names = [*reader.parameters, *[""] * len(args)]
    return list(map(plain, names, args)), {name: plain(name, x) for name, x in kwargs.items()}


def is_bound(path: str, op: str, readers: Mapping[str, CallReader]) -> bool:
    """Say whether a path is a name, a method or an operator of the function bound to `op`."""
    if (binding := ADAPTER.bindings.get(op)) is None:
        return False
    own, name = [each.path for each in (binding, *binding.also_read)], path.rpartition(".")[2]
    return name.endswith("__") or any(
        each.endswith(f".{name}")
        or (each in readers and readers[each].to_common is readers[path].to_common)
        for each in own
    )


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
    if kind == "complex":
        raise Unusable("opdiff has no complex Python numbers")
    if kind not in ("tensor", "tuple", "paddle.size", "slice"):
        raise Unusable(f"its operator takes no {name[:40] or 'such call'}(…)")
    match kind, [value_of(item, depth) for item in given]:
        case "tuple", items:
            return tuple(items)
        case "slice", items:
            if TensorMeta in map(type, items):
                raise Unusable("an end of a slice is a tensor, and its value is not known")
            if not 0 < len(items) < 4 or not {*map(type, items)} <= {int, type(None)}:
                raise Unusable("a slice must have one to three integers")
            return slice(*items)
        case "paddle.size", [list(shape)]:
            return shape
        case "tensor", [list(shape) | tuple(shape), str(dtype)] if {*map(type, shape)} <= {int}:
            # PaddleAPITest runs the backward pass of every line.
            dtype = in_usual_case("dtype", dtype)
            return TensorMeta(dtype, tuple(shape), gradient=dtype in INEXACT)
    raise Unusable('a tensor must be written Tensor([2, 3], "float32")')
