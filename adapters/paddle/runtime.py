"""Paddle's tensors. Only a worker imports this."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

from numpy.typing import NDArray

from ..memory import DEVICE_BLOCKS, DEVICE_JUNK
from ..messages import WorkerInfo
from ..native import FLOAT8S, Unsupported, leading_results
from ..runtime import Backward
from ..wire import AS_BITS, Tensor

# Most of Paddle's tensor methods are attached at run time, where a type checker cannot see them.
paddle: Any = import_module("paddle")


class PaddleRuntime:
    def __init__(self) -> None:
        self.device = "cpu"

    def describe(self) -> WorkerInfo:
        found = paddle.device.get_available_device() + paddle.device.get_available_custom_device()
        others = [device for device in dict.fromkeys(found) if device != "cpu"]
        devices = ["cpu", *(device if ":" in device else f"{device}:0" for device in others)]
        return WorkerInfo(paddle.__version__, devices)

    def select(self, device: str) -> None:
        # Paddle's own handler spends a long time on a native stack trace for every crash.
        paddle.disable_signal_handler()
        paddle.set_device(device)
        self.device = device

    def synchronize(self) -> None:
        # Paddle raises an error if it is asked to synchronize the CPU.
        if self.device != "cpu":
            paddle.device.synchronize()

    def libraries(self) -> dict[str, str]:
        if not self.device.startswith("gpu"):
            blas = "mkl" if paddle.version.with_mkl == "ON" else "openblas"
            return {"blas": blas, "commit": paddle.version.commit[:10]}
        card = paddle.device.cuda.get_device_name()
        return {"card": card, "cuda": paddle.version.cuda(), "cudnn": paddle.version.cudnn()}

    def dirty_device(self) -> None:
        [paddle.full([n], DEVICE_JUNK, "uint8") for n in DEVICE_BLOCKS]

    def set_threads(self, count: int) -> None:
        paddle.base.core.set_num_threads(count)

    def load(self, data: NDArray[Any], dtype: str) -> Any:
        # Paddle reads uint16 as the bits of bfloat16.
        tensor = paddle.to_tensor(data)
        return tensor.view(dtype) if dtype in FLOAT8S else tensor

    def view(self, storage: Any, layout: Tensor) -> Any:
        shape, strides = list(layout.shape), list(layout.strides or ())
        view = storage.as_strided(shape, strides, layout.offset * storage.element_size())
        if list(view.strides) != strides:
            raise Unsupported("no such view")
        return view

    def writable(self, tensor: Any) -> Any:
        return paddle.assign(tensor, tensor.detach())

    def calling(self, x64: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def fetch(self, value: Any) -> Any:
        return value

    def read(self, value: Any) -> Tensor | None:
        if not isinstance(value, paddle.Tensor):
            return None
        dtype = str(value.dtype).rpartition(".")[2].lower()
        return Tensor.of(value.numpy(), dtype if dtype in AS_BITS else None)

    def vjp(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        inputs = [tensors[place] for place in wrt]
        for tensor in inputs:
            tensor.stop_gradient = False
        out = function(*tensors)

        def backward(upstreams: Sequence[Any]) -> Sequence[Any] | None:
            pairs = zip(leading_results(out, len(upstreams)), upstreams, strict=True)
            if not (attached := [(y, upstream) for y, upstream in pairs if not y.stop_gradient]):
                return None
            outputs, given = map(list, zip(*attached, strict=True))
            return list(paddle.grad(outputs, inputs, given, allow_unused=True))

        return out, backward

    def lacks_kernel(self, error: Exception) -> bool:
        return "is not registered" in str(error)


RUNTIME = PaddleRuntime()
