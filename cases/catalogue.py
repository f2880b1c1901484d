"""The operators' names and families. Listing them imports nothing heavy."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..engine import plugins
from ..engine.errors import UsageError, unknown

if TYPE_CHECKING:
    from ..engine.operator import Operator

NAMES = {
    "sampling": "grid_sample affine_grid",
    "conv": "conv2d unfold fold conv1d conv3d conv_transpose1d conv_transpose2d conv_transpose3d",
    "resize": "interpolate upsampling_nearest2d upsampling_bilinear2d",
    "indexing": "gather scatter scatter_add scatter_reduce one_hot",
    "pooling": """
        max_pool1d max_pool2d max_pool3d avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d
        adaptive_avg_pool2d adaptive_avg_pool3d adaptive_max_pool1d adaptive_max_pool2d
        adaptive_max_pool3d lp_pool1d lp_pool2d max_unpool1d max_unpool2d max_unpool3d
    """,
    "image": "pad pixel_shuffle pixel_unshuffle channel_shuffle",
    "normalization": """
        softmax log_softmax layer_norm group_norm instance_norm batch_norm rms_norm
        local_response_norm normalize
    """,
    "activation": """
        relu relu6 leaky_relu prelu elu selu celu gelu silu mish softplus softsign sigmoid
        logsigmoid hardsigmoid hardswish hardtanh hardshrink softshrink tanhshrink glu
    """,
    "loss": """
        mse_loss l1_loss smooth_l1_loss cross_entropy nll_loss binary_cross_entropy
        binary_cross_entropy_with_logits kl_div margin_ranking_loss soft_margin_loss
        cosine_embedding_loss triplet_margin_loss ctc_loss
    """,
    "products": """
        matmul bmm addmm linear bilinear outer kron cross cdist cosine_similarity
        scaled_dot_product_attention
    """,
    "selection": """
        index_select index_add index_fill take take_along_dim masked_fill masked_select
        masked_scatter where embedding searchsorted bucketize nonzero bincount
    """,
    "shape": "cat stack flip roll tile repeat_interleave tril triu diagonal diag_embed rot90",
    "reduction": """
        sum mean prod amax amin argmax argmin var std logsumexp median quantile nansum nanmean all
        any count_nonzero
    """,
    "scan": "cumsum cumprod cummax cummin logcumsumexp diff",
    "order": "sort argsort topk kthvalue",
    "unary": """
        abs neg sign floor ceil round trunc frac reciprocal sqrt rsqrt exp expm1 log log2 log10
        log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh erf erfinv lgamma
        digamma logit sinc i0 nan_to_num
    """,
    "binary": """
        add sub mul div pow remainder floor_divide maximum minimum fmax fmin atan2 hypot logaddexp
        copysign heaviside lerp clamp
    """,
}
FAMILIES = {family: tuple(names.split()) for family, names in NAMES.items()}
FAMILY_OF = {name: family for family, names in FAMILIES.items() for name in names}
LEDGERS = [Path(__file__).with_name("known") / f"{family}.toml" for family in FAMILIES]


def added() -> dict[str, plugins.Plugin]:
    """The operators of other packages."""
    return plugins.plugins(plugins.OPERATORS, [*FAMILY_OF, *FAMILIES])


def families() -> dict[str, str]:
    """Each operator's. Those of another package have its name as their family."""
    return FAMILY_OF | {name: plugin.package for name, plugin in added().items()}


def load(name: str) -> Operator:
    if not isinstance(name, str) or (name not in FAMILY_OF and name not in added()):
        raise unknown("operator", name, families())
    if name not in FAMILY_OF:
        from .added import load_added

        return load_added(name, added()[name])
    family = import_module(f".families.{FAMILY_OF[name]}", __package__)
    if name not in family.OPERATORS:
        raise UsageError(f"{name} is in the catalogue, but {family.__file__} does not define it")
    operator: Operator = family.OPERATORS[name]
    return operator


def select(patterns: Iterable[str]) -> list[str]:
    """The operators that the names, families and globs stand for; all of them for none."""
    chosen: set[str] = set()
    every = families()
    for given in patterns:
        pattern = given.strip().lower()
        found = [n for n, family in every.items() if family == pattern or fnmatchcase(n, pattern)]
        if not found and any(sign in pattern for sign in "*?["):
            raise UsageError(f"no operator matches {given!r}; see `opdiff list`")
        if not found:
            raise unknown("operator", given, [*every, *dict.fromkeys(every.values())])
        chosen.update(found)
    return [name for name in every if name in chosen or not chosen]
