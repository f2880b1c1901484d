"""Reading a Paddle call by running its binding backwards.

A reading is a guess at the common call. It stands only if the binding turns it back into the very
call that was made, so an option that Paddle alone has is never dropped in silence.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..binding import Binding
from ..call_meta import Args, Reader, Signatures, TensorMeta, Unusable, is_default, tensor
from . import ADAPTER
from .signatures import SIGNATURES, parameters_in

OPERATORS = {
    "add": "add radd",
    "subtract": "sub",
    "multiply": "mul rmul",
    "divide": "truediv",
    "floor_divide": "floordiv",
    "remainder": "mod",
    **{name: name for name in ("pow", "matmul", "neg", "abs")},
}
FUNCTION_OF = {
    **{path: path for path in SIGNATURES},
    **{f"paddle.Tensor.{p[7:]}": p for p in SIGNATURES if p.count(".") == 1},
    **{f"paddle.Tensor.__{m}__": f"paddle.{f}" for f in OPERATORS for m in OPERATORS[f].split()},
}
OP_OF = {b.path: op for op, b in ADAPTER.bindings.items() if b.path in SIGNATURES}
GUESSES = {"count_include_pad": False, "correction": 0, "approximate": "tanh"}
"""Values that a binding spells in another way."""


def without_effect(op: str, native: Args) -> None:
    """Gives an option that does not matter in this call the value that the binding would."""
    if op == "pad" and isinstance(pad := native["pad"], list | tuple):
        native["pad_from_left_axis"] &= len(pad) == 2 * tensor(native, "x").ndim
    if op == "smooth_l1_loss" and native["delta"] == 1:
        native["is_huber"] = False
    if op == "batch_norm" and native["use_global_stats"] == (not native["training"]):
        native["use_global_stats"] = None
    if op == "hardsigmoid" and native["slope"] == 0.1666667:
        native["slope"] = 1 / 6


def plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, SimpleNamespace):
        return value.blank
    if isinstance(value, float):
        return f"{value:.14g}"
    return value.lower() if isinstance(value, str) else str(value) if type(value) is int else value


def as_array(value: Any) -> Any:
    """With all that a binding may ask of a tensor."""
    if isinstance(value, list | tuple):
        return [as_array(item) for item in value]
    if not isinstance(value, TensorMeta):
        return value
    dtype = np.dtype("float16" if value.dtype == "bfloat16" else value.dtype)
    return SimpleNamespace(blank=value, shape=value.shape, ndim=value.ndim, dtype=dtype)


@dataclass(frozen=True)
class Inverse:
    op: str
    common: Mapping[str, Parameter]

    @property
    def binding(self) -> Binding:
        return ADAPTER.bindings[self.op]

    @cached_property
    def native(self) -> dict[str, Any]:
        return parameters_in(SIGNATURES[self.binding.path])

    @cached_property
    def rename(self) -> dict[str, str]:
        return {name: self.binding.rename.get(name, name) for name in self.common}

    def reader(self) -> Reader:
        defaults = {n: value for n, value in self.native.items() if value is not Parameter.empty}
        aliases = {
            a: b for a, b in self.rename.items() if a not in self.native and b in self.native
        }
        order = (*self.native, *(name for name in ("name", "out") if name not in self.native))
        return Reader(self.op, order, {}, defaults, aliases, self.reread)

    def reread(self, args: Args) -> None:
        args.pop("inplace", None)
        for name in (n for n, d in self.native.items() if d is Parameter.empty and n not in args):
            raise Unusable(f"invalid call: it lacks {name}")
        try:
            without_effect(self.op, args)
        except TypeError as error:
            raise Unusable(f"invalid call: {error}") from None
        guesses = list(self.guesses(args))
        best = min(guesses, key=lambda guess: len(self.differences(guess, args)))
        if odd := self.differences(best, args):
            raise Unusable(f"its {odd[0]} has no counterpart in torch's {self.op}")
        # Paddle's default may be a value that the common signature does not know.
        for name in [n for n in best if self.rename[n] in self.native]:
            fewer = {n: value for n, value in best.items() if n != name}
            if self.common[name].default is not Parameter.empty and not self.differences(
                fewer, args
            ):
                best = fewer
        args.clear()
        args |= best

    def guesses(self, native: Args) -> Iterator[Args]:
        same = {name: native[own] for name, own in self.rename.items() if own in native}
        for name in ("mode", "padding", "reduction"):
            if isinstance(same.get(name), str):
                same[name] = same[name].lower()
        if isinstance(same.get("approximate"), bool):
            del same["approximate"]
        yield same
        yield from (same | {name: GUESSES[name]} for name in GUESSES if name in self.common)
        if isinstance(same.get("momentum"), float):
            yield same | {"momentum": round(1 - same["momentum"], 14)}

    def differences(self, guess: Args, native: Args) -> list[str]:
        """The native arguments that the binding would not give back."""
        given = {n: as_array(v) for n, v in guess.items() if not is_default(v, self.common[n])}
        try:
            call = self.binding.spelt(given)
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            raise Unusable(f"invalid call: {error}") from None
        made = self.native | dict(zip(self.native, call.args, strict=False)) | dict(call.kwargs)
        return [name for name in native if plain(made[name]) != plain(native[name])]


def inverse_reader(path: str, signatures: Signatures) -> Reader:
    op = OP_OF[FUNCTION_OF[path]]
    return Inverse(op, signatures(op)).reader()
