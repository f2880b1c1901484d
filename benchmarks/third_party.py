"""Does code that others wrote pass against its own reference, and fail once a fault is planted?

    python benchmarks/third_party.py [NAME…]

The kernels are Liger-Kernel's RMSNorm, RoPE, SwiGLU and cross entropy, and a Llama block under
`torch.compile`. The references come from `transformers`. Each check gets one call as `args`, and
only what is true of the kernel besides. Without a CUDA device, Liger runs under Triton's
interpreter, which has no bfloat16. The exit status is 1 if any verdict is wrong.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from fnmatch import fnmatch
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from textwrap import indent
from types import ModuleType
from typing import Any

import numpy as np
import torch

import opdiff

# transformers would take this folder's `kernels` for the Hugging Face package of that name.
HERE = Path(__file__).resolve().parent
sys.path[:] = [folder for folder in sys.path if Path(folder).resolve() != HERE]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    # Triton reads this as each kernel is defined, here and in opdiff's worker.
    os.environ["TRITON_INTERPRET"] = "1"
EPS, IGNORED, VOCABULARY = 1e-6, -100, 5000


@dataclass(frozen=True)
class Subject:
    reference: Callable[..., Any]
    sound: Callable[..., Any]
    fault: str
    faulty: Callable[..., Any]
    args: tuple[Any, ...]
    declared: dict[str, Any] = field(default_factory=dict)


def mend_interpreter() -> None:
    """Make Triton's interpreter take two things that its compiler takes."""
    interpreter: Any = import_module("triton.runtime.interpreter")
    own = interpreter._patch_lang_tensor, interpreter._implicit_cvt
    patch_tensor, convert = vars(interpreter).setdefault("_unmended", own)

    def with_index(tensor: Any, *rest: Any) -> None:
        """The bound of a loop is an array of one element, which `int` refuses from NumPy 2.4."""
        patch_tensor(tensor, *rest)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    def with_floats(value: Any) -> Any:
        """A Python float is a float32 scalar in a kernel."""
        if not isinstance(value, float):
            return convert(value)
        dtype = interpreter.tl.float32
        return interpreter.tl.tensor(interpreter.TensorHandle(np.float32([value]), dtype), dtype)

    interpreter._patch_lang_tensor, interpreter._implicit_cvt = with_index, with_floats


def liger(name: str) -> ModuleType:
    """Import a module of Liger's kernels, in whichever process calls them."""
    module = import_module(f"liger_kernel.ops.{name}")
    if DEVICE == "cpu":
        mend_interpreter()
        # The interpreter has no libdevice. It replaces `tl.rsqrt` only while a kernel runs.
        module.rsqrt = lambda x: import_module("triton.language").rsqrt(x)
    return module


def llama() -> ModuleType:
    return import_module("transformers.models.llama.modeling_llama")


def config(width: int, heads: int) -> Any:
    sizes = {"hidden_size": width, "intermediate_size": width * 11 // 4}
    heads_ = {"num_attention_heads": heads, "num_key_value_heads": heads // 2}
    return llama().LlamaConfig(**sizes, **heads_, rms_norm_eps=EPS, attn_implementation="eager")


def normal(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    return torch.randn(shape).to(DEVICE, dtype).requires_grad_()


def tables(settings: Any, like: torch.Tensor, length: int) -> tuple[torch.Tensor, torch.Tensor]:
    rotary = llama().LlamaRotaryEmbedding(settings).to(DEVICE)
    return rotary(like, torch.arange(length, device=DEVICE)[None])


def rms_norm(dtype: torch.dtype) -> Subject:
    norm = llama().LlamaRMSNorm(2048, EPS)

    def llama_rms_norm(x, weight):
        return torch.func.functional_call(norm, {"weight": weight}, (x,))

    def kernel(x, weight):
        return liger("rms_norm").LigerRMSNormFunction.apply(x, weight, EPS)

    def faulty(x, weight):
        return liger("rms_norm").LigerRMSNormFunction.apply(x, weight, 1e-3)

    args = normal(dtype, 2, 8, 2048), (1 + normal(dtype, 2048) / 10).detach().requires_grad_()
    declared = {"mutates": ["upstream"], "fast_math": True}
    return Subject(llama_rms_norm, kernel, "eps 1e-3 for 1e-6", faulty, args, declared)


def rope(dtype: torch.dtype) -> Subject:
    q, k = (normal(dtype, 1, 16, heads, 64).transpose(1, 2) for heads in (8, 4))
    args = q, k, *tables(config(512, 8), q, 16)

    def kernel(q, k, cos, sin):
        return liger("rope").LigerRopeFunction.apply(q, k, cos, sin)

    def faulty(q, k, cos, sin):
        return kernel(q, k, cos.roll(1, 1), sin.roll(1, 1))

    reference, declared = llama().apply_rotary_pos_emb, {"mutates": ["q", "k", "upstream"]}
    return Subject(reference, kernel, "positions off by one", faulty, args, declared)


def swiglu(dtype: torch.dtype) -> Subject:
    activation = llama().LlamaMLP(config(64, 2)).act_fn

    def llama_swiglu(gate, up):
        return activation(gate) * up

    def kernel(gate, up):
        return liger("swiglu").LigerSiLUMulFunction.apply(gate, up)

    def faulty(gate, up):
        return kernel(gate, torch.cat([up[..., :-1], up[..., -1:].detach()], -1))

    args = normal(dtype, 2, 4, 5632), normal(dtype, 2, 4, 5632)
    declared = {"mutates": ["gate", "up"], "fast_math": True}
    return Subject(llama_swiglu, kernel, "no gradient in the last column", faulty, args, declared)


def cross_entropy(dtype: torch.dtype) -> Subject:
    loss = import_module("transformers.loss.loss_utils").fixed_cross_entropy

    def llama_cross_entropy(logits, labels):
        return loss(logits, labels, ignore_index=IGNORED)

    def kernel(logits, labels, smoothing=0.0):
        function = liger("cross_entropy").LigerCrossEntropyFunction
        return function.apply(logits, labels, None, IGNORED, 0.0, smoothing)[0]

    def faulty(logits, labels):
        return kernel(logits, labels, 0.01)

    labels = torch.randint(VOCABULARY, (12,), device=DEVICE)
    labels[::5] = IGNORED
    args = normal(dtype, 12, VOCABULARY), labels
    # On a card, Triton's exponential flushes subnormal results.
    declared = {"mutates": ["logits"], "fast_math": True, "flush_subnormals": DEVICE == "cuda"}
    return Subject(llama_cross_entropy, kernel, "smoothing of 0.01", faulty, args, declared)


def compiled_block(dtype: torch.dtype) -> Subject:
    settings, length = config(128, 4), 24
    layer = llama().LlamaDecoderLayer(settings, 0).to(DEVICE, dtype).requires_grad_(False)
    x = normal(dtype, 2, length, 128)
    rotary, hidden = tables(settings, x, length), torch.full((length, length), -torch.inf).to(x)

    def llama_block(x):
        return layer(x, attention_mask=hidden.triu(1)[None, None], position_embeddings=rotary)

    def compiled(first_hidden):
        own, mask = deepcopy(layer), hidden.triu(first_hidden)[None, None]

        def block(x):
            return own(x, attention_mask=mask, position_embeddings=rotary)

        return lambda x: torch.compile(block, fullgraph=True)(x)

    declared = {"fast_math": DEVICE == "cuda"}
    return Subject(llama_block, compiled(1), "one future key is seen", compiled(2), (x,), declared)


def subjects() -> Iterator[tuple[str, Callable[[torch.dtype], Subject], torch.dtype]]:
    for make in (rms_norm, rope, swiglu, cross_entropy, compiled_block):
        interpreted = DEVICE == "cpu" and make is not compiled_block
        for dtype in ("float32", "float16" if interpreted else "bfloat16"):
            yield f"{make.__name__}/{dtype}", make, getattr(torch, dtype)


def is_judged_rightly(name: str, subject: Subject, sound: bool) -> bool:
    fn, started = subject.sound if sound else subject.faulty, time.monotonic()
    try:
        result = opdiff.check(subject.reference, fn, args=subject.args, **subject.declared)
        caught = any(finding.kind == "value" for finding in result.findings)
        right, message = result.ok if sound else caught, str(result)
    except ValueError as error:
        right, message = False, f"refused: {error}"
    verdict = (("MISSED", "caught"), ("FALSE ALARM", "passed"))[sound][right]
    what = "as it is" if sound else subject.fault
    print(f"{time.monotonic() - started:5.1f} s  {name}, {what}: {verdict}", flush=True)
    if sound or not right:
        print(indent(message, " " * 9), flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", default=["*"], metavar="NAME")
    patterns = parser.parse_args().names
    chosen = [each for each in subjects() if any(fnmatch(each[0], f"*{p}*") for p in patterns)]
    if not chosen:
        parser.error("no kernel has such a name")
    packages = ("torch", "triton", "transformers", "liger-kernel")
    print(*(f"{name} {version(name)}," for name in packages), "on", DEVICE)
    right = []
    for name, make, dtype in chosen:
        torch.manual_seed(0)
        subject = make(dtype)
        right += [is_judged_rightly(name, subject, sound) for sound in (True, False)]
    print(f"{sum(right)} of {len(right)} verdicts are right")
    sys.exit(0 if all(right) else 1)


if __name__ == "__main__":
    main()
