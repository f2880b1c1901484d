"""A case in words. A feature that is absent reads "false"."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from ..adapters.native import UPDATED, named_results
from ..adapters.spelling import Spelling, spelling
from .case import SPECIAL_KINDS, UPSTREAM, Case
from .forms import FORM_FEATURES, FORMS
from .large.sample import typical_args
from .layouts import span
from .options import Row
from .ranges import is_range, parse_range
from .spec import Args, Features, OpSpec

ABSENT = "false"
RUNGS = (8, 16, 32, 64, 128, 256, 1024, 2048, 32768)
TOTALS = (1024, 32768, 65536)
SIZE_CLASSES = {
    "side_over_64": "with an axis longer than 64",
    "side_over_1024": "with an axis longer than 1,024",
    "tensor_over_32768": "with a tensor of over 32,768 elements",
}
ANY_SIZE = "that is not empty"


def size_classes(case: Features) -> list[str]:
    """Return, in words, each class of size that a valid case belongs to."""
    if "broken" in case or "empty" in case:
        return []
    return [ANY_SIZE, *(words for name, words in SIZE_CLASSES.items() if name in case)]


def word(value: object) -> str:
    return str(value).lower()


def features(op: OpSpec, case: Case) -> Features:
    if case.form:
        form = FORMS[case.form]
        own = {name: word(value) for name, value in form.features(op, case).items()}
        return features(op, form.plain(op, case)) | {"form": case.form} | own
    found: dict[str, object] = {"dtype": case.dtype, "backward": case.upstream is not None}
    found |= {"dynamic": True} if case.dynamic else {}
    if case.broken is not None:
        # The family cannot describe a call that makes no sense; its plain switches must do.
        switches = op.complete(case.args).items()
        found |= {
            name: value
            for name, value in switches
            if isinstance(value, str | bool) and name != "dtype"
        }
        found |= {f"scalar_{n}": True for n in op.data if isinstance(case.args.get(n), int | float)}
        return {name: word(value) for name, value in (found | {"broken": case.broken}).items()}
    with np.errstate(all="ignore"):
        found |= op.features(described_args(op, case))
    found |= {f"gradient_of_{case.argument_of(name)}": True for name in case.wrt}
    without = {case.argument_of(name) for name in case.tensors if name not in case.wrt}
    partly = (name for name in map(case.argument_of, case.wrt) if name in without)
    found |= {f"some_gradients_of_{name}": True for name in partly}
    found |= {
        f"layout_of_{case.argument_of(name)}": layout for name, layout in case.layouts.items()
    }
    found |= {f"dtype_of_{name}": case.tensors[name].dtype for name in op.float32_tensors(case)}
    for kind, name in case.specials():
        found |= {"special": True, kind: True, f"{kind}_in_{name}": True}
    found |= {"strided": bool(case.layouts), "threads": case.threads > 1}
    # A call without tensors has the size of its result.
    sized = case.tensors if op.takes_tensors else named_results(op.results(case.args))
    if not (op.takes_tensors or sized["out"].size):
        found |= {"special": True, "empty": True}
    longest = max((n for x in sized.values() for n in x.shape), default=0)
    found |= {f"side_over_{rung}": True for rung in RUNGS if longest > rung}
    # In memory, where a strided view takes up more than its elements.
    spans = (span(x, case.layouts.get(name)) for name, x in sized.items())
    largest = max(spans, default=0)
    found |= {f"tensor_over_{n}": True for n in TOTALS if largest > n}
    return {name: word(value) for name, value in found.items()}


def described_args(op: OpSpec, case: Case) -> Args:
    """Return the complete arguments. Those of a large call are cut to one block."""
    call = op.large(case.args)
    return op.complete(case.args) if call is None else typical_args(call)


def general_features(op: OpSpec) -> Iterator[str]:
    """Yield the name of every feature that a case may have, apart from its family's own."""
    yield from ("dtype", "backward", "broken", "special", "strided", "threads", "dynamic")
    yield from (*FORM_FEATURES, *SPECIAL_KINDS, *op.parameters)
    yield from (f"side_over_{rung}" for rung in RUNGS)
    yield from (f"tensor_over_{total}" for total in TOTALS)
    prefixes = (
        "gradient_of",
        "some_gradients_of",
        "layout_of",
        "dtype_of",
        "scalar",
        *(f"{kind}_in" for kind in SPECIAL_KINDS),
    )
    yield from (f"{prefix}_{name}" for prefix in prefixes for name in (*op.parameters, UPSTREAM))


def declared_features(op: OpSpec) -> list[str]:
    return [*general_features(op), *op.options.values, *op.explainer.phrases]


def spelling_of(*ops: OpSpec) -> Spelling:
    """Return the operators' own spelling of their parameters, outputs and features."""
    return spelling(
        name
        for op in ops
        for name in ("versions", *declared_features(op), *(UPDATED + name for name in op.updates))
    )


def row_of(op: OpSpec, case: Features) -> Row:
    """The value of each option that the features name, or else its first."""
    return {
        name: next((value for value in values if word(value) == case.get(name)), values[0])
        for name, values in op.options.values.items()
    }


def meets(features: Features, case: Case, conditions: Mapping[str, Collection[str]]) -> bool:
    """Return whether a case meets conditions that may be numeric ranges as well as features."""
    # The operators of one ledger entry may spell a name differently, such as `b` and `B`.
    spell = spelling([*features, *case.args])
    conditions = {spell(name): values for name, values in conditions.items()}
    ranges = {name: word(parse_range(name).holds(case)) for name in conditions if is_range(name)}
    return satisfies(features | ranges if ranges else features, conditions)


def satisfies(case: Features, conditions: Mapping[str, Collection[str]]) -> bool:
    return all(case.get(name, ABSENT) in values for name, values in conditions.items())
