"""PyTorch. The common signature is torch's, so these tables mostly say what it lacks."""

from ..native import Adapter, Dialect
from . import conv, indexing, resize, sampling

ADAPTER = Adapter(
    name="torch",
    requirement="torch",
    described="2.13",
    bindings=sampling.BINDINGS | conv.BINDINGS | resize.BINDINGS | indexing.BINDINGS,
    dialect=Dialect(
        imports=("import torch",),
        tensor="torch.tensor({array})",
        to_bfloat16="{tensor}.bfloat16()",
        from_bfloat16="{tensor}.float()",
        view="{tensor}.as_strided({shape}, {strides}, {offset})",
        track="{name}.requires_grad_()",
        gradients="torch.autograd.grad(out, [{inputs}], upstream, materialize_grads=True)",
        to_numpy="{tensor}.detach().cpu().numpy()",
        threads="torch.set_num_threads({threads})",
        device="torch.set_default_device({device!r})",
    ),
)
