"""Which layer of a model, and which line of its code, is making a call."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

LIBRARIES = frozenset({"torch", "paddle", "triton", "numpy", "opdiff", *sys.stdlib_module_names})
"""The packages whose code is not the user's."""
LAYER_CALLS = ("__call__", "_call_impl")
"""The methods through which Paddle and torch run a layer."""
LONGEST = 200


def frames_inside(outermost: FrameType | None) -> Iterator[FrameType]:
    """Yield the running frames that `outermost` has called, from the innermost one.

    The caller's own is left out, so that it can keep them without a reference cycle.
    """
    frame: FrameType | None = sys._getframe(2)
    while frame is not None and frame is not outermost:
        yield frame
        frame = frame.f_back


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def source_of(frames: list[FrameType]) -> str:
    """Name the innermost line of the user's, or else the line of the framework's own module."""
    frame = next((f for f in frames if package_of(f) not in LIBRARIES), None)
    frame = frame or next((f for f in frames if package_of(f) != "opdiff"), None)
    return f"{Path(frame.f_code.co_filename).name}, line {frame.f_lineno}" if frame else ""


@dataclass
class CallSites:
    names: dict[int, tuple[Any, dict[int, str]]] = field(default_factory=dict)
    """By id: each outermost layer, which keeps that id in use, and the names of its layers."""

    def current(self) -> str:
        """Return words such as `encoder.0.norm (LayerNorm), model.py, line 12`."""
        frames = list(frames_inside(None))
        # Reading the locals of any other frame would keep its tensors alive.
        calling = (
            frame.f_locals.get("self")
            for frame in frames
            if frame.f_code.co_name in LAYER_CALLS and package_of(frame) in ("torch", "paddle")
        )
        layers = [each for each in calling if hasattr(each, "named_children")]
        words = [self.name_of(layers)] if layers else []
        return ", ".join([*words, source_of(frames)])[-LONGEST:]

    def name_of(self, layers: list[Any]) -> str:
        """Name the innermost of these running layers that is a part of the outermost."""
        if id(model := layers[-1]) not in self.names:
            listed = getattr(model, "named_sublayers", None) or model.named_modules
            self.names[id(model)] = model, {id(each): name for name, each in listed()}
        names = self.names[id(model)][1]
        layer = next((each for each in layers if id(each) in names), model)
        name, kind = names.get(id(layer)), type(layer).__name__
        return f"{name} ({kind})" if name else kind
