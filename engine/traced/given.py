"""One call of a user's reference, and further calls that keep the traits of its tensors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random

import numpy as np

from ...adapters.native import FLOATS
from ...reference.arguments import Array, in_double
from ..case import Case
from ..described.description import InvalidCall
from ..described.given_call import GivenCall
from ..draw import Draw
from ..generate import Recipe
from ..options import Row
from ..spec import Args
from .crops import Crops
from .kinds import KINDS, NORMAL, Kind, drawn, stored, with_plain_specials
from .spec import ProgramSpec
from .traits import NOT_BY_CHANCE, Repeats, Traits

WORK_PER_CELL = 6_000_000


@dataclass(frozen=True, eq=False)
class GivenProgram(GivenCall):
    op: ProgramSpec
    renews_held: bool = False
    """Whether the kernel is known to follow a change of the values that both functions hold."""
    redrawn: set[str] = field(default_factory=set)
    """The cases whose kind of data the reference could not take."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.op.original.names)

    @cached_property
    def traits(self) -> dict[str, Traits]:
        return {name: self.traits_of(name, x) for name, x in self.case.tensors.items()}

    def traits_of(self, name: str, x: Array) -> Traits:
        constant = bool(x.size and (x == x.flat[0]).all())
        # A new layer's weight of ones hides faults. Its other parameters are random already.
        renewable = self.renews_held and constant and name in self.op.differentiable
        if (name in self.op.held and not renewable) or (constant and "mask" in name.lower()):
            return Traits(fixed=np.array(True))
        traits, strides = Traits.of(x), self.metas[name].strides or ()
        broadcast = {a: Repeats(np.zeros(x.shape[a], int)) for a, s in enumerate(strides) if not s}
        return replace(traits, repeats=traits.repeats | broadcast)

    @cached_property
    def renewed(self) -> list[str]:
        return [name for name, traits in self.traits.items() if not traits.fixed.all()]

    @cached_property
    def first(self) -> str | None:
        """The tensor that gets the large and the shifted values."""
        own = [name for name in self.renewed if name not in self.op.held]
        return next(
            (name for name in own if self.case.tensors[name].size > 1), next(iter(own), None)
        )

    def in_dtype(self, dtype: str) -> Case:
        own = self.case
        if dtype == own.dtype:
            return own
        names = [name for name, x in own.tensors.items() if x.dtype.name == own.dtype]
        converted = {name: stored(in_double(own.tensors[name]), dtype) for name in names}
        return replace(own.with_tensors(converted), dtype=dtype)

    def kept(self, dtype: str) -> dict[str, Array]:
        return {n: x for n, x in self.in_dtype(dtype).tensors.items() if n not in self.renewed}

    @cached_property
    def wrt(self) -> tuple[str, ...]:
        return self.op.asked

    @cached_property
    def work(self) -> int:
        return self.op.original.call(self.args).work

    def count(self, examples: int | None) -> int:
        if examples is None:
            fewest = 4 if self.work < 3 * WORK_PER_CELL else 3
            examples = min(max(WORK_PER_CELL // self.work, fewest), len(KINDS))
            examples *= bool(self.renewed)
        return 1 + examples

    def row(self, recipe: Recipe, number: int) -> Row | None:
        if (row := super().row(recipe, number)) is None:
            return None
        # Every check gets the same data, whose forward pass is then evaluated only once.
        data = f"{recipe.seed.partition('/')[0]}/{number}"
        kind = KINDS[(number - 1) % len(KINDS)].row if number else {}
        large = self.case.elements >= 2**15
        row = with_plain_specials(row) if recipe.dtype in FLOATS else row
        return {**row, **kind, "data": data, "sizes": row["sizes"] if large else "small"}

    def sample(self, d: Draw) -> Args:
        call = self.in_dtype(d.dtype)
        if not d.row.get("number"):
            return dict(call.args)
        rng, kind = np.random.default_rng(Random(d["data"]).getrandbits(64)), d["kind"]
        draws: list[Callable[[str, Array], Array]] = [
            lambda name, old: self.of_kind(name, old, kind, rng),
            lambda name, old: abs(self.of_kind(name, old, kind, rng)),
            lambda name, old: self.in_range(name, old, rng),
        ]
        trace = self.op.original.call
        for draw in draws:
            olds = {name: call.tensors[name] for name in self.renewed}
            args = call.with_tensors(
                {n: self.fitted(n, draw(n, x), x) for n, x in olds.items()}
            ).args
            if self.op.refusal(args) is None and (
                trace(args).is_as_finite_as(None) or trace(args).is_as_finite_as(trace(call.args))
            ):
                return dict(args)
            self.redrawn.add(f"{d.dtype} {d.row}")
        raise InvalidCall("the reference does not take this kind of data")

    def of_kind(self, name: str, old: Array, kind: Kind, rng: np.random.Generator) -> Array:
        traits = self.traits[name]
        # A few values, or a stand-in such as ones, say nothing of what the data may be.
        if name == self.first and (old.size < NOT_BY_CHANCE or (old == old.flat[0]).all()):
            traits = replace(traits, sign=0, within_one=False)
        first = self.case.tensors[self.first].shape if self.first else ()
        kind = NORMAL if name in self.op.held else kind
        return drawn(
            kind, traits, old.shape, old.dtype.name, None if name == self.first else first, rng
        )

    def in_range(self, name: str, old: Array, rng: np.random.Generator) -> Array:
        free = in_double(old)[~np.broadcast_to(self.traits[name].fixed, old.shape)]
        return np.asarray(rng.uniform(free.min(), free.max(), old.shape))

    def fitted(self, name: str, new: Array, old: Array) -> Array:
        traits = self.traits[name]
        new = -abs(new) if traits.sign < 0 and (new >= 0).all() else new
        return stored(traits.imposed(new, old), old.dtype.name)

    def finished(self, case: Case, args: Args) -> Case:
        case = super().finished(case, args)
        return replace(case, wrt=case.wrt and self.op.wrt(case.args))

    def holds(self, case: Case) -> bool:
        """Its cases are drawn and cropped only here, so each is one of its own."""
        return True

    @cached_property
    def crops(self) -> Crops:
        return Crops(self.case, self.traits, self.op.held)

    def smaller(self, case: Case) -> Iterator[Case]:
        return self.crops.of(case)
