"""Explaining a function of one number."""

from collections.abc import Iterator, Mapping
from functools import partial
from inspect import signature

import numpy as np

from ... import reference
from ...engine.explainer import Args, Explainer, Index, Mistake, number, place
from ...engine.results import Trace


def trace(name: str, args: Args, index: Index) -> Trace:
    x = np.asarray(args["input"][index])
    given = {key: value for key, value in args.items() if key != "input"}
    call = ", ".join([number(x, 17), *(f"{key}={value!r}" for key, value in given.items())])
    value = number(getattr(reference, name)(x, **given), 17)
    return Trace(
        (f"{place('out', index)} is {name} of {place('input', index)}: {name}({call}) = {value}",)
    )


def ignored(name: str, args: Args) -> Iterator[Mistake]:
    """Each parameter, left at its default."""
    for key, parameter in signature(getattr(reference, name)).parameters.items():
        if key != "input" and args[key] != parameter.default:
            yield Mistake(f"{key}={args[key]!r} is ignored", {key: parameter.default})


def explainer(name: str, phrases: Mapping[str, str]) -> Explainer:
    return Explainer(
        partial(trace, name), partial(ignored, name), phrases={"rank": "{} axes", **phrases}
    )
