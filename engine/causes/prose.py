"""Writing conditions on features as a phrase that needs no knowledge of opdiff."""

import re
from collections.abc import Mapping, Sequence

from ..features import ABSENT, word
from ..ranges import is_range
from ..spec import OpSpec

SPECIALS = {
    "nan": "a NaN",
    "infinity": "an infinity",
    "negative_zero": "a negative zero",
    "subnormal": "a subnormal number",
    "least_normal": "the smallest normal number",
    "extreme": "a number near the type's limit",
}
GENERAL = {
    "backward": "a backward pass",
    "strided": "a tensor that is not contiguous",
    "special": "special values",
    "threads": "several threads",
    "dynamic": "dynamic shapes",
    "empty": "an empty tensor",
    "dtype": "{}",
    "form": "the form {}",
    "other_dtype": "an operand of {}",
    "common_dtype": "{} as the common type",
    "zero_d": "a 0-d tensor beside one with axes",
    "number_outside": "a Python number outside the type's range",
    "overlap": "a result whose memory overlaps an input ({})",
    "overlaps": "a result in the memory of {}",
    "partial_overlap": "a result that overlaps an input only in part, or in another order",
    "strided_result": "a result that is written to a view",
    "resized": "a result of another shape than the tensor that it is written to",
    "retyped": "a result of another type than the tensor that it is written to",
    "broken": "an invalid call ({})",
    r"empty_in_(\w+)": r"an empty \1",
    r"gradient_of_(\w+)": r"a gradient for \1",
    r"some_gradients_of_(\w+)": r"a gradient for only some of \1",
    r"layout_of_(\w+)": r"\1 laid out as {}",
    r"dtype_of_(\w+)": r"a float32 \1",
    r"scalar_(\w+)": r"a scalar as \1",
    r"side_over_(\d+)": r"an axis longer than \1",
    r"tensor_over_(\d+)": r"a tensor of over \1 elements",
    **SPECIALS,
    **{rf"{kind}_in_(\w+)": rf"{words} in \1" for kind, words in SPECIALS.items()},
}
LAYOUTS = {ABSENT: "contiguous", "channels_last": "channels-last", "column_major": "column-major"}
SPELLING = {"true": "True", "false": "False", "none": "None"}


def in_prose(op: OpSpec, conditions: Mapping[str, Sequence[str]]) -> str:
    """Return a phrase that starts with "with" or "without", or "" if there is no condition."""
    present: list[str] = []
    absent: list[str] = []
    for name, values in conditions.items():
        if name not in op.options.values and follows(name, conditions):
            continue
        phrase = op.explainer.phrases.get(f"{name}={'|'.join(sorted(values))}")
        if phrase is not None:
            present.append(phrase)
        elif (phrase := phrase_for(op, name)) is None:
            spelling = SPELLING | {word(v): str(v) for v in op.options.values.get(name, ())}
            present.append(f"{name}={either([spelling.get(v, v) for v in values])}")
        elif "{}" in phrase:
            layout = name.startswith("layout_of_")
            present.append(
                phrase.format(either([LAYOUTS.get(v, v) if layout else v for v in values]))
            )
        elif len(values) == 1:
            (absent if ABSENT in values else present).append(phrase)
    parts = {"with": joined(present, "and"), "without": joined(absent, "or")}
    return ", and ".join(f"{lead} {text}" for lead, text in parts.items() if text)


def follows(name: str, conditions: Mapping[str, Sequence[str]]) -> bool:
    """Return whether a more exact condition implies this one, as `nan_in_grid` does `nan`."""
    exact = {
        "special": rf"({'|'.join(SPECIALS)}|empty)(_in_\w+)?",
        "strided": r"layout_of_\w+",
        "backward": r"gradient_of_\w+",
    }.get(name, rf"{name}_in_\w+")
    return any(re.fullmatch(exact, n) and ABSENT not in v for n, v in conditions.items())


def phrase_for(op: OpSpec, name: str) -> str | None:
    if is_range(name):
        return f"a value for which {name}"
    if name in op.explainer.phrases:
        return op.explainer.phrases[name]
    matches = ((re.fullmatch(pattern, name), phrase) for pattern, phrase in GENERAL.items())
    return next((match.expand(phrase) for match, phrase in matches if match), None)


def joined(items: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def either(values: list[str]) -> str:
    """Join alternatives without commas, which are kept for separating conditions."""
    ordered = sorted(values) if all(map(str.isdecimal, values)) else values
    return (" or " if len(values) < 3 else " / ").join(ordered)
