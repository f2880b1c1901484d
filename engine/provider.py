"""Hypothesis, with its choices taken from a seed.

Its own provider favours tiny values, and mixes in constants from whatever source files happen to
be loaded. Ours draws uniformly, so that a seed always names the same cases.
"""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any, NoReturn

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st
from hypothesis.internal.conjecture.data import ConjectureData
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

Example = Callable[[ConjectureData], None]


class Stop(BaseException):
    """Ends `explore`, which raises its cause. Hypothesis would replay an `Exception`."""


@dataclass
class Source:
    """Where the choices of the one generated example come from: first `forced`, then `rng`."""

    rng: Random
    forced: list[int]
    started: bool = False
    """False during Hypothesis's first example, whose choices are its own."""


_current: ContextVar[tuple[Example, Source]] = ContextVar("current")


class SeededProvider(PrimitiveProvider):
    lifetime = "test_case"

    def __init__(self, conjecturedata: Any, /) -> None:
        super().__init__(conjecturedata)
        self.source, self.opened = _current.get()[1], False

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **_: Any
    ) -> int:
        source = self.source
        if not self.opened:
            if source.started:
                raise Stop
            self.opened = source.started = True
            return 0
        assert min_value is not None and max_value is not None
        return source.forced.pop(0) if source.forced else source.rng.randint(min_value, max_value)

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("opdiff's strategies draw bounded integers only")

    draw_boolean = draw_float = draw_string = draw_bytes = refuse


AVAILABLE_PROVIDERS["opdiff"] = f"{__name__}.SeededProvider"


@cache
def _test() -> Callable[[], None]:
    """Made once, since making a test costs Hypothesis more than a few cases."""

    def each(data: st.DataObject) -> None:
        # This draw shows whether the example is the provider's.
        data.conjecture_data.draw_integer(0, 1)
        _current.get()[0](data.conjecture_data)

    chosen = settings(
        settings.get_profile("default"),
        backend="opdiff",
        max_examples=sys.maxsize,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    return seed(0)(chosen(given(st.data())(each)))


def explore(example: Example, source: Source) -> None:
    """Run the source's example, and shrink it if it fails, until an example raises `Stop`."""
    token = _current.set((example, source))
    try:
        _test()()
    except Stop as stop:
        if stop.__cause__ is not None:
            raise stop.__cause__ from None
    finally:
        _current.reset(token)
