"""For each operator, how a call that has only shapes becomes a case."""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from ...reference.arguments import integer
from ..catalogue import FAMILIES, FAMILY_OF
from . import fillers, work
from .fillers import below, classes, indices, labels, points, signs, transforms, uniform
from .filling import PER_ELEMENT, Args, Filler, Filling
from .work import elements, joint, product


def sizes(args: Args, count: int) -> list[Any]:
    return [12, 7, 5, 3, 2][:count]


def grid_size(args: Args, count: int) -> list[Any]:
    return [*args["theta"].shape[:1], 2, 5, 7, 4][:count]


def sized(count: work.Work = lambda args: 0, **tensors: Filler) -> Filling:
    return Filling(elements(count), tensors, numbers=("repeats", "input_lengths", "target_lengths"))


def pooling(name: str) -> Filling:
    rank = int(name[-2])
    if "unpool" not in name:
        return sized(partial(work.taps, rank))
    pixels = below(lambda args: prod(fillers.unpooled_sides(args, rank)))
    return sized(partial(work.unpooled, rank), indices=pixels)


def along(args: Args) -> int:
    sides = args["input"].shape or (1,)
    return int(prod(sides) if args["dim"] is None else sides[args["dim"]])


def shape(args: Args, *names: str) -> list[tuple[int, ...]]:
    return [args[name].shape for name in names]


RESIZE = Filling(
    work.resize_work,
    shapes={"size": sizes, "scale_factor": lambda a, count: [2, 1.5, 3, 1, 1][:count]},
)
BROADCASTING = partial(sized, work.broadcast)
POSITIVE, SHARES, MASK = uniform(1, 4), uniform(0.02, 0.98), below(lambda args: 2)

FILLINGS = {
    **dict.fromkeys(FAMILY_OF, sized()),
    "grid_sample": Filling(work.sampling_work, {"grid": points}),
    "affine_grid": Filling(work.affine_work, {"theta": transforms}, {"size": grid_size}),
    **{n: Filling(partial(work.conv_work, int(n[-2]))) for n in FAMILIES["conv"] if "conv" in n},
    "unfold": Filling(work.unfold_work),
    "fold": Filling(work.fold_work),
    **dict.fromkeys(FAMILIES["resize"], RESIZE),
    **dict.fromkeys(FAMILIES["indexing"], Filling(work.indexing_work, {"index": indices})),
    "one_hot": Filling(
        lambda a: PER_ELEMENT * (a["tensor"].size + 1) * classes(a), {"tensor": labels}
    ),
    **{name: pooling(name) for name in FAMILIES["pooling"]},
    "pad": sized(work.padded),
    **dict.fromkeys(("batch_norm", "instance_norm"), sized(running_var=POSITIVE)),
    "local_response_norm": sized(lambda a: a["input"].size * integer("size", a["size"]) // 4),
    **dict.fromkeys((*FAMILIES["loss"], *FAMILIES["binary"]), BROADCASTING()),
    **dict.fromkeys(("cross_entropy", "nll_loss"), sized(target=fillers.targets)),
    "binary_cross_entropy": sized(input=SHARES, target=SHARES),
    **dict.fromkeys(("binary_cross_entropy_with_logits", "kl_div"), BROADCASTING(target=SHARES)),
    **dict.fromkeys(("margin_ranking_loss", "soft_margin_loss"), BROADCASTING(target=signs)),
    "cosine_embedding_loss": sized(lambda a: joint(*shape(a, "input1", "input2")), target=signs),
    "ctc_loss": sized(
        lambda a: prod(a["log_probs"].shape[:-1]) * (2 * a["targets"].shape[-1] + 1),
        log_probs=fillers.log_probabilities,
        targets=fillers.symbols,
        input_lengths=fillers.input_lengths,
        target_lengths=fillers.target_lengths,
    ),
    "matmul": sized(work.matmul),
    "bmm": sized(lambda a: product(*shape(a, "input", "mat2"))),
    "addmm": sized(lambda a: product(*shape(a, "mat1", "mat2"))),
    "linear": Filling(lambda a: PER_ELEMENT * product(a["input"].shape, a["weight"].shape[::-1])),
    "bilinear": sized(
        lambda a: prod(a["input1"].shape[:-1]) * (a["weight"].size // 4 + len(a["weight"]))
    ),
    "outer": sized(lambda a: a["input"].size * a["vec2"].size),
    "kron": sized(lambda a: a["input"].size * a["other"].size),
    "cdist": sized(lambda a: product(a["x1"].shape, a["x2"].mT.shape) * (a["x1"].shape[-1] + 1)),
    **dict.fromkeys(("cross", "cosine_similarity", "where"), BROADCASTING()),
    "scaled_dot_product_attention": sized(work.attention, attn_mask=fillers.attending),
    **dict.fromkeys(
        ("index_select", "index_add", "index_fill"),
        sized(lambda a: a["index"].size * work.across(a), index=below(along)),
    ),
    "take": sized(index=below(lambda a: prod(a["input"].shape))),
    "take_along_dim": BROADCASTING(indices=below(along)),
    **dict.fromkeys(("masked_fill", "masked_select"), BROADCASTING(mask=MASK)),
    "masked_scatter": BROADCASTING(mask=fillers.few_enough),
    "embedding": sized(
        lambda a: a["input"].size * prod(a["weight"].shape[1:]),
        input=below(lambda a: prod(a["weight"].shape[:1])),
    ),
    "searchsorted": sized(sorted_sequence=fillers.ascending, sorter=fillers.in_order),
    "bucketize": sized(boundaries=fillers.ascending),
    "bincount": sized(
        lambda a: integer("minlength", a["minlength"]), input=below(lambda a: fillers.CLASSES)
    ),
    "tile": sized(lambda a: a["input"].size * prod(integer("dims", n) for n in a["dims"])),
    "repeat_interleave": sized(work.repeated, repeats=fillers.repeats),
    "diag_embed": sized(
        lambda a: (
            prod(a["input"].shape[:-1])
            * (prod(a["input"].shape[-1:]) + abs(integer("offset", a["offset"]))) ** 2
        )
    ),
    "quantile": sized(lambda a: a["input"].size * np.size(a["q"]), q=SHARES),
    **dict.fromkeys(
        ("sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acosh"), sized(input=POSITIVE)
    ),
    **dict.fromkeys(("asin", "acos", "atanh", "erfinv", "logit"), sized(input=SHARES)),
    **dict.fromkeys(("div", "remainder", "floor_divide"), BROADCASTING(other=POSITIVE)),
    "pow": BROADCASTING(input=POSITIVE, exponent=POSITIVE),
}
