"""What the specs share whose every case has a program of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...adapters.native import UPDATED
from ...adapters.program import Program
from ...reference.arguments import Array
from ..case import Case, Upstream
from ..spec import OpSpec


@dataclass(frozen=True, eq=False, kw_only=True)
class StepsSpec(OpSpec):
    traced = True

    def program(self, args: Mapping[str, Any]) -> Program:
        raise NotImplementedError

    def dtype_for(self, case: Case, output: str, value: Array) -> str:
        return self.program(case.args).outputs[output].dtype

    def updated(self, case: Case) -> list[str]:
        outputs = self.program(case.args).outputs
        return [name.removeprefix(UPDATED) for name in outputs if name.startswith(UPDATED)]

    def upstreams(self, upstream: Upstream, args: Mapping[str, Any]) -> dict[str, Array]:
        """Name each upstream gradient after its output."""
        given = upstream if isinstance(upstream, tuple) else (upstream,)
        return dict(zip(self.differentiable_outputs(args), given, strict=True))
