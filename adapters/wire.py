"""Messages between the judge and a worker: a JSON header, then raw bytes.

Pickle would tie both ends to one version of NumPy.
"""

import json
import socket
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

LENGTHS = struct.Struct("<QQ")
PLAIN = frozenset((str, int, float, bool, type(None)))
MESSAGES: dict[str, type] = {}
T = TypeVar("T")
LARGE = 2**20
"""From this many bytes, tensors are sent from their own memory, and read straight into it."""
TOO_LARGE = "too large to read"
AS_BITS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}
"""The types that NumPy lacks and ml_dtypes adds, with the integer type that holds their bits."""


def message(kind: type[T]) -> type[T]:
    """Let instances of a dataclass be sent."""
    MESSAGES[kind.__name__] = kind
    return kind


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    """Cache a type's name. NumPy works it out on every access, which slows a small case."""
    return dtype.name


@dataclass(frozen=True)
class Tensor:
    """A dense array or, with `strides`, a view into flat `data`. See `AS_BITS` for some types."""

    dtype: str
    data: NDArray[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    """The strides and the offset are in elements."""
    offset: int = 0

    @staticmethod
    def of(array: NDArray[Any], dtype: str | None = None) -> "Tensor":
        dtype = dtype or name_of(array.dtype)
        return Tensor(dtype, array.view(AS_BITS[dtype]) if dtype in AS_BITS else array, array.shape)


@message
@dataclass(frozen=True)
class Unread:
    """Stands for a result whose values were not read."""

    what: str
    """What it is, in words."""
    shape: tuple[int, ...] | None = None


@message
@dataclass(frozen=True)
class Ref:
    """Stands for one of a request's tensors among the arguments of its call."""

    name: str


@message
@dataclass(frozen=True)
class Named:
    """Stands for an object of the framework, such as `torch.float32`."""

    path: str


def send(channel: socket.socket, content: Any) -> None:
    chunks: list[bytes | memoryview] = []

    def encoded(items: Iterable[Any]) -> list[Any]:
        return [item if type(item) in PLAIN else encode(item) for item in items]

    def encode(value: Any) -> Any:
        if (kind := type(value).__name__) in MESSAGES:
            return {kind: encoded(vars(value).values())}
        if isinstance(value, dict):
            return {"dict": (list(value), encoded(value.values()))}
        if isinstance(value, list):
            return encoded(value)
        if isinstance(value, tuple):
            return {"tuple": encoded(value)}
        if isinstance(value, slice):
            return {"slice": [value.start, value.stop, value.step]}
        if value is ...:
            return {"ellipsis": None}
        if isinstance(value, bytes):
            chunks.append(value)
            return {"bytes": len(value)}
        if isinstance(value, Tensor):
            data = value.data
            chunks.append(data.tobytes() if data.nbytes < LARGE else raw(data).data)
            view = (value.shape, value.strides, value.offset)
            return {"tensor": (value.dtype, data.nbytes, data.dtype.str, data.shape, *view)}
        return value

    header = json.dumps(encode(content)).encode()
    size = sum(map(len, chunks))
    parts = [LENGTHS.pack(len(header), size), header, *chunks]
    for part in parts if size >= LARGE else [b"".join(parts)]:
        channel.sendall(part)


def raw(array: NDArray[Any]) -> NDArray[np.uint8]:
    """Return an array's bytes in row-major order, without a copy if it is contiguous."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def receive(channel: socket.socket) -> Any:
    """Raises `EOFError` if the other end is gone."""
    header_size, body_size = LENGTHS.unpack(read_into(channel, bytearray(LENGTHS.size)))
    content = read_into(channel, bytearray(header_size + body_size * (body_size < LARGE)))
    position = header_size

    def chunk(size: int) -> Any:
        nonlocal position
        if body_size >= LARGE:
            return read_into(channel, np.empty(size, np.uint8))
        position += size
        return content[position - size : position]

    def decode(pairs: list[tuple[str, Any]]) -> Any:
        ((tag, item),) = pairs
        if tag == "dict":
            return dict(zip(*item, strict=True))
        if tag == "tensor":
            dtype, size, carrier, data_shape, shape, strides, offset = item
            data = np.frombuffer(chunk(size), carrier).reshape(data_shape)
            return Tensor(dtype, data, tuple(shape), strides and tuple(strides), offset)
        if tag in ("slice", "ellipsis"):
            return slice(*item) if tag == "slice" else ...
        if tag == "bytes":
            return bytes(chunk(item))
        return tuple(item) if tag == "tuple" else MESSAGES[tag](*item)

    return json.loads(content[:header_size].decode(), object_pairs_hook=decode)


def read_into(channel: socket.socket, content: Any) -> Any:
    rest = memoryview(content)
    while rest:
        count = channel.recv_into(rest)
        if count == 0:
            raise EOFError
        rest = rest[count:]
    return content
