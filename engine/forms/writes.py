"""Calls that write their result to their first tensor, or to `out`, which may overlap an input."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.native import UPDATED, named_results
from ...adapters.promotion import kind
from ...adapters.writes import IN_PLACE
from ...reference.arguments import Array, in_double, is_inexact
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import Precision
from ..case import DESTINATION, Case, numpy_dtype
from ..draw import Draw
from ..layouts import LAYOUTS, OVERLAPS, poison, shared_memory
from ..spec import OpSpec
from .form import Answers

PLACES = ("alone", "view", "view", "overlap", "overlap")
"""Where the tensor that is written lies. A place that is listed twice comes twice as often."""
WRITABLE = [layout for layout in LAYOUTS if layout != "expanded"]


def with_write(op: OpSpec, d: Draw, case: Case) -> Case | None:
    case = replace(case, form=d["form"], dirty=True)
    if (whole := Write().fitted(op, case)) is None:
        return None
    if d["place"] == "alone":
        # An empty `out` is to be resized.
        empty = {name: x.ravel()[:0] for name, x in whole.extras.items() if d.one_in(3)}
        return whole.with_tensors(empty)
    written = whole.written
    others = [name for name in whole.data_of(op.data) if name not in written]
    if op.dense:
        return None
    if d["place"] == "view":
        layouts = dict.fromkeys(written, d.choice(WRITABLE))
        return replace(
            whole, layouts=layouts | {n: d.choice(WRITABLE) for n in others if d.one_in(3)}
        )
    if not others:
        return None
    return Write().fitted(op, replace(whole, overlap=(d.choice(others), d.choice(OVERLAPS))))


def unchanged(x: Array) -> Expected:
    value = in_double(x) if is_inexact(x) else x
    return Expected(value, np.zeros(x.shape), np.zeros(x.shape, np.uint8), 0.0)


class Write:
    def plain(self, op: OpSpec, case: Case) -> Case:
        return case.without_form("forward").reclassified()

    def features(self, op: OpSpec, case: Case) -> Mapping[str, object]:
        found: dict[str, object] = {
            f"layout_of_{case.argument_of(n)}": case.layouts[n] for n in case.layouts
        }
        found |= {"strided": bool(case.layouts)}
        found |= {"strided_result": any(name in case.layouts for name in case.written)}
        written, out = case.tensors[case.written[0]], op.out(case.args)
        found |= {"resized": written.shape != out.shape}
        found |= {"retyped": written.dtype.name != op.dtype_for(case, "out", out)}
        if case.overlap:
            found |= {"overlap": case.overlap[1], "overlaps": case.argument_of(case.overlap[0])}
            whole = case.overlap[1] == "same" and case.tensors[case.overlap[0]].shape == out.shape
            found |= {"partial_overlap": not whole}
        return found

    def may_refuse(self, case: Case) -> bool:
        return case.overlap is not None

    def simpler(self, op: OpSpec, case: Case) -> Iterator[Case]:
        if case.overlap:
            yield replace(case, overlap=None)
            yield replace(case, overlap=(case.overlap[0], OVERLAPS[0]))

    def fitted(self, op: OpSpec, case: Case) -> Case | None:
        if op.refusal(case.args) is not None or op.updates or op.random(op.complete(case.args)):
            return None
        if op.large(case.args):
            return None
        extras = {}
        for name, x in named_results(op.results(case.args)).items():
            name, dtype = name.replace("out", DESTINATION), op.dtype_for(case, name, x)
            empty = name in case.extras and not case.extras[name].size and not case.overlap
            shape = (0,) if empty and x.size and name not in case.layouts else x.shape
            extras[name] = np.full(shape, poison(numpy_dtype(dtype)), numpy_dtype(dtype))
        case = replace(case, extras={} if case.form == IN_PLACE else extras)
        if not case.written or not op.takes_tensors:
            return None
        case = replace(case, layouts={n: x for n, x in case.layouts.items() if n in case.tensors})
        if case.overlap is None:
            return case
        if (memory := shared_memory(case)) is None:
            return None
        # The two tensors must agree on the elements that they share.
        case = case.with_tensors({name: view.copy() for name, view in memory[1].items()})
        return case if op.refusal(case.args) is None and self.keeps_shape(op, case) else None

    def keeps_shape(self, op: OpSpec, case: Case) -> bool:
        return case.tensors[case.written[0]].shape == op.out(case.args).shape

    def answers(self, op: OpSpec, case: Case, p: Precision) -> Answers:
        results, length = op.answers(p, op.complete(case.args))
        outputs: dict[str, Expected] = dict(results)
        dtypes: dict[str, tuple[str, ...]] = {
            name: (op.dtype_for(case, name, each.value),) for name, each in results.items()
        }
        for name, (output, result) in zip(case.written, results.items(), strict=False):
            x, after = case.tensors[name], UPDATED + name
            if not is_inexact(result.value) and kind(dtypes[output][0]) <= kind(x.dtype.name):
                # An in-place comparison or sum may store its answers in the tensor's own type.
                dtypes[output] += (x.dtype.name,) * ("dtype" not in case.args)
                outputs[output] = result = in_either_type(output, result, x.dtype)
            outputs[after], dtypes[after] = same_as(output, result), dtypes[output]
            if name in case.layouts or case.overlap:
                # This is the memory of a view, which keeps its shape and its type.
                outputs[after] = self.in_memory(op, case, x, outputs[after], dtypes[output])
                dtypes[after] = (x.dtype.name,)
        return Answers(outputs, dtypes, length)

    def in_memory(
        self, op: OpSpec, case: Case, x: Array, result: Expected, dtypes: tuple[str, ...]
    ) -> Expected:
        """Return what the memory of a written view must hold afterwards."""
        if case.form != IN_PLACE:
            return result
        wide = {name: unchanged(each).value for name, each in case.tensors.items()}
        only_moves = np.may_share_memory(
            op.out(case.with_tensors(wide).args), wide[case.written[0]]
        )
        if only_moves or x.shape != result.value.shape or x.dtype.name not in dtypes:
            return unchanged(x)

        def chosen(seen: Mapping[str, Array]) -> Expected:
            """A tensor that has taken on another type needs other memory."""
            return unchanged(x) if seen.get("out", x).dtype != x.dtype else result.given(seen)

        return replace(result, chosen=chosen)


def in_either_type(output: str, result: Expected, dtype: np.dtype[Any]) -> Expected:
    """Convert exact answers to `dtype`, if that is the type that the call returned."""

    def chosen(seen: Mapping[str, Array]) -> Expected:
        own = result.given(seen)
        if seen[output].dtype != dtype or own.value.dtype == dtype:
            return own
        return replace(unchanged(own.value.astype(dtype)), error=own.error)

    return replace(result, chosen=chosen)


def same_as(output: str, result: Expected) -> Expected:
    """Require of a written tensor that it equals what the call returned, which is judged itself."""

    def chosen(seen: Mapping[str, Array]) -> Expected:
        return replace(unchanged(seen[output]), scale=result.scale) if output in seen else own

    own = replace(result, chosen=None, residuals=(), total=None)
    return replace(own, chosen=chosen)
