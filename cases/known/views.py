"""Models of the defects in writing through a subscript."""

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
