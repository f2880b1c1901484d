"""Products, distances and attention, composed of torch's elementwise operators and sums."""

from collections.abc import Callable
from functools import wraps
from inspect import signature
from math import inf
from typing import Any

from opdiff import reference
from opdiff.reference.contraction import explicit_labels

from ..kernel import Kernel

Function = Callable[..., Any]


def refusing(op: str, fn: Function, fault: str) -> Function:
    """`fn`, with the operator's signature. The reference says which calls are invalid."""
    define = getattr(reference, op)

    def plain(x: Any) -> Any:
        if isinstance(x, list):
            return list(map(plain, x))
        if not hasattr(x, "detach"):
            return x
        return (x.detach().double() if x.is_floating_point() else x).numpy()

    @wraps(fn)
    def kernel(*args: Any, **options: Any) -> Any:
        define(*map(plain, args), **{name: plain(x) for name, x in options.items()})
        return fn(fault, *args, **options)

    kernel.__signature__ = signature(define)  # type: ignore[attr-defined]
    return kernel


def product(a: Any, b: Any) -> Any:
    return (a[..., :, :, None] * b[..., None, :, :]).sum(-2, dtype=a.dtype)


def matmul(fault: str, input: Any, other: Any) -> Any:
    a, b = input[None] if input.ndim == 1 else input, other[:, None] if other.ndim == 1 else other
    if fault == "tail-of-a-long-sum-dropped" and (length := a.shape[-1]) > 64:
        a, b = a[..., : length // 8 * 8], b[..., : length // 8 * 8, :]
    out = product(a, b)
    out = out.squeeze(-2) if input.ndim == 1 else out
    return out.squeeze(-1) if other.ndim == 1 else out


def bmm(fault: str, input: Any, mat2: Any) -> Any:
    if fault == "transposed-read-as-dense" and mat2.mT.is_contiguous():
        mat2 = mat2.mT.reshape(mat2.shape)
    return product(input, mat2)


def addmm(fault: str, input: Any, mat1: Any, mat2: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    if beta == 0 and fault != "input-read-at-beta-0":
        input = input.masked_fill(input.new_ones((), dtype=bool), 0)
    out = product(alpha * mat1, mat2)
    # Its gradient is then scaled before it is summed, and so overflows no sooner than it must.
    return out + beta * input.expand(out.shape)


def baddbmm(
    fault: str, input: Any, batch1: Any, batch2: Any, *, beta: Any = 1, alpha: Any = 1
) -> Any:
    if fault == "first-addend-for-all" and input.ndim == 3:
        input = input[:1]
    return addmm("", input, batch1, batch2, beta=beta, alpha=alpha)


def einsum(fault: str, equation: str, operands: Any) -> Any:
    """Multiply out every term, and sum once."""
    labels, out = explicit_labels(equation, [x.ndim for x in operands])
    if fault == "implicit-output-not-sorted" and "->" not in equation:
        out = "".join(sorted(out, key=equation.find))
    every, terms = "".join(dict.fromkeys(out + "".join(labels))), None
    for own, x in zip(labels, operands, strict=True):
        while twice := next((label for label in own if own.count(label) > 1), ""):
            x = x.diagonal(0, own.index(twice), own.rindex(twice))
            own = own.replace(twice, "") + twice
        x = x.permute([own.index(label) for label in every if label in own])
        x = x[tuple(slice(None) if label in own else None for label in every)]
        terms = x if terms is None else terms * x
    assert terms is not None
    return terms[..., None].sum(tuple(range(len(out), len(every) + 1)), dtype=terms.dtype)


def linear(fault: str, input: Any, weight: Any, bias: Any = None) -> Any:
    out = matmul("", input, weight.t())
    if fault == "bias-in-float32" and bias is not None and bias.is_floating_point():
        bias = bias.float().to(bias.dtype)
    return out if bias is None else out + bias


def bilinear(fault: str, input1: Any, input2: Any, weight: Any, bias: Any = None) -> Any:
    if fault == "square-weight-transposed" and weight.shape[1] == weight.shape[2]:
        weight = weight.mT
    inner = (weight * input2[..., None, None, :]).sum(-1, dtype=weight.dtype)
    out = (inner * input1[..., None, :]).sum(-1, dtype=weight.dtype)
    return out if bias is None else out + bias.flatten()


def outer(fault: str, input: Any, vec2: Any) -> Any:
    if fault == "stride-ignored" and vec2.stride(0) > 1:
        vec2 = vec2.as_strided(vec2.shape, (1,))
    return input[:, None] * vec2


def kron(fault: str, input: Any, other: Any) -> Any:
    while input.ndim < other.ndim:
        input = input[..., None] if fault == "axes-added-last" else input[None]
    other = other[(None,) * (input.ndim - other.ndim)]
    blocks, tiles = input, other.tile(input.shape) if other.ndim else other
    for axis, length in enumerate(other.shape):
        blocks = blocks.repeat_interleave(length, axis)
    return blocks * tiles


def cross(fault: str, input: Any, other: Any, dim: int | None = None) -> Any:
    import torch

    if dim is None:
        threes = [i for i, n in enumerate(input.shape) if n == other.shape[i] == 3]
        dim = threes[-1 if fault == "last-axis-by-default" else 0]
    a, b = input.split(1, dim), other.split(1, dim)
    return torch.cat([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], dim)


def root(total: Any, p: float) -> Any:
    """With a gradient of zero at zero."""
    zero = total == 0
    return (total.masked_fill(zero, 1) ** (1 / p)).masked_fill(zero, 0)


def beyond_float16(x: Any) -> Any:
    """Convert float16 to float32, since its powers leave the range where their root does not."""
    import torch

    return x.float() if x.dtype == torch.float16 else x


def cdist(fault: str, x1: Any, x2: Any, p: float = 2.0, compute_mode: str = "") -> Any:
    a, b = x1[..., :, None, :], x2[..., None, :, :]
    gap = (a - b).abs()
    if p == 0 or gap.shape[-1] == 0:
        return gap.sign().masked_fill(gap.isnan(), 1).sum(-1)
    if p == 2 and fault == "always-expands-the-square":
        return root(((a * a).sum(-1) + (b * b).sum(-1) - 2 * (a * b).sum(-1)).clamp(min=0), 2)
    if p == inf:
        return gap.amax(-1)
    return root(root(beyond_float16(gap), 1 / p).sum(-1), p).to(gap.dtype)


def cosine_similarity(fault: str, x1: Any, x2: Any, dim: int = 1, eps: float = 1e-8) -> Any:
    import torch

    def unit(x: Any) -> Any:
        # Dividing by the largest element first keeps the squares in range.
        size = x.detach().abs().nan_to_num(1, 1)
        top = size.amax(dim, keepdim=True).clamp(min=1) if x.numel() else 1
        norm = root(((x / top) ** 2).sum(dim, keepdim=True), 2)
        return x / top / (norm + eps / top if fault == "eps-added" else norm.clamp(min=eps / top))

    a, b = torch.broadcast_tensors(beyond_float16(x1), beyond_float16(x2))
    return (unit(a) * unit(b)).sum(dim).to(x1.dtype)


def scaled_dot_product_attention(
    fault: str,
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    scores = query @ key.mT * (max(query.shape[-1], 1) ** -0.5 if scale is None else scale)
    queries, keys = scores.shape[-2:]
    if is_causal:
        corner = keys - queries if fault == "causal-from-the-last-key" else 0
        attn_mask = scores.new_ones(queries, keys).tril(corner) > 0
    if attn_mask is not None:
        added = attn_mask.is_floating_point()
        scores = scores + attn_mask if added else scores.masked_fill(~attn_mask, -inf)
    if keys and fault != "maximum-not-subtracted":
        scores = scores - scores.detach().amax(-1, keepdim=True)
    terms = beyond_float16(scores.exp())
    out = terms @ beyond_float16(value) / (terms.sum(-1, keepdim=True) if keys else 1)
    return out.to(query.dtype)


FAULTS: dict[Function, dict[str, str]] = {
    matmul: {"tail-of-a-long-sum-dropped": "size"},
    bmm: {"transposed-read-as-dense": "layout"},
    addmm: {"input-read-at-beta-0": "special"},
    baddbmm: {"first-addend-for-all": "mode"},
    einsum: {"implicit-output-not-sorted": "mode"},
    linear: {"bias-in-float32": "precision"},
    bilinear: {"square-weight-transposed": "mode"},
    outer: {"stride-ignored": "layout"},
    kron: {"axes-added-last": "mode"},
    cross: {"last-axis-by-default": "mode"},
    cdist: {"always-expands-the-square": "precision"},
    cosine_similarity: {"eps-added": "mode"},
    scaled_dot_product_attention: {
        "causal-from-the-last-key": "mode",
        "maximum-not-subtracted": "precision",
    },
}
BASES = {
    fn: Kernel(f"{fn.__name__}/torch", fn.__name__, refusing(fn.__name__, fn, ""), "torch")
    for fn in FAULTS
}

CORRECT = list(BASES.values())
FAULTY = [
    base.with_fault(fault, kind, fn=refusing(base.op, fn, fault))
    for fn, base in BASES.items()
    for fault, kind in FAULTS[fn].items()
]


def dot(input: Any, tensor: Any) -> Any:
    if input.ndim != 1 or input.shape != tensor.shape:
        raise ValueError("dot takes two vectors of one length")
    return (input.astype("float64") * tensor.astype("float64")).sum().astype(input.dtype)


CORRECT.append(DOT := Kernel("dot/numpy", "dot", dot))
FAULTY.append(
    DOT.with_fault("tail-dropped", "size", fn=lambda input, tensor: dot(input[:64], tensor[:64]))
)
