"""Testing another package's backend. docs/extending.md describes the interface."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...adapters.hosted import Parameters
from ...adapters.native import FLOATS, NO_OPERATOR, Arithmetic, NativeCall, Unsupported
from ...adapters.writes import IN_PLACE, Ways, declared_ways
from ...reference.bounds.precision import ACCUMULATORS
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
    flush_subnormals: bool = False
    fast_math: bool = False

    def __post_init__(self) -> None:
        for dtype, format in self.accumulate.items():
            for word, words in ((dtype, FLOATS), (format, ACCUMULATORS)):
                if word not in words:
                    raise unknown("format in ACCUMULATE", word, words)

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

    def ways(self, op: OpSpec) -> Ways:
        own = {IN_PLACE: f"{self.module}:{op.name}_"} if f"{op.name}_" in self.functions else {}
        return {**declared_ways(self.functions.get(op.name, ())), **own}

    def arithmetic(self, op: OpSpec, dtype: str) -> Arithmetic:
        accumulate = self.accumulate.get(dtype)
        return Arithmetic.declared(dtype, accumulate, self.flush_subnormals, self.fast_math)

    def how_to_declare(self, names: Sequence[str], dtype: str) -> str | None:
        tf32 = f'ACCUMULATE["{dtype}"] = "tf32"'
        settings = [tf32 if name == "tf32" else f"{name.upper()} = True" for name in names]
        return f"set {' and '.join(settings)} in {self.module}"

    def printed(self, op: OpSpec, call: NativeCall) -> CallSource:
        (preamble, path), text = imported(call.path), arguments_source(call.args, call.kwargs)
        backward = f"{path}_vjp(upstream, {text})" if call.vjp else ""
        return CallSource(self.framework, self.device, f"{path}({text})", preamble, backward)
