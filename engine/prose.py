"""Conditions on features, as a phrase that makes sense to someone who has never used opdiff."""

import re
from collections.abc import Mapping, Sequence

from .features import ABSENT
from .operator import Operator

SPECIALS = {
    "nan": "a NaN",
    "infinity": "an infinity",
    "negative_zero": "a negative zero",
    "subnormal": "a subnormal number",
    "extreme": "a number near the type's limit",
}
GENERAL = {
    "backward": "a backward pass",
    "strided": "a tensor that is not contiguous",
    "special": "special values",
    "threads": "several threads",
    "empty": "an empty tensor",
    "dtype": "{}",
    "broken": "an invalid call ({})",
    r"empty_in_(\w+)": r"an empty \1",
    r"gradient_of_(\w+)": r"a gradient for \1",
    r"layout_of_(\w+)": r"\1 laid out as {}",
    r"scalar_(\w+)": r"a scalar as \1",
    r"side_over_(\d+)": r"an axis longer than \1",
    r"tensor_over_(\d+)": r"a tensor of over \1 elements",
    **SPECIALS,
    **{rf"{kind}_in_(\w+)": rf"{words} in \1" for kind, words in SPECIALS.items()},
}
SPELLING = {"true": "True", "false": "False", "none": "None"}


def in_prose(op: Operator, conditions: Mapping[str, Sequence[str]]) -> str:
    """Starts with "with" or "without", unless there is no condition."""
    present: list[str] = []
    absent: list[str] = []
    for name, values in conditions.items():
        if name not in op.options.values and follows(name, conditions):
            continue
        phrase = phrase_for(op, name)
        if phrase is None:
            present.append(f"{name}={' or '.join(SPELLING.get(v, v) for v in values)}")
        elif "{}" in phrase:
            words = ("contiguous" if v == ABSENT else v.replace("_", "-") for v in values)
            present.append(phrase.format(" or ".join(words)))
        elif len(values) == 1:
            (absent if ABSENT in values else present).append(phrase)
    parts = {"with": joined(present, "and"), "without": joined(absent, "or")}
    return ", and ".join(f"{word} {text}" for word, text in parts.items() if text)


def follows(name: str, conditions: Mapping[str, Sequence[str]]) -> bool:
    """Whether a more exact condition says it already, as a NaN in the grid does for a NaN."""
    exact = {
        "special": rf"({'|'.join(SPECIALS)}|empty)(_in_\w+)?",
        "strided": r"layout_of_\w+",
        "backward": r"gradient_of_\w+",
    }.get(name, rf"{name}_in_\w+")
    return any(re.fullmatch(exact, n) and ABSENT not in v for n, v in conditions.items())


def phrase_for(op: Operator, name: str) -> str | None:
    if name in op.explainer.phrases:
        return op.explainer.phrases[name]
    matches = ((re.fullmatch(pattern, name), phrase) for pattern, phrase in GENERAL.items())
    return next((match.expand(phrase) for match, phrase in matches if match), None)


def joined(items: Sequence[str], word: str) -> str:
    return f" {word} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
