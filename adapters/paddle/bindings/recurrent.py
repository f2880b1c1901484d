from ...binding import Binding, without

CELL = """\
cell = paddle.nn.{layer}(1, 1)
def {name}(input, hx, w_ih, w_hh, b_ih=None, b_hh=None):
    # These hide the layer's own parameters, so the gradients reach the given tensors.
    vars(cell).update(weight_ih=w_ih, weight_hh=w_hh, bias_ih=b_ih, bias_hh=b_hh)
    return cell.forward(input, hx)[1]"""

NETWORK = """\
def {name}(input, hx, params, has_biases=True, num_layers=1, dropout=0.0, train=True,
        bidirectional=False, batch_first=False):
    states = {states}
    size, hidden = states[0].shape[2], states[-1].shape[2]
    names = ["weight_ih", "weight_hh"] + ["bias_ih", "bias_hh"] * has_biases
    names += ["weight_ho"] * (size != hidden)
    options = dict.fromkeys(["bias_ih_attr", "bias_hh_attr"] * (not has_biases), False)
    options |= dict.fromkeys(["proj_size"] * (size != hidden), size)
    direction = "bidirect" if bidirectional else "forward"
    layer = paddle.nn.{layer}(
        params[0].shape[1], hidden, num_layers, direction, not batch_first, dropout, **options)
    layer.training, given = train, iter(params)
    # These hide the layer's own parameters, so the gradients reach the given tensors.
    for cell in layer.sublayers():
        for name in names * isinstance(cell, paddle.nn.RNNCellBase):
            vars(cell)[name] = next(given).T if name == "weight_ho" else next(given)
    vars(layer)["_all_weights"] = sorted(params, key=lambda x: -x.ndim)
    out, last = layer.forward(input, hx)
    return (out, *last) if len(states) > 1 else (out, last)"""

ATTENTION = """\
def attention(query, key, value, embed_dim, num_heads, in_proj_weight, in_proj_bias, bias_k, bias_v,
        add_zero_attn, dropout_p, out_proj_weight, out_proj_bias, training=True,
        use_separate_proj_weight=False, q_proj_weight=None, k_proj_weight=None, v_proj_weight=None,
        **options):
    layer = paddle.compat.nn.MultiheadAttention(
        embed_dim, num_heads, dropout_p, True, bias_k is not None, add_zero_attn)
    layer.training, layer._qkv_same_embed_dim = training, not use_separate_proj_weight
    q, k, v = [None] * 3 if in_proj_bias is None else in_proj_bias.chunk(3)
    # These hide the layer's own parameters, so the gradients reach the given tensors.
    vars(layer).update(
        in_proj_weight=in_proj_weight, in_proj_bias=in_proj_bias, bias_k=bias_k, bias_v=bias_v,
        q_proj_weight=q_proj_weight, k_proj_weight=k_proj_weight, v_proj_weight=v_proj_weight,
        q_proj_bias=q, k_proj_bias=k, v_proj_bias=v)
    vars(layer.out_proj).update(weight=out_proj_weight, bias=out_proj_bias)
    return layer.forward(query, key, value, **options)"""
ONLY_A_LAYER = "Paddle has only the layer, which holds the weights."


def cell(name: str, layer: str, returned: str) -> Binding:
    return Binding(
        f"paddle.nn.{layer}",
        wrapper=CELL.format(name=name, layer=layer),
        positional=4,
        lacks={"hidden size of 0": lambda args: args["w_hh"].shape[1:] == (0,)},
        note=f"{ONLY_A_LAYER} It returns `{returned}`.",
    )


def network(layer: str, states: str, note: str = "") -> Binding:
    return Binding(
        f"paddle.nn.{layer}",
        wrapper=NETWORK.format(name=layer.lower(), layer=layer, states=states),
        eager_only=True,
        positional=3,
        note=f"{ONLY_A_LAYER} Its `time_major` is the opposite of `batch_first`.{note}",
    )


BINDINGS = {
    "rnn_tanh_cell": cell("rnn_tanh_cell", "SimpleRNNCell", "(h, h)"),
    "gru_cell": cell("gru_cell", "GRUCell", "(h, h)"),
    "lstm_cell": cell("lstm_cell", "LSTMCell", "(h, (h, c))"),
    "gru": network("GRU", "[hx]"),
    "lstm": network("LSTM", "hx", " The weight of its projection is transposed."),
    "multi_head_attention_forward": Binding(
        "paddle.compat.nn.MultiheadAttention",
        wrapper=ATTENTION,
        eager_only=True,
        positional=13,
        lacks={**without("static_k"), **without("static_v")},
        note=f"{ONLY_A_LAYER} `paddle.nn.MultiHeadAttention` has other masks and weights.",
    ),
}
