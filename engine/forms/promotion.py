"""Calls whose data have different types, or hold a Python number that the type may not."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...adapters.native import COMPLEX, EVERY_TYPE, HALF_FLOATS, INEXACT, INTEGERS
from ...adapters.promotion import common_type, kind, promoted
from ...reference.arguments import Array, is_inexact
from ...reference.bounds.expected import Expected
from ...reference.bounds.precision import FORMATS, Precision
from .. import values
from ..case import Case, numpy_dtype
from ..draw import Draw
from ..spec import OpSpec
from .form import Answers

PROMOTION = "promotion"
TYPES = (*EVERY_TYPE, *COMPLEX)
WIDE_INTEGERS, SMALL = ("int64", "int32"), 100
INSIDE = (2, 3, 1, 0, 100, 2.5, -0.5, 0.1, 2.0, True)
OUTSIDE = {"float16": (1e5, -70_000, 1e-9), "bfloat16": (1e39, 1e-46), "float32": (1e39, 1e-46)}
"""Numbers that a type would turn into an infinity or a zero."""


def numbers_of(op: OpSpec, case: Case) -> dict[str, int | float]:
    """Return the data arguments that are Python numbers."""
    return {n: x for n, x in case.args.items() if n in op.data and isinstance(x, int | float)}


def mixes(op: OpSpec, dtype: str) -> bool:
    """An optimiser's tensors all belong to one parameter, and so have no rule for mixing."""
    if not op.built_in or dtype not in TYPES or set(list(op.data)[:1]) <= set(op.updates):
        return False
    if op.promotion == "common":
        return True
    takes = {"input": EVERY_TYPE, "either": (*INEXACT, *WIDE_INTEGERS)}[op.promotion]
    return len(op.data) > 1 and dtype in takes


def others(op: OpSpec, dtype: str) -> list[str]:
    """Return the types to mix with. A call whose common type the operator lacks is not judged."""
    found = [other for other in TYPES if other != dtype and promoted(dtype, other) in op.dtypes]
    return found or [dtype]


def holds(dtype: str, number: int | float) -> bool:
    """Return whether a number lies in a type's range. Rounding it is another matter."""
    if dtype in INTEGERS and isinstance(number, int):
        return bool(np.iinfo(dtype).min <= number <= np.iinfo(dtype).max)
    format = FORMATS.get(dtype)
    unusual = format is None or number == 0 or not np.isfinite(number)
    return unusual or format is None or format.subnormal <= abs(number) <= format.largest


def outside(d: Draw) -> int | float:
    if d.dtype not in INTEGERS[1:]:
        return d.choice(OUTSIDE.get(d.dtype, INSIDE))
    low, high = int(np.iinfo(d.dtype).min), int(np.iinfo(d.dtype).max)
    # The last would wrap to a small number.
    return d.choice([high + 1, high + d.integer(2, 100), low - d.integer(1, 100), high - low + 3])


def with_mixed_types(op: OpSpec, d: Draw, case: Case) -> Case | None:
    case, other = replace(case, form=PROMOTION), d["other_dtype"]
    if numbers := list(numbers_of(op, case)):
        number = outside(d) if d["number"] == "outside" else d.choice(INSIDE)
        return Promotion().fitted(op, replace(case, args={**case.args, d.choice(numbers): number}))
    names = [name for name in case.data_of(op.data)[1:] if name not in op.updated(case)]
    if not names or other == d.dtype:
        return None
    x = case.tensors[name := d.choice(names)]
    if op.elementwise and x.size and d.one_in(2):
        cut = d.choice([name, name, case.data_of(op.data)[0]])
        case = case.with_tensors({cut: np.resize(case.tensors[cut], ())})
        x = case.tensors[name]
    if op.promotion == "common" and d.one_in(2):
        # These have digits, or a range, that the other type may lack.
        x = values.ordinary(d.rng, x.shape, other, d.choice(values.kinds(other)))
    return Promotion().fitted(op, case.with_tensors({name: converted(x, other)}))


@np.errstate(all="ignore")
def converted(x: Array, dtype: str) -> Array:
    return np.asarray(x if dtype in COMPLEX else x.real).astype(numpy_dtype(dtype))


class Promotion:
    def operands(self, op: OpSpec, case: Case) -> dict[str, Array]:
        indices = {n for n, x in case.tensors.items() if self.is_index(op, case, n, x)}
        return {n: case.tensors[n] for n in case.tensors_of(op.data) if n not in indices}

    def is_index(self, op: OpSpec, case: Case, name: str, x: Array) -> bool:
        """Integers may be no data, as the classes of a loss and the mask of attention are not."""
        if op.promotion != "either" or case.dtype not in INEXACT or is_inexact(x):
            return False
        return op.refusal(case.with_tensors({name: converted(x, case.dtype)}).args) is not None or (
            x.dtype == bool
        )

    def common(self, op: OpSpec, case: Case) -> str:
        tensors = [(x.dtype.name, x.ndim > 0) for x in self.operands(op, case).values()]
        if op.promotion == "input":
            return case.dtype
        return common_type(tensors, numbers_of(op, case).values())

    def cast(self, op: OpSpec, case: Case, dtype: str) -> Case:
        tensors = {name: converted(x, dtype) for name, x in self.operands(op, case).items()}
        return replace(case.without_form("forward").with_tensors(tensors), dtype=dtype)

    def strays(self, op: OpSpec, case: Case) -> list[str]:
        """Name the Python numbers that lie outside the range of the common type."""
        common = self.common(op, case)
        return [name for name, x in numbers_of(op, case).items() if not holds(common, x)]

    def plain(self, op: OpSpec, case: Case) -> Case:
        common = self.common(op, case)
        plain = self.cast(op, case, wide_type(common) if self.strays(op, case) else common)
        own = (bool, int, float, float)[kind(common)]
        numbers = {name: own(x) for name, x in numbers_of(op, case).items()}
        return replace(plain, args={**plain.args, **numbers})

    def features(self, op: OpSpec, case: Case) -> Mapping[str, object]:
        tensors, numbers = self.operands(op, case).values(), numbers_of(op, case).values()
        others = [x.dtype.name for x in tensors if x.dtype.name != case.dtype]
        return {
            "dtype": case.dtype,
            "other_dtype": next(iter([*others, *(f"python_{type(x).__name__}" for x in numbers)])),
            "common_dtype": self.common(op, case),
            "zero_d": bool(others) and len({x.ndim > 0 for x in tensors}) > 1,
            "number_outside": bool(self.strays(op, case)),
        }

    def may_refuse(self, case: Case) -> bool:
        return True

    def simpler(self, op: OpSpec, case: Case) -> Iterator[Case]:
        yield from ()

    def fitted(self, op: OpSpec, case: Case) -> Case | None:
        operands = self.operands(op, case)
        types = [x.dtype.name for x in operands.values()]
        if types[:1] != [case.dtype] or not (len(set(types)) > 1 or numbers_of(op, case)):
            return None
        # NumPy has no complex type of half precision, and a complex number has no real value.
        if set(types) & set(COMPLEX) and (set(types) & set(HALF_FLOATS) or op.promotion == "input"):
            return None
        plain, common = self.plain(op, case), self.common(op, case)
        if "dtype" in case.args or not {plain.dtype, common} <= set(op.dtypes):
            return None
        # In a composite operator, integers may wrap in their own type before they are converted.
        whole = [x for x in operands.values() if op.promotion == "either" and not is_inexact(x)]
        if any(x.dtype.name not in WIDE_INTEGERS or (abs(x * 1.0) > SMALL).any() for x in whole):
            return None
        if op.updates and any(case.tensors[n].dtype.name != common for n in op.updated(case)):
            return None
        if op.promotion != "common" and not all(
            (converted(x, dtype) == x).all()
            for x in operands.values()
            for dtype in (case.dtype, common)
        ):
            return None
        valid = op.refusal(plain.args) is None and op.refusal(self.typed(op, case).args) is None
        return case if valid and not op.random(op.complete(plain.args)) else None

    def typed(self, op: OpSpec, case: Case) -> Case:
        """Return a call in the common type, for which a stray integer is replaced."""
        if not (strays := self.strays(op, case)):
            return self.plain(op, case)
        typed = self.cast(op, case, self.common(op, case))
        whole = dict.fromkeys(strays if typed.dtype in INTEGERS else (), 1)
        return replace(typed, args={**typed.args, **whole})

    def answers(self, op: OpSpec, case: Case, p: Precision) -> Answers:
        typed, operands = self.typed(op, case), self.operands(op, case)
        types = [typed.dtype]
        if op.promotion != "input" and not op.elementwise:
            # Only an elementwise operator is sure to pass over the type of a 0-d tensor.
            types.append(common_type([(x.dtype.name, True) for x in operands.values()]))
        if op.promotion == "either" and typed.dtype in INEXACT:
            # Such an operator may work on each tensor in its own type, and keep any of those.
            own = (x.dtype.name if is_inexact(x) else "float32" for x in operands.values())
            types += [dtype for dtype in own if kind(dtype) == kind(typed.dtype)]
        real = [
            x.dtype.name for x in operands.values() if op.promotion == "either" and is_inexact(x)
        ]
        narrowest = min(types + real, key=lambda dtype: Precision.of(dtype).output.digits)
        if narrowest != case.dtype:
            q = Precision.of(narrowest)
            p = replace(p, output=q.output, working=q.working, sums=q.sums, coordinate=q.coordinate)
        if {*real} == {*HALF_FLOATS}:
            # One has the fewer digits, and the other the shorter range.
            both = replace(FORMATS["float16"], digits=FORMATS["bfloat16"].digits)
            p = replace(p, output=both, working=both)
        outputs, length = op.answers(p, op.complete(typed.args))
        kept = [self.cast(op, typed, dtype) for dtype in dict.fromkeys(types) if dtype in op.dtypes]
        dtypes = {
            name: tuple(dict.fromkeys(self.result_type(op, x, name, each, typed) for x in kept))
            for name, each in outputs.items()
        }
        # A kernel need not round a 0-d tensor or an integer to the common type before it computes.
        exact = self.cast(op, case, wide_type(typed.dtype))
        if typed.dtype == "bool" or op.promotion == "either" or op.refusal(exact.args):
            return Answers(outputs, dtypes, length)
        exactly = op.answers(p, op.complete(exact.args))[0]
        rounded = self.with_rounded_numbers(op, typed, p)
        stray = typed.dtype in INTEGERS and self.strays(op, case)
        for name, each in outputs.items():
            other = narrowed(exactly[name], each.value.dtype)
            if stray:
                outputs[name] = other
                continue
            # An integer result wraps in whichever of its allowed types it has.
            wider = (narrowed(exactly[name], numpy_dtype(dtype)) for dtype in dtypes[name][1:])
            for answer in (other, *wider, *([rounded[name]] if rounded else [])):
                outputs[name] = either(outputs[name], answer)
        return Answers(outputs, dtypes, length)

    def with_rounded_numbers(self, op: OpSpec, case: Case, p: Precision) -> dict[str, Expected]:
        """An elementwise bound allows by itself that a Python number is rounded to the type."""
        if op.elementwise or case.dtype not in INEXACT or not (numbers := numbers_of(op, case)):
            return {}
        rounded = {n: converted(np.array(x), case.dtype).real.item() for n, x in numbers.items()}
        args = {**case.args, **rounded}
        return {} if op.refusal(args) else op.answers(p, op.complete(args))[0]

    def result_type(self, op: OpSpec, case: Case, name: str, right: Expected, typed: Case) -> str:
        own = op.dtype_for(case, name, right.value)
        return case.dtype if own == typed.dtype and own not in INEXACT else own


def either(one: Expected, other: Expected) -> Expected:
    if other.value.shape != one.value.shape:
        return one
    both = one.or_else(other, np.ones(one.value.shape, bool))
    return replace(both, others=both.others + other.others)


def wide_type(dtype: str) -> str:
    return "complex128" if dtype in COMPLEX else "float64" if dtype in INEXACT else "int64"


def narrowed(exact: Expected, dtype: np.dtype[Any]) -> Expected:
    """Let an integer that its type cannot hold wrap or saturate."""
    if dtype.kind not in "iu" or exact.value.dtype.kind not in "iu":
        return exact
    ends = exact.value.clip(np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    wrapped = replace(exact, value=exact.value.astype(dtype))
    # The exact value comes back only in a wrong type, which is then the one fault.
    outside = np.asarray(ends != exact.value)
    return wrapped.or_else(replace(exact, value=ends), outside).or_else(exact, outside)
