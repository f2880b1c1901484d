"""The tolerances that the report suggests for normal data, each tried on the backend."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec.structs import replace

from ..adapters.native import FLOATS, HALF_FLOATS, Arithmetic
from ..reference.arguments import Array, in_double
from ..reference.bounds.precision import FORMATS
from .case import Case
from .digits import rounded_up
from .generate import recipe_like
from .layer import Normal, Roundoffs, filled
from .op_runner import OpRunner
from .oracle import Oracle, precisions
from .params import Data
from .results import Tolerance
from .selection import Cells
from .spec import OpSpec
from .values import rounded

TAILS = Normal((2048,), 1.7)
"""For an elementwise operator. These few reach as far out as a billion standard normal numbers."""
ANY_SHAPE = "any shape, with the default options"
ORDINARY = 0.25
"""The errors of results from this size on decide rtol, and those of the others atol."""
MARGIN = 1.5
NEAR_ZERO = Roundoffs(computed=4)
"""Many approximations have an absolute error, which shows in results too small to be drawn here."""
LOOSEST = Roundoffs(256, 16)
"""A wider bound comes from a pole, near which no one tolerance is of use."""


def try_tolerances(runners: Sequence[OpRunner], cells: Cells) -> None:
    """Add the tolerances to the forward cells. The calls count as cases only if they fail."""
    able = [runner for runner in runners if runner.tally.charted]
    for dtype in (dtype for check, dtype in cells if check == "forward" and dtype in FLOATS):
        ready = [runner for runner in able if runner.tally.counts[dtype, "forward"].cases]
        for tolerance, oracle in suggested(able[0].op, dtype) if ready else ():
            for runner in (runner for runner in ready if runner.domain.holds(oracle.case)):
                try_on(runner, tolerance, oracle)


def try_on(runner: OpRunner, tolerance: Tolerance, oracle: Oracle) -> None:
    verdict, case = runner.verdict(oracle), oracle.case
    if verdict.problems:
        recipe = recipe_like(runner.op, case, f"{case.dtype}/{tolerance.scope}")
        runner.domain.remember(recipe, case)
        runner.tally.add(recipe, oracle, verdict)
    got, expected = verdict.arrays.get("out"), verdict.expected.get("out")
    if got is not None and expected is not None and got.shape == expected.value.shape:
        used = share_used(tolerance, got, rounded(expected.value, case.dtype))
        tried = replace(tolerance, used=float(f"{used:.2g}") if np.isfinite(used) else None)
        runner.tally.counts[case.dtype, "forward"].tolerances.append(tried)


@np.errstate(all="ignore")
def share_used(tolerance: Tolerance, got: Array, want: Array) -> float:
    """Return the largest error as a share of the tolerance, as `assert_close` would see it."""
    got, want = in_double(got), in_double(want)
    same = (got == want) | (np.isnan(got) & np.isnan(want))
    share = abs(got - want) / (tolerance.atol + tolerance.rtol * abs(want))
    return float(np.where(same, 0, np.nan_to_num(share, nan=np.inf, posinf=np.inf)).max(initial=0))


def suggested(op: OpSpec, dtype: str) -> Iterator[tuple[Tolerance, Oracle]]:
    """Yield each tolerance with the call on which to try it."""
    rng, format = np.random.default_rng(0), FORMATS[dtype]
    # Results in float16 are often subnormal, where the spacing no longer shrinks.
    least = 4 * format.unit * format.normal if dtype == "float16" else 0
    for layer in op.layers():
        case = Case(op.name, dtype, "forward", op.trimmed(filled(layer.call, dtype, rng)))
        rtol, atol = layer.relative.of(dtype), layer.absolute.of(dtype) + least
        tolerance = Tolerance(layer.scope, rounded_up(rtol), rounded_up(atol), note=layer.note)
        yield tolerance, Oracle(op, case)
    if op.elementwise and all(isinstance(op.params.get(name), Data) for name in op.required):
        case = Case(
            op.name, dtype, "forward", filled(dict.fromkeys(op.required, TAILS), dtype, rng)
        )
        valid = op.refusal(case.args) is None and not (oracle := Oracle(op, case)).is_random_call
        if valid and (covering := from_bounds(oracle, least)):
            yield covering, oracle


@np.errstate(all="ignore")
def from_bounds(oracle: Oracle, least: float) -> Tolerance | None:
    """Return the tolerance that covers every element's bound, unless there are jumps to allow."""
    case = oracle.case
    arithmetic = Arithmetic("float32" if case.dtype in HALF_FLOATS else None)
    expected = oracle.forward(precisions(case, arithmetic)[0])["out"]
    finite = np.isfinite(expected.value) & np.isfinite(expected.error)
    own_type = oracle.op.dtype_for(case, "out", expected.value) == case.dtype
    if not (own_type and finite.any()) or expected.others:
        return None
    nan = bool(np.isnan(expected.value).any())
    size, bound = abs(expected.value[finite]), expected.error[finite]
    if not bound.any():
        return Tolerance(ANY_SHAPE, 0, 0, nan)
    ordinary = (size >= min(ORDINARY, float(np.median(size)))) & (size > 0)
    rtol = float((bound / size)[ordinary].max(initial=0))
    atol = MARGIN * float((bound - rtol * size).max(initial=0)) + least + NEAR_ZERO.of(case.dtype)
    if (rtol := MARGIN * rtol + FORMATS[case.dtype].unit) > LOOSEST.of(case.dtype):
        return None
    return Tolerance(ANY_SHAPE, rounded_up(rtol), rounded_up(atol), nan)
