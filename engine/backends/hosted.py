"""Testing another package's backend. docs/extending.md describes the interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ...adapters.hosted import Parameters
from ...adapters.native import NO_OPERATOR, Arithmetic, NativeCall, Unsupported
from ...reference.bounds.precision import FORMATS
from ..case import Case
from ..errors import unknown
from ..results import CallSource
from ..spec import OpSpec
from .signatures import called_with
from .source import arguments_source, imported


@dataclass(frozen=True)
class Hosted:
    module: str
    framework: str
    """The framework whose tensors its functions take."""
    device: str
    functions: Mapping[str, Parameters | None]
    accumulate: Mapping[str, str]

    def __post_init__(self) -> None:
        for word in (*self.accumulate, *self.accumulate.values()):
            if word not in FORMATS:
                raise unknown("format in ACCUMULATE", word, FORMATS)

    def native(self, op: OpSpec, case: Case) -> NativeCall:
        if reason := self.lacks(op, case.dtype):
            raise Unsupported(reason)
        path = f"{self.module}:{op.name}"
        vjp = f"{path}_vjp" if f"{op.name}_vjp" in self.functions else None
        return replace(called_with(path, op, case, self.functions[op.name]), vjp=vjp)

    def lacks(self, op: OpSpec, dtype: str) -> str | None:
        return None if op.name in self.functions else NO_OPERATOR

    def differentiates(self, op: OpSpec) -> bool:
        return self.framework != "numpy" or f"{op.name}_vjp" in self.functions

    def arithmetic(self, op: OpSpec, dtype: str) -> Arithmetic:
        return Arithmetic(self.accumulate.get(dtype))

    def printed(self, op: OpSpec, call: NativeCall) -> CallSource:
        (preamble, path), text = imported(call.path), arguments_source(call.args, call.kwargs)
        backward = f"{path}_vjp(upstream, {text})" if call.vjp else ""
        return CallSource(self.framework, self.device, f"{path}({text})", preamble, backward)
