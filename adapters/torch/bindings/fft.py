from ...binding import Binding

BINDINGS = {"fft_rfft": Binding("torch.fft.rfft")}
