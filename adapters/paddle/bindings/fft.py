from ...binding import Binding

BINDINGS = {"fft_rfft": Binding("paddle.fft.rfft")}
