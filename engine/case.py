"""One call to judge, as plain data."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from ..adapters.native import INEXACT, items_of, with_items
from ..adapters.wire import AS_BITS
from ..adapters.writes import IN_PLACE
from ..reference.arguments import Array, is_floating, is_inexact, view_as_real
from ..reference.blocks import BLOCK, blocks
from .randomness import looks_random
from .vocabulary import CheckName

UPSTREAM = "upstream"
TANGENT, COTANGENT, DESTINATION = "tangent_", "cotangent", "destination"
"""These start the names of the tensors that a form adds to a call."""
Upstream = Array | tuple[Array, ...]
"""The gradient of the output, or a tuple with one for each of several floating outputs."""
SPECIAL_KINDS = (
    "empty",
    "nan",
    "infinity",
    "extreme",
    "least_normal",
    "subnormal",
    "negative_zero",
)


def numpy_dtype(name: str) -> np.dtype[Any]:
    return np.dtype(getattr(ml_dtypes, name) if name in AS_BITS else name)


@dataclass(frozen=True, eq=False)
class Case:
    op: str
    dtype: str
    check: CheckName
    args: Mapping[str, Any]
    """The arguments in the order of the signature, without those that are at their defaults."""
    upstream: Upstream | None = None
    """The upstream gradient, if the backward pass is to be judged too."""
    wrt: tuple[str, ...] = ()
    """The arguments that need a gradient."""
    layouts: Mapping[str, str] = field(default_factory=dict)
    """The memory layout of each tensor that is not contiguous."""
    threads: int = 1
    broken: str | None = None
    """For an invalid call, the name of what is wrong with it."""
    dirty: bool = False
    """Whether new memory holds junk, as it may after other calls, and not zeros."""
    form: str | None = None
    """How the call is made, if not plainly. See `forms`."""
    extras: Mapping[str, Array] = field(default_factory=dict)
    """The tensors that the form adds."""
    overlap: tuple[str, str] | None = None
    """An input that shares memory with the tensor that the form writes to, and how."""
    dynamic: bool = False
    """Whether a mode that compiles the call treats the lengths of its tensors as variables."""

    @cached_property
    def tensors(self) -> Mapping[str, Array]:
        """The tensor arguments and upstream gradients. A list gives `name_0`, `name_1`, …"""
        found = {name: x for name, x in items_of(self.args) if isinstance(x, np.ndarray)}
        return found | dict(self.extras) | self.upstreams

    @property
    def moved(self) -> tuple[str, ...]:
        """The tensors that have a tangent."""
        return tuple(n.removeprefix(TANGENT) for n in self.extras if n.startswith(TANGENT))

    @property
    def cotangents(self) -> tuple[str, ...]:
        return tuple(name for name in self.extras if name.startswith(COTANGENT))

    @property
    def written(self) -> tuple[str, ...]:
        """The tensors that the form writes the results to."""
        if self.form != IN_PLACE:
            return tuple(name for name in self.extras if name.startswith(DESTINATION))
        first = "input" if "input" in self.args else next(iter(self.args))
        return (first,) if first in self.tensors else ()

    def without_form(self, check: CheckName) -> "Case":
        layouts = {name: kind for name, kind in self.layouts.items() if name not in self.extras}
        return replace(self, check=check, layouts=layouts, form=None, extras={}, overlap=None)

    @property
    def upstreams(self) -> dict[str, Array]:
        """The upstream gradients by their names as tensors, in the order of the outputs."""
        return {} if self.upstream is None else dict(items_of({UPSTREAM: self.upstream}))

    @property
    def elements(self) -> int:
        return sum(x.size for x in self.tensors.values())

    @cached_property
    def is_random(self) -> bool:
        """Whether the expected-error test applies."""
        data = (x for name, x in self.tensors.items() if name not in self.upstreams)
        return self.form is None and looks_random(data)

    @property
    def working_dtype(self) -> str:
        """The dtype that the kernel computes on: a floating `dtype` argument converts the data."""
        asked = self.args.get("dtype")
        return asked if isinstance(asked, str) and asked in INEXACT else self.dtype

    def argument_of(self, tensor: str) -> str:
        if tensor in self.extras:
            return tensor.partition("_")[0]
        return tensor if tensor in self.args or tensor == UPSTREAM else tensor.rpartition("_")[0]

    def tensors_of(self, arguments: Iterable[str]) -> list[str]:
        return [
            n for argument in arguments for n in self.tensors if self.argument_of(n) == argument
        ]

    def data_of(self, arguments: Iterable[str]) -> list[str]:
        """Name the arguments' data tensors. In a floating call, integer tensors are not data."""
        names = self.tensors_of(arguments)
        return [n for n in names if self.dtype not in INEXACT or is_inexact(self.tensors[n])]

    def with_tensors(self, tensors: Mapping[str, Array]) -> "Case":
        args = with_items({**self.args, UPSTREAM: self.upstream}, tensors)
        upstream: Any = args.pop(UPSTREAM)
        extras = {name: tensors.get(name, x) for name, x in self.extras.items()}
        return replace(self, args=args, upstream=upstream, extras=extras)

    def in_dtype(self, dtype: str, also: Collection[str] = ()) -> "Case":
        """Convert the tensors that have the case's type, and those named in `also`."""
        data = {n: x for n, x in self.tensors.items() if x.dtype.name == self.dtype or n in also}
        with np.errstate(all="ignore"):
            converted = {name: x.astype(numpy_dtype(dtype)) for name, x in data.items()}
        case = replace(self.with_tensors(converted), dtype=dtype)
        # A call without tensors has its type from its `dtype` argument.
        return case if self.tensors else replace(case, args={**case.args, "dtype": dtype})

    def forward_only(self) -> "Case":
        layouts = {name: kind for name, kind in self.layouts.items() if name not in self.upstreams}
        return replace(self, upstream=None, wrt=(), layouts=layouts)

    def specials(self) -> Iterator[tuple[str, str]]:
        """Yield each kind of special value in the call, with the argument that holds it."""
        scalars = {
            name: np.array(value)
            for name, value in self.args.items()
            if isinstance(value, int | float) and not isinstance(value, bool)
        }
        tensors = {name: x for name, x in self.tensors.items() if name not in self.extras}
        for name, x in (tensors | scalars).items():
            yield from ((kind, self.argument_of(name)) for kind in special_kinds(view_as_real(x)))

    def reclassified(self) -> "Case":
        """Return the case under the first check that fits it, such as after shrinking."""
        if self.broken or self.form or (self.check == "special" and any(self.specials())):
            return self
        plain: CheckName = "forward" if self.upstream is None else "gradient"
        return replace(self, check="layout" if self.layouts else plain)


def map_upstream(change: Callable[[Array], Array], upstream: Upstream) -> Upstream:
    return tuple(map(change, upstream)) if isinstance(upstream, tuple) else change(upstream)


def unusual(x: Array) -> Array:
    """Return a few elements of a large floating tensor, among them each kind of special value."""
    limits, bits = ml_dtypes.finfo(x.dtype), x.reshape(-1).view(f"u{x.itemsize}")
    ends = np.array([limits.smallest_normal, float(limits.max) / 16, np.inf], x.dtype)
    normal, large, infinite = ends.view(bits.dtype)
    kept, sign = [bits[:1]], 1 << (8 * x.itemsize - 1)
    # The order of magnitudes is that of their bits, on which half types are much quicker.
    edges = np.array([1, normal, normal + 1, infinite, infinite + 1], bits.dtype)
    for part in blocks(bits.size, 1):
        own = bits[part]
        size = own & (sign - 1)
        if (odd := (size > large) | ((size <= normal) & (own != 0))).any():
            kinds = np.searchsorted(edges, size[odd], "right")
            kept.append(own[odd][np.unique(kinds, return_index=True)[1]])
    return np.concatenate(kept).view(x.dtype)


def special_kinds(x: Array) -> Iterator[str]:
    if x.size == 0:
        yield "empty"
    elif is_floating(x):
        limits = ml_dtypes.finfo(x.dtype)
        wide = (x if x.size <= BLOCK else unusual(x)).astype(np.float64)
        magnitude = abs(wide)
        if not (most := magnitude.max()) <= float(limits.max) / 16:
            if np.isnan(most):
                yield "nan"
            if np.isinf(magnitude).any():
                yield "infinity"
            if ((magnitude > float(limits.max) / 16) & (magnitude < np.inf)).any():
                yield "extreme"
        if (small := magnitude <= (normal := float(limits.smallest_normal))).any():
            if (magnitude[small] == normal).any():
                yield "least_normal"
            if wide[magnitude < normal].any():
                yield "subnormal"
            if np.signbit(wide[magnitude == 0]).any():
                yield "negative_zero"
    # float64 cannot hold every integer past 2**53.
    elif x.dtype.kind in "iu" and max(int(x.max()), -int(x.min())) > min(
        np.iinfo(x.dtype).max - 2, 2**53
    ):
        yield "extreme"


@np.errstate(all="ignore")
def resized(x: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """Cut a tensor down to a shape, or repeat it to fill one, and convert it."""
    part = x[tuple(map(slice, shape))] if x.ndim == len(shape) else x
    return np.resize(part, shape).astype(numpy_dtype(dtype), copy=False)
