"""The torch calls that are catalogue calls."""

from typing import Any

from ..sketch import Args, Reader, as_tensor_source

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
