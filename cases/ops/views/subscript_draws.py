"""Drawing a subscript, and saying in words what it holds."""

from math import prod
from typing import Any

import numpy as np

from ....engine.draw import Draw, Sizes
from ....reference.arguments import Array, Call
from ....reference.subscripts import ALL, are_apart, items_in, read_subscript, with_lengths
from ...common.axes import Shape

TENSORS = ("none", "one", "adjacent", "apart", "mask", "mask_and_more", "0-d", "0-d_mask")
TOGETHER = ("one", "adjacent", "mask")
MAY_REPEAT = ("one", "adjacent", "apart")
MOST_AXES = 5
PHRASES = {
    "rank": "{} axes",
    "tensors": "{} index tensors",
    "tensors=none": "no tensor in the subscript",
    "tensors=one": "one index tensor",
    "tensors=apart": "index tensors that have an axis between them",
    "tensors=mask": "one mask",
    "tensors=mask_and_more": "a mask beside another tensor",
    "tensors=0-d": "a 0-d index tensor",
    "tensors=0-d_mask": "a 0-d mask",
    "integer": "an integer in the subscript",
    "integer_apart": "an integer that has an axis between it and the tensors",
    "step": "a slice with a step",
    "long_step": "a step that is longer than its axis",
    "huge_slice": "a slice that holds a number past 32 bits",
    "new_axis": "None in the subscript",
    "ellipsis": "an ellipsis",
    "new_axis_before_tensor": "None before a tensor",
    "item_after_ellipsis": "an item after an ellipsis",
    "inner_tensors": "an axis that is kept before a tensor",
    "partial_slice": "a slice that leaves something out",
    "nothing_picked": "an empty index tensor or a mask that selects nothing",
    "repeats": "a repeated index",
    "negative_index": "a negative number in an index tensor",
    "index_dtype": "{} indices",
    "index_rank": "an index tensor of {} axes",
    "mask_rank": "a mask of {} axes",
    "selected_rank": "a selection of {} axes",
    "nothing_selected": "an empty selection",
}


def draw_plan(d: Draw, basic: bool) -> list[str]:
    """Draw the kinds of a subscript's items. With `basic`, some of them are no tensors."""
    between = d.choice(["all", "slice", "new"])
    count = d.choice([2, 2, 3])
    with_mask = ["mask", *[between] * (basic and d.one_in(3)), "index"][:: d.choice([1, -1])]
    plan = {
        "none": [],
        "one": ["index"],
        "adjacent": ["index"] * count,
        "apart": ["index", between, "index"],
        "mask_and_more": with_mask,
    }.get(d["tensors"], [d["tensors"]])
    if not basic:
        return plan
    if d["integer_apart"]:
        plan = ["integer", d.choice(["all", "slice"]), *plan[:2]]
    for kind, wanted in {"step": d["step"], "slice": d.one_in(2), "all": d.one_in(3)}.items():
        if wanted and len(plan) + d["integer"] < MOST_AXES + (kind == "step"):
            plan.insert(d.choice([0, len(plan)]), kind)
    if d["integer"] and not d["integer_apart"]:
        own = [at for at, kind in enumerate(plan) if kind in ("index", "mask", "0-d_mask")]
        plan.insert(d.integer(own[0], own[-1] + 1) if own else d.integer(0, len(plan)), "integer")
    for kind in ("new", "ellipsis"):
        if d.one_in(3) and len(plan) < MOST_AXES + (kind == "ellipsis"):
            plan.insert(d.choice([0, len(plan)]), kind)
    return plan


def draw_subscript(d: Draw, basic: bool = True) -> tuple[Shape, tuple[Any, ...]]:
    """Draw the shape of an input, and a subscript for it that has the row's options."""
    plan = draw_plan(d, basic)
    room = max(MOST_AXES - len(plan) + ("ellipsis" in plan), 0)
    wider = d.integer(0, min(room, 2)) * ("mask" in plan)
    spare = d.integer(0, min(room - wider, 2))
    taken = {"new": 0, "0-d_mask": 0, "mask": 1 + wider, "ellipsis": spare, "rest": spare}
    plan += ["rest"] * ("ellipsis" not in plan)
    axes = [[f"axis_{i}_{k}" for k in range(taken.get(kind, 1))] for i, kind in enumerate(plan)]

    def axes_of(*kinds: str) -> list[str]:
        return [name for kind, own in zip(plan, axes, strict=True) if kind in kinds for name in own]

    names, indexed = axes_of(*plan), axes_of("index")
    small = dict.fromkeys(names, max(8 - len(names), 3)) | ({"count": 6} if indexed else {})

    def cost(n: Sizes) -> int:
        picked = max(prod(n[name] for name in indexed), 2 * n.get("count", 0))
        return picked * prod(n[name] for name in names if name not in indexed)

    fixed = axes_of("index", "integer", "0-d")
    n = d.sizes(small, cost, emptiable=[k for k in small if k not in fixed], blocks=[names[-2:]])
    mask = draw_mask(d, tuple(n[name] for name in axes_of("mask")))
    lengths, dtype = [n[name] for name in indexed], d.choice(["int64"] * 3 + ["int32"])
    if "mask" in plan:
        form = (d.choice([int(mask.sum()), 1]),)
        indices = [d.rng.integers(0, length, form) for length in lengths]
    else:
        indices = draw_indices(d, lengths, n["count"]) if indexed else []
    if d.one_in(3):
        indices = [
            x - m * d.rng.integers(0, 2, x.shape) for x, m in zip(indices, lengths, strict=True)
        ]

    def item(kind: str, length: int) -> Any:
        if kind in ("slice", "step"):
            return draw_slice(d, length, kind == "step")
        if kind in ("integer", "0-d"):
            at = d.integer(0, length - 1) - length * d.one_in(3)
            return at if kind == "integer" else np.array(at, dtype)
        if kind == "index":
            return indices.pop(0).astype(dtype)
        if kind == "0-d_mask":
            return np.array(not d.one_in(4))
        return {"mask": mask, "all": ALL, "new": None, "ellipsis": ...}[kind]

    pairs = zip(plan, axes, strict=True)
    items = tuple(item(kind, n[own[0]] if own else 0) for kind, own in pairs if kind != "rest")
    return tuple(n[name] for name in names), items


def draw_mask(d: Draw, shape: Shape) -> Array:
    return np.asarray(d.rng.random(shape) < d.choice([0.5, 0.5, 0.5, 0.9, 0.1, 1, 0]))


def draw_indices(d: Draw, lengths: list[int], count: int) -> list[Array]:
    """Draw a tensor for each axis. They point to distinct places, unless the row has `repeats`."""
    repeats, rows = d["repeats"], d.choice([None, None, 2, 1, 3])

    def places(lengths: list[int], *form: int) -> list[Array]:
        total = prod(lengths)
        if repeats:
            flat = d.rng.integers(0, d.choice([total, min(total, 3)]), form)
            flat[..., -1:] = flat[..., :1]
        else:
            last = min(form[-1], total)
            flat = d.rng.choice(
                total, (*(min(k, total // max(last, 1)) for k in form[:-1]), last), False
            )
        return list(np.unravel_index(flat, lengths))

    count = max(count, 2) if repeats and count else count
    if rows and len(lengths) > 1 and d.one_in(2):
        return [places(lengths[:1], rows)[0][:, None], *places(lengths[1:], count)]
    return places(lengths, rows, count) if rows else places(lengths, count)


def draw_slice(d: Draw, n: int, stepped: bool) -> slice:
    """Draw a slice that is seldom empty, and whose ends may be negative or lie outside the axis."""
    start = d.integer(0, max(n - 1, 0)) * d.choice([0, 1, 1])
    stop = d.choice([n, d.integer(min(start + 1, n), n)])
    start, stop = (stop, start) if d.one_in(12) else (start, stop)
    far = d.choice([1, 2, 3, 100, 2**32 + 1, 2**63 - 1 - n])

    def as_limit(at: int, default: int) -> int | None:
        other = -n - far if at == 0 else n + far if at == n else at - n
        return d.choice([*[None] * 2 * (at == default), at, other])

    step = d.choice([2, 2, 2, 3, 3, 5, n + 2, 2**32 + 1]) if stepped else d.choice([None, None, 1])
    return slice(as_limit(start, 0), as_limit(stop, n), step)


def subscript_features(args: Call) -> dict[str, Any]:
    shape, given = args["input"].shape, items_in(args["indices"])
    pairs, subscript = with_lengths(shape, given), read_subscript(shape, given)
    items = [item for item, _ in pairs]
    last_tensor = max(
        (i for i, item in enumerate(items) if isinstance(item, np.ndarray)), default=0
    )
    arrays = [item for item in items if isinstance(item, np.ndarray)]
    masks, indices = ([x for x in arrays if (x.dtype == bool) == kind] for kind in (True, False))
    slices = [item for item in items if isinstance(item, slice)]
    if masks:
        one_mask = "mask" if len(arrays) == 1 else "mask_and_more"
        tensors = one_mask if all(x.ndim for x in masks) else "0-d_mask"
    elif indices:
        apart = are_apart([pick is not ALL for pick in subscript.picks])
        tensors = "one" if len(indices) == 1 else "apart" if apart else "adjacent"
    else:
        tensors = "0-d" if any(isinstance(item, np.ndarray) for item in given) else "none"
    # NumPy counts an integer as an index tensor, and would move the picked axes to the front.
    by_torch = [isinstance(item, np.ndarray) for item in items if not isinstance(item, int)]
    by_numpy = [isinstance(item, np.ndarray | int) for item in items]
    ends = [n for each in slices for n in (each.start, each.stop, each.step) if n]
    types = {x.dtype.name for x in given if isinstance(x, np.ndarray) and x.dtype.kind == "i"}
    found = {
        "rank": len(shape),
        "tensors": tensors,
        "integer": any(type(item) is int for item in given),
        "integer_apart": bool(arrays) and are_apart(by_numpy) and not are_apart(by_torch),
        "step": any((each.step or 1) > 1 for each in slices),
        "long_step": any(isinstance(x, slice) and (x.step or 0) > max(*n, 1) for x, n in pairs),
        "huge_slice": any(abs(n) >= 2**31 for n in ends),
        "new_axis": any(item is None for item in items),
        "ellipsis": any(item is ... for item in given),
        "new_axis_before_tensor": any(item is None for item in items[:last_tensor]),
        "item_after_ellipsis": any(item is ... for item in given[:-1]),
        "inner_tensors": any(pick is ALL for pick in subscript.picks[: len(subscript.arrays)]),
        "partial_slice": any(
            isinstance(item, slice) and len(range(own[0])[item]) < own[0] for item, own in pairs
        ),
        "nothing_picked": any(x.size == 0 for x in subscript.arrays),
        "repeats": subscript.repeats,
        "negative_index": any((x < 0).any() for x in indices),
        "selected_rank": len(subscript.shape),
        "nothing_selected": 0 in subscript.shape,
    }
    found |= {"index_dtype": min(types)} if types else {}
    found |= {"index_rank": max(x.ndim for x in indices)} if indices else {}
    return found | ({"mask_rank": max(x.ndim for x in masks)} if masks else {})
