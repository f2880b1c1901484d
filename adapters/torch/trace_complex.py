"""Follow the few complex calls that rotary embeddings are written in, as pairs of real numbers.

A complex tensor stands for its `view_as_real`. Any other call on one is refused.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import torch

from ..tracing.call import Call
from ..tracing.framework import Rule

Tensor = Any


class Pair:
    """What a definition gets in place of a complex tensor."""

    def __init__(self, both: Tensor) -> None:
        self.both = both
        self.real, self.imag = both.unbind(-1)


def joined(real: Tensor, imag: Tensor) -> Tensor:
    return torch.stack(torch.broadcast_tensors(real, imag), -1)


def product(a: Any, b: Any) -> Tensor:
    a, b = (a, b) if isinstance(a, Pair) else (b, a)
    if not isinstance(b, Pair | complex):
        return joined(a.real * b, a.imag * b)
    return joined(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def rearranged(function: Callable[..., Tensor], z: Pair, *args: Any, **kwargs: Any) -> Tensor:
    return joined(function(z.real, *args, **kwargs), function(z.imag, *args, **kwargs))


MAKERS: dict[str, Callable[..., Tensor]] = {
    "view_as_complex": lambda input: input,
    "complex": joined,
    "polar": lambda abs, angle: joined(abs * angle.cos(), abs * angle.sin()),
}
USERS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(("view_as_real", "to", "contiguous", "clone"), lambda z, *_, **__: z.both),
    "mul": product,
    "__mul__": product,
    "__rmul__": product,
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    "conj": lambda z: joined(z.real, -z.imag),
}
REARRANGING = "__getitem__ view reshape flatten squeeze unsqueeze transpose permute expand"


def real_view(call: Call, z: Tensor) -> Tensor:
    """Return the real tensor that a complex one stands for. One that is not known is a constant."""
    if id(z) not in call.tracer.stand_ins:
        if z.requires_grad:
            call.refuse("it uses a complex tensor that needs a gradient. Use its two real parts.")
        call.tracer.constant(both := torch.view_as_real(z.resolve_conj()))
        call.tracer.stand_ins[id(z)] = z, both
    return call.tracer.stand_ins[id(z)][1]


def in_pairs(otherwise: Rule | None, call: Call) -> Any:
    views = {id(z): real_view(call, z) for z in call.tensors if z.is_complex()}
    if call.targets or not (views or call.name in MAKERS):
        return otherwise(call) if otherwise else NotImplemented
    call.tensors = [views.get(id(x), x) for x in call.tensors]
    if (result := call.result).is_complex():
        call.outputs = [torch.view_as_real(result.resolve_conj())]
        call.tracer.stand_ins.setdefault(id(result), (result, call.outputs[0]))
    definition = (MAKERS | USERS).get(call.name) or partial(rearranged, call.function)
    return call.defined_by(
        lambda: definition(
            *(Pair(views[id(x)]) if id(x) in views else x for x in call.args), **call.kwargs
        )
    )


def with_complex(rules: Mapping[str, Rule]) -> dict[str, Rule]:
    names = (*MAKERS, *USERS, *REARRANGING.split())
    return {**rules, **{name: partial(in_pairs, rules.get(name)) for name in names}}
