"""pad by NumPy's own, and the shuffles by strided slices."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from opdiff import reference

from ..kernel import Array, Gradients, Kernel

MODES = {"constant": "constant", "reflect": "reflect", "replicate": "edge", "circular": "wrap"}


def padded(modes: dict[str, Any], x: Array, pad: Any, mode: str, value: Any) -> Array:
    reference.pad(x, pad, mode, value)
    if not pad:
        return x.copy()
    pairs = np.reshape([*pad, *[0] * (2 * x.ndim - len(pad))], (-1, 2))[::-1]

    def cropped(x: Array) -> Array:
        cuts = zip(np.maximum(-pairs, 0), x.shape, strict=True)
        return x[tuple(slice(start, n - end) for (start, end), n in cuts)]

    fill = {"constant_values": np.array(0 if value is None else value).astype(x.dtype)}
    grow = partial(np.pad, pad_width=np.maximum(pairs, 0), mode=modes[mode])
    if mode == "circular":
        return np.asarray(grow(cropped(x)))
    return cropped(grow(x, **(fill if mode == "constant" else {})))


def pad_with(modes: dict[str, Any]) -> Callable[..., Array]:
    def fn(input: Array, pad: Any, mode: str = "constant", value: Any = None) -> Array:
        return padded(modes, input, pad, mode, value)

    return fn


def pad_vjp_with(send: Callable[[Array, Array, Array], object]) -> Callable[..., Gradients]:
    def vjp(up: Array, input: Array, pad: Any, mode: str = "constant", value: Any = None) -> Any:
        numbers = np.arange(1, input.size + 1).reshape(input.shape)
        gradient = np.zeros(input.size + 1, up.dtype)
        with np.errstate(all="ignore"):
            send(gradient, padded(MODES, numbers, pad, mode, None).ravel(), up.ravel())
        return {"input": gradient[1:].reshape(input.shape)}

    return vjp


def spread(x: Array, r: int) -> Array:
    """Channels to pixels."""
    out = np.empty((*x.shape[:-3], x.shape[-3] // r**2, x.shape[-2] * r, x.shape[-1] * r), x.dtype)
    for i, j in product(range(r), repeat=2):
        out[..., i::r, j::r] = x[..., i * r + j :: r * r, :, :]
    return out


def collected(x: Array, r: int) -> Array:
    """Pixels to channels."""
    out = np.empty((*x.shape[:-3], x.shape[-3] * r**2, x.shape[-2] // r, x.shape[-1] // r), x.dtype)
    for i, j in product(range(r), repeat=2):
        out[..., i * r + j :: r * r, :, :] = x[..., i::r, j::r]
    return out


def dealt(x: Array, groups: int) -> Array:
    out = np.empty_like(x)
    for group, channels in enumerate(np.split(x, groups, 1)):
        out[:, group::groups] = channels
    return out


def picked_up(x: Array, groups: int) -> Array:
    return np.concatenate([x[:, group::groups] for group in range(groups)], 1)


Move = Callable[[Array, int], Array]


def checked(op: str, move: Move) -> Callable[..., Array]:
    def fn(input: Array, factor: int, /) -> Array:
        getattr(reference, op)(input, factor)
        return move(input, factor)

    return fn


def backward(move: Move) -> Callable[..., Gradients]:
    return lambda upstream, input, factor: {"input": move(upstream, factor)}


def shuffle(op: str, move: Move, inverse: Move) -> Kernel:
    return Kernel(f"{op}/slices", op, checked(op, move), vjp=backward(inverse))


def block_transposed(x: Array, r: int) -> Array:
    return spread(x.swapaxes(-1, -2), r).swapaxes(-1, -2)


def read_in_memory_order(x: Array, r: int) -> Array:
    return collected(x.ravel("K").reshape(x.shape), r)


PAD = Kernel("pad/numpy", "pad", pad_with(MODES), vjp=pad_vjp_with(np.add.at), accumulate="own")
SHUFFLE = shuffle("pixel_shuffle", spread, collected)
UNSHUFFLE = shuffle("pixel_unshuffle", collected, spread)
CHANNELS = shuffle("channel_shuffle", dealt, picked_up)

CORRECT = [PAD, SHUFFLE, UNSHUFFLE, CHANNELS]
FAULTY = [
    PAD.with_fault(
        "reflection_repeats_the_edge", "mode", fn=pad_with(MODES | {"reflect": "symmetric"})
    ),
    PAD.with_fault("copies_do_not_add_up", "gradient", vjp=pad_vjp_with(np.put)),
    SHUFFLE.with_fault("block_transposed", "mode", fn=checked("pixel_shuffle", block_transposed)),
    UNSHUFFLE.with_fault(
        "ignores_strides", "layout", fn=checked("pixel_unshuffle", read_in_memory_order)
    ),
    CHANNELS.with_fault("taken_for_its_own_inverse", "gradient", vjp=backward(dealt)),
]
