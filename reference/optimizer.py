"""One step of an optimiser, for a list of parameters.

A kernel updates the parameters and the state in place, and returns the parameters. A reference
returns the new parameters, and leaves its arguments alone. `foreach` and `fused` only choose a
kernel. The parameters are those of torch's functional forms, and the defaults those of its classes.
The two parts of a complex number are optimised as two real ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .arguments import Array, flag, in_double, integer, view_as_real
from .steps import (
    Tensor,
    addcdiv,
    addcmul,
    copied,
    lerp,
    listed,
    maximum,
    of_any_shape,
    setting,
    sqrt,
    tensor,
    updated,
)

Tensors = Sequence[ArrayLike]


def in_parts(x: Any) -> Any:
    return view_as_real(in_double(x)) if isinstance(x, np.ndarray) and x.dtype.kind == "c" else x


def with_parts_joined(params: Tensors, results: Sequence[Tensor]) -> tuple[Array, ...]:
    """Make the results complex again, if the parameters are."""
    if in_parts(params[0]) is params[0]:
        return tuple(results)
    return tuple(np.ascontiguousarray(x).view(np.complex128)[..., 0] for x in results)


def side_by_side(params: Any, **others: Any) -> list[list[Tensor]]:
    """Return each parameter with its tensors from the other lists, which must have its shape."""
    rows = [[of_any_shape("params", in_parts(x))] for x in listed("params", params)]
    if not rows:
        raise ValueError("params must hold at least one tensor")
    for name, tensors in others.items():
        for i, (row, x) in enumerate(zip(rows, listed(name, tensors, len(rows)), strict=True)):
            row.append(tensor(f"{name}[{i}]", in_parts(x), *row[0].shape))
    return rows


def check_kernel(foreach: bool | None, fused: bool | None) -> None:
    if flag("foreach", foreach) & flag("fused", fused):
        raise ValueError("foreach and fused cannot both be True")


@np.errstate(all="ignore")
def sgd(
    params: Tensors,
    d_p_list: Tensors,
    momentum_buffer_list: Tensors | None = None,
    *,
    lr: float = 1e-3,
    momentum: float = 0.0,
    dampening: float = 0.0,
    weight_decay: float = 0.0,
    nesterov: bool = False,
    maximize: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
) -> tuple[Array, ...]:
    """param − lr·d, where d is g = gradient + weight_decay·param, or follows from its momentum.

    The buffer becomes momentum·buffer + (1 − dampening)·g, and d is that buffer, or with `nesterov`
    g + momentum·buffer. The first step has no buffers. It makes each a copy of g, and returns them
    after the parameters.
    """
    check_kernel(foreach, fused)
    lr, decay = setting("lr", lr), setting("weight_decay", weight_decay)
    momentum, dampening = setting("momentum", momentum), setting("dampening", dampening)
    if flag("nesterov", nesterov) and (dampening or not momentum):
        raise ValueError("nesterov needs a momentum, and no dampening")
    later = momentum and momentum_buffer_list is not None
    state = {"momentum_buffer_list": momentum_buffer_list} if later else {}
    results, made = [], []
    for param, g, *old in side_by_side(params, d_p_list=d_p_list, **state):
        g = -g if flag("maximize", maximize) else g
        g = buffer = g + decay * param if decay else g
        if later:
            buffer = updated(old[0], momentum * old[0] + ((1 - dampening) * g if dampening else g))
        elif momentum:
            made.append(copied(g))
        direction = g + momentum * buffer if nesterov else buffer
        results.append(updated(param, param - lr * direction))
    return with_parts_joined(params, results + made)


@np.errstate(all="ignore")
def adam(
    params: Tensors,
    grads: Tensors,
    exp_avgs: Tensors,
    exp_avg_sqs: Tensors,
    max_exp_avg_sqs: Tensors | None,
    state_steps: Sequence[int],
    *,
    lr: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.0,
    amsgrad: bool = False,
    maximize: bool = False,
    decoupled_weight_decay: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
) -> tuple[Array, ...]:
    """param − lr·m̂ / (√v̂ + eps), for running means m of the gradient and v of its square.

    m̂ is m / (1 − beta1ᵗ), and v̂ is v / (1 − beta2ᵗ). `state_steps` counts the steps that each
    parameter has had, so t is one more. With `amsgrad`, v̂ uses the largest v so far. The decay
    is added to the gradient or, if it is decoupled, shrinks the parameter first.
    """
    check_kernel(foreach, fused)
    lr, eps, decay = setting("lr", lr), setting("eps", eps), setting("weight_decay", weight_decay)
    beta1, beta2 = setting("beta1", beta1, 1), setting("beta2", beta2, 1)
    squares: dict[str, Any] = {"exp_avg_sqs": exp_avg_sqs}
    squares |= {"max_exp_avg_sqs": max_exp_avg_sqs} if flag("amsgrad", amsgrad) else {}
    rows, results = side_by_side(params, grads=grads, exp_avgs=exp_avgs, **squares), []
    if any(isinstance(v, np.ndarray) and (v < 0).any() for row in rows for v in row[3:]):
        raise ValueError("a mean of squares cannot be negative")
    for row, steps in zip(rows, listed("state_steps", state_steps, len(rows)), strict=True):
        (param, g, m, v, *largest), t = row, integer("state_steps", steps, 0) + 1
        g = -g if flag("maximize", maximize) else g
        if flag("decoupled_weight_decay", decoupled_weight_decay):
            param = lerp(param, 0.0, lr * decay)
        elif decay:
            g = g + decay * param
        m = updated(m, lerp(m, g, 1 - beta1))
        v = updated(v, addcmul(beta2 * v, g, g, value=1 - beta2))
        if amsgrad:
            v = updated(largest[0], maximum(largest[0], v))
        mean, root = m / (1 - beta1**t), sqrt(v / (1 - beta2**t))
        results.append(updated(row[0], addcdiv(param, mean, root + eps, value=-lr)))
    return with_parts_joined(params, results)


def adamw(
    params: Tensors,
    grads: Tensors,
    exp_avgs: Tensors,
    exp_avg_sqs: Tensors,
    max_exp_avg_sqs: Tensors | None,
    state_steps: Sequence[int],
    *,
    lr: float = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
    weight_decay: float = 0.01,
    amsgrad: bool = False,
    maximize: bool = False,
    foreach: bool | None = None,
    fused: bool | None = None,
) -> tuple[Array, ...]:
    """`adam` on param·(1 − lr·weight_decay), with a gradient that the decay leaves alone."""
    return adam(
        *(params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps),
        lr=lr,
        beta1=beta1,
        beta2=beta2,
        eps=eps,
        weight_decay=weight_decay,
        amsgrad=amsgrad,
        maximize=maximize,
        decoupled_weight_decay=True,
        foreach=foreach,
        fused=fused,
    )
