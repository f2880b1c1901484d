"""The tensors that a function holds itself, such as a module's parameters."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from itertools import takewhile
from typing import Any

from .runtime import load_runtime
from .wire import raw


def reachable_tensors(framework: str, function: Callable[..., Any]) -> dict[str, Any]:
    """Return the tensors that a function can reach, by names such as "norm.weight"."""
    # Few workers need the tracer.
    from .tracing import framework_of
    from .tracing.held import reached

    native, found = framework_of(framework), {}
    for name, x in reached(function, native):
        if native.is_tensor(x):
            while name in found:
                name += "_"
            found[name] = x
    return found


def counterparts(
    framework: str, ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> dict[str, str]:
    """Pair the names of two functions' tensors.

    A pair is one and the same tensor. Or else its two tensors have the same values, and no other
    has a name that ends as much alike.
    """
    runtime, same = load_runtime(framework), {id(x): name for name, x in theirs.items()}
    pairs = {name: same[id(x)] for name, x in ours.items() if id(x) in same}

    def likeness(a: str, b: str) -> int:
        words = zip(a.split(".")[::-1], b.split(".")[::-1], strict=False)
        return len(list(takewhile(lambda pair: pair[0] == pair[1], words)))

    def digest(x: Any) -> bytes:
        if id(x) not in digests:
            values = runtime.read(x)
            digests[id(x)] = sha256(raw(values.data).data).digest() if values else b""
        return digests[id(x)]

    def equal(x: Any, y: Any) -> bool:
        return bool((x.dtype, x.shape) == (y.dtype, y.shape) and digest(x) == digest(y))

    digests: dict[int, bytes] = {}
    options = [
        (score, a, b)
        for a in ours
        for b in theirs
        if a not in pairs and b not in pairs.values()
        if (score := likeness(a, b)) and equal(ours[a], theirs[b])
    ]
    for score, a, b in options:
        if sum(other >= score and (c == a or d == b) for other, c, d in options) == 1:
            pairs[a] = b
    return pairs


@contextmanager
def holding(held: Mapping[str, Any], values: Mapping[str, Any]) -> Iterator[None]:
    """Let each held tensor use the memory of another for a while. Its own is never written to."""
    before = {name: x.detach() for name, x in held.items()}
    try:
        for name, x in held.items():
            x.data = values[name]
        yield
    finally:
        for name, x in held.items():
            x.data = before[name]
