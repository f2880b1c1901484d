"""PyTorch. The common signature is torch's, so these tables mostly say what it lacks."""

from ..adapter import Adapter, Dialect, Mode, Switches
from ..binding import bindings_in
from ..writes import writes_in

COMPILE = """\
@torch.compile(fullgraph=True, dynamic={dynamic})
def call({inputs}):
    return {source}
out = call({inputs})"""

GRADIENTS = """\
def gradients(f, xs, us, again=False):
    xs = [x if x.requires_grad else x.requires_grad_() for x in xs]
    attached = [(y, u) for y, u in zip(f(*xs), us) if y.requires_grad]
    if not attached:
        return [torch.zeros_like(x) for x in xs]
    ys, us = zip(*attached)
    return torch.autograd.grad(ys, xs, us, create_graph=again, materialize_grads=True)"""

TANGENTS = """\
def tangents(f, xs, ts):
    ad = torch.autograd.forward_ad
    with ad.dual_level():
        duals = map(ad.unpack_dual, f(*map(ad.make_dual, xs, ts)))
        return [torch.zeros_like(y) if t is None else t for y, t in duals]"""

# Only torch.func nests forward mode, and it does not take every `autograd.Function`.
NESTED = """\
def nested_tangents(f, xs, ts):
    return torch.func.jvp(f, tuple(xs), tuple(ts))[1]"""

CUDA = Switches(
    attributes={
        # Left alone, float32 convolutions run in TF32 on recent cards.
        "torch.backends.cudnn.allow_tf32": False,
        "torch.backends.cuda.matmul.allow_tf32": False,
        "torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction": False,
        "torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction": False,
        # A kernel that is chosen by timing would not be the same in a script.
        "torch.backends.cudnn.benchmark": False,
    },
    imports_before_fork=True,
)
# With the fallback, the CPU's result would pass for the device's.
MPS = Switches({"PYTORCH_ENABLE_MPS_FALLBACK": "0", "PYTORCH_MPS_FAST_MATH": "0"})

ADAPTER = Adapter(
    name="torch",
    requirement="torch",
    described="2.13",
    bindings=bindings_in(f"{__name__}.bindings"),
    writes=writes_in(f"{__name__}.bindings"),
    dialect=Dialect(
        imports=("import torch",),
        tensor="torch.tensor({array})",
        cast="{tensor}.to(torch.{dtype})",
        from_bits="{tensor}.view(torch.{dtype})",
        to_float32="{tensor}.float()",
        view="{tensor}.as_strided({shape}, {strides}, {offset})",
        is_attached="{tensor}.requires_grad",
        track="{name}.requires_grad_()",
        writable="{tensor}.detach().copy_({tensor})",
        gradients=(
            "torch.autograd.grad([{outputs}], [{inputs}], [{upstreams}], materialize_grads=True)"
        ),
        to_numpy="{tensor}.detach().cpu().numpy()",
        is_tensor="torch.is_tensor({tensor})",
        threads="torch.set_num_threads({threads})",
        device="torch.set_default_device({device!r})",
        synchronize="torch.{kind}.synchronize()",
        dirty_device=(
            "torch.{kind}.empty_cache()\n"
            "[torch.full((n,), {junk}, dtype=torch.uint8) for n in {blocks}]"
        ),
        derivatives={"gradients": GRADIENTS, "tangents": TANGENTS, "nested_tangents": NESTED},
    ),
    modes={"compile": Mode(COMPILE, slow=True)},
    devices={"cuda": CUDA, "mps": MPS, "*": Switches()},
    promotes=True,
    shares_memory=True,
)
