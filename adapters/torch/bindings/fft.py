from ...binding import Binding
from ...native import INTEGERS, WIDE_FLOATS

BINDINGS = {"fft_rfft": Binding("torch.fft.rfft", (*WIDE_FLOATS, *INTEGERS, "bool"))}
