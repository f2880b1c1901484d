"""Which operators a generated program calls, and what each does with memory."""

from collections.abc import Callable, Mapping, Sequence

from ...engine.graphs.lowering import Operators
from ...engine.spec import OpSpec

VIEWS = "transpose permute movedim narrow squeeze unsqueeze diagonal getitem split chunk unbind"
RESHAPES = "reshape flatten unflatten"
COPYING_FAMILIES = "conv indexing loss normalization order pooling reduction selection"
COPIES = """
    cat stack flip roll repeat tril triu cumsum cumprod matmul bmm addmm linear outer setitem
    index_put slice_scatter select_scatter index_copy full full_like arange
"""
FORGETS_RESULT = """
    add sub mul neg abs sin cos square to where masked_fill clamp cat stack flip roll repeat sum
    mean cumsum matmul bmm addmm linear gather index_select scatter scatter_add index_add setitem
    index_put slice_scatter select_scatter tril triu full full_like arange
"""

PLAINEST = {
    "neg": ["input"],
    "add": ["input", "other"],
    "logical_not": ["input"],
    "sum": ["input"],
}

GROUPS = {
    "arithmetic": "add add add sub sub mul mul mul div neg abs maximum minimum clamp where",
    "functions": """
        relu sigmoid tanh exp log sqrt rsqrt reciprocal square pow silu gelu sin cos erf floor ceil
        round trunc sign remainder floor_divide fmod lerp addcmul masked_fill leaky_relu hardtanh
    """,
    "logic": "eq ne lt le gt ge logical_and logical_or logical_not bitwise_and bitwise_xor where",
    "casts": "to",
    "views": f"{VIEWS} {RESHAPES} transpose permute getitem getitem reshape expand expand",
    "reductions": """
        sum sum sum mean mean amax amin max min argmax argmin var std prod logsumexp any all
        softmax log_softmax layer_norm rms_norm cumsum cumsum cumprod cummax sort topk
    """,
    "moves": """
        cat cat stack flip roll repeat tile pad tril triu gather index_select scatter scatter_add
        index_add index_put setitem slice_scatter select_scatter full_like repeat_interleave
    """,
    "products": "matmul matmul linear bmm addmm outer",
}
"""What compilers fuse most. A name that is listed twice comes twice as often."""
WRITES = """
    add add sub mul mul setitem setitem setitem neg relu clamp masked_fill sigmoid cumsum index_add
    index_put scatter scatter_add tril
"""
"""The operators that are also called in place."""
PROMOTING = "add sub mul div maximum minimum eq ne lt le gt ge where cat"
"""Those that are also given tensors of different types."""
PARTS = "getitem getitem narrow transpose permute diagonal reshape unbind"
"""The views that are made in order to be written to."""

LEFT_OUT_FAMILIES = "complex fft linalg optimizer recurrent sets"
"""They have complex results, several right answers or state, and compilers only call them."""
LEFT_OUT = """
    nonzero masked_select bincount as_strided dropout batch_norm instance_norm embedding_bag
    ctc_loss nextafter frexp mode histc one_hot max_unpool1d max_unpool2d max_unpool3d
"""
"""Their shapes or results depend on exact values, on strides, on state or on chance."""
ZERO_TESTS = "logical_and logical_or logical_xor logical_not any all count_nonzero"


def operators(load: Callable[[str], OpSpec]) -> Operators:
    def copies(op: OpSpec) -> bool:
        fresh = op.elementwise and op.family not in ("creation", "complex")
        return fresh or op.family in COPYING_FAMILIES.split() or op.name in COPIES.split()

    views, reshapes, forgetting = VIEWS.split(), RESHAPES.split(), FORGETS_RESULT.split()
    return Operators(load, views, reshapes, copies, forgetting, PLAINEST, ZERO_TESTS.split())


def callable_names(families: Mapping[str, Sequence[str]]) -> list[str]:
    kept = (names for family, names in families.items() if family not in LEFT_OUT_FAMILIES.split())
    return [name for names in kept for name in names if name not in LEFT_OUT.split()]
