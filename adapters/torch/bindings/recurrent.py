from ...binding import Binding
from ...native import FLOATS

BINDINGS = {"lstm_cell": Binding("torch.lstm_cell", FLOATS, positional=4)}
