"""The torch calls that are catalogue calls."""

import inspect
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ..call_meta import Args, Reader, Signatures, Unusable, as_tensor_source, is_default
from ..execute import resolve
from . import ADAPTER

INDEXING = ("input", "dim", "index")
WINDOW = ("kernel_size", "dilation", "padding", "stride")


def unaligned(args: Args) -> None:
    args["align_corners"] = bool(args.get("align_corners"))


def lone_values(args: Args) -> None:
    """torch takes a sequence of one for both axes."""
    for name in ("stride", "padding", "dilation"):
        value: Any = args.get(name)
        if isinstance(value, list | tuple) and len(value) == 1:
            args[name] = value[0]


def reducing(args: Args) -> str | None:
    if (reduce := args.pop("reduce", None)) is None:
        return None
    args["reduce"] = {"add": "sum", "multiply": "prod"}.get(reduce, reduce)
    as_tensor_source(args)
    return "scatter_reduce"


FUNCTIONAL = [
    Reader(
        "grid_sample", ("input", "grid", "mode", "padding_mode", "align_corners"), reread=unaligned
    ),
    Reader("affine_grid", ("theta", "size", "align_corners"), reread=unaligned),
    Reader(
        "conv2d",
        ("input", "weight", "bias", "stride", "padding", "dilation", "groups"),
        reread=lone_values,
    ),
    Reader("unfold", ("input", *WINDOW)),
    Reader("fold", ("input", "output_size", *WINDOW)),
    Reader(
        "interpolate",
        (
            *("input", "size", "scale_factor", "mode", "align_corners"),
            *("recompute_scale_factor", "antialias"),
        ),
    ),
    Reader("one_hot", ("tensor", "num_classes"), aliases={"input": "tensor"}),
]
GATHER = Reader("gather", (*INDEXING, "sparse_grad", "out"))
SCATTERS = [
    Reader(
        "scatter", (*INDEXING, "src", "reduce", "out"), aliases={"value": "src"}, reread=reducing
    ),
    Reader("scatter_add", (*INDEXING, "src", "out")),
    Reader("scatter_reduce", (*INDEXING, "src", "reduce", "include_self", "out")),
]

READERS = {
    **{f"torch.nn.functional.{reader.op}": reader for reader in FUNCTIONAL},
    **{f"{home}.{r.op}": r for home in ("torch", "torch.Tensor") for r in (GATHER, *SCATTERS)},
    **{f"torch.Tensor.{reader.op}_": reader for reader in SCATTERS},
}

NUMPY_WORDS = {"axis": "dim", "keepdims": "keepdim"}
IGNORED = ("inplace", "_stacklevel", "size_average", "reduce", "unbiased", "out")
ALSO_IN_TORCH = ("relu", "sigmoid", "softmax", "log_softmax")
"""Of the rest of `torch.nn.functional`, a namesake in `torch` has another signature."""


def as_common(common: Mapping[str, inspect.Parameter], args: Args) -> None:
    if args.get("size_average") is not None or args.get("reduce") is not None:
        raise Unusable("with size_average or reduce")
    if "unbiased" in args:
        args["correction"] = int(args["unbiased"])
    if "shifts" not in args and isinstance(args.get("dims"), int):
        args["dims"] = (args["dims"],)
    if "groups" in common:
        lone_values(args)
    for name in [n for n in args if n not in common or is_default(args[n], common[n])]:
        del args[name]


def derived_readers(signatures: Signatures) -> Iterator[tuple[str, Reader]]:
    """For the other operators, whose signature is the common one. This imports torch."""
    described = {reader.op for reader in READERS.values()}
    for op, binding in ADAPTER.bindings.items():
        if op in described or binding.layer:
            continue
        common, paths = signatures(op), [binding.path]
        if binding.path == f"torch.{op}" or op in ALSO_IN_TORCH:
            # `x.where(condition, y)` has its tensors in another order.
            methods = [] if op == "where" else [f"torch.Tensor.{op}", f"torch.Tensor.{op}_"]
            paths += [f"torch.{op}", *methods]
        for path in dict.fromkeys(paths):
            try:
                function = resolve(path)
            except AttributeError:
                continue
            own = inspect.signature(function).parameters if is_plain(function) else common
            leading = [name for name, p in own.items() if p.kind != p.KEYWORD_ONLY]
            names = tuple(dict.fromkeys([*own, *common, *IGNORED]))
            reread = partial(as_common, common)
            yield path, Reader(op, names, {}, {}, NUMPY_WORDS, reread, len(leading))


def is_plain(function: Any) -> bool:
    """Whether it is written in Python, and names its parameters as a function does."""
    return inspect.isfunction(function) and "input" in inspect.signature(function).parameters
