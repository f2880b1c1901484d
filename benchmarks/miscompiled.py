"""Planted miscompilations. Each is a wrong rewrite of a call that reads another call's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from opdiff.adapters.wire import Ref
from opdiff.engine.graphs.lowering import Lowering
from opdiff.engine.graphs.text import Call

ARITHMETIC = "add sub mul div neg abs maximum minimum clamp where"
POINTWISE = f"{ARITHMETIC} relu sigmoid tanh exp square silu gelu sin cos to"
REDUCTIONS = "sum mean amax amin max min var std prod logsumexp"
VIEWS = "transpose permute narrow getitem diagonal reshape unbind"
NEW = "v9000"


@dataclass(frozen=True)
class Pair:
    """A call, and a later one that reads its result."""

    first: Call
    second: Call
    lowering: Lowering

    @property
    def between(self) -> str:
        return self.first.results[0]

    @property
    def dtype(self) -> str:
        return self.lowering.read(self.between).dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self.lowering.read(self.between).shape

    def fed_by(self, op: str, **args: Any) -> list[Call]:
        """Let the second call read the result of another first call."""
        return [Call(op, args, (NEW,)), self.second.renamed({self.between: NEW})]

    def with_first(self, **changes: Any) -> list[Call]:
        return self.fed_by(self.first.op, **{**self.first.args, **changes})

    def without_first(self) -> list[Call]:
        return [self.second.renamed({self.between: next(iter(self.first.operands.values()))})]

    def with_second(self, op: str = "", *left_out: str) -> list[Call]:
        args = {name: x for name, x in self.second.args.items() if name not in left_out}
        return [replace(self.second, op=op or self.second.op, args=args)]

    def through(self, *dtypes: str) -> list[Call]:
        """Round the value between the two calls to another type."""
        narrow = Call("to", {"input": Ref(self.between), "dtype": dtypes[0]}, ("v9001",))
        return [narrow, *self.fed_by("to", input=Ref("v9001"), dtype=self.dtype)]


@dataclass(frozen=True)
class Miscompilation:
    name: str
    first: str
    second: str
    rewrite: Callable[[Pair], Sequence[Call] | None]
    """Returns the calls that take the place of the second, or None if it does not apply."""
    writes: bool = False
    """Whether the second call writes to the result of the first."""

    def planted(self, lowering: Lowering) -> list[Call] | None:
        """Return the program with the first pair that fits rewritten."""
        calls = lowering.calls
        for at, second in enumerate(calls):
            for first in calls[:at]:
                read = [second.target] if self.writes else second.operands.values()
                if not (first.results and first.results[0] in read):
                    continue
                named = first.op in self.first.split() and (
                    self.writes or (second.op in self.second.split() and second.results)
                )
                if named and (new := self.rewrite(Pair(first, second, lowering))) is not None:
                    return [*calls[:at], *new, *calls[at + 1 :]]
        return None


def widened_first(pair: Pair) -> list[Call] | None:
    if pair.dtype not in ("int8", "uint8", "int16") or [*pair.first.operands] != ["input", "other"]:
        return None
    wide = {"input": "v9001", "other": "v9002"}
    casts = [Call("to", {"input": pair.first.args[n], "dtype": "int64"}, (wide[n],)) for n in wide]
    return [*casts, *pair.with_first(**{name: Ref(each) for name, each in wide.items()})]


def tail_dropped(pair: Pair) -> list[Call] | None:
    if not pair.shape or (length := pair.shape[-1]) < 8 or length % 8 == 0:
        return None
    return pair.fed_by("narrow", input=Ref(pair.between), dim=-1, start=0, length=length // 8 * 8)


def starts_from_zero(pair: Pair) -> list[Call] | None:
    return None if pair.second.unpacks else pair.fed_by("relu", input=Ref(pair.between))


def write_to_a_copy(pair: Pair) -> list[Call]:
    return pair.fed_by("flip", input=Ref(pair.between), dims=())


def written_too_early(pair: Pair) -> list[Call] | None:
    """A call that read the old value is made again after the write, and replaces its result."""
    calls = pair.lowering.calls
    for call in calls[: calls.index(pair.second)]:
        if pair.between in call.operands.values() and call.op in POINTWISE.split() and call.results:
            again = {"input": Ref(call.results[0]), "indices": ..., "value": Ref(NEW)}
            return [pair.second, replace(call, results=(NEW,)), Call("setitem", again)]
    return None


FAULTS = [
    Miscompilation(
        "two casts are merged across an integer type",
        "to",
        "to",
        lambda pair: None if "float" in pair.dtype else pair.without_first(),
    ),
    Miscompilation("an integer is widened before it wraps", "add sub mul", "to", widened_first),
    Miscompilation(
        "a float32 intermediate is stored as bfloat16",
        POINTWISE,
        POINTWISE,
        lambda pair: pair.through("bfloat16") if pair.dtype == "float32" else None,
    ),
    Miscompilation(
        "a float64 intermediate is stored as float32",
        POINTWISE,
        REDUCTIONS,
        lambda pair: pair.through("float32") if pair.dtype == "float64" else None,
    ),
    Miscompilation(
        "a bfloat16 intermediate is stored as float16",
        POINTWISE,
        POINTWISE,
        lambda pair: pair.through("float16") if pair.dtype == "bfloat16" else None,
    ),
    Miscompilation(
        "an int64 intermediate is held as int32",
        ARITHMETIC,
        ARITHMETIC,
        lambda pair: pair.through("int32") if pair.dtype == "int64" else None,
    ),
    Miscompilation(
        "a transposed operand is read as if it were contiguous",
        "transpose permute movedim",
        POINTWISE,
        lambda pair: pair.fed_by("reshape", input=pair.first.args["input"], shape=pair.shape),
    ),
    Miscompilation(
        "a slice loses its offset in a fused loop",
        "narrow",
        f"{POINTWISE} {REDUCTIONS}",
        lambda pair: pair.with_first(start=0),
    ),
    Miscompilation("a flip is lost in a fused loop", "flip", POINTWISE, Pair.without_first),
    Miscompilation("a roll is lost in a fused loop", "roll", POINTWISE, Pair.without_first),
    Miscompilation(
        "a fused triangle loses its diagonal's offset",
        "tril triu",
        f"{POINTWISE} {REDUCTIONS}",
        lambda pair: pair.with_first(diagonal=0),
    ),
    Miscompilation(
        "a fused join takes its parts in reverse",
        "cat stack",
        POINTWISE,
        lambda pair: pair.with_first(tensors=pair.first.args["tensors"][::-1]),
    ),
    Miscompilation(
        "a fused multiply and add drops alpha",
        "mul",
        "add sub",
        lambda pair: pair.with_second("", "alpha"),
    ),
    Miscompilation(
        "a negation is lost in a comparison",
        "neg",
        "lt le gt ge maximum minimum argmax argmin",
        Pair.without_first,
    ),
    Miscompilation(
        "a fused floor truncates", ARITHMETIC, "floor", lambda pair: pair.with_second("trunc")
    ),
    Miscompilation(
        "a fused remainder has the sign of C's",
        ARITHMETIC,
        "remainder",
        lambda pair: pair.with_second("fmod"),
    ),
    Miscompilation(
        "a fused maximum ignores NaN", POINTWISE, "maximum", lambda pair: pair.with_second("fmax")
    ),
    Miscompilation("a fused amax starts from zero", POINTWISE, "amax max", starts_from_zero),
    Miscompilation("a fused sum drops a vector's tail", POINTWISE, "sum mean", tail_dropped),
    Miscompilation(
        "a fused variance drops its correction",
        POINTWISE,
        "var std",
        lambda pair: [replace(pair.second, args={**pair.second.args, "correction": 0})],
    ),
    Miscompilation(
        "a product's epilogue drops the bias",
        "linear",
        POINTWISE,
        lambda pair: pair.with_first(bias=None),
    ),
    Miscompilation(
        "a fused scatter overwrites where it should add",
        POINTWISE,
        "scatter_add",
        lambda pair: pair.with_second("scatter"),
    ),
    Miscompilation("a write to a view does not reach its base", VIEWS, "", write_to_a_copy, True),
    Miscompilation("a read is moved behind a write", POINTWISE, "", written_too_early, True),
]
