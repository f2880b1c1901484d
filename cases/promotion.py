"""The type that each operator's result has, if its data have different types."""

from ..engine.spec import OpSpec, Promotes

COMMON = """
    where cat stack outer kron isin searchsorted bucketize block_diag dist
"""
LIKE_INPUT = """
    setitem index_put masked_fill index_fill pad scatter slice_scatter select_scatter
    diagonal_scatter rms_norm index_copy masked_scatter index_add index_reduce scatter_add
    scatter_reduce
"""


def promotion_of(op: OpSpec) -> Promotes:
    # An exponent or an angle need not be converted to the other operand's type first.
    if op.name in ("ldexp", "polar"):
        return "either"
    if (op.elementwise and len(op.data) > 1) or op.name in COMMON.split():
        return "common"
    return "input" if op.name in LIKE_INPUT.split() else "either"
