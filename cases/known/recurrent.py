"""Models of the defects in attention with several heads. Each changes its softmax's scores."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...adapters.native import named_results
from ...engine.models import Outputs, Pass
from ...reference.bounds.ball_rules import ball_like
from ...reference.bounds.balls import Ball
from ...reference.bounds.terms import PendingSum
from ..common.composite import Tape
from .modelling import model
from .normalization import LOWEST_LOGIT


def with_scores(call: Pass, change: Callable[[Ball], Ball]) -> Outputs:
    """Return the pass of a kernel whose softmax gets other scores, unknown to its gradient."""

    class Faulty(Tape):
        def call(self, op: str, args: Any, options: Mapping[str, Any]) -> Any:
            if op == "softmax":
                args[0].terms = PendingSum.of(change(args[0].terms.total))
            return super().call(op, args, options)

    result = (tape := Faulty(call.p)).run(call.op.reference, call.args)
    if call.backward:
        return tape.gradients(result, call.upstream, call.args)
    return {name: x.ball(call.p).rounded() for name, x in named_results(result).items()}


@model("multi_head_attention_forward")
def scores_clipped_at_minus_64(call: Pass) -> Outputs:
    def clipped(x: Ball) -> Ball:
        least = x.value.max(-1, keepdims=True, initial=-np.inf) + LOWEST_LOGIT
        error = np.where(x.value >= least, x.radius, 0).max(-1, keepdims=True, initial=0)
        return ball_like(least, x, error).where(x.value < least, x)

    return with_scores(call, clipped)


@model("multi_head_attention_forward")
def appended_keys_are_causal(call: Pass) -> Outputs:
    return with_scores(call, lambda x: x.where(np.tri(*x.shape[1:], dtype=bool), -np.inf))
