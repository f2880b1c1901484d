"""PaddlePaddle."""

from ..native import Adapter, Dialect
from . import conv, indexing, resize, sampling

ADAPTER = Adapter(
    name="paddle",
    requirement="paddlepaddle",
    described="3.3",
    bindings=sampling.BINDINGS | conv.BINDINGS | resize.BINDINGS | indexing.BINDINGS,
    dialect=Dialect(
        imports=("import paddle",),
        tensor="paddle.to_tensor({array})",
        to_bfloat16='{tensor}.astype("bfloat16")',
        from_bfloat16='{tensor}.astype("float32")',
        view="{tensor}.as_strided({shape}, {strides}, {offset_bytes})",
        track="{name}.stop_gradient = False",
        gradients="paddle.grad([out], [{inputs}], [upstream])",
        to_numpy="{tensor}.numpy()",
        device="paddle.set_device({device!r})",
    ),
)
