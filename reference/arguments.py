"""Read arguments. A function returns a plain value, or raises and names the argument."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Ints = int | Sequence[Any] | Array
Call = Mapping[str, Any]
"""The arguments of a call, for a function that only reads them."""

DTYPES = (
    "float64",
    "float32",
    "float16",
    "bfloat16",
    "int64",
    "int32",
    "int16",
    "int8",
    "uint8",
    "bool",
)
COMPLEX = ("complex128", "complex64")
FLOAT8S = ("float8_e4m3fn", "float8_e5m2")
ADDED_FLOATS = frozenset(getattr(ml_dtypes, name) for name in ("bfloat16", *FLOAT8S))
DATA_FORMATS = {1: ("NCL", "NLC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
"""Channels first and channels last, by the number of spatial axes."""

quiet = np.errstate(all="ignore")
"""Decorates a function in which NaN and infinities are ordinary results."""


def is_floating(array: Array) -> bool:
    """Say whether the elements are floating. NumPy does not count those of ml_dtypes as such."""
    return array.dtype.kind == "f" or array.dtype.type in ADDED_FLOATS


def is_inexact(array: Array) -> bool:
    """Say whether the elements are floating or complex."""
    return is_floating(array) or array.dtype.kind == "c"


def in_double(array: Array) -> Array:
    """Return the array as float64, or as complex128 if it is complex."""
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def view_as_real(array: Array) -> Array:
    """Return a complex array's two parts along a new last axis, and any other array as it is."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def with_parts(like: Array, parts: ArrayLike) -> Array:
    """Return the array of `like`'s type and shape whose `view_as_real` holds these numbers."""
    flat = np.ravel(parts).astype(view_as_real(like).dtype)
    return flat.view(like.dtype).reshape(like.shape)


def from_parts(real: ArrayLike, imag: ArrayLike) -> Array:
    """Return real + imag·j. Unlike that formula, it keeps infinities and the signs of zeros."""
    real, imag = np.broadcast_arrays(real, imag)
    out = np.empty(real.shape, np.result_type(real, imag, np.complex64))
    out.real, out.imag = real, imag
    return out


def is_complex(*values: Any) -> bool:
    """Say whether any value is a complex tensor, or a list that holds one."""
    return any(
        is_complex(*x) if isinstance(x, list | tuple) else np.iscomplexobj(x) for x in values
    )


def as_array(name: str, value: ArrayLike) -> Array:
    try:
        return np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None


def data(name: str, value: ArrayLike) -> Array:
    """Read a tensor. Floating types become float64, and integers and booleans keep their type."""
    array = as_array(name, value)
    if is_floating(array):
        return array.astype(np.float64, copy=False)
    if array.dtype.kind not in "biu":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def real_or_complex(name: str, value: ArrayLike) -> Array:
    """Read a tensor as `data` does, except that a complex one is taken, as complex128."""
    array = as_array(name, value)
    return in_double(array) if array.dtype.kind == "c" else data(name, array)


def real(name: str, value: ArrayLike, *ranks: int) -> Array:
    """Read a tensor of real numbers as float64. It must have one of the given ranks."""
    return with_rank(name, data(name, value).astype(np.float64, copy=False), *ranks)


def inexact(name: str, value: ArrayLike, *ranks: int) -> Array:
    """Read a tensor as `real` does, except that a complex one is taken, as complex128."""
    return with_rank(name, in_double(real_or_complex(name, value)), *ranks)


def with_rank(name: str, array: Array, *ranks: int) -> Array:
    if array.ndim not in ranks:
        wanted = " or ".join(f"{rank}-D" for rank in ranks)
        raise ValueError(f"{name} must be {wanted}, but has shape {array.shape}")
    return array


def indices(name: str, value: ArrayLike) -> Array:
    array = as_array(name, value)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name} must hold integers, not {array.dtype}")
    return array.astype(np.int64, copy=False)


def integer(name: str, value: Any, least: int | None = None) -> int:
    """Read an integer, or a tensor that holds just one."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if least is not None and int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}")
    return int(value)


def number(name: str, value: Any) -> int | float:
    """Read a real scalar. An integer stays an integer."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = data(name, value).item()
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    return int(value) if isinstance(value, Integral) else float(value)


def axis_of(name: str, value: Any, rank: int) -> int:
    """Read a `dim` as an axis counted from the start. Here a 0-d tensor has one axis."""
    dim, count = integer(name, value), max(rank, 1)
    if not -count <= dim < count:
        raise IndexError(f"{name} must be from {-count} to {count - 1}, not {dim}")
    return dim % count


def axes_of(name: str, value: Any, rank: int) -> tuple[int, ...]:
    """Read one `dim` or several. No axis may be named twice."""
    given = value if isinstance(value, list | tuple) else [value]
    axes = tuple(axis_of(name, dim, rank) for dim in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name} names an axis twice: {value!r}")
    return axes


def common_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape to which the named arguments broadcast."""
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listing = " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"{listing} do not broadcast together") from None


def dtype_of(name: str, value: Any, allowed: Collection[str] = DTYPES) -> np.dtype[Any]:
    """Read a dtype that is given by its name, or as an object of NumPy, torch or Paddle."""
    word = str(getattr(value, "__name__", value)).rpartition(".")[2]
    one_of(name, word, allowed)
    return np.dtype(getattr(ml_dtypes, word, word))


def converted(name: str, value: ArrayLike, dtype: Any, complex_too: bool = False) -> Array:
    """Read a tensor as `data` does, after a cast to `dtype`. None leaves the type as it is.

    With `complex_too` a complex tensor is taken, whose `dtype` must be complex as well.
    """
    array = (real_or_complex if complex_too else data)(name, value)
    if dtype is None:
        return array
    target = dtype_of("dtype", dtype, COMPLEX if is_complex(array) else DTYPES)
    with np.errstate(all="ignore"):
        return real_or_complex(name, array.astype(target))


def listed(name: str, value: Any, count: int) -> list[Any]:
    """Read one value for each of `count` axes. A scalar stands for all of them."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValueError(f"{name} must have {count} values, but has {len(value)}")
    return list(value)


def integers(name: str, value: Any, count: int, least: int) -> tuple[int, ...]:
    return tuple(integer(name, item, least) for item in listed(name, value, count))


def per_axis(name: str, value: Any, rank: int, least: int = 1) -> tuple[int, ...]:
    """Read an integer for each axis. As in torch, a sequence of one stands for all axes too."""
    lone = isinstance(value, list | tuple) and len(value) == 1
    return integers(name, value[0] if lone else value, rank, least)


def flag(name: str, value: Any) -> bool:
    """Read a boolean. None means False, as in torch."""
    if value is not None and not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(name: str, value: Any, allowed: Collection[Any]) -> None:
    if not isinstance(value, str | Integral) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def is_channels_last(
    data_format: str | None, spatial: int, formats: Mapping[int, tuple[str, str]] = DATA_FORMATS
) -> bool:
    if data_format is not None:
        one_of("data_format", data_format, formats[spatial])
    return data_format == formats[spatial][1]


def last_axes(slices: Iterable[slice]) -> Any:
    """Return an index that applies `slices` to an array's last axes."""
    return (..., *slices)


def not_negative(name: str, value: float) -> float:
    if not (given := float(number(name, value))) >= 0:
        raise ValueError(f"{name} must be at least 0, not {value}")
    return given


def with_axes(name: str, value: ArrayLike, least: int = 1) -> Array:
    x = real_or_complex(name, value)
    if x.ndim < least:
        raise ValueError(f"{name} must be at least {least}-D, but has shape {x.shape}")
    return x
