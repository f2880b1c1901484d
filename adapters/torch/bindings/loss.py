from ...binding import Binding
from ...native import FLOATS, WIDE_FLOATS

PATH = "torch.nn.functional."
TENSORS = {
    "mse_loss": 2,
    "l1_loss": 2,
    "smooth_l1_loss": 2,
    "cross_entropy": 2,
    "nll_loss": 2,
    "binary_cross_entropy": 2,
    "binary_cross_entropy_with_logits": 2,
    "kl_div": 2,
    "margin_ranking_loss": 3,
    "soft_margin_loss": 2,
    "cosine_embedding_loss": 3,
    "triplet_margin_loss": 3,
}

# The losses are chains of operators, which round each step into the half type.
BINDINGS = {name: Binding(PATH + name, FLOATS, positional=n) for name, n in TENSORS.items()} | {
    "ctc_loss": Binding(
        PATH + "ctc_loss",
        WIDE_FLOATS,
        lacks={"empty log_probs": lambda args: args["log_probs"].size == 0},
        positional=4,
    )
}
