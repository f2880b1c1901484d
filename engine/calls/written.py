"""Give Paddle a call line's own call, in place of the one that its binding would make."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ...adapters.call_meta import WrittenCall
from ...adapters.native import NativeCall, NoKernel, items_of
from ..backends.backend import Backend
from ..backends.frameworks import Framework
from ..case import Case
from ..spec import OpSpec


@dataclass(frozen=True)
class AsWritten(Framework):
    """A framework that makes a line's own call for any case with that line's options and shapes.

    A case that was shrunk to other shapes or options goes through the binding.
    """

    calls: dict[str, WrittenCall] = field(default_factory=dict)
    """The calls by the `outline` of their cases."""

    def native(self, op: OpSpec, case: Case) -> NativeCall:
        written = self.calls.get(outline(case))
        if written is None or (written.forward_only and case.wrt):
            return super().native(op, case)
        if written.has_own_binding:
            # The worker finds out whether this function has a kernel.
            with suppress(NoKernel):
                super().native(op, case)
        tensors = tuple(case.tensors[name] for name in written.tensors)
        return NativeCall(
            written.path, tensors, {}, first_only=written.first_only, wrapper=written.source
        )


def outline(case: Case) -> str:
    """Describe a case's call without the values of its tensors."""
    items = items_of(case.args)
    shown = [(n, (x.dtype.name, x.shape) if isinstance(x, np.ndarray) else x) for n, x in items]
    return repr((case.op, shown))


def taking_written_calls(backend: Backend) -> Backend:
    """Return a backend on the same worker. Only Paddle's eager mode has methods of `Tensor`."""
    target = backend.target
    if not isinstance(target, Framework) or target.framework != "paddle" or target.mode:
        return backend
    return replace(backend, target=AsWritten(target.framework, target.device))
