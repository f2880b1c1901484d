from typing import Any

from ...binding import Binding, same_names
from ...call_meta import TensorMeta, Unusable
from ...transforms import Transform

REQUIRED = {"has_biases": True, "num_layers": 1, "dropout": 0.0, "train": True}
REQUIRED |= {"bidirectional": False, "batch_first": False}
"""The functions have no defaults. The catalogue takes those of the layers."""


def refuse_packed(args: dict[str, Any]) -> None:
    if isinstance(args["input"], TensorMeta) and args["input"].ndim == 2:
        raise Unusable("with a packed sequence")


BINDINGS = {
    **same_names("torch.", "rnn_tanh_cell gru_cell lstm_cell", positional=4),
    **same_names(
        "torch.",
        "gru lstm",
        positional=3,
        defaults=REQUIRED,
        transforms=(Transform(from_native=refuse_packed),),
    ),
    "multi_head_attention_forward": Binding(
        "torch.nn.functional.multi_head_attention_forward", positional=13
    ),
}
