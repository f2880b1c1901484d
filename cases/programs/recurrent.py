"""The composite operators, whose references already consist of catalogue calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.programs.tape import Tape, Tensor, filled
from ...engine.spec import OpSpec
from ...reference.steps import Follower
from .elementwise import Results

SEVERAL_RESULTS = ("split", "unbind")


@dataclass(eq=False)
class OnTape(Follower):
    """Puts each step of a reference on a program's tape."""

    tensor: Tensor

    def __post_init__(self) -> None:
        self.shape = self.tensor.shape

    def follow(self, op: str, /, *args: Any, **options: Any) -> Any:
        tape = self.tensor.tape
        given = dict(zip(tape.load(op).parameters, args, strict=False))
        given = filled(filled(given, np.ndarray, tape.constant), OnTape, lambda x: x.tensor)
        results = [OnTape(x) for x in tape.call(op, **given, **options)]
        return results if op in SEVERAL_RESULTS else results[0]


def by_its_steps(tape: Tape, op: OpSpec, /, **args: Any) -> Results:
    found: Any = op.reference(**filled(args, Tensor, OnTape))
    return tuple(x.tensor for x in found) if isinstance(found, tuple) else (found.tensor,)


DEFINITIONS = dict.fromkeys(("rnn_tanh_cell", "gru_cell", "lstm_cell", "gru", "lstm"), by_its_steps)
