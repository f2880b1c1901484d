"""unique by a dictionary of the items that were seen, and unique_consecutive by a loop."""

from typing import Any

import numpy as np

from ..kernel import Array
from ..moving import Plain


def items(input: Array, dim: int | None) -> Array:
    return input.ravel() if dim is None else np.moveaxis(input, dim, 0)


def keys(input: Array, dim: int | None, equal_nan: bool = False) -> list[Any]:
    """A key for each item that sorts NaN last. Its position sets an item with a NaN apart."""
    rows = items(input, dim)
    rows = rows.astype(np.float64) if "float" in rows.dtype.name else rows
    listed = rows.reshape(len(rows), -1).tolist() if rows.size else []
    plain = [tuple((1, 0) if x != x else (0, x) for x in row) for row in listed]
    return [(key, at if (1, 0) in key and not equal_nan else 0) for at, key in enumerate(plain)]


def results(input: Array, dim: int | None, inverse: list[int], **asked: Any) -> Any:
    places = np.array(inverse, np.int64)
    first = np.zeros(places.max(initial=-1) + 1, np.int64)
    first[places[::-1]] = np.arange(len(places))[::-1]
    out = np.moveaxis(items(input, dim)[first], 0, dim or 0)
    more = [places.reshape(input.shape) if dim is None else places] * asked["return_inverse"]
    more += [np.bincount(places)] * asked["return_counts"]
    return (out, *more) if more else out


def unique(input: Array, dim: int | None, equal_nan: bool = False, **asked: Any) -> Any:
    """Unless it is asked to sort, it keeps the order in which the items come first."""
    every = keys(input, dim, equal_nan)
    distinct = sorted(set(every)) if asked["sorted"] else dict.fromkeys(every)
    place = {key: at for at, key in enumerate(distinct)}
    return results(input, dim, [place[key] for key in every], **asked)


def unique_consecutive(input: Array, dim: int | None, block: int = 2**62, **asked: Any) -> Any:
    every, inverse = keys(input, dim), [-1]
    for at, key in enumerate(every):
        inverse.append(inverse[-1] + (at % block == 0 or key != every[at - 1]))
    return results(input, dim, inverse[1:], **asked)


UNIQUE, RUNS = Plain("unique", unique), Plain("unique_consecutive", unique_consecutive)

CORRECT = [UNIQUE.kernel, RUNS.kernel]
FAULTY = [
    UNIQUE.running("nans-merged", "special", lambda **args: unique(**args, equal_nan=True)),
    UNIQUE.misreading("never-sorted", "mode", sorted=lambda _: False),
    RUNS.running("runs-end-with-a-block", "size", lambda **a: unique_consecutive(**a, block=64)),
]
