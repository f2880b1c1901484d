"""The conv2d of im2col.cpp and its backward pass, on NumPy arrays."""

import ctypes
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pair = int | Sequence[int]

SOURCE = Path(__file__).with_suffix(".cpp")
LARGEST = 2**31 - 1  # For a stride, a padding or a dilation, so that 64-bit offsets cannot wrap.


def conv2d(
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> Array:
    """As `torch.nn.functional.conv2d`, in float32 or float64."""
    shape = validated(input, weight, bias, stride, padding, dilation, groups)
    out = np.empty((*input.shape[:-3], len(weight), shape.y.out, shape.x.out), input.dtype)
    call("forward", shape, input, weight, bias, columns(shape, input.dtype), out)
    return out


def vjp(
    upstream: Array,
    input: Array,
    weight: Array,
    bias: Array | None = None,
    stride: Pair = 1,
    padding: Pair | str = 0,
    dilation: Pair = 1,
    groups: int = 1,
) -> dict[str, Array]:
    """The gradients of conv2d's arrays by name, given `upstream`, the gradient of its output."""
    shape = validated(input, weight, bias, stride, padding, dilation, groups)
    out = (*input.shape[:-3], len(weight), shape.y.out, shape.x.out)
    if (upstream.shape, upstream.dtype) != (out, input.dtype):
        raise ValueError(f"upstream must be a {input.dtype} array of shape {out}, like the output")
    sizes = {"input": input.shape, "weight": weight.shape, "bias": weight.shape[:1]}
    gradients = {name: np.zeros(size, input.dtype) for name, size in sizes.items()}
    scratch = columns(shape, input.dtype)
    call("backward", shape, upstream, input, weight, scratch, *gradients.values())
    if bias is None:
        del gradients["bias"]
    return gradients


class Axis(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_int64)
        for name in ("side", "kernel", "stride", "padding", "dilation", "out")
    )


class Shape(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int64) for name in ("batch", "groups", "channels", "filters")),
        ("y", Axis),
        ("x", Axis),
    )


def validated(
    input: Array,
    weight: Array,
    bias: Array | None,
    stride: Pair,
    padding: Pair | str,
    dilation: Pair,
    groups: int,
) -> Shape:
    """The C++ trusts its shape, so whatever could send it out of bounds is refused here."""
    if input.dtype not in (np.float32, np.float64):
        raise NotImplementedError(f"there is no kernel for {input.dtype}")
    if weight.dtype != input.dtype or (bias is not None and bias.dtype != input.dtype):
        raise TypeError(f"weight and bias must be {input.dtype}, as input is")
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise ValueError(f"input must be ([N,] C, H, W), with only N empty, not {input.shape}")
    if weight.ndim != 4 or 0 in weight.shape:
        raise ValueError(f"weight must have four axes, none of them empty, not {weight.shape}")
    filters, channels, *kernel = weight.shape
    if groups < 1 or filters % groups or channels * groups != input.shape[-3]:
        raise ValueError(f"groups={groups} does not fit input {input.shape}, weight {weight.shape}")
    if bias is not None and bias.shape != (filters,):
        raise ValueError(f"bias must have shape ({filters},), not {bias.shape}")
    strides, dilations = pair("stride", stride, 1), pair("dilation", dilation, 1)
    spans = [step * (taps - 1) + 1 for step, taps in zip(dilations, kernel, strict=True)]
    if not isinstance(padding, str):
        totals = [2 * pad for pad in pair("padding", padding, 0)]
    elif padding == "valid":
        totals = [0, 0]
    elif padding == "same" and strides == [1, 1]:
        totals = [span - 1 for span in spans]
    else:
        raise ValueError(f"padding={padding!r} is neither 'valid', nor 'same' with a stride of 1")
    axes = []
    for d, side in enumerate(input.shape[-2:]):
        if (room := side + totals[d] - spans[d]) < 0:
            raise ValueError(f"weight spans {spans[d]} pixels, {-room} more than the padded input")
        out = room // strides[d] + 1
        axes.append(Axis(side, kernel[d], strides[d], totals[d] // 2, dilations[d], out))
    return Shape(len(input) if input.ndim == 4 else 1, groups, channels, filters // groups, *axes)


def pair(name: str, value: Pair, least: int) -> list[int]:
    values = list(value) if isinstance(value, Sequence) else [value]
    fit = all(isinstance(n, int | np.integer) and least <= n <= LARGEST for n in values)
    if len(values) not in (1, 2) or not fit:
        raise ValueError(f"{name} must be one or two integers in [{least}, {LARGEST}], not {value}")
    return [int(values[0]), int(values[-1])]


def columns(s: Shape, dtype: np.dtype[Any]) -> Array:
    """Room for the im2col matrix of one image and one group."""
    return np.empty((s.channels, s.y.kernel, s.x.kernel, s.y.out, s.x.out), dtype)


def call(name: str, shape: Shape, first: Array, *rest: Array | None) -> None:
    # Strided inputs are copied. Outputs are contiguous already, so they are written in place.
    arrays = [None if x is None else np.require(x, None, ["C", "A"]) for x in (first, *rest)]
    function = getattr(library(), f"{name}_{first.dtype}")
    function.restype = None
    function(ctypes.byref(shape), *(None if x is None else x.ctypes for x in arrays))


@functools.cache
def library() -> ctypes.CDLL:
    """Loaded on first use: a loaded library cannot be pickled, so each process opens its own."""
    return ctypes.CDLL(str(build()))


def compiler() -> list[str]:
    """The command in $CXX, or else c++. Empty if there is no such program."""
    command = shlex.split(os.environ.get("CXX", "")) or ["c++"]
    return command if shutil.which(command[0]) else []


def build() -> Path:
    """Compile into the user's cache, once for each version of the source and the command."""
    if not compiler():
        raise RuntimeError("no C++ compiler was found: install one, or name it in $CXX")
    command = [*compiler(), "-std=c++17", "-O2", "-shared", "-fPIC"]
    key = hashlib.sha256(repr(command).encode() + SOURCE.read_bytes()).hexdigest()[:16]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opdiff-examples")
    path = cache / f"im2col-{key}.so"
    if not path.exists():
        cache.mkdir(parents=True, exist_ok=True)
        # Renamed into place, so that a parallel test never loads half a file.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            partial = Path(folder, path.name)
            subprocess.run([*command, SOURCE, "-o", partial], check=True)
            partial.replace(path)
    return path
