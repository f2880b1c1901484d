"""Files of calls, read as the command reads them."""

from dataclasses import dataclass, field

import numpy as np

from opdiff import reference
from opdiff.adapters.call_meta import CallMeta, TensorMeta, with_metas
from opdiff.cases import catalogue
from opdiff.engine.calls.replay_call import replay_calls
from opdiff.engine.files.casefiles import read_files
from opdiff.engine.selection import Selection


def read(path, content=None, limit=2**31):
    """Return the calls that can be run, and the `ParsedCalls`, which lists the other lines."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    _, parsed = read_files([path], catalogue.load)
    return replay_calls(parsed, catalogue.load, Selection(), False, limit), parsed


def reasons(parsed):
    return {number: part.reason for part in parsed.left_out for number in part.lines}


def tensor(*shape, dtype="float32"):
    return f'Tensor({list(shape)},"{dtype}")'


def index(*shape):
    return tensor(*shape, dtype="int64")


@dataclass(frozen=True)
class Valued(TensorMeta):
    values: np.ndarray = field(default=None, compare=False)


def evaluated(call):
    """Return the reference's result for a call that was read from `Valued` tensors."""

    def values(name, x):
        if isinstance(x.origin, CallMeta):
            return evaluated(x.origin)
        return x.values if x.origin is None else x.origin

    return getattr(reference, call.op)(**with_metas(call.args, values))
