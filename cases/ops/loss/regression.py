"""mse_loss, l1_loss, smooth_l1_loss and huber_loss."""

from functools import partial

from ....engine.draw import Draw
from ....engine.memory_estimates import BROADCAST
from ....engine.options import SWITCH, Options, Row
from ....engine.params import Data
from ....engine.spec import Args
from ....reference import loss as reference
from ....reference import regression_loss
from ....reference.arguments import Call
from ....reference.bounds import loss as bounds
from ....reference.bounds import regression_loss as regression_bounds
from ...common.axes import BROADCASTS, can_broadcast, describe_broadcast
from ...common.elementwise import known
from . import shared
from .shared import ELEMENTWISE

PAIR = {"input": [1, 2, 6], "target": [1.5, 0, 3]}


def valid(row: Row) -> bool:
    # The documentation does not say whether a broadcast weight counts once or each time.
    return can_broadcast(row) and not (row.get("weight") and row["broadcast"] in ("first", "both"))


def sample_inputs(d: Draw) -> Args:
    x, y = shared.pair(d)
    weight = {"weight": shared.weights(d, x.shape)} if d.row.get("weight") else {}
    return {"input": x, "target": y, **weight}


def features(args: Call) -> Args:
    weight = {"weight": args["weight"] is not None} if "weight" in args else {}
    return weight | describe_broadcast(args["input"].shape, args["target"].shape)


spec = partial(
    shared.loss_spec, sample_inputs=sample_inputs, features=features, examples=16, memory=BROADCAST
)
weighted = partial(
    spec,
    params={"input": Data(), "target": Data(), "weight": Data(gradient=False)},
    options=Options(ELEMENTWISE | {"broadcast": BROADCASTS, "weight": SWITCH}, valid),
    error_inputs=shared.WEIGHT_ERRORS,
    divisor=lambda args, count: str(count) if args["weight"] is None else "the sum of weight",
)

SPECS = [
    weighted(
        reference.mse_loss,
        bounds.mse_loss,
        bounds.mse_loss_gradient,
        "(input − target)²",
        known("mean", [(0.25 + 4 + 9) / 3], **PAIR),
    ),
    weighted(
        reference.l1_loss,
        bounds.l1_loss,
        bounds.l1_loss_gradient,
        "|input − target|",
        known("sum", [5.5], **PAIR, reduction="sum"),
        examples=24,
    ),
    spec(
        reference.smooth_l1_loss,
        bounds.smooth_l1_loss,
        bounds.smooth_l1_loss_gradient,
        "d²/(2·beta) for d = |input − target| below beta, and else d − beta/2",
        shared.unreduced("both_pieces", [0.0625, 1, 2], **PAIR, beta=2.0),
        params={"input": Data(), "target": Data()},
        options=Options(
            ELEMENTWISE | {"broadcast": ("none", "second"), "beta": (1.0, 2.0, 0.3, 0.0)}, valid
        ),
        error_inputs=shared.TARGET_ERRORS | {"negative beta": lambda a: {"beta": -0.5}},
    ),
    spec(
        regression_loss.huber_loss,
        regression_bounds.huber_loss,
        regression_bounds.huber_loss_gradient,
        "d²/2 for d = |input − target| below delta, and else delta·(d − delta/2)",
        shared.unreduced("both_pieces", [0.125, 2, 4], **PAIR, delta=2.0),
        known("weighted_mean", [(0.125 + 1.5 + 4 * 2.5) / 3], **PAIR, weight=[1, 1, 4]),
        params={"input": Data(), "target": Data(), "weight": Data(gradient=False)},
        options=Options(
            ELEMENTWISE | {"broadcast": BROADCASTS, "delta": (1.0, 2.0, 0.3), "weight": SWITCH},
            valid,
        ),
        error_inputs=shared.WEIGHT_ERRORS
        | {"delta of 0": lambda a: {"delta": 0.0}, "negative delta": lambda a: {"delta": -0.5}},
        examples=80,
    ),
]
