"""The operators that select by an index or a mask, and those that search and count."""

from functools import partial

from ...common.complex_specs import extended, in_either_part, linear, with_complex
from . import lookups, masking, searching, slices

REAL = [*slices.SPECS, *lookups.TAKES, lookups.EMBEDDING, *masking.SPECS, *searching.SPECS]
SPECS = extended(
    REAL,
    {
        "index_select index_fill take take_along_dim": linear,
        "masked_fill masked_select masked_scatter where": linear,
        "index_add": partial(linear, scales=lambda args: args["alpha"] != 1),
        "embedding": partial(
            linear,
            scales=lambda args: args["scale_grad_by_freq"],
            no_complex=lambda row: row["renorm"],
        ),
        "nonzero": partial(with_complex, lift=in_either_part),
    },
)
