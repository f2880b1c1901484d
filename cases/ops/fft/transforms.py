"""The fourteen Fourier transforms."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from math import prod, sqrt
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, INTEGERS, WIDE_FLOATS
from ....engine.explainer import Explainer, Index, Mistake, number, other_values, place, table
from ....engine.memory_estimates import elements
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, KnownValue, OpSpec
from ....reference import fft as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import fft as bounds
from ....reference.fft import FFT, HFFT, IFFT, IHFFT, IRFFT, RFFT, Kind, read
from ...common.axes import dim_errors
from ...common.elementwise import known
from ...common.invalid import emptied
from . import points


def output_size(kind: Kind, args: Call) -> int:
    x, call = read(kind, **args)
    return prod(n for axis, n in enumerate(x.shape) if axis not in call.axes) * prod(call.sizes)


def trace(kind: Kind, args: Call, index: Index) -> Trace:
    x, call = read(kind, **args)
    others = [at for axis, at in enumerate(index) if axis not in call.axes]
    signal, sign = call.signals(x)[*others], 1 if kind.inverse else -1
    turns = [(index[axis], n) for axis, n in zip(call.axes, call.sizes, strict=True)]
    letters = ["j"] if len(turns) == 1 else [f"j{axis}" for axis in call.axes]

    def source(j: Any) -> str:
        moved = dict(zip(call.axes, j, strict=True))
        return place("input", [moved.get(axis, at) for axis, at in enumerate(index)])

    def terms() -> Iterator[tuple[str, complex, complex]]:
        for j in np.argwhere(signal).tolist():
            turn = sum(at * k / n for at, (k, n) in zip(j, turns, strict=True))
            weight, value = call.scale * np.exp(sign * 2j * np.pi * turn), signal[*j]
            if kind.half != "input":
                yield source(j), weight, value
                continue
            weight *= call.copies[j[-1]]
            yield f"Re {source(j)}", weight.real, value.real
            if value.imag:
                yield f"Im {source(j)}", -weight.imag, value.imag

    phase = " + ".join(f"{j}·{k}/{n}" for j, (k, n) in zip(letters, turns, strict=True))
    scaled = f"{number(call.scale)} times " * (call.scale != 1)
    steps = [
        f"{place('out', index)} is {scaled}the sum over {', '.join(letters)} of "
        f"{source(letters)}·exp({'−' * (sign < 0)}2πi·({phase or 0}))"
    ]
    if kind.half == "input":
        steps.append("the input is half of a Hermitian one, so its conjugates are summed too")
    return Trace(tuple(steps), table(("point", "weight", "value"), terms()))


def mistakes(kind: Kind, args: Call) -> Iterator[Mistake]:
    yield from other_values({"norm": args["norm"] or "backward"}, "norm", reference.NORM_POWERS)
    x, call = read(kind, **args)
    used = dict(zip(call.axes, call.lengths("input"), strict=True))

    def reading(places: Callable[[int], Array]) -> dict[str, Callable[[Array], Array]]:
        def move(x: Array) -> Array:
            for axis, n in used.items():
                x = x.take(places(n), axis)
            return x

        return {"input": move}

    if all(n <= x.shape[axis] for axis, n in used.items()):
        if kind.half != "input":
            mirror = reading(lambda n: -np.arange(n) % n)
            yield Mistake("the exponent has the wrong sign", moves=mirror)
        if any(n < x.shape[axis] for axis, n in used.items()):
            tail = reading(lambda n: np.arange(-n, 0))
            yield Mistake("the last n points are kept, and not the first", moves=tail)
    if "n" in args:
        for other in (other for other in range(x.ndim) if other not in used):
            yield Mistake(f"dim={other} in place of {args['dim']}", {"dim": other})
    elif list(used) != sorted(used):
        yield Mistake("dim is sorted, and s is not", {"dim": sorted(used)})


def error_inputs(kind: Kind, name: str) -> dict[str, ErrorInput]:
    """Return the invalid calls of a transform whose number of points is called `name`."""

    def dims(a: Args) -> list[int]:
        return list(read(kind, **a)[1].axes)

    def last_axis(a: Args, x: Callable[[int], Array]) -> Args:
        named = {} if name == "n" else {"dim": dims(a)}
        return {"input": x(dims(a)[-1]), name: None, **named}

    found: dict[str, ErrorInput] = {
        "unknown norm": lambda a: {"norm": "unitary"},
        f"empty axis without {name}": lambda a: last_axis(a, partial(emptied, a["input"])),
    }
    if kind.half == "input":
        found[f"one entry without {name}"] = lambda a: last_axis(a, partial(a["input"].take, [0]))
    if name == "n":
        return {
            **dim_errors(),
            "n of 0": lambda a: {"n": 0},
            "n of -2": lambda a: {"n": -2},
            "0-d input": lambda a: {"input": np.resize(a["input"], ()), "dim": -1},
            **found,
        }
    return {
        "dim one past the end": lambda a: {"dim": [*dims(a)[:-1], a["input"].ndim]},
        "dim one before the start": lambda a: {"dim": [-a["input"].ndim - 1, *dims(a)[1:]]},
        "an axis twice": lambda a: {"dim": [-1, a["input"].ndim - 1], "s": None},
        "s with a 0": lambda a: {"dim": dims(a), "s": [2] * (len(dims(a)) - 1) + [0]},
        "s with a -2": lambda a: {"dim": dims(a), "s": [-2] + [2] * (len(dims(a)) - 1)},
        "s longer than dim": lambda a: {"dim": dims(a), "s": [2] * (len(dims(a)) + 1)},
        **found,
    }


def spec(function: Callable[..., Array], kind: Kind, *known_values: KnownValue) -> OpSpec:
    default = signature(function).parameters["dim"].default
    one, two = default == -1, default == points.LAST_TWO
    # The half types would need a complex type of their own, which NumPy lacks.
    real = (*WIDE_FLOATS, *INTEGERS, "bool")
    return OpSpec(
        function,
        bound=partial(bounds.forward, kind),
        gradient=partial(bounds.gradient, kind),
        dtypes=real if kind.half == "output" else (*COMPLEX, *real),
        params={"input": Data()},
        options=points.one_axis_options(kind) if one else points.axes_options(kind, two),
        sample_inputs=partial(points.sample_one_axis if one else points.sample_axes, kind),
        error_inputs=error_inputs(kind, "n" if one else "s"),
        features=partial(points.features, kind, two),
        explainer=Explainer(partial(trace, kind), partial(mistakes, kind), phrases=points.PHRASES),
        memory=elements(partial(output_size, kind)),
        known_values=known_values,
        examples=24 if kind.half == "output" else 12,
    )


RAMP, SQUARE = [1, 2, 3, 4], [[1, 2], [3, 4]]
OF_RAMP, OF_SQUARE = np.array([10, -2 + 2j, -2, -2 - 2j], np.complex64), [[10, -2], [-4, 0]]
TWO_RAMPS, OF_TWO_RAMPS = [RAMP, RAMP], np.stack([2 * OF_RAMP, np.zeros(4, np.complex64)])
STRAY = np.array([10 + 5j, -2 + 2j, -2 - 7j], np.complex64)
"""Half of the ramp's spectrum, with imaginary parts where they must be ignored."""

SPECS = [
    spec(
        reference.fft_fft,
        FFT,
        known("ramp", OF_RAMP.tolist(), input=RAMP),
        known("twice is a mirror", [4, 16, 12, 8], input=OF_RAMP),
    ),
    spec(
        reference.fft_ifft,
        IFFT,
        known("ramp", RAMP, input=OF_RAMP),
        known("one turn", [1, 1j, -1, -1j], input=[0, 1], n=4, norm="forward"),
    ),
    spec(
        reference.fft_rfft,
        RFFT,
        known("ramp", [10, -2 + 2j, -2], input=RAMP),
        known("ortho", [5, -1 + 1j, -1], input=RAMP, norm="ortho"),
        known("cut", [6, -1.5 + sqrt(0.75) * 1j], input=RAMP, n=3),
        known("padded", [3, 1 - 2j, -1], input=RAMP[:2], n=4),
        known("columns", [[2, 3], [-1, -1]], input=SQUARE, dim=0, norm="forward"),
    ),
    spec(
        reference.fft_irfft,
        IRFFT,
        known("ramp", RAMP, input=OF_RAMP[:3]),
        known("ignored parts", RAMP, input=STRAY),
        known("odd", [3, 0, 0], input=[3, 3], n=3),
    ),
    spec(reference.fft_hfft, HFFT, known("mirrored ramp", [4, 16, 12, 8], input=STRAY)),
    spec(reference.fft_ihfft, IHFFT, known("ramp", [2.5, -0.5 - 0.5j, -0.5], input=RAMP)),
    spec(reference.fft_fft2, FFT, known("square", OF_SQUARE, input=SQUARE)),
    spec(reference.fft_ifft2, IFFT, known("two ramps", TWO_RAMPS, input=OF_TWO_RAMPS)),
    spec(
        reference.fft_rfft2,
        RFFT,
        known("two ramps", OF_TWO_RAMPS[:, :3].tolist(), input=TWO_RAMPS),
        known("rows are halved", [OF_RAMP.tolist()], input=[RAMP], dim=(1, 0)),
    ),
    spec(reference.fft_irfft2, IRFFT, known("two ramps", TWO_RAMPS, input=OF_TWO_RAMPS[:, :3])),
    spec(
        reference.fft_fftn,
        FFT,
        known("square", OF_SQUARE, input=SQUARE),
        known("s names the last axes", [[3, -1], [7, -1]], input=SQUARE, s=(2,)),
    ),
    spec(reference.fft_ifftn, IFFT, known("square", SQUARE, input=OF_SQUARE)),
    spec(reference.fft_rfftn, RFFT, known("first row", [[3, -1]], input=SQUARE, s=(1, -1))),
    spec(reference.fft_irfftn, IRFFT, known("square", SQUARE, input=OF_SQUARE)),
]
