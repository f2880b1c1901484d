"""multi_head_attention_forward."""

from collections.abc import Iterator, Mapping
from functools import partial
from math import log, prod
from typing import Any

import numpy as np
from numpy.random import Generator

from ....engine.draw import Draw, Sizes
from ....engine.explainer import Explainer, Index, Mistake, number, numbers, place
from ....engine.memory_estimates import elements
from ....engine.options import Options
from ....engine.params import Data, Fill
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue
from ....reference.arguments import Array, in_double
from ....reference.bounds.precision import FORMATS
from ....reference.multi_head import multi_head_attention_forward as reference
from ...common.batches import longer
from ...common.composite import composite
from ...common.literals import floats
from .shared import divided, initial_weights, scaled_down

INPUTS, MASKS = ("query", "key", "value"), ("key_padding_mask", "attn_mask")
SEPARATE = ("q_proj_weight", "k_proj_weight", "v_proj_weight")
OPTIONAL = ("in_proj_weight", "in_proj_bias", "bias_k", "bias_v", "out_proj_bias")
FAINT = 2e-28
"""This is just over the weight of a key whose score is 64 behind."""
MORE_KEYS = ("no", "bias", "zero", "bias and zero")


def causal(shape: tuple[int, ...]) -> Array:
    return np.triu(np.ones(shape, bool), 1)


def draw_mask(d: Draw, kind: str, *shape: int) -> Array | None:
    if kind in ("no", "causal"):
        return None if kind == "no" else causal(shape)
    hidden = np.asarray(d.rng.random(shape) < d.choice([0.2, 0.5]))
    # A query that sees no key is not judged, and its NaN would reach nearly every gradient.
    hidden[..., :1] &= d.one_in(8)
    if kind == "boolean":
        return hidden
    # Models hide a key with −inf, a large number, or the type's lowest.
    mask = scaled_down(d.data(*shape))
    fill = d.choice([None, -np.inf, -1e4, -FORMATS[d.dtype].largest])
    return mask if fill is None else np.where(hidden, np.asarray(fill).astype(mask.dtype), mask)


def sample_inputs(d: Draw) -> Args:
    def cost(n: Sizes) -> float:
        embed, rows = n["heads"] * n["width"], n["queries"] + 2 * n["keys"]
        return (
            3 * n["batch"] * (n["heads"] * n["queries"] * n["keys"] + rows * embed) + 4 * embed**2
        )

    small = {"queries": 4, "keys": 5, "heads": 3, "width": 4, "batch": 3 if d["batched"] else 1}
    limits = {"heads": 12, "width": 80, "batch": 300 if d["batched"] else 1}
    n = d.sizes(small, cost, limits, ("queries", "batch"), [("queries", "keys"), ("keys", "width")])
    queries, keys, heads, width, samples = n.values()
    embed, batch = heads * width, (samples,) * d["batched"]
    stacked, separate = prod(batch) * heads, d["use_separate_proj_weight"]
    widths = [embed, *(d.integer(1, 6) if separate and not d.one_in(3) else embed for _ in "kv")]
    x = [d.data(n, *batch, m) for n, m in zip((queries, keys, keys), widths, strict=True)]
    weights = [d.data(embed, n) for n in widths]
    shapes: dict[str, tuple[int, ...]] = {"out_proj_weight": (embed, embed)}
    shapes |= {"in_proj_bias": (3 * embed,)} if d["in_proj_bias"] else {}
    shapes |= {"out_proj_bias": (embed,)} if d["in_proj_bias"] != d.one_in(4) else {}
    shapes |= dict.fromkeys(("bias_k", "bias_v") * ("bias" in d["more_keys"]), (1, 1, embed))
    static = d.some(["static_k", "static_v"]) if d["static"] else ()
    shapes |= dict.fromkeys(static, (stacked, keys, width))
    rest = {name: d.data(*shape) for name, shape in shapes.items()}
    # With large scores one key takes all the weight, which hides most mistakes.
    if not d.one_in(6):
        weights = list(map(scaled_down, weights, x))
        rest = {name: scaled_down(w) for name, w in rest.items()}
        rest["out_proj_weight"] = divided(rest["out_proj_weight"], embed**0.5)
    each_head, training = (stacked,) * d.one_in(2), not d.one_in(3)
    return {
        **dict(zip(INPUTS, x, strict=True)),
        "embed_dim_to_check": embed,
        "num_heads": heads,
        **dict.fromkeys(OPTIONAL),
        **(
            dict(zip(SEPARATE, weights, strict=True))
            if separate
            else {"in_proj_weight": np.vstack(weights)}
        ),
        **rest,
        "add_zero_attn": "zero" in d["more_keys"],
        # Dropout is off outside training, whatever its probability.
        "dropout_p": 0.0 if training else d.choice([0.0, 0.5]),
        "training": training,
        "key_padding_mask": draw_mask(d, d["key_padding_mask"], *batch, keys),
        "attn_mask": draw_mask(d, d["attn_mask"], *each_head, queries, keys),
        "is_causal": d["attn_mask"] == "causal",
        "need_weights": d["weights"] != "no",
        "average_attn_weights": d["weights"] == "averaged"
        or (d["weights"] == "no" and d.one_in(2)),
        "use_separate_proj_weight": separate,
    }


def all_weights(args: Mapping[str, Any]) -> Array:
    return reference(**{**args, "need_weights": True, "average_attn_weights": False})[1]


def has_static(args: Mapping[str, Any]) -> bool:
    return args["static_k"] is not None or args["static_v"] is not None


def features(args: Mapping[str, Any]) -> dict[str, Any]:
    kinds = {
        name: "no" if (x := args[name]) is None else "boolean" if x.dtype == bool else "floating"
        for name in MASKS
    }
    returned = "averaged" if args["average_attn_weights"] else "all"
    return {
        **kinds,
        **({"attn_mask": "causal"} if args["is_causal"] else {}),
        "faint_keys": bool((all_weights(args) < FAINT).any()),
        "batched": args["query"].ndim == 3,
        "use_separate_proj_weight": args["use_separate_proj_weight"],
        "in_proj_bias": args["in_proj_bias"] is not None,
        "more_keys": MORE_KEYS[(args["bias_k"] is not None) + 2 * args["add_zero_attn"]],
        "static": has_static(args),
        "weights": returned if args["need_weights"] else "no",
    }


def if_given(name: str, error: ErrorInput) -> ErrorInput:
    return lambda a: None if a[name] is None else error(a)


ERRORS: dict[str, ErrorInput] = {
    "query one column too wide": longer("query", -1),
    "one value more than keys": lambda a: None if has_static(a) else longer("value", 0)(a),
    "heads that do not divide the width": lambda a: {"num_heads": a["embed_dim_to_check"] + 1},
    "attn_mask one key more": if_given("attn_mask", longer("attn_mask", -1)),
    "key_padding_mask one key more": if_given("key_padding_mask", longer("key_padding_mask", -1)),
    "bias_k without bias_v": if_given("bias_k", lambda a: {"bias_v": None}),
    "is_causal without attn_mask": lambda a: {"is_causal": True, "attn_mask": None},
}


def fill_mask(name: str) -> Fill:
    def fill(args: Mapping[str, Any], shape: tuple[int, ...], rng: Generator, _: int) -> Array:
        """Draw a mask of either kind, which hides a quarter of the keys but never the first."""
        hidden, added = (rng.random(shape) < 0.25) & (np.arange(shape[-1]) > 0), rng.random(shape)
        if name == "attn_mask" and args["is_causal"]:
            hidden, added = causal(shape), 0 * added
        return hidden if args[name].dtype == "bool" else np.where(hidden, -np.inf, added)

    return fill


def trace(output: str, args: Mapping[str, Any], index: Index) -> Trace:
    weights, batched = all_weights(args), args["query"].ndim == 3
    sample, query = (index[1:-1], index[0]) if output == "out" else (index[:batched], index[-2])
    rows = weights[sample][:, query]
    steps = [
        f"in head {i}, query {query} weights the values by {numbers(x)}"
        for i, x in enumerate(rows[:4])
    ]
    if output != "out":
        which = "the heads' mean" if args["average_attn_weights"] else f"head {index[-3]}'s"
        return Trace((*steps, f"{place(output, index)} is {which} weight of key {index[-1]}"))
    row, right = in_double(args["out_proj_weight"][index[-1]]), reference(**args)[0][index]
    last = f"{place('out', index)} = {number(right)} is the heads' results times {numbers(row)}"
    return Trace((*steps, last + ", plus the bias" * (args["out_proj_bias"] is not None)))


def mistakes(args: Mapping[str, Any]) -> Iterator[Mistake]:
    for name in (name for name in MASKS if args[name] is not None):
        yield Mistake(f"{name} is ignored", {name: None, "is_causal": False})
        if args[name].dtype == bool:
            yield Mistake(f"False in {name} hides a key", {name: ~args[name], "is_causal": False})
    for name in ("in_proj_bias", "out_proj_bias"):
        if args[name] is not None:
            yield Mistake(f"{name} is ignored", {name: None})
    if args["add_zero_attn"]:
        yield Mistake("add_zero_attn is ignored", {"add_zero_attn": False})


def memory(args: Mapping[str, Any]) -> int:
    query, keys, embed = args["query"], len(args["key"]) + 2, args["embed_dim_to_check"]
    return int(prod(query.shape[1:-1]) * (2 * args["num_heads"] * len(query) + 2 * embed) * keys)


PHRASES = {
    "batched": "a batch",
    "faint_keys": "a key that is hidden, or whose score is over 64 behind",
    "static": "static keys or values",
    "more_keys": "a {} key appended",
    "more_keys=no": "no key appended",
    "weights": "{} weights returned",
    **{name: f"a {{}} {name}" for name in MASKS},
    **{f"{name}=no": f"no {name}" for name in MASKS},
}
# One head whose projections change nothing. The scores are 0 and log 3, so the weights are ¼ and ¾.
HEAD = {
    "query": floats([[1]]),
    "key": floats([[0], [log(3)]]),
    "value": floats([[4], [8]]),
    "embed_dim_to_check": 1,
    "num_heads": 1,
    **dict.fromkeys(OPTIONAL),
    "in_proj_weight": floats([[1]] * 3),
    "add_zero_attn": False,
    "dropout_p": 0.0,
    "out_proj_weight": floats([[2]]),
}
WEIGHTS = (*OPTIONAL, "out_proj_weight", *SEPARATE)

SPECS = [
    composite(
        reference,
        "the projections, the scores, their softmax, its product with the values, and the last "
        "projection. Each may be stored in the data's type. A query without a key is not judged.",
        params={
            **dict.fromkeys((*INPUTS, "static_k", "static_v"), Data()),
            **dict.fromkeys(WEIGHTS, Data(initial_weights)),
            **{name: Data(fill_mask(name)) for name in MASKS},
        },
        options=Options(
            {
                "batched": (True, False),
                "use_separate_proj_weight": (False, True),
                "in_proj_bias": (True, False),
                "more_keys": MORE_KEYS,
                "static": (False, True),
                "attn_mask": ("no", "causal", "boolean", "floating"),
                "key_padding_mask": ("no", "boolean", "floating"),
                "weights": ("averaged", "all", "no"),
            },
            valid=lambda row: not (row["static"] and "bias" in row["more_keys"]),
        ),
        sample_inputs=sample_inputs,
        features=features,
        error_inputs=ERRORS,
        explainer=Explainer(partial(trace, "out"), mistakes, phrases=PHRASES, trace_of=trace),
        examples=10,
        memory=elements(memory),
        random_options=("dropout_p",),
        known_values=[
            KnownValue("weighted_mean", HEAD, ([14], [0.25, 0.75])),
            KnownValue("zero_key", HEAD | {"add_zero_attn": True}, ([11.2], [0.2, 0.6, 0.2])),
            KnownValue(
                "padding", HEAD | {"key_padding_mask": np.array([False, True])}, ([8], [1, 0])
            ),
        ],
    )
]
