"""Which arguments of a call are data, and the one dtype in which the call computes."""

from collections.abc import Mapping, Sequence
from math import frexp, isfinite, ldexp
from typing import Any

from ..program import Value
from ..promotion import common_type, kind, promoted
from ..synonyms import CREATORS

DATA_NAMES = """
    input other exponent values end min max weight bias value src A B target pos_weight input1
    input2 anchor positive negative log_probs running_mean running_var mat1 mat2 vec2 tensor x1 x2
    query key attn_mask hx w_ih w_hh b_ih b_hh q grid theta prepend append source sorted_sequence
    boundaries weights tensors tensor1 tensor2 batch1 batch2 operands elements test_elements
    params in_proj_weight in_proj_bias bias_k bias_v out_proj_weight out_proj_bias key_padding_mask
    q_proj_weight k_proj_weight v_proj_weight static_k static_v d_p_list momentum_buffer_list grads
    exp_avgs exp_avg_sqs max_exp_avg_sqs real imag abs angle window LU tau var per_sample_weights
    a b vec x y aweights
"""
INDEX_NAMES = "index indices mask condition sorter repeats targets input_lengths target_lengths"
INDEX_NAMES += " pivots offsets fweights"
DATA, INDICES = frozenset(DATA_NAMES.split()), frozenset(INDEX_NAMES.split())
"""A tensor in any parameter outside these two sets stands for plain numbers."""
INDICES_OF = {
    "embedding": "input",
    "embedding_bag": "input",
    "multi_margin_loss": "target",
    "multilabel_margin_loss": "target",
    "ldexp": "other",
    "bincount": "input",
    "one_hot": "tensor",
    "cross_entropy": "target",
    "nll_loss": "target",
    "scaled_dot_product_attention": "attn_mask",
    "multi_head_attention_forward": "attn_mask key_padding_mask",
}
"""These parameters are data only if they are floating."""
NUMBERS_OF = {
    **dict.fromkeys(("addcmul", "addcdiv", "threshold"), "value"),
    **dict.fromkeys(("logspace", "slice_scatter"), "end"),
    "repeat": "repeats",
    "movedim": "source",
    "select_scatter": "index",
    "histc": "min max",
}
"""These parameters take no tensor, despite their names."""
LIKE_INPUT = ("setitem", "index_put", "masked_fill", "index_fill", "pad", "quantile")
"""These convert their other data to the type of `input`."""
COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "isin", "searchsorted", "bucketize")
IN_INT64 = ("sum", "nansum", "prod", "cumsum", "cumprod")
DIGITS = {"float32": 24, "float16": 11, "bfloat16": 8}


def is_floating(dtype: str) -> bool:
    return "float" in dtype


def takes_tensor(op: str, name: str) -> bool:
    only_numbers = op in CREATORS or name in NUMBERS_OF.get(op, "").split()
    return (name in DATA or name in INDICES) and not only_numbers


def is_data(op: str, name: str, x: Any) -> bool:
    if name in INDICES_OF.get(op, "").split():
        return isinstance(x, Value) and is_floating(x.dtype)
    return name in DATA


def is_rounded(number: Any, dtype: str) -> bool:
    """Return whether a Python number has more digits than a floating type."""
    inexact = type(number) in (int, float) and dtype in DIGITS and isfinite(number)
    return inexact and not ldexp(frexp(number)[0], DIGITS[dtype]).is_integer()


def working_dtype(
    op: str, args: Mapping[str, Any], tensors: Sequence[Value], result: str, autocast: bool
) -> str:
    """Return the dtype to which a call's data are cast, given that of its first result."""
    if args.get("dtype") is not None:
        return result
    if op in LIKE_INPUT:
        return str(args["input"].dtype)
    if op.startswith("logical_") and len({x.dtype for x in tensors}) > 1:
        return "bool"
    common = common_type([(x.dtype, bool(x.shape)) for x in tensors])
    numbers = {type(x) for name, x in args.items() if name in DATA}
    if op in COMPARISONS:
        least = "float32" if float in numbers else "int64" if int in numbers else "bool"
        return max(common, least, key=kind)
    if not is_floating(result):
        return max(common, result, key=kind) if int in numbers else common
    # A normalisation keeps its float32 weights beside half data, even under autocast.
    return result if autocast and not op.endswith("_norm") else promoted(common, result)


def result_dtype(
    op: str, args: Mapping[str, Any], place: int, working: str | None, given: str
) -> str:
    """Return the type of the catalogue's result, where the framework has `given` another."""
    if op == "one_hot" or (given == "int32" and op in IN_INT64 and args.get("dtype") is None):
        return "int64"
    if given == "int32" and "max_pool" in op and place:
        return "int64"
    # An in-place call may write to a narrower integer.
    if working and kind(working) == kind(given) == 1 and op not in COMPARISONS:
        return promoted(working, given)
    return working if working and is_floating(working) and is_floating(given) else given
