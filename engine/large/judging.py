"""The verdict on a large call, from the verdicts on its blocks."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from ...adapters.messages import Reply, Returned
from ...adapters.wire import Tensor
from ...reference.arguments import Array
from ...reference.bounds.precision import Precision
from ..backends.backend import as_array
from ..judge import Accuracy, element_name, is_numeric
from ..oracle import Oracle
from ..outputs import is_forward, label
from ..problems import Element, Problem
from ..verdict import TOO_WIDE, Verdict, judge
from .blocks import Block
from .sample import sample
from .screen import Screen
from .split import Counts, Cut, LargeCall, tiles

Judge = Callable[[Oracle, list[Reply]], Verdict]


def judge_all(
    oracle: Oracle, replies: list[Reply], first_only: bool, p: Precision, backward: Precision
) -> Verdict:
    """Do what `verdict.judge` does, for a call of any size."""
    return judge_in_blocks(
        oracle, replies, lambda part, own: judge(part, own, first_only, p, backward)
    )


def judge_in_blocks(oracle: Oracle, replies: list[Reply], judge_one: Judge) -> Verdict:
    """Apply `judge_one` to a small call as it is, and to a large one block by block."""
    if (call := oracle.large) is None:
        return judge_one(oracle, replies)
    shapes = oracle.shapes
    given = {n: x for r in replies if isinstance(r, Returned) for n, x in r.outputs.items()}
    given = {name: x for name, x in given.items() if name in shapes and oracle.compares}
    arrays = {name: as_array(x) for name, x in given.items() if isinstance(x, Tensor)}
    wrong = {
        name: Problem(
            "shape", name, f"{label(name)} has shape {x.shape}, expected {right}", shape=right
        )
        for name, x in given.items()
        if x and x.shape is not None and not fits(call, name, x.shape, right := shapes[name])
    }
    names = [name for name in given if name not in wrong]
    total, taken = Verdict(), dict.fromkeys(names, 0)
    for block in blocks(oracle, call, names, arrays):
        verdict = judge_one(block, [cut_reply(reply, block) for reply in replies])
        total = joined(total, in_whole_call(verdict, block, arrays))
        for name in taken.keys() & verdict.arrays.keys():
            taken[name] += verdict.arrays[name].size
    total.problems += wrong.values()
    backward = oracle.case.check == "gradient"
    for name in (name for name in names if not (backward and is_forward(name))):
        total.accuracy.unsampled += max(int(np.prod(shapes[name])) - taken[name], 0)
    if total.problems or total.known:
        total.skipped = total.unsupported = None
    elif total.accuracy.not_judged and not total.accuracy.judged:
        total.skipped = total.skipped or TOO_WIDE
    return replace(total, arrays=arrays)


def fits(call: LargeCall, name: str, shape: tuple[int, ...], right: tuple[int, ...]) -> bool:
    """Say whether an output can be cut. The bounds judge the lengths of its other axes."""
    return len(shape) == len(right) and all(shape[a] == right[a] for a in call.axes(name))


def blocks(
    oracle: Oracle, call: LargeCall, names: Sequence[str], arrays: Mapping[str, Array]
) -> Iterator[Block]:
    """Yield the blocks of each output's sample, and then those of the suspects outside it."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in names or ["out"]:
        alike.setdefault((call.labels(name), *call.unused(name)), []).append(name)
    samples = {
        outputs[0]: sample(call, call.sample_counts(outputs[0])) for outputs in alike.values()
    }
    sampled = {
        name: arrays[name]
        for outputs in alike.values()
        if any(len(samples[outputs[0]][n]) < call.lengths[n] for n in call.labels(outputs[0]))
        for name in outputs
        if name in arrays and is_numeric(arrays[name]) and arrays[name].shape == oracle.shapes[name]
    }
    suspects = Screen(oracle, call, sampled).suspects() if sampled else {}
    for outputs in alike.values():
        kept, counts = samples[outputs[0]], call.block_counts(outputs[0])
        cuts = list(tiles(kept, counts)) if names else [call.probe(())]
        places = {tuple(p.items()): p for name in outputs for p in suspects.get(name, ())}
        for place in places.values():
            cuts += around(call, outputs[0], place, kept, counts)
        yield from (Block.of(oracle, cut, outputs, counts) for cut in cuts)


def around(call: LargeCall, name: str, place: Counts, kept: Cut, counts: Counts) -> list[Cut]:
    """Return the blocks that hold a suspect, as far as it lies outside the sample `kept`."""
    own = {label: np.array([index]) for label, index in place.items()}
    free = [label for label in call.labels(name) if label not in place]
    if all(index in kept[label] for label, index in place.items()):
        if not free:
            return []
        own[free[0]] = np.setdiff1d(np.arange(call.lengths[free[0]]), kept[free[0]])
    cut = {**kept, **{label: np.arange(call.lengths[label]) for label in free}, **own}
    if not all(map(len, cut.values())):
        return []
    # The screen cannot tell where along the free labels the fault is, so all of them are judged.
    sizes = {label: len(indices) for label, indices in cut.items()}
    return list(tiles(cut, call.halved(sizes, free, call.cost(counts), 1)))


def cut_reply(reply: Reply, block: Block) -> Reply:
    if not isinstance(reply, Returned):
        return reply
    outputs = {
        name: Tensor.of(block.call.cut(name, x.data, block.cut), x.dtype)
        if isinstance(x, Tensor)
        else x
        for name, x in reply.outputs.items()
        if name in block.outputs
        and (not x or x.shape is None or fits(block.call, name, x.shape, block.whole.shapes[name]))
    }
    return replace(reply, outputs=outputs)


def in_whole_call(verdict: Verdict, block: Block, arrays: Mapping[str, Array]) -> Verdict:
    """Return a block's verdict with the indices and shapes of the whole call in its problems."""
    shapes = {**block.whole.shapes, **{name: x.shape for name, x in arrays.items()}}

    def whole_index(name: str, index: Sequence[Any]) -> tuple[Any, ...]:
        kept = block.call.indices(name, shapes[name], block.cut)
        return tuple(kept[a][i] if a in kept else i for a, i in enumerate(index, -len(index)))

    def moved(problem: Problem) -> Problem:
        name, message = problem.output, problem.message
        if problem.kind == "shape":
            message = f"{label(name)} has shape {shapes[name]}, expected {block.whole.shapes[name]}"
            return Problem("shape", name, message, shape=block.whole.shapes[name])
        elements = tuple(
            Element(e.output, tuple(map(int, whole_index(e.output, e.index))))
            for e in problem.elements
        )
        pairs = zip(problem.elements[:4], elements, strict=False)
        names = {element_name(own): element_name(whole) for own, whole in pairs}
        message = re.sub(r"\w+\[[\d,]+\]", lambda found: names.get(found[0], found[0]), message)
        if block.cut:
            message = message.replace(" elements are wrong)", " elements in its block are wrong)")
        if pooled := problem.pooled:
            own = np.unravel_index(pooled.places, verdict.arrays[name].shape)
            places = np.ravel_multi_index(whole_index(name, own), shapes[name])
            pooled = msgspec.structs.replace(pooled, places=tuple(places.tolist()))
        return msgspec.structs.replace(problem, message=message, elements=elements, pooled=pooled)

    known = [(moved(problem), entry) for problem, entry in verdict.known]
    return replace(verdict, problems=list(map(moved, verdict.problems)), known=known)


def joined(total: Verdict, new: Verdict) -> Verdict:
    """Add a block's verdict to the total. Each output keeps one problem of each kind."""
    accuracy = Accuracy()
    accuracy.add(total.accuracy)
    accuracy.add(new.accuracy)
    problems = {(p.kind, p.output): p for p in total.problems}
    for problem in new.problems:
        first = problems.setdefault((problem.kind, problem.output), problem)
        problems[problem.kind, problem.output] = worse(first, problem)
    known = {(p.kind, p.output, entry): (p, entry) for p, entry in [*new.known, *total.known]}
    return replace(
        new,
        problems=list(problems.values()),
        known=list(known.values()),
        accuracy=accuracy,
        unsupported=total.unsupported or new.unsupported,
        skipped=total.skipped or (None if new.skipped == TOO_WIDE else new.skipped),
        expected={},
    )


def worse(first: Problem, second: Problem) -> Problem:
    """Keep the problem that rounding is furthest from explaining, or else the first."""
    kept = min(first, second, key=lambda problem: (problem.statistical, bool(problem.right_in)))
    if first.deviation is None or second.deviation is None:
        return kept
    return msgspec.structs.replace(kept, deviation=first.deviation.joined(second.deviation))
