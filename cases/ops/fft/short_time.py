"""stft and istft."""

from collections.abc import Iterator
from math import prod

import numpy as np

from ....adapters.native import COMPLEX, WIDE_FLOATS
from ....engine.explainer import Explainer, Index, Mistake, number, other_values, place, table
from ....engine.memory_estimates import elements
from ....engine.options import SWITCH
from ....engine.params import Data
from ....engine.results import Trace
from ....engine.spec import Args, ErrorInput, OpSpec
from ....reference import short_time as reference
from ....reference.arguments import Array, Call
from ....reference.bounds import short_time as bounds
from ....reference.image import PAD_MODES
from ...common.elementwise import known, uniform
from ...common.invalid import resized
from . import framing
from .framing import PHRASES

PARAMS = {"input": Data(), "window": Data(uniform(0.25, 1), may_be_real=True)}


def stft_trace(args: Call, index: Index) -> Trace:
    x, frames = reference.read_stft(**args)
    *batch, k, t = index[: x.ndim + 1]
    n, scale = args["n_fft"], frames.transform.scale
    weights = scale * frames.window * np.exp(-2j * np.pi * k * np.arange(n) / n)
    steps = [
        f"frequency {k} of frame {t} sums the frame's samples j, each times the window and "
        f"{f'{number(scale)}·' * (scale != 1)}exp(−2πi·j·{k}/{n})"
    ]
    if len(index) > x.ndim + 1:
        steps.append(f"{place('out', index)} is the {('real', 'imaginary')[index[-1]]} part of it")
    rows = (
        (place("input", [*batch, at]), weight, x[*batch, at])
        for at, weight in zip(frames.source[t], weights, strict=True)
        if at < frames.length and weight
    )
    return Trace(
        tuple(steps), table(("sample", "factor" if steps[1:] else "weight", "value"), rows)
    )


def istft_trace(args: Call, index: Index) -> Trace:
    spectra, frames = reference.read_istft(**args)
    *batch, at = index
    if not frames.covered[at]:
        return Trace((f"no frame reaches {place('out', index)}, so it is zero",))
    pieces = frames.transform.of(frames.transform.signals(spectra[*batch]))
    step = (
        f"each column of input is transformed back into a frame. {place('out', index)} sums its "
        f"points in these, each times the window, over Σ|window|² = {number(frames.envelope[at])}"
    )
    weights = frames.window.conj() / frames.envelope[at]
    rows = (
        (f"{j} of frame {t}", weights[j], pieces[t, j]) for t, j in np.argwhere(frames.source == at)
    )
    return Trace((step,), table(("point", "weight", "value"), rows))


def mistakes(args: Call) -> Iterator[Mistake]:
    yield from other_values(args, "normalized", SWITCH)
    if args["window"] is not None:
        yield Mistake("window is ignored", {"window": None})
        yield Mistake("the window is reversed", moves={"window": lambda window: window[::-1]})
    if args["center"] and "pad_mode" in args:
        yield from other_values(args, "pad_mode", PAD_MODES)


def window_of_ones(a: Args, width: int) -> Array:
    return np.ones(width, a["input"].real.dtype)


FRAMING_ERRORS: dict[str, ErrorInput] = {
    "n_fft of 0": lambda a: {"n_fft": 0},
    "hop_length of 0": lambda a: {"hop_length": 0},
    "hop_length of -1": lambda a: {"hop_length": -1},
    "win_length of 0": lambda a: {"win_length": 0, "window": None},
    "win_length past n_fft": lambda a: {"win_length": a["n_fft"] + 1, "window": None},
    "a window that is too long": lambda a: {
        "window": window_of_ones(a, (a["win_length"] or a["n_fft"]) + 1)
    },
    "a window with two axes": lambda a: {
        "window": window_of_ones(a, a["win_length"] or a["n_fft"])[None]
    },
    "two more axes": lambda a: {"input": a["input"][None, None]},
}
STFT_ERRORS: dict[str, ErrorInput] = {
    "too few samples for a frame": lambda a: {
        "input": np.resize(a["input"], a["n_fft"] - 1),
        "center": False,
    },
    "too few samples to reflect": lambda a: {
        "input": np.resize(a["input"], a["n_fft"] // 2),
        "center": True,
        "pad_mode": "reflect",
        "align_to_window": None,
    },
    "unknown pad_mode": lambda a: {"center": True, "pad_mode": "edge", "align_to_window": None},
    "align_to_window with center": lambda a: {"center": True, "align_to_window": True},
    "onesided for a complex input": lambda a: (
        {"onesided": True} if np.iscomplexobj(a["input"]) else None
    ),
}
ISTFT_ERRORS: dict[str, ErrorInput] = {
    "too many frequencies": lambda a: {"input": resized(a["input"], -2, a["n_fft"])},
    "gaps between the windows": lambda a: {"hop_length": a["n_fft"] + 1},
    "a window of zeros": lambda a: {"window": 0 * window_of_ones(a, a["win_length"] or a["n_fft"])},
    "return_complex for one side": lambda a: {
        "input": a["input"][..., : a["n_fft"] // 2 + 1, :].copy(),
        "onesided": True,
        "return_complex": True,
    },
    "length of 0": lambda a: {"length": 0},
}


def stft_points(args: Call) -> int:
    """Count the points of all frames."""
    *batch, length = args["input"].shape
    hop = reference.read_hop(args["n_fft"], args["hop_length"])
    return int(prod(batch) * (length // hop + 1) * args["n_fft"])


def istft_points(args: Call) -> int:
    *batch, _, count = args["input"].shape
    return int(prod(batch) * (count * args["n_fft"] + (args["length"] or 0)))


RAMP = [1, 2, 3, 4]
PAIRS = {"n_fft": 2, "hop_length": 1, "center": False}
OF_PAIRS = [[3, 5, 7], [-1, -1, -1]]

SPECS = [
    OpSpec(
        reference.stft,
        bound=bounds.stft,
        gradient=bounds.stft_gradient,
        dtypes=(*WIDE_FLOATS, *COMPLEX),
        params=PARAMS,
        options=framing.STFT_OPTIONS,
        sample_inputs=framing.sample_stft,
        error_inputs=FRAMING_ERRORS | STFT_ERRORS,
        features=framing.stft_features,
        explainer=Explainer(stft_trace, mistakes, phrases=PHRASES),
        memory=elements(stft_points),
        known_values=[
            known("pairs", OF_PAIRS, input=RAMP, **PAIRS, return_complex=True),
            known(
                "reflected and weighted",
                [[4, 8, 10], [0, -4, -2]],
                input=RAMP,
                n_fft=2,
                hop_length=2,
                window=[1, 2],
                return_complex=True,
            ),
        ],
    ),
    OpSpec(
        reference.istft,
        bound=bounds.istft,
        gradient=bounds.istft_gradient,
        dtypes=COMPLEX,
        params=PARAMS,
        options=framing.ISTFT_OPTIONS,
        sample_inputs=framing.sample_istft,
        error_inputs=FRAMING_ERRORS | ISTFT_ERRORS,
        features=framing.istft_features,
        explainer=Explainer(istft_trace, mistakes, phrases=PHRASES),
        memory=elements(istft_points),
        known_values=[
            known("pairs", RAMP, input=np.array(OF_PAIRS, np.complex64), **PAIRS),
            known("padded", [*RAMP, 0], input=np.array(OF_PAIRS, np.complex64), **PAIRS, length=5),
        ],
    ),
]
