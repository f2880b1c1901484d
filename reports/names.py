"""The names under which people look for an operator."""

from ..adapters.registry import ADAPTERS
from ..adapters.torch.synonyms import OTHER_NAMES

NICKNAMES = {
    "scaled_dot_product_attention": "sdpa flash_attention MultiheadAttention",
    "interpolate": "upsample resize",
    "binary_cross_entropy": "BCELoss",
    "binary_cross_entropy_with_logits": "BCEWithLogitsLoss",
    "matmul": "mm gemm @",
    "linear": "dense",
    "silu": "swish",
    "getitem": "indexing slice",
    "to": "cast astype",
    "unfold": "im2col",
    "fold": "col2im",
    "pad": "ZeroPad ConstantPad ReflectionPad ReplicationPad",
}
"""Those that no framework's function has. The page's search reads `LayerNorm` as `layer_norm`."""


def other_names(op: str) -> list[str]:
    paths = [adapter.bindings[op].path for adapter in ADAPTERS.values() if op in adapter.bindings]
    paths += f"{OTHER_NAMES.get(op, '')} {NICKNAMES.get(op, '')}".split()
    return [name for name in dict.fromkeys(path.rpartition(".")[2] for path in paths) if name != op]
