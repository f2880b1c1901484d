"""The records that the benchmarks read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Gradients = dict[str, Array]


@dataclass(frozen=True)
class Witness:
    """A call on which a faulty kernel differs from its base."""

    args: dict[str, Any]
    upstream: Array | None = None


@dataclass(frozen=True)
class Kernel:
    """An implementation of `op`. The fields from `fn` to `checks` are those of `opdiff.check`."""

    name: str
    op: str
    fn: Callable[..., Any]
    tensors: str = "numpy"
    vjp: Callable[..., Gradients] | None = None
    accumulate: str | None = None
    dtypes: tuple[str, ...] | None = None
    where: Callable[[dict[str, Any]], bool] | None = None
    checks: tuple[str, ...] | None = None
    kind: str = ""
    """What sort of fault it has. Empty for a correct kernel, as are the next two."""
    base: str = ""
    """The name of the correct kernel that it differs from."""
    witness: Callable[[], Witness] | None = None

    def with_fault(self, fault: str, kind: str, **changes: Any) -> "Kernel":
        """Its faulty twin, with another `fn` or `vjp`."""
        return replace(self, name=f"{self.op}/{fault}", kind=kind, base=self.name, **changes)
