from ...binding import Binding, same_names

NAMES = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn"

BINDINGS = {
    **{f"fft_{n}": Binding(f"torch.fft.{n}") for n in (*NAMES.split(), "fftshift", "ifftshift")},
    **same_names("torch.", "stft istft", positional=2),
}
