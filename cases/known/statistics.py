"""Models of the defects in the statistics."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.arguments import Array
from ...reference.bounds.vector_norms import Slices
from ...reference.covariance import read_observations
from ...reference.reducing import Reduction
from .modelling import ROUNDOFFS, anything_in, map_outputs, model, with_extra_error, with_value
from .ranges import float16_sum_overflows
from .reduction import wraps_in_own_type

model("trapezoid cumulative_trapezoid")(float16_sum_overflows)
model("trace")(wraps_in_own_type)


def anything_in_rows(call: Pass, wrong: Callable[[Array], Array]) -> Outputs:
    r = Reduction.over(call["input"], call["dim"], call["keepdim"])
    rows = r.rows(call["input"])
    where = np.broadcast_to(wrong(rows)[:, None], rows.shape)
    mask = r.as_input(where) if call.backward else r.as_output(where[:, 0])
    return map_outputs(call.expect(), lambda right: anything_in(right, mask))


@model("mode")
def rows_with_nan(call: Pass) -> Outputs:
    return anything_in_rows(call, lambda rows: np.asarray(np.isnan(rows).any(1)))


@model("nanmedian")
def rows_of_one_value(call: Pass) -> Outputs:
    return anything_in_rows(call, lambda rows: ((rows == rows[:, :1]) | np.isnan(rows)).all(1))


@model("nanquantile")
def level_on_a_term(call: Pass) -> Outputs:
    """A row in which q falls on a term adds nothing to the gradient of q."""
    x, q = call.args["input"], np.asarray(call.args["q"])
    counts = (~np.isnan(Reduction.over(x, call["dim"]).rows(x))).sum(1)
    at = q[..., None] * (counts - 1).astype(x.dtype)
    kept = (at != np.rint(at)).reshape(call.upstream.shape)
    return call.expect() | {"q": call.expect(upstream=call.upstream * kept)["q"]}


@model("renorm")
def norm_has_eps(call: Pass) -> Outputs:
    """A scaled slice shrinks by 1e-7/(norm + 1e-7), and each term of its gradient by twice that."""
    s, (name, right) = Slices(call.p, **call.args), *call.expect().items()
    share = np.where(s.long | s.near, 1.001e-7 / (s.norm.value + 1e-7), 0)
    size = abs(s.reduction.rows(right.value)) + s.reduction.rows(right.error)
    if call.backward:
        factor = np.fmin(call["maxnorm"] / s.norm.value, 1)
        size = 2 * size + 3 * factor * abs(s.reduction.rows(call.upstream))
    return {name: with_extra_error(right, s.reduction.as_input(share * size))}


@model("renorm")
def every_norm_is_one(call: Pass) -> Outputs:
    (name, right), *_ = call.expect().items()
    if call.backward:
        return {name: anything_in(right, True)}
    return {name: with_value(call, right, call["input"] * min(call["maxnorm"], 1))}


@model("cov corrcoef")
def sums_in_own_type(call: Pass) -> Outputs:
    return replace(call, p=call.p.in_own_type).expect()


@model("cov corrcoef")
def one_factor_uncentred(call: Pass) -> Outputs:
    """The error of a mean, and that of each product, are multiplied by the data themselves."""
    seen, (name, right) = read_observations(**call.args), *call.expect().items()
    w, d, unit = seen.weights, abs(seen.deviations), (sum(seen.x.shape) + ROUNDOFFS) * call.p.unit
    sizes = abs(seen.x) * w / np.float64(seen.freedom)
    error = unit * (d + (abs(seen.x) * w).sum(1, keepdims=True) / w.sum()) @ sizes.T
    up = abs(np.atleast_2d(call.upstream)) if call.backward else 0 * error
    slope_error = 2 * unit * (up + up.T) @ (sizes + sizes.mean(1, keepdims=True))
    if call.op.name == "corrcoef":
        spread = np.sqrt((d**2).sum(1, keepdims=True) / np.float64(seen.freedom))
        relative = (error + error.T) / spread / spread.T
        error = relative + relative.diagonal() + relative.diagonal()[:, None]
        # Once a variance is in doubt, so is all that is divided by it.
        error = np.where(error < 1, error, np.inf)
        # Each term of a slope is below 2·|upstream|/spread, and has about that relative error.
        slope_error = (
            8 * ((up + up.T + call.p.floor) * error).sum(1, keepdims=True) / spread + 0 * d
        )
    extra = np.nan_to_num(slope_error if call.backward else error, nan=np.inf, posinf=np.inf)
    return {name: with_extra_error(right, extra.reshape(right.value.shape))}
