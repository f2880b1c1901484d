"""torch's tensors. The judge of a run never imports this."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from ..memory import DEVICE_BLOCKS, DEVICE_JUNK
from ..messages import WorkerInfo
from ..native import leading_results
from ..runtime import Backward
from ..wire import AS_BITS, LARGE, Tensor

DRIVER = Path("/proc/driver/nvidia/version")
CPU_LIBRARIES = {
    "onednn": r"(?:MKL-DNN|oneDNN) v([\d.]+)",
    "mkl": r"Math Kernel Library Version ([\d.]+)",
    "blas": r"BLAS_INFO=(\w+)",
}
"""How torch's account of its build names them."""


def settle_vector_math() -> None:
    """Use each of MKL's vector functions once, on one thread.

    A function picks its code when it is first used, and a thread that arrives meanwhile may get a
    less exact one (pytorch#188792). That would be blamed on whichever case a worker ran first.
    One element starts no thread pool, so this is safe before a fork.
    """
    names = "acos asin atan cos erf erfc erfinv exp log log10 log2 sin sqrt tan tanh trunc"
    for dtype in (torch.float32, torch.float64):
        for name in names.split():
            getattr(torch, name)(torch.full((1,), 0.5, dtype=dtype))


class TorchRuntime:
    def __init__(self) -> None:
        self.device = "cpu"
        self.dirtied = 0
        """The bytes that CUDA's allocator held when its free blocks were last filled with junk."""

    def describe(self) -> WorkerInfo:
        devices = ["cpu", *(f"cuda:{i}" for i in range(torch.cuda.device_count()))]
        if torch.backends.mps.is_available():
            devices.append("mps:0")
        return WorkerInfo(str(torch.__version__), devices)

    def select(self, device: str) -> None:
        self.device = device
        if self.on_cuda:
            torch.cuda.set_device(torch.device(device).index or 0)

    @property
    def on_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def device_module(self) -> Any:
        return getattr(torch, torch.device(self.device).type)

    def synchronize(self) -> None:
        if self.device != "cpu":
            self.device_module.synchronize()

    def libraries(self) -> dict[str, str]:
        if not self.on_cuda:
            built = torch.__config__.show()
            seen = {name: re.search(pattern, built) for name, pattern in CPU_LIBRARIES.items()}
            own = {"aten": torch.backends.cpu.get_cpu_capability()}
            return own | {name: match[1] for name, match in seen.items() if match}
        driver = re.search(r"\d+\.[\d.]+", DRIVER.read_text()) if DRIVER.exists() else None
        found = {
            "card": torch.cuda.get_device_name(),
            "driver": driver and driver[0],
            "cuda": torch.version.cuda,
            "cudnn": torch.backends.cudnn.version(),
        }
        return {name: str(value) for name, value in found.items() if value}

    def dirty_device(self) -> None:
        # Giving memory back stalls every worker on the card, so do it only if there are new blocks.
        if not (self.on_cuda and torch.cuda.memory_reserved() == self.dirtied):
            self.device_module.empty_cache()
        [
            torch.full((n,), DEVICE_JUNK, dtype=torch.uint8, device=self.device)
            for n in DEVICE_BLOCKS
        ]
        self.dirtied = torch.cuda.memory_reserved() if self.on_cuda else 0

    def set_threads(self, count: int) -> None:
        torch.set_num_threads(count)

    def load(self, data: NDArray[Any], dtype: str) -> Any:
        if dtype in AS_BITS:
            bits = torch.from_numpy(data.view(f"i{data.itemsize}").copy())
            host = bits.view(getattr(torch, dtype))
        else:
            host = torch.from_numpy(data.copy())
        # CUDA has read ordinary host memory by the time that it returns. MPS has not.
        return host if self.device == "cpu" else host.to(self.device, non_blocking=self.on_cuda)

    def view(self, storage: Any, layout: Tensor) -> Any:
        return storage.as_strided(layout.shape, layout.strides, layout.offset)

    def writable(self, tensor: Any) -> Any:
        return tensor.detach().copy_(tensor)

    def calling(self, x64: bool) -> AbstractContextManager[object]:
        return nullcontext()

    def fetch(self, value: Any) -> Any:
        if not (self.on_cuda and type(value) is torch.Tensor and value.layout == torch.strided):
            return value
        # These would need work on the host, which must not start before the bytes are there.
        lazy = value.is_conj() or value.is_neg() or value._is_zerotensor()
        plain = value.is_cuda and value.is_contiguous() and not lazy
        return (
            value.detach().to("cpu", non_blocking=True) if plain and value.nbytes < LARGE else value
        )

    def read(self, value: Any) -> Tensor | None:
        if not isinstance(value, torch.Tensor):
            return None
        # A fetched tensor must not live on: freeing it after a device assertion ends the process.
        host = value.detach()
        if self.on_cuda or not host.is_cpu:
            host = host.to("cpu", copy=True)
        # Autograd may return zeros that have no memory, which NumPy cannot share.
        host = torch.zeros(host.shape, dtype=host.dtype) if host._is_zerotensor() else host
        if (dtype := str(host.dtype).removeprefix("torch.")) in AS_BITS:
            signed = getattr(torch, AS_BITS[dtype].removeprefix("u"))
            return Tensor.of(host.view(signed).numpy(), dtype)
        return Tensor.of(host.resolve_conj().resolve_neg().numpy())

    def vjp(
        self, function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
    ) -> tuple[Any, Backward]:
        inputs = [tensors[place] for place in wrt]
        for tensor in inputs:
            tensor.requires_grad_()
        out = function(*tensors)

        def backward(upstreams: Sequence[Any]) -> Sequence[Any] | None:
            pairs = zip(leading_results(out, len(upstreams)), upstreams, strict=True)
            if not (attached := [(y, upstream) for y, upstream in pairs if y.requires_grad]):
                return None
            outputs, given = map(list, zip(*attached, strict=True))
            return list(torch.autograd.grad(outputs, inputs, given, allow_unused=True))

        return out, backward

    def lacks_kernel(self, error: Exception) -> bool:
        phrases = (
            "not implemented for",
            "not implemented on",
            "not currently implemented for",
            "doesn't support float64",
            "HalfTensor is not supported",
            # This is how versions without the Lanczos filter refuse it.
            "Anti-alias option is restricted to bilinear and bicubic",
        )
        return isinstance(error, NotImplementedError) or any(p in str(error) for p in phrases)


settle_vector_math()
RUNTIME = TorchRuntime()
