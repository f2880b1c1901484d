"""Models of defects: functions that work out what a faulty kernel returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..reference.arguments import in_double
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import Precision
from .case import UPSTREAM

if TYPE_CHECKING:
    from .spec import OpSpec

Outputs = dict[str, Expected]
Model = Callable[["Pass"], Outputs]
"""Returns what a kernel with the defect gives for each output of one pass."""


@dataclass(frozen=True)
class Pass:
    """The forward or the backward pass of one call, as a model sees it."""

    op: "OpSpec"
    args: Mapping[str, Any]
    """Every parameter, with the defaults filled in."""
    upstream: Any
    """An `Upstream` in double precision, or None for the forward pass."""
    p: Precision
    inner: tuple[Model, ...] = ()
    """The models of the call's other defects, which `expect` goes through."""

    def __getitem__(self, name: str) -> Any:
        """Return an argument, with a tensor of data as float64."""
        x = self.args[name]
        is_data = isinstance(x, np.ndarray) and name in self.op.data
        return in_double(x) if is_data else x

    @property
    def backward(self) -> bool:
        return self.upstream is not None

    def changed(self, **changes: Any) -> "Pass":
        """Return the same pass with other arguments, or with another `upstream`."""
        upstream = changes.pop(UPSTREAM, self.upstream)
        return replace(self, args={**self.args, **changes}, upstream=upstream)

    def expect(self, **changes: Any) -> Outputs:
        """Return what the kernel would give without this defect, for the changed call."""
        call = self.changed(**changes)
        if call.inner:
            return call.inner[0](replace(call, inner=call.inner[1:]))
        if call.upstream is None:
            return call.op.expected(call.p, call.args)
        assert call.op.gradient is not None
        return call.op.gradient(call.p, call.upstream, **call.args)
