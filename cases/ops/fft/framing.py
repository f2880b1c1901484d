"""Drawing and describing the frames and the windows of stft and istft."""

from math import prod
from typing import Any

import numpy as np

from ....adapters.native import COMPLEX, part_type
from ....engine import values
from ....engine.draw import Draw
from ....engine.options import SWITCH, Options, Row
from ....engine.spec import Args
from ....reference.arguments import Array, Call

FRAMING = {
    "hop_length": (None, "overlapping", "apart"),
    "win_length": (None, "shorter"),
    "window": (None, "given"),
    "center": (True, False),
    "normalized": SWITCH,
    "onesided": (None, True, False),
}
PHRASES = {
    "hop_length": "windows that are {}",
    "hop_length=none": "hop_length left out",
    "win_length=shorter": "a window that is shorter than a frame",
    "win_length=none": "a window as long as a frame",
    "window=given": "a window",
    "window=none": "window left out",
    "length": "a length that is {} than the frames",
    "length=none": "length left out",
    "length=same": "the length that the frames have",
    "past_the_frames": "a length that reaches past the last frame",
    "batched": "a batch of signals",
    "no_signals": "an empty batch",
    "odd_n_fft": "an odd n_fft",
    "uneven_margins": "a window that cannot lie in the very middle of its frame",
    "complex_window": "a complex window",
    "shorter_than_a_frame": "fewer samples than n_fft",
}


def draw_framing(d: Draw, emptiable: bool) -> tuple[tuple[int, ...], int, int, Args]:
    """Draw the shape of the batch, the number of frames, the hop, and the frames' arguments."""
    batched = d.row.get("special") == "empty" or d.one_in(2)
    sizes = d.sizes(
        {"n_fft": 12, "frames": 5} | ({"batch": 3} if batched else {}),
        lambda n: 6 * prod(n.values()),
        emptiable=["batch"] * emptiable,
        blocks=[["n_fft", "frames"]],
    )
    shorter = d["win_length"] is not None
    n = max(sizes["n_fft"], 2 if d["hop_length"] else 4, 5 * shorter)
    width = d.integer(max(n // 3, 4), n - 1) if shorter else n
    hops = {None: n // 4, "overlapping": d.integer(1, width - 1), "apart": width}
    hop = hops[d["hop_length"]]
    args = {
        "n_fft": n,
        "hop_length": d["hop_length"] and hop,
        "win_length": width if width < n or d.one_in(4) else None,
        **{name: d[name] for name in ("center", "normalized", "onesided")},
    }
    return (sizes["batch"],) if batched else (), sizes["frames"], hop, args


def draw_window(d: Draw, args: Args, may_be_complex: bool, may_vanish: bool) -> Array | None:
    """Draw Hann's or Hamming's window, or one without the symmetry that would hide a reversal."""
    if d["window"] is None:
        return None
    width = args["win_length"] or args["n_fft"]
    wave = np.cos(2 * np.pi * np.arange(width) / width)
    shapes = [d.rng.uniform(0.25, 2, width), 0.54 - 0.46 * wave]
    window = d.choice(shapes + [0.5 - 0.5 * wave, d.rng.standard_normal(width)] * may_vanish)
    if may_be_complex and d.one_in(3):
        return values.rounded(window * np.exp(1j * d.rng.uniform(-3, 3, width)), d.dtype)
    return values.rounded(np.asarray(window), part_type(d.dtype))


def sample_stft(d: Draw) -> Args:
    batch, count, hop, args = draw_framing(d, emptiable=True)
    n, is_complex = args["n_fft"], d.dtype in COMPLEX
    if d["hop_length"] == "apart":
        args["hop_length"] = hop = hop + d.integer(0, 2)
    length = (count - 1) * hop + d.integer(0, hop - 1)
    length += n // 2 + 1 if d["center"] and d.one_in(4) else n
    # A complex input gives a complex result by default, and a real one has no default.
    by_default = is_complex and d["return_complex"] and d.one_in(2)
    return args | {
        "input": d.data(*batch, length),
        "window": draw_window(d, args, is_complex, may_vanish=True),
        "pad_mode": d["pad_mode"],
        "return_complex": None if by_default else d["return_complex"],
        "align_to_window": d["align_to_window"],
    }


def valid_istft(row: Row) -> bool:
    # Without the padding, a short window gives the first sample no weight.
    covers = row["center"] or row["win_length"] is None
    return covers and not (row["onesided"] and row["return_complex"])


def sample_istft(d: Draw) -> Args:
    batch, count, hop, args = draw_framing(d, emptiable=False)
    n, count = args["n_fft"], count + 2
    width, start = args["win_length"] or n, n // 2 * d["center"]
    whole = n + hop * (count - 1) - 2 * start
    # Samples past the last window and within the last frame have no weight.
    reach = (n - width) // 2 + width + hop * (count - 1) - start
    longer = d.integer(whole + 1, whole + n + 2) if width == n else reach
    lengths = {"same": whole, "shorter": d.integer(1, whole - 1), "longer": longer}
    half = d["onesided"] or (d["onesided"] is None and not d["return_complex"] and d.one_in(2))
    overlaps = d["center"] and d["length"] != "longer" and 2 * hop <= width and width > 3
    return args | {
        "input": d.data(*batch, n // 2 + 1 if half else n, count),
        "window": draw_window(d, args, d["return_complex"], may_vanish=overlaps),
        "length": lengths.get(d["length"]),
        "return_complex": d["return_complex"],
    }


def framing_features(args: Call) -> dict[str, Any]:
    n, hop, window = args["n_fft"], args["hop_length"], args["window"]
    width = args["win_length"] or n
    return {name: args[name] for name in ("center", "normalized", "onesided")} | {
        "hop_length": hop and ("overlapping" if hop < width else "apart"),
        "win_length": "shorter" if width < n else None,
        "window": None if window is None else "given",
        "odd_n_fft": n % 2 == 1,
        "uneven_margins": (n - width) % 2 == 1,
        "complex_window": np.iscomplexobj(window),
    }


def stft_features(args: Call) -> dict[str, Any]:
    shape = args["input"].shape
    return framing_features(args) | {
        "pad_mode": args["pad_mode"],
        "return_complex": args["return_complex"] is not False,
        "align_to_window": args["align_to_window"],
        "batched": len(shape) == 2,
        "no_signals": 0 in shape[:-1],
        "shorter_than_a_frame": shape[-1] < args["n_fft"],
    }


def istft_features(args: Call) -> dict[str, Any]:
    n, length = args["n_fft"], args["length"]
    whole = n + (args["hop_length"] or n // 4) * (args["input"].shape[-1] - 1)
    whole -= n // 2 * 2 * args["center"]
    compared = length and ("same" if length == whole else "shorter" if length < whole else "longer")
    return framing_features(args) | {
        "length": compared,
        "past_the_frames": (length or 0) > whole + n // 2 * args["center"],
        "return_complex": args["return_complex"],
        "batched": args["input"].ndim == 3,
    }


STFT_OPTIONS = Options(
    {
        **FRAMING,
        "pad_mode": ("reflect", "constant", "replicate", "circular"),
        "return_complex": (True, False),
        "align_to_window": (None, True, False),
    },
    lambda row: row["align_to_window"] is None if row["center"] else row["pad_mode"] == "reflect",
    no_complex=lambda row: bool(row["onesided"]),
    usual={"hop_length": "overlapping", "window": "given"},
)
ISTFT_OPTIONS = Options(
    {**FRAMING, "length": (None, "same", "shorter", "longer"), "return_complex": SWITCH},
    valid_istft,
    usual=STFT_OPTIONS.usual,
)
