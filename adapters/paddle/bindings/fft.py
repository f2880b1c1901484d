from typing import Any

from ...binding import Binding, without
from ...transforms import Transform

KEEPS_A_LENGTH = {"length of -1 in s": lambda args: -1 in (args.get("s") or ())}
ALWAYS_COMPLEX = Transform(
    lambda args: args.pop("return_complex", None), lambda args: args.update(return_complex=True)
)


def is_onesided(args: Any) -> bool:
    return bool(args["input"].shape[-2:-1] != (args["n_fft"],))


def functions(names: str, **fields: Any) -> dict[str, Binding]:
    return {f"fft_{name}": Binding(f"paddle.fft.{name}", **fields) for name in names.split()}


BINDINGS = {
    **functions("fft ifft rfft irfft hfft ihfft"),
    **functions(
        "fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn",
        rename={"dim": "axes"},
        lacks=KEEPS_A_LENGTH,
    ),
    **functions("fftshift ifftshift", rename={"dim": "axes"}),
    "stft": Binding(
        "paddle.signal.stft",
        positional=2,
        lacks={
            "real result": lambda args: args.get("return_complex") is False,
            "replicate or circular padding": lambda args: (
                args.get("pad_mode") in ("replicate", "circular")
            ),
            **without("align_to_window"),
        },
        transforms=(ALWAYS_COMPLEX,),
        note="The result is always complex.",
    ),
    "istft": Binding(
        "paddle.signal.istft",
        positional=2,
        defaults={"onesided": is_onesided},
        note="`onesided` is True by default, where torch tells it from the input's shape.",
    ),
}
