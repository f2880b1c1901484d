"""Max, average and Lp pooling, with sliding and with adaptive windows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import inf, prod
from typing import Any

from ....adapters.native import FLOATS, INTEGERS
from ....engine.draw import Draw, Sizes
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH, Options
from ....engine.params import Data
from ....engine.spec import Args, KnownValue, OpSpec, Result
from ....reference import pooling as reference
from ....reference.arguments import DATA_FORMATS, Array, integer, is_channels_last, listed
from ....reference.bounds import pooling as bounds
from ....reference.bounds.precision import FLOAT32
from ....reference.pool_windows import Pooling, read_pooling, read_steps, sides_of
from ...common.literals import floats, image
from ...common.spatial import int_or_sequence
from . import explainers, windows
from .errors import image_errors, window_errors
from .windows import PADDINGS, Lengths, forms, window_options

NORMS: dict[str, tuple[float, ...]] = {
    "two": (2, 2.0),
    "one": (1, 1.0),
    "larger": (3, 4, 3.0),
    "fraction": (1.5, 2.5, 0.5, 1.7),
    "negative": (-2, -1, -1.5),
    "infinite": (inf, inf, -inf),
}
OUTPUT_SIZES = ("dividing", "one", "smaller", "same", "larger", "mixed")


def image_arguments(d: Draw, leading: Lengths, sides: Sequence[int]) -> Args:
    """Draw the input, and add the options that are arguments as they stand."""
    args = {n: d[n] for n in ("return_indices", "count_include_pad", "data_format") if n in d.row}
    last = is_channels_last(args.get("data_format"), len(sides))
    shape = (leading[0], *sides, leading[1]) if last else (*leading, *sides)
    return args | {"input": d.data(*shape)}


def sample_sliding(rank: int, d: Draw) -> Args:
    leading, slides = windows.draw_windows(d, rank)
    args = image_arguments(d, leading, [s.side for s in slides])
    if d.row.get("divisor_override"):
        args["divisor_override"] = d.choice([1, 2, 3, 7, 100, -3])
    return args | windows.step_arguments(d, slides)


def sample_lp(rank: int, d: Draw) -> Args:
    args, order = sample_sliding(rank, d), d.choice(NORMS[d["norm_type"]])
    # Most powers of a negative number have no root.
    if order not in (1, inf, -inf) and order % 2 and not d.one_in(5):
        args["input"] = abs(args["input"])
    return args | {"norm_type": order}


def sample_adaptive(rank: int, d: Draw) -> Args:
    form = d["output_size"]
    each = [form] * rank
    if form == "mixed":
        each = [d.choice(OUTPUT_SIZES[:-1]) for _ in each]
        each[:2] = d.choice([["larger", "smaller"], ["smaller", "larger"], ["same", "smaller"]])

    def axis(n: Sizes, i: int) -> tuple[int, int]:
        """Return the input's and the output's side. `short` sets the shorter, `more` the gap."""
        short, more = n[f"short_{i}"], n[f"more_{i}"]
        if each[i] == "smaller":
            short += 1
            return short + more + (more % short == 0), short
        return {
            "dividing": ((short + 1) * (more + 1), short + 1),
            "one": (short + more - 1, 1),
            "same": (short + 1, short + 1),
            "larger": (short, short + more),
        }[each[i]]

    def cost(n: Sizes) -> float:
        return 2 * prod(sum(axis(n, i)) for i in range(rank))

    names = {f"more_{i}": 1 if form == "same" else 5 - rank for i in range(rank)}
    names |= {f"short_{i}": 5 - rank for i in range(rank)}
    leading, n = windows.draw_sizes(d, names, cost)
    sides, counts = zip(*(axis(n, i) for i in range(rank)), strict=True)
    if leading[0] == 0 and d.one_in(3):
        leading, counts = (1, leading[1]), (*counts[:-1], 0)
    sizes = [
        None if rank > 1 and count == side and d.one_in(2) else count
        for side, count in zip(sides, counts, strict=True)
    ]
    return image_arguments(d, leading, sides) | {"output_size": int_or_sequence(d, sizes)}


def pool_features(call: Pooling, args: Mapping[str, Any]) -> dict[str, Any]:
    switches = ("ceil_mode", "count_include_pad", "return_indices", "data_format")
    facts = {name: args[name] for name in switches if name in args} | {
        "spatial": len(call.sides),
        "batched": call.input.ndim == len(call.sides) + 2,
        "channels_last": call.channels_last,
        "input_side_1": 1 in call.sides,
        "output_side_1": 1 in call.counts,
    }
    if not (slides := call.slides):
        each = set(map(output_size_form, call.sides, call.counts))
        form = each.pop() if len(each) == 1 else "mixed"
        return facts | {"output_size": form, "output_side_0": 0 in call.counts}
    return facts | {
        **windows.step_features(len(slides), args),
        "overlapping": any(s.stride < s.span and s.count > 1 for s in slides),
        "dropped_window": any(s.count < s.fitting for s in slides),
        "overhang": any(s.pixels()[-1, -1] >= s.side + s.padding for s in slides),
        "kernel_over_side": any(s.kernel > s.side for s in slides),
        "window_all_padding": (call.pixels < 0).all(1).any(),
    }


def output_size_form(side: int, count: int) -> str:
    if count == 1 or count >= side:
        return "one" if count == 1 else "same" if count == side else "larger"
    return "dividing" if count and side % count == 0 else "smaller"


def max_features(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call = read_pooling(rank, **args)
    facts = pool_features(call, args)
    if call.slides:
        facts["dilation"] = "larger" if any(s.dilation > 1 for s in call.slides) else "one"
    facts |= {f"plane_over_{most}": prod(call.sides) > most for most in (127, 32767)}
    return facts | {"maximum_below_float32": (call.maximum(call.x) <= -FLOAT32.largest).any()}


def avg_features(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call, overridden = read_pooling(rank, **args), args.get("divisor_override") is not None
    return pool_features(call, args) | ({"divisor_override": overridden} if call.slides else {})


def lp_features(rank: int, args: Mapping[str, Any]) -> dict[str, Any]:
    call, order = read_pooling(rank, **args), args["norm_type"]
    whole = {1: "one", 2: "two"}.get(order, "fraction" if order % 1 else "larger")
    return pool_features(call, args) | {
        "norm_type": "infinite" if abs(order) == inf else "negative" if order < 0 else whole,
        "minimum": order == -inf,
        "negative_input": (call.x < 0).any(),
        "zero_window": (call.maximum(abs(call.x)) == 0).any(),
    }


def window_pixels(rank: int, args: Mapping[str, Any]) -> int:
    """Estimate the pixels of all the windows together, for the memory of a replay."""
    x = args["input"]
    sides = sides_of(x, rank, is_channels_last(args.get("data_format"), rank))
    if "output_size" in args:
        pairs = zip(sides, listed("output_size", args["output_size"], rank), strict=True)
        each = [side + 2 * integer("output_size", count or 0) for side, count in pairs]
    else:
        steps = read_steps(rank, **args)
        each = [k * ((n + 2 * p - k) // s + 2) for n, k, s, p in zip(sides, *steps, strict=True)]
    return int((x.size // max(prod(sides), 1) + 1) * prod(each)) // 2


def formats(rank: int) -> dict[str, tuple[Any, ...]]:
    return {"data_format": DATA_FORMATS[rank]} if rank > 1 else {}


def pool(function: Callable[..., Result], rank: int, **fields: Any) -> OpSpec:
    memory = elements(partial(window_pixels, rank))
    return OpSpec(function, params={"input": Data()}, memory=memory, **fields)


def max_pool(function: Callable[..., Result], rank: int, *known: KnownValue) -> OpSpec:
    more = {"dilation": ("one", "larger"), "ceil_mode": SWITCH, "return_indices": SWITCH}
    return pool(
        function,
        rank,
        bound=partial(bounds.max_pool, rank),
        gradient=partial(bounds.max_pool_gradient, rank),
        dtypes=(*FLOATS, *INTEGERS),
        options=window_options(rank, padding=forms(rank, PADDINGS), **more, **formats(rank)),
        sample_inputs=partial(sample_sliding, rank),
        error_inputs=image_errors(rank, has_format=rank > 1)
        | window_errors(rank, padded=True)
        | {"dilation of 0": lambda a: {"dilation": 0}},
        features=partial(max_features, rank),
        explainer=explainers.explainer(rank, explainers.maximum),
        examples=12,
        known_values=known,
    )


def avg_pool(function: Callable[..., Result], rank: int, *known: KnownValue) -> OpSpec:
    more: dict[str, tuple[Any, ...]] = {"ceil_mode": SWITCH, "count_include_pad": (True, False)}
    errors = image_errors(rank, has_format=rank > 1) | window_errors(rank, padded=True)
    if rank > 1:
        more["divisor_override"] = SWITCH
        errors["divisor_override of 0"] = lambda a: {"divisor_override": 0}
    return pool(
        function,
        rank,
        bound=partial(bounds.avg_pool, rank),
        gradient=partial(bounds.avg_pool_gradient, rank),
        options=window_options(rank, padding=forms(rank, PADDINGS), **more, **formats(rank)),
        sample_inputs=partial(sample_sliding, rank),
        error_inputs=errors,
        features=partial(avg_features, rank),
        explainer=explainers.explainer(rank, explainers.average),
        examples=16 if rank > 1 else 12,
        known_values=known,
    )


def adaptive(spec: OpSpec, rank: int, **more: tuple[Any, ...]) -> OpSpec:
    """Turn the spec of a sliding pooling into that of the adaptive one."""
    return replace(
        spec,
        dtypes=FLOATS,
        options=Options({"output_size": forms(rank, OUTPUT_SIZES), **more}),
        sample_inputs=partial(sample_adaptive, rank),
        error_inputs={
            **image_errors(rank, has_format="data_format" in more),
            "output_size of -1": lambda a: {"output_size": (1,) * (rank - 1) + (-1,)},
            "output_size one value more": lambda a: {"output_size": (1,) * (rank + 1)},
        },
        examples=10,
    )


def adaptive_avg_pool(function: Callable[..., Result], rank: int, *known: KnownValue) -> OpSpec:
    return adaptive(avg_pool(function, rank, *known), rank, **formats(rank))


def adaptive_max_pool(function: Callable[..., Result], rank: int, *known: KnownValue) -> OpSpec:
    return adaptive(max_pool(function, rank, *known), rank, return_indices=SWITCH)


def lp_pool(function: Callable[..., Result], rank: int, *known: KnownValue) -> OpSpec:
    return pool(
        function,
        rank,
        bound=partial(bounds.lp_pool, rank),
        gradient=partial(bounds.lp_pool_gradient, rank),
        options=window_options(
            rank, norm_type=tuple(NORMS), ceil_mode=SWITCH, data_format=DATA_FORMATS[rank]
        ),
        sample_inputs=partial(sample_lp, rank),
        error_inputs=image_errors(rank, has_format=True)
        | window_errors(rank, padded=False)
        | {"norm_type of 0": lambda a: {"norm_type": 0}},
        features=partial(lp_features, rank),
        explainer=explainers.explainer(rank, explainers.norm),
        examples=16,
        known_values=known,
    )


def known(name: str, x: Array, right: Any, **args: Any) -> KnownValue:
    return KnownValue(name, {"input": x, **args}, right)


ROW = floats([[[1, 5, 2, 4, 3]]])
SQUARE = image([[1, 2, 3], [4, 9, 6], [7, 8, 5]])
CUBE = image([[[1, 2], [3, 8]], [[5, 6], [7, 4]]])
PADDED = {"kernel_size": 2, "padding": 1}

SPECS = [
    max_pool(
        reference.max_pool1d,
        1,
        known("partial_window", ROW, [5, 4, 3], kernel_size=2, ceil_mode=True),
        known("padding_never_wins", -ROW, [-1, -2, -3], **PADDED),
        known("dilated", ROW, [2, 5, 3], kernel_size=2, stride=1, dilation=2),
    ),
    max_pool(
        reference.max_pool2d, 2, known("rows", SQUARE, [[[[3], [9], [8]]]], kernel_size=(1, 3))
    ),
    max_pool(reference.max_pool3d, 3, known("depth", CUBE, [5, 6, 7, 8], kernel_size=(2, 1, 1))),
    avg_pool(
        reference.avg_pool1d,
        1,
        known("padding_counts", ROW, [0.5, 3.5, 3.5], **PADDED),
        known("partial_window", ROW, [3, 3, 3], kernel_size=2, ceil_mode=True),
    ),
    avg_pool(
        reference.avg_pool2d,
        2,
        known("padding_left_out", SQUARE, [1, 2.5, 5.5, 7], **PADDED, count_include_pad=False),
    ),
    avg_pool(
        reference.avg_pool3d, 3, known("divisor", CUBE, [12], kernel_size=2, divisor_override=3)
    ),
    adaptive_avg_pool(
        reference.adaptive_avg_pool1d, 1, known("cells_overlap", ROW, [8 / 3, 3], output_size=2)
    ),
    adaptive_avg_pool(
        reference.adaptive_avg_pool2d,
        2,
        known("side_is_kept", SQUARE, [2, 19 / 3, 20 / 3], output_size=(None, 1)),
    ),
    adaptive_avg_pool(
        reference.adaptive_avg_pool3d, 3, known("global", CUBE, [4.5], output_size=1)
    ),
    adaptive_max_pool(
        reference.adaptive_max_pool1d, 1, known("cells_overlap", ROW, [5, 5, 4], output_size=3)
    ),
    adaptive_max_pool(
        reference.adaptive_max_pool2d, 2, known("columns", SQUARE, [7, 9, 6], output_size=(1, 3))
    ),
    adaptive_max_pool(
        reference.adaptive_max_pool3d, 3, known("planes", CUBE, [8, 7], output_size=(2, 1, 1))
    ),
    lp_pool(reference.lp_pool1d, 1, known("sum", ROW, [6, 6], norm_type=1, kernel_size=2)),
    lp_pool(
        reference.lp_pool2d,
        2,
        known("length", image([[1, -2], [2, 4]]), [5], norm_type=2, kernel_size=2),
    ),
]
