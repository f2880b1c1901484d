"""Optimiser steps that compute in float32 at least, and store each tensor once."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..kernel import Array, Kernel
from .networks import kernel_of
from .recurrent import wide

REAL = ("float64", "float32", "float16", "bfloat16")


def sgd(dampens_first_step: bool = False) -> Callable[..., Any]:
    def step(
        params: Sequence[Array],
        d_p_list: Sequence[Array],
        momentum_buffer_list: Sequence[Array] | None = None,
        **options: Any,
    ) -> tuple[Array, ...]:
        momentum, kept, made = options.get("momentum", 0), 1 - options.get("dampening", 0), []
        for i, param in enumerate(params):
            g = wide(d_p_list[i]) * (-1 if options.get("maximize") else 1)
            if decay := options.get("weight_decay"):
                g = g + decay * wide(param)
            if momentum and momentum_buffer_list:
                buffer = momentum * wide(momentum_buffer_list[i]) + kept * g
                momentum_buffer_list[i][...] = buffer
            else:
                buffer = kept * g if momentum and dampens_first_step else g
                made += [np.array(buffer, param.dtype)] * bool(momentum)
            direction = g + momentum * buffer if options.get("nesterov") else buffer
            param[...] = wide(param) - options.get("lr", 1e-3) * direction
        return (*params, *made)

    return kernel_of("sgd", step)


def adam(
    op: str, corrects: bool = True, eps_under_root: bool = False, decays_by_rate: bool = True
) -> Callable[..., Any]:
    def step(params: Sequence[Array], **given: Any) -> tuple[Array, ...]:
        lr, eps, get = given.get("lr", 1e-3), given.get("eps", 1e-8), given.get
        beta1, beta2 = get("beta1", 0.9), get("beta2", 0.999)
        decay = get("weight_decay", 0.01 * (op == "adamw"))
        for i, param in enumerate(params):
            x, g = wide(param), wide(given["grads"][i]) * (-1 if get("maximize") else 1)
            if decay and get("decoupled_weight_decay", op == "adamw"):
                x = x * (1 - decay * (lr if decays_by_rate else 1))
            elif decay:
                g = g + decay * x
            m = beta1 * wide(given["exp_avgs"][i]) + (1 - beta1) * g
            v = beta2 * wide(given["exp_avg_sqs"][i]) + (1 - beta2) * g * g
            given["exp_avgs"][i][...], given["exp_avg_sqs"][i][...] = m, v
            if get("amsgrad"):
                v = np.maximum(v, wide(given["max_exp_avg_sqs"][i]))
                given["max_exp_avg_sqs"][i][...] = v
            t = given["state_steps"][i] + 1 if corrects else float("inf")
            m, v = m / (1 - beta1**t), v / (1 - beta2**t)
            param[...] = x - lr * m / (np.sqrt(v + eps) if eps_under_root else np.sqrt(v) + eps)
        return tuple(params)

    return kernel_of(op, step)


CORRECT = SGD, ADAM, ADAMW = [
    Kernel(f"{op}/fused", op, fn, dtypes=REAL)
    for op, fn in {"sgd": sgd(), "adam": adam("adam"), "adamw": adam("adamw")}.items()
]
FAULTY = [
    SGD.with_fault("first-step-dampened", "mode", fn=sgd(dampens_first_step=True)),
    ADAM.with_fault("no-bias-correction", "mode", fn=adam("adam", corrects=False)),
    ADAM.with_fault("eps-under-the-root", "mode", fn=adam("adam", eps_under_root=True)),
    ADAMW.with_fault("decay-without-the-rate", "mode", fn=adam("adamw", decays_by_rate=False)),
]
