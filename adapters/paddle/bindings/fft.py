from ...binding import Binding
from ...native import INTEGERS, WIDE_FLOATS

BINDINGS = {
    "fft_rfft": Binding("paddle.fft.rfft", WIDE_FLOATS + INTEGERS, {"input": "x", "dim": "axis"})
}
