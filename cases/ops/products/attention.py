"""scaled_dot_product_attention."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import isqrt, prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place, table
from ....engine.memory_estimates import broadcast_size, elements
from ....engine.options import Options, Row
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, KnownValue, OpSpec
from ....reference import attention as reference
from ....reference.arguments import Array, quiet
from ....reference.attention import read_attention, weights_of
from ....reference.bounds import attention as bounds
from ....reference.bounds.precision import FLOAT32, FLOAT64, FORMATS
from ...common import axes
from ...common.batches import draw_batch, longer
from ...common.invalid import resized
from ...common.literals import image

FAINT = 64
"""A key whose score is this far behind has a weight of 1.6e-28 at most."""
SCALES = (1.0, 0.125, 0.3, 4.0)
HEAD_WIDTHS = (64, 128, 32, 80)


def draw_mask(d: Draw, shape: axes.Shape) -> Array | None:
    if d["mask"] in ("no", "causal"):
        return None
    shape = axes.stretched(d, shape) if d.one_in(2) else shape
    # Sometimes so few keys take part that a query sees none.
    seen = np.asarray(d.rng.random(shape) < d.choice([0.9, 0.7, 0.7, 0.3]))
    if d["mask"] == "boolean":
        return seen
    mask = d.data(*shape)
    # Models hide a key with −inf, a large number, or the type's lowest.
    lowest = -FORMATS[d.dtype].largest
    fill = d.choice([None, -np.inf, -np.inf, -1e4, lowest])
    return mask if fill is None else np.where(seen, mask, np.asarray(fill).astype(mask.dtype))


def sample_inputs(d: Draw) -> Args:
    def cost(n: Sizes) -> float:
        rows = n["queries"] + n["keys"]
        return (4 if d["enable_gqa"] else 2) * (n["queries"] * n["keys"] + rows * n["width"])

    batch, n = draw_batch(d, d["rank"] - 2, {"queries": 5, "keys": 6, "width": 6}, cost)
    queries, keys, width = n["queries"], n["keys"], n["width"]
    if d.one_in(4):
        queries = keys = isqrt(queries * keys)
    if d["rank"] == 4 and d["sizes"] in ("medium", "block") and d.row.get("special") != "empty":
        # A GPU's fused kernels take heads of a model's widths, and work in tiles of up to 128 rows.
        batch, width = (d.integer(1, 2), d.integer(1, 2)), d.choice(HEAD_WIDTHS)
        queries = d.choice([1, 64, 128, 129, d.integer(130, 200)])
        keys = d.choice([queries, 128, d.integer(129, 200)])
    shared = batch
    if d["enable_gqa"]:
        shared = (*batch[:-1], max(batch[-1], 1))
        batch = (*batch[:-1], shared[-1] * d.choice([2, 1, 3]))
    elif d["shared_keys"]:
        axis = d.integer(0, len(batch) - 2) if d["shared_batch"] else len(batch) - 1
        batch = tuple(2 if (i, length) == (axis, 1) else length for i, length in enumerate(batch))
        shared = (*batch[:axis], 1, *batch[axis + 1 :])
    other = d.choice([x for x in (1, 2, 3, 8, width + 1) if x != width])
    return {
        "query": d.data(*batch, queries, width),
        "key": d.data(*shared, keys, width),
        "value": d.data(*shared, keys, other if d["other_width"] else width),
        "attn_mask": draw_mask(d, (*batch, queries, keys)),
        "is_causal": d["mask"] == "causal",
        "scale": {"positive": d.choice(SCALES), "negative": -0.5, "zero": 0.0}.get(d["scale"]),
        "enable_gqa": d["enable_gqa"],
    }


@quiet
def features(args: Mapping[str, Any]) -> Mapping[str, Any]:
    call, mask, scale = read_attention(**args), args["attn_mask"], args["scale"]
    query, scores, sizes = args["query"], call.scores(), abs(np.nan_to_num(call.value))
    top = scores.max(-1, keepdims=True, initial=-np.inf)
    faint = ~(scores > top - FAINT) & ~((scores == top) & np.isfinite(top))
    format = FORMATS.get(query.dtype.name, FLOAT64)
    products = abs(call.query) @ abs(call.key).swapaxes(-1, -2) * max(abs(call.scale), 1)
    most = max(format.largest, FLOAT32.largest)
    unmasked = replace(call, mask=np.zeros((1, 1))).scores() + 8 * format.unit * products
    added = "no" if mask is None else "boolean" if mask.dtype == bool else "floating"
    signs = {-1: "negative", 0: "zero", 1: "positive"}
    return {
        "rank": query.ndim,
        "mask": "causal" if args["is_causal"] else added,
        "scale": "none" if scale is None else signs.get(np.sign(scale), "positive"),
        "enable_gqa": args["enable_gqa"],
        "shared_keys": call.key.shape[:-2] != query.shape[:-2],
        "shared_batch": call.key.shape[:-3] != query.shape[:-3],
        "other_width": call.value.shape[-1] != query.shape[-1],
        "flat_mask": mask is not None and mask.ndim < 2,
        "blind_query": bool(scores.size and (top == -np.inf).any()),
        "wild_score": not (np.maximum(products, scores) <= most).all(),
        "hidden_key_leads": bool(((call.mask == -np.inf) & (unmasked > top + 9000)).any()),
        "eight_keys": scores.shape[-1] >= 8,
        "faint_keys": bool(faint.any()),
        "faint_keys_matter": bool(
            (np.exp(-FAINT) * (faint @ sizes) > format.unit * (weights_of(scores) @ sizes)).any()
        ),
    }


def is_valid(row: Row) -> bool:
    if row["shared_batch"] and not (row["shared_keys"] and row["rank"] > 3):
        return False
    # Both ways to share keys need an axis of heads, and they exclude each other.
    return bool(row["enable_gqa"] + row["shared_keys"] <= (row["rank"] > 2))


def mask_too_wide(a: Args) -> Args | None:
    mask = a["attn_mask"]
    fits = mask is not None and mask.shape[-1:] == a["key"].shape[-2:-1]
    return {"attn_mask": resized(mask, -1, 1)} if fits else None


def clashing_heads(a: Args) -> Args | None:
    if a["query"].ndim < 3:
        return None
    query, key, value = (
        resized(a[name], -3, heads - a[name].shape[-3])
        for name, heads in (("query", 3), ("key", 2), ("value", 2))
    )
    return {"query": query, "key": key, "value": value, "attn_mask": None}


def fill_mask(args: Mapping[str, Any], shape: axes.Shape, rng: Generator, number: int) -> Array:
    """Draw a mask of either kind, which hides a quarter of the keys but never the first."""
    first = np.arange(prod(shape[-1:])).reshape(shape[-1:]) == 0
    seen = first | (rng.random(shape) < 0.75)
    return seen if args["attn_mask"].dtype == "bool" else np.where(seen, rng.random(shape), -20)


def scores_and_outputs(args: Mapping[str, Any]) -> int:
    query, key, value = (args[name].shape for name in ("query", "key", "value"))
    heads = broadcast_size(query[:-2], key[:-2], value[:-2])
    return int(heads * query[-2] * (3 * key[-2] + value[-1]))


@quiet
def trace(args: Mapping[str, Any], index: Index) -> Trace:
    call = read_attention(**args)
    *batch, row, column = index
    scores = call.scores()[*batch, row]
    values = np.broadcast_to(call.value, call.mask.shape[:-2] + call.value.shape[-2:])
    steps = (
        f"query {row} times each key, times {number(call.scale)}, plus the mask: {numbers(scores)}",
        f"{place('out', index)} weights column {column} of the values with their softmax",
    )
    rows = zip(range(len(scores)), weights_of(scores), values[tuple(batch)][:, column], strict=True)
    return Trace(steps, table(("key", "weight", "value"), rows))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    (queries, width), keys = args["query"].shape[-2:], args["key"].shape[-2]
    mask = args["attn_mask"]
    if args["scale"] is not None:
        yield Mistake("scale is ignored", {"scale": None})
    yield Mistake("the scores are not scaled", {"scale": 1.0})
    yield Mistake("the scores are divided by E, and not by its root", {"scale": 1 / max(width, 1)})
    if args["is_causal"]:
        yield Mistake("is_causal is ignored", {"is_causal": False})
        corner = {"is_causal": False, "attn_mask": np.tri(queries, keys, keys - queries, bool)}
        yield Mistake("the causal mask is aligned with the last key, and not the first", corner)
    if mask is not None:
        yield Mistake("attn_mask is ignored", {"attn_mask": None})
    if mask is not None and mask.dtype == bool:
        yield Mistake("True in attn_mask hides a key", {"attn_mask": ~mask})


PHRASES = axes.PHRASES | {
    "mask": "a {} mask",
    "mask=no": "no mask",
    "scale": "a {} scale",
    "scale=none": "the default scale",
    "shared_keys": "keys that are broadcast",
    "shared_batch": "keys that are broadcast along a batch axis",
    "other_width": "values of another width than the keys",
    "flat_mask": "a mask of fewer than two axes",
    "blind_query": "a query that sees no key",
    "wild_score": "a score that is NaN, or that overflows",
    "hidden_key_leads": "a hidden key whose score is over 9000 ahead",
    "eight_keys": "eight keys or more",
    "faint_keys": "a key that is hidden, or whose score is over 64 behind",
    "faint_keys_matter": "a hidden or faint key whose value is far the largest",
}
# The scores are 0 and log 3, so the weights are 1/4 and 3/4.
HEAD = {"query": image([[1], [1]]), "key": image([[0], [np.log(3)]]), "value": image([[4], [8]])}

SPECS = [
    OpSpec(
        reference.scaled_dot_product_attention,
        bound=bounds.scaled_dot_product_attention,
        gradient=bounds.scaled_dot_product_attention_gradient,
        params={"query": Data(), "key": Data(), "value": Data(), "attn_mask": Data(fill_mask)},
        options=Options(
            {
                "rank": (4, 3, 2, 5),
                "mask": ("no", "causal", "boolean", "floating"),
                "scale": ("none", "positive", "negative", "zero"),
                "enable_gqa": (False, True),
                "shared_keys": (False, True),
                # Paddle broadcasts keys along a batch axis, but not along the heads.
                "shared_batch": (False, True),
                "other_width": (False, True),
            },
            valid=is_valid,
        ),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs={
            "key one feature more": longer("key", -1),
            "one value more than keys": longer("value", -2),
            "heads that do not match": clashing_heads,
            "attn_mask one key more": mask_too_wide,
            "attn_mask with is_causal": lambda a: (
                None if a["attn_mask"] is None else {"is_causal": True}
            ),
            "query of one axis": lambda a: (
                {"query": a["query"][0]} if a["query"].ndim == 2 else None
            ),
        },
        explainer=Explainer(trace, mistakes, phrases=PHRASES),
        memory=elements(scores_and_outputs),
        random_options=("dropout_p",),
        known_values=[
            KnownValue("weighted_mean", HEAD, [7, 7]),
            KnownValue("causal", HEAD | {"is_causal": True}, [4, 7]),
        ],
    )
]
