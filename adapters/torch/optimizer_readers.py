"""Read a call of a fused optimiser kernel, as one step for each of its parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..call_meta import Args, CallMeta, CallReader, Signatures, TensorMeta, Unusable, is_default

STEPS_BEFORE = 2
"""The count is in a tensor, and is not recorded. At this one the bias corrections still matter."""
SCALING = ("grad_scale", "found_inf")
SGD = "params d_p_list momentum_buffer_list"
SGD += " weight_decay momentum lr dampening nesterov maximize is_first_step"
ADAM = "params grads exp_avgs exp_avg_sqs max_exp_avg_sqs state_steps"
ADAM += " lr beta1 beta2 weight_decay eps amsgrad maximize"


@dataclass(frozen=True)
class FusedReader(CallReader):
    def named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Args:
        """Leave out the empty lists, which stand for state that the step does not have."""
        given = super().named(args, kwargs).items()
        return {name: x for name, x in given if not isinstance(x, list | tuple) or x}


def to_common(op: str, signatures: Signatures, args: Args) -> CallMeta:
    for name in (name for name in (*SCALING, "lr") if isinstance(args.get(name), TensorMeta)):
        raise Unusable(f"with a tensor as {name}")
    if args.pop("is_first_step", False):
        del args["momentum_buffer_list"]
    call = {name: [x] if isinstance(x, TensorMeta) else x for name, x in args.items()}
    if op != "sgd":
        call = {"max_exp_avg_sqs": None, **call, "state_steps": [STEPS_BEFORE]}
    common = signatures(op)
    kept = {n: call[n] for n, each in common.items() if n in call and not is_default(call[n], each)}
    return CallMeta(op, kept | {"fused": True})


def fused_readers(signatures: Signatures) -> dict[str, CallReader]:
    return {
        f"torch._fused_{op}_": FusedReader(
            (*names.split(), *SCALING),
            partial(to_common, op, signatures),
            {"self": "params"},
            in_place=True,
            foreach=True,
        )
        for op, names in {"sgd": SGD, "adam": ADAM, "adamw": ADAM}.items()
    }
