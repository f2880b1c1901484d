from ...binding import Binding

LSTM_CELL = """\
cell = paddle.nn.LSTMCell(1, 1)
def lstm_cell(input, hx, w_ih, w_hh, b_ih=None, b_hh=None):
    # These hide the layer's own parameters, so the gradients reach the given tensors.
    vars(cell).update(weight_ih=w_ih, weight_hh=w_hh, bias_ih=b_ih, bias_hh=b_hh)
    return cell.forward(input, hx)[1]"""

BINDINGS = {
    "lstm_cell": Binding(
        "paddle.nn.LSTMCell",
        wrapper=LSTM_CELL,
        positional=4,
        lacks={"hidden size of 0": lambda args: args["w_hh"].shape[1:] == (0,)},
        note="Paddle has only the layer, which holds the weights. It returns `(h, (h, c))`.",
    )
}
