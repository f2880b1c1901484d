"""Models of the defects in writing through a subscript."""

from dataclasses import replace

import numpy as np

from ...engine.models import Outputs, Pass
from ...reference.bounds.subscripts import of_every_write
from ...reference.subscripts import read_index_put, read_setitem
from .modelling import model


@model("setitem index_put")
def every_write_wins(call: Pass) -> Outputs:
    name, read = ("value", read_setitem) if "value" in call.args else ("values", read_index_put)
    writes = read(call["input"], call["indices"], call[name])
    return call.expect() | {name: of_every_write(writes, np.asarray(call.upstream), call.p)}


@model("setitem")
def first_write_wins(call: Pass) -> Outputs:
    writes = read_setitem(**call.args)
    target, first = np.unique(writes.target, return_index=True)
    firsts = replace(writes, target=target, origin=writes.origin[first])
    return call.expect() | {"value": of_every_write(firsts, np.asarray(call.upstream), call.p)}
