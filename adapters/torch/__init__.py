"""PyTorch. The common signature is torch's, so these tables mostly say what it lacks."""

from ..adapter import Adapter, Dialect, Mode, Switches
from ..binding import bindings_in

COMPILE = """\
@torch.compile(fullgraph=True, dynamic=False)
def call({inputs}):
    return {source}
out = call({inputs})"""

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
    ),
    modes={"compile": Mode(COMPILE, slow=True)},
    devices={"cuda": CUDA, "mps": MPS, "*": Switches()},
)
