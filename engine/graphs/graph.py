"""A generated program together with its inputs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...reference.arguments import Array
from .text import Call, lines_of

DATA, FIXED = "x", "fixed"
"""The two lists of inputs. Indices, masks and the like are fixed: other values may not be valid."""


@dataclass(frozen=True)
class Graph:
    inputs: Mapping[str, Array]
    calls: tuple[Call, ...]
    returned: tuple[str, ...]

    def as_args(self) -> dict[str, Any]:
        """Return the arguments of a case: without unused inputs, and with the names in order."""
        used = [name for call in self.calls for name in call.operands.values()]
        inputs = [name for name in dict.fromkeys([*used, *self.returned]) if name in self.inputs]
        groups = {key: [name for name in inputs if name.startswith(key)] for key in (DATA, FIXED)}
        names = {name: f"{key}_{i}" for key in groups for i, name in enumerate(groups[key])}
        results = (name for call in self.calls for name in call.results)
        names |= {name: f"v{number}" for number, name in enumerate(results)}
        calls = [call.renamed(names) for call in self.calls]
        # Each tensor is an object of its own, since a native call tells them apart by that.
        tensors = {key: [self.inputs[name].copy() for name in groups[key]] for key in groups}
        lines = list(lines_of(calls, [names[name] for name in self.returned]))
        return {"calls": lines} | {key: each for key, each in tensors.items() if each}
