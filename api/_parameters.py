"""The parameters of a user's reference: their names, their kinds, and how they are passed."""

import inspect
import keyword
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, Literal, get_origin

from ._described import library_of
from .adapters.hosted import Parameters
from .adapters.native import FLOATS
from .engine.backends.signatures import Passing, binding_error
from .engine.described.patterns import Input, leaves, plain
from .engine.errors import UsageError, unknown
from .engine.outputs import is_forward
from .engine.traced.spec import ProgramSpec
from .engine.vocabulary import DTYPES

Function = Callable[..., Any]
RESERVED = re.compile(
    r"(upstream|grad)(_.*)?|backward|dtype|kernel|vjp|np|jnp|jax|torch|paddle|sys|os|re|pickle|zlib"
    r"|base64|ctypes|got|before|after|places|right|errors|grads|flat|held|attached|call|to_numpy"
    r"|abs|str|dict|zip|sum|map|list|tuple|type|float|print|range"
)
"""Names that mean something else in a case, or in a finding's script."""
PLAIN = (str, bool, int, float, tuple)
POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def declared_by(function: Function) -> list[inspect.Parameter]:
    """Return a function's parameters. A builtin may not tell them."""
    try:
        return list(inspect.signature(entry_point(function)).parameters.values())
    except (TypeError, ValueError):
        return []


def passing_order(
    declared: list[inspect.Parameter], given: list[str]
) -> tuple[list[str], list[str]]:
    """Return the names of `inputs` in the reference's order, and those that it gets by keyword."""
    named = [p for p in declared if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if missing := [p.name for p in named if p.default is p.empty and p.name not in given]:
        raise UsageError(f"`inputs` lacks {', '.join(missing)}, which the reference requires")
    extra = [name for name in given if name not in (p.name for p in named)]
    kinds = {p.kind for p in declared}
    starred = not declared or inspect.Parameter.VAR_POSITIONAL in kinds
    if extra and not starred and inspect.Parameter.VAR_KEYWORD not in kinds:
        raise unknown("parameter of the reference in `inputs`", extra[0], [p.name for p in named])
    positional = [p.name for p in named if p.kind in POSITIONAL]
    count = next((i for i, name in enumerate(positional) if name not in given), len(positional))
    first = positional[:count] + extra * (starred and count == len(positional))
    rest = [
        name for name in (*(p.name for p in named), *extra) if name in given and name not in first
    ]
    return first + rest, rest


def dimensions_in(given: Any) -> list[str]:
    """Return the words of a shape that stands alone or in an `Input`, and so surely is one."""
    shapes = [x.shape for x in leaves(given) if isinstance(x, Input)]
    shapes += [given] * isinstance(given, str)
    return [word for x in shapes for word in (x.split() if isinstance(x, str) else map(str, x))]


def is_tensor(given: Any, parameter: inspect.Parameter | None, dimensions: Collection[str]) -> bool:
    """Tell a shape from other text, such as "mean", by the reference's default and annotation."""
    texts = [x for x in leaves(given) if isinstance(x, str)]
    if any(isinstance(x, Input) for x in leaves(given)):
        return True
    if parameter is not None and texts:
        kind = get_origin(parameter.annotation) or parameter.annotation
        plain_kinds = (str, int, float, Literal, "str", "int", "float")
        if isinstance(parameter.default, PLAIN) or kind in plain_kinds:
            return False
        if "shape" in parameter.name.lower():
            return False
    words = [word for text in texts for word in text.replace(",", " ").split()]
    is_shape = any(word.isdigit() or word in dimensions or word.isupper() for word in words)
    return bool(texts) and (is_shape or not words)


def may_be_floating(given: Any) -> bool:
    if not isinstance(given, Input):
        return isinstance(given, str)
    if given.dtype is None:
        return not isinstance(given.high, str)
    return str(plain(given.dtype)) in FLOATS


def is_dtype(value: Any) -> bool:
    if value is None or isinstance(value, str | int | float | Input) or library_of(value):
        return False
    try:
        return plain(value) in DTYPES
    except UsageError:
        return False


def passing_for(op: ProgramSpec, declared: Parameters | None, in_order: bool) -> Passing:
    """Return how `fn` gets the arguments: as the reference does, or else as it can."""
    definition, reference = op.original, op.original.function
    names, spelt = tuple(definition.names), definition.names
    optional = {p.name for p in declared_by(reference) if p.default is not p.empty}
    positional = len(names) - len(definition.by_name)
    required = next((i for i, name in enumerate(names) if spelt[name] in optional), positional)
    counts = [len(names)] if in_order else [min(required, positional), positional, len(names), 0]
    errors = [
        declared is not None
        and binding_error(declared, names[:n], [spelt[name] for name in names[n:]])
        for n in counts
    ]
    if all(errors):
        raise UsageError(f"fn cannot be called with ({', '.join(spelt.values())}): {errors[0]}")
    count = next(n for n, error in zip(counts, errors, strict=True) if not error)
    return Passing(names[:count], names[count:], spelt, definition.dtype_arguments)


def in_own_words(op: ProgramSpec, where: Callable[[dict[str, Any]], object] | None) -> Any:
    """Give `where` the reference's own names and defaults."""
    parameters = declared_by(op.original.function)
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    return where and (lambda args: where(defaults | op.original.spelt(args)))


def entry_point(function: Function) -> Function:
    """Return what has a function's parameters. For a module, that is its `forward`."""
    function = getattr(function, "_orig_mod", function)
    is_module = hasattr(function, "named_parameters") and not isinstance(function, type)
    return getattr(function, "forward", function) if is_module else function


def in_snake_case(name: str) -> str:
    """Return an operator's name, which is in lower case: `LlamaRMSNorm` gives `llama_rms_norm`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name.strip("<>"))
    return identifier(words).lower()


def identifier(text: str) -> str:
    word = re.sub(r"\W", "_", text, flags=re.ASCII)
    return word if word.isidentifier() else f"arg_{word}"


def free_names(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """Return names for a case's tensors, which cannot be taken for outputs or for each other."""
    found = list(taken)
    start = len(found)
    for name in map(identifier, names):
        reserved = is_forward(name) or RESERVED.fullmatch(name) or keyword.iskeyword(name)
        name = f"arg_{name}" if reserved else name
        while name in found or re.sub(r"_\d+$", "", name) in found:
            name += "_"
        found.append(name)
    return found[start:]
