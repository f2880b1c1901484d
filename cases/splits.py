"""The axes along which each operator's calls split into independent smaller calls.

Digits label batch axes. A function here reads shapes and options, and never a tensor's values.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import gcd, prod
from typing import Any

import numpy as np

from ..engine.large.split import GROUP, Args, Cut, Split
from ..engine.spec import OpSpec
from ..reference.arguments import Call, axis_of, is_floating
from ..reference.contraction import explicit_labels
from ..reference.reducing import Reduction
from . import view_splits

BATCH = "01234567"


def tensors(args: Call) -> dict[str, Any]:
    return {name: x for name, x in args.items() if isinstance(x, np.ndarray)}


def alike(args: Call, labels: str, **more: Any) -> Split:
    """Return the split of a call whose tensors and outputs all have the same labels."""
    return Split(dict.fromkeys([*tensors(args), "out"], labels), labels.replace(".", ""), **more)


def every_axis(args: Call) -> str:
    return BATCH[: max(x.ndim for x in tensors(args).values())]


def elementwise(args: Call) -> Split:
    return alike(args, every_axis(args))


def full(args: Call) -> Split | None:
    rank = len(args["size"])
    return Split({"out": BATCH[:rank]}, size_argument="size") if rank <= len(BATCH) else None


def along_dim(args: Call) -> Split:
    rank, dim = args["input"].ndim, args["dim"]
    axis = axis_of("dim", int(rank not in (0, 1, 3)) if dim is None else dim, rank)
    return alike(args, BATCH[:rank].replace(BATCH[axis], "."))


def reduction(args: Call) -> Split:
    r = Reduction.over(args["input"], args["dim"], args.get("keepdim", False))
    labels = "".join(BATCH[axis] if axis in r.kept else "." for axis in range(len(r.shape)))
    return Split({"input": labels, "out": labels if r.keepdim else labels.replace(".", "")})


def total(args: Call, mean: bool = False) -> Split:
    """A floating sum splits along the axes that it reduces too."""
    split, labels = reduction(args), every_axis(args)
    if args["dtype"] is not None or not is_floating(args["input"]):
        return split

    def terms(call: Args) -> int:
        return Reduction.over(call["input"], call["dim"]).terms

    axes, summed = {**split.axes, "input": labels}, set(labels) - set(split.axes["out"])
    return Split(axes, "".join(sorted(summed)), speed=4, divisor=terms if mean else None)


def matmul(args: Call, first: str = "input", second: str = "other") -> Split:
    a, b = args[first].ndim, args[second].ndim
    batch, rows, columns = BATCH[: max(a, b, 2) - 2], "m" * (a > 1), "n" * (b > 1)
    axes = {first: f"{batch}{rows}k", second: f"{batch}k{columns}", "out": batch + rows + columns}
    return Split(axes, f"{batch}mn", speed=8)


def addmm(args: Call) -> Split:
    return Split({"input": "mn", "mat1": "mk", "mat2": "kn", "out": "mn"}, "mn", speed=8)


def baddbmm(args: Call) -> Split:
    axes = {"input": "0mn", "batch1": "0mk", "batch2": "0kn", "out": "0mn"}
    return Split(axes, "0mn", speed=8)


def einsum(args: Call) -> Split:
    """A call splits along every label, apart from those of a diagonal."""
    terms, out = explicit_labels(args["equation"], [x.ndim for x in args["operands"]])
    diagonals = {label: "." for term in terms for label in term if term.count(label) > 1}
    renamed = str.maketrans({GROUP: "_"} | diagonals)
    axes = {f"operands_{i}": term.translate(renamed) for i, term in enumerate(terms)}
    summed = "".join(sorted(set("".join(axes.values())) - {"."}))
    return Split(axes | {"out": out.translate(renamed)}, summed, speed=8)


def isin(args: Call) -> Split | None:
    """With `assume_unique`, an answer depends on the other elements too."""
    labels = BATCH[: np.ndim(args["elements"])]
    return None if args["assume_unique"] else Split({"elements": labels, "out": labels})


def linear(args: Call) -> Split:
    batch, columns = BATCH[: args["input"].ndim - 1], "n" * (args["weight"].ndim > 1)
    axes = {"input": f"{batch}k", "weight": "nk", "bias": batch + columns, "out": batch + columns}
    return Split(axes, f"{batch}n", speed=8)


def image(args: Call, spatial: int, channels: str) -> str:
    """Label an image's batch axis n, if it has one, and its channels."""
    last = str(args.get("data_format")).endswith("C")
    labels = f"n{'.' * spatial}{channels}" if last else f"n{channels}{'.' * spatial}"
    return labels[-args["input"].ndim :]


def convolution(args: Call) -> Split:
    spatial, groups = args["weight"].ndim - 2, args["groups"]
    inputs, outputs, filters = "c", "o", "co" if "output_padding" in args else "oc"
    if groups != 1:
        inputs, outputs, filters = "g", "g", "g."
    axes = {"input": image(args, spatial, inputs), "out": image(args, spatial, outputs)}
    axes |= {"weight": filters + "." * spatial, "bias": outputs}
    return Split(axes, "no", speed=4, groups=groups, groups_argument="groups")


def planes(spatial: int | None, args: Call) -> Split:
    labels = image(args, args["input"].ndim - 2 if spatial is None else spatial, "c")
    return Split({"input": labels, "out": labels}, speed=2)


def pooling(spec: OpSpec) -> Callable[[Call], Split]:
    return partial(planes, int(spec.name[-2]))


def grid_sample(args: Call) -> Split:
    sides = "." * (args["input"].ndim - 2)
    return Split({"input": f"nc{sides}", "grid": f"n{sides}.", "out": f"nc{sides}"}, "c")


def layer_norm(args: Call) -> Split:
    normalized = np.size(args["normalized_shape"])
    return alike(args, BATCH[: args["input"].ndim - normalized] + "." * normalized)


def channel_norm(args: Call) -> Split:
    """Label the channels, and the batch unless the statistics, or their update, run over it."""
    channels = "g" if "num_groups" in args else "c"
    labels = image(args, args["input"].ndim - 2, channels)
    if args.get("training") or (args.get("use_input_stats") and args["running_mean"] is not None):
        labels = labels.replace("n", ".")
    axes = dict.fromkeys(tensors(args), channels) | {"input": labels, "out": labels}
    return Split(axes, "n", groups=args.get("num_groups", 1), groups_argument="num_groups")


def attention(args: Call) -> Split:
    batch = BATCH[: max(args[name].ndim for name in ("query", "key", "value")) - 2]
    groups = 1
    if args["enable_gqa"]:
        batch, groups = f"{batch[:-1]}g", gcd(args["key"].shape[-3], args["value"].shape[-3])
    axes = dict.fromkeys(("query", "attn_mask", "out"), f"{batch}q.")
    axes |= dict.fromkeys(("key", "value"), f"{batch}..")
    return Split(axes, f"{batch}q", speed=4, groups=groups, adapted=causal_rows)


def causal_rows(args: Args, cut: Cut) -> Args:
    """Write out the rows of a causal mask that belong to a block's queries."""
    if "q" not in cut or args["is_causal"] is not True or args["attn_mask"] is not None:
        return {}
    return {"is_causal": False, "attn_mask": np.arange(args["key"].shape[-2]) <= cut["q"][:, None]}


def embedding(args: Call) -> Split | None:
    if args["max_norm"] is not None:
        return None
    batch = "" if args["scale_grad_by_freq"] else BATCH[: args["input"].ndim]
    return Split({"input": batch, "weight": ".d", "out": f"{batch}d"}, batch, speed=4)


def loss(split: Split, args: Call, divisor: Callable[[Args], Any]) -> Split:
    """Turn the split of the losses themselves into that of their sum or mean."""
    if args["reduction"] == "none":
        return split

    def divisor_of(call: Args) -> Any:
        return 1 if call["reduction"] == "sum" else divisor(call)

    def as_sum(call: Args, cut: Cut) -> Args:
        # A block in which nothing counts has no mean, and still adds to the whole one.
        return {} if np.sum(divisor_of(call), dtype=np.float64) else {"reduction": "sum"}

    split = replace(split, axes={**split.axes, "out": ""})
    return (
        split if args["reduction"] == "sum" else replace(split, divisor=divisor_of, adapted=as_sum)
    )


def elementwise_loss(args: Call, weighted_mean: bool = False) -> Split:
    def divisor(call: Args) -> Any:
        if weighted_mean and call["weight"] is not None:
            return call["weight"]
        shape = np.broadcast_shapes(*(x.shape for x in tensors(call).values()))
        return call["input"].shape[0] if call["reduction"] == "batchmean" else prod(shape)

    return loss(elementwise(args), args, divisor)


def class_loss(args: Call) -> Split | None:
    if (rank := args["input"].ndim) < 2:
        return None
    samples = BATCH[: rank - 1]
    scores = f"0.{samples[1:]}"
    target = scores if args["target"].ndim == rank else samples
    split = Split({"input": scores, "target": target, "out": samples}, samples)
    return loss(split, args, counted_samples)


def counted_samples(args: Args) -> Any:
    x, target, weight = args["input"], args["target"], args["weight"]
    if target.ndim == x.ndim:
        return x.size // x.shape[1]
    kept = target[target != args["ignore_index"]]
    return kept.size if weight is None else weight.take(kept, mode="clip")


Declaration = Callable[[Call], Split | None]
NAMES: list[tuple[str, Declaration]] = [
    ("where masked_fill", elementwise),
    ("softmax log_softmax glu cumsum cumprod cummax cummin logcumsumexp", along_dim),
    ("sort argsort topk", along_dim),
    ("prod amax amin argmax argmin var std logsumexp median nansum nanmean all any", reduction),
    ("full", full),
    ("max min linalg_vector_norm", reduction),
    ("isin", isin),
    ("sum", total),
    ("mean", partial(total, mean=True)),
    ("matmul", matmul),
    ("bmm", partial(matmul, second="mat2")),
    ("addmm", addmm),
    ("baddbmm", baddbmm),
    ("einsum", einsum),
    ("linear", linear),
    ("conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d", convolution),
    ("interpolate upsampling_nearest2d upsampling_bilinear2d", partial(planes, None)),
    ("grid_sample", grid_sample),
    ("layer_norm rms_norm", layer_norm),
    ("batch_norm instance_norm group_norm", channel_norm),
    ("scaled_dot_product_attention", attention),
    ("embedding", embedding),
    ("cross_entropy nll_loss", class_loss),
    ("mse_loss l1_loss", partial(elementwise_loss, weighted_mean=True)),
    ("smooth_l1_loss kl_div soft_margin_loss", elementwise_loss),
    ("binary_cross_entropy binary_cross_entropy_with_logits", elementwise_loss),
]
BY_NAME = {name: declaration for names, declaration in NAMES for name in names.split()}
BY_NAME |= view_splits.BY_NAME


def split_of(spec: OpSpec) -> Declaration | None:
    if spec.elementwise:
        return elementwise
    return pooling(spec) if "_pool" in spec.name else BY_NAME.get(spec.name)
