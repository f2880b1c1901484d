"""PaddlePaddle."""

from ..adapter import Adapter, Dialect, Mode, Switches
from ..binding import bindings_in
from ..native import FLOAT8S
from ..writes import writes_in
from .signatures import with_usual_names

JIT = """\
@paddle.jit.to_static(full_graph=True)
def call({inputs}):
    return {source}
out = call({inputs})"""

STATIC = """\
def call({inputs}):
    return {source}
def static(function, *tensors):
    feed = {{f"x{{i}}": x.value().get_tensor() for i, x in enumerate(tensors)}}
    paddle.enable_static()
    with paddle.static.program_guard(program := paddle.static.Program()):
        data = [paddle.static.data(name, x.shape, x.dtype) for name, x in zip(feed, tensors)]
        for each, x in zip(data, tensors):
            each.stop_gradient = x.stop_gradient
        fetch = function(*data)
    several = isinstance(fetch, (tuple, list))
    arrays = paddle.static.Executor().run(program, feed, list(fetch) if several else [fetch])
    paddle.disable_static()
    results = [paddle.to_tensor(array) for array in arrays]
    return results if several else results[0]
out = static(call, {inputs})"""

STATIC_GRADIENTS = (
    "static(lambda {upstreams}, {every}: "
    "paddle.static.gradients({outputs_again}, [{inputs}], [{upstreams}]), {upstreams}, {every})"
)

GRADIENTS = """\
def gradients(f, xs, us, again=False):
    for x in xs:
        x.stop_gradient = False
    attached = [(y, u) for y, u in zip(f(*xs), us) if not y.stop_gradient]
    found = [None] * len(xs)
    if attached:
        ys, us = map(list, zip(*attached))
        found = paddle.grad(ys, list(xs), us, create_graph=again, allow_unused=True)
    return [paddle.zeros_like(x) if g is None else g for x, g in zip(xs, found)]"""

NO_KERNEL = (
    r"Check data type error for op|The data type of .* must be"
    r"|kernel output args \(0\) defs|is not registered|is a viewed Tensor in dygraph"
)
"""A graph has lists of types of its own, and does not convert to a type that has a kernel.

It also refuses a write to what may be a view in eager mode.
"""

# If Paddle fell back to a CPU kernel, that result would be taken for the device's.
OWN_KERNELS = {"FLAGS_enable_api_kernel_fallback": "0"}
GPU = Switches(
    OWN_KERNELS
    | {
        # Paddle lets cuDNN and cuBLAS use TF32, and this overrides it in both passes.
        "NVIDIA_TF32_OVERRIDE": "0",
        # The other strategy takes most of a card at once, and leaves none for a second worker.
        "FLAGS_allocator_strategy": "auto_growth",
        "FLAGS_cudnn_exhaustive_search": "0",
    }
)

ADAPTER = Adapter(
    name="paddle",
    requirement="paddlepaddle",
    described="3.3",
    bindings={op: with_usual_names(row) for op, row in bindings_in(f"{__name__}.bindings").items()},
    writes=writes_in(f"{__name__}.bindings"),
    dialect=Dialect(
        imports=("import paddle",),
        tensor="paddle.to_tensor({array})",
        cast='{tensor}.astype("{dtype}")',
        from_bits='{tensor}.view("{dtype}")',
        to_float32='{tensor}.astype("float32")',
        view="{tensor}.as_strided({shape}, {strides}, {offset_bytes})",
        is_attached="not {tensor}.stop_gradient",
        track="{name}.stop_gradient = False",
        writable="paddle.assign({tensor}, {tensor}.detach())",
        gradients="paddle.grad([{outputs}], [{inputs}], [{upstreams}])",
        to_numpy="{tensor}.numpy()",
        is_tensor="paddle.is_tensor({tensor})",
        device="paddle.set_device({device!r})",
        synchronize="paddle.device.synchronize()",
        dirty_device='[paddle.full([n], {junk}, "uint8") for n in {blocks}]',
        derivatives={"gradients": GRADIENTS},
    ),
    modes={
        "static": Mode(
            STATIC,
            STATIC_GRADIENTS,
            strided=False,
            lacks=FLOAT8S,
            repeats_forward=True,
            no_kernel=NO_KERNEL,
        ),
        "jit": Mode(JIT, lacks=("float8_e5m2",), no_kernel=NO_KERNEL),
    },
    devices={"gpu": GPU, "*": Switches(OWN_KERNELS)},
    extra_parameters=("align_mode", "data_format"),
)
