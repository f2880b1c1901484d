from ...binding import Binding

BINDINGS = {"lstm_cell": Binding("torch.lstm_cell", positional=4)}
