"""getitem, setitem and index_put."""

import numpy as np

from ....adapters.native import EVERY_TYPE
from ....engine.params import Data, Index
from ....engine.spec import KnownValue, OpSpec
from ....reference import subscripts as reference
from ....reference.bounds import subscripts as bounds
from ...common.indices import below
from .shared import X, spec

PARAMS = {"input": Data(), "indices": Index(below(lambda args: 1), or_number=True)}
SPECS = [
    spec(
        reference.getitem,
        params=PARAMS,
        sample_inputs=lambda d: {"input": d.data(3, 4), "indices": (..., slice(1, None), None)},
        known_values=[KnownValue("row", {"input": X, "indices": (1,)}, [4, 5, 6])],
    ),
    OpSpec(
        reference.setitem,
        bound=bounds.setitem,
        gradient=bounds.setitem_gradient,
        dtypes=EVERY_TYPE,
        params=PARAMS | {"value": Data()},
        sample_inputs=lambda d: {
            "input": d.data(3, 4),
            "indices": (..., slice(1, None)),
            "value": d.data(3),
        },
    ),
    OpSpec(
        reference.index_put,
        bound=bounds.index_put,
        gradient=bounds.index_put_gradient,
        dtypes=EVERY_TYPE,
        params=PARAMS | {"values": Data()},
        sample_inputs=lambda d: {
            "input": d.data(3, 4),
            "indices": (np.array([2, 0]),),
            "values": d.data(4),
        },
    ),
]
