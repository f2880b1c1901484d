"""Which values of an operator's options, and which pairs of them, were really judged."""

from collections import Counter
from collections.abc import Collection, Iterable

from .features import ABSENT, word
from .options import Pair, pairs_of
from .results import Coverage
from .spec import Features, OpSpec


def pairs_in(op: OpSpec, case: Features) -> list[Pair]:
    if "broken" in case:
        return []
    return pairs_of({name: case.get(name, ABSENT) for name in op.options.values})


def pairs_of_options(op: OpSpec) -> list[Pair]:
    return [((a, word(x)), (b, word(y))) for (a, x), (b, y) in op.options.pairs]


def coverage(
    op: OpSpec, backend: str, judged: Iterable[Features], declined: Collection[Pair]
) -> Coverage:
    valid = [case for case in judged if "broken" not in case]
    seen = Counter(pair for case in valid for pair in pairs_in(op, case))
    pairs = pairs_of_options(op)
    values = {}
    for name, choices in op.options.values.items():
        counts = Counter(case.get(name, ABSENT) for case in valid)
        values[name] = {word(choice): counts[word(choice)] for choice in choices}
    unsupported = tuple(pair_name(pair) for pair in pairs if not seen[pair] and pair in declined)
    return Coverage(op.name, backend, values, {pair_name(p): seen[p] for p in pairs}, unsupported)


def pair_name(pair: Pair) -> str:
    return ", ".join(f"{name}={value}" for name, value in dict(pair).items())


def join_coverage(a: Coverage, b: Coverage) -> Coverage:
    values = {name: added(counts, a.values[name]) for name, counts in b.values.items()}
    pairs, declined = added(b.pairs, a.pairs), {*a.unsupported, *b.unsupported}
    unsupported = tuple(pair for pair in pairs if pair in declined and not pairs[pair])
    return Coverage(a.op, a.backend, values, pairs, unsupported)


def added(a: dict[str, int], b: dict[str, int]) -> dict[str, int]:
    return {key: count + b.get(key, 0) for key, count in a.items()}
