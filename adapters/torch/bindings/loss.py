from ...binding import Binding, same_names
from . import F

# The losses are chains of operators, which round each step into the half type.
BINDINGS = {
    **same_names(F, "mse_loss l1_loss smooth_l1_loss soft_margin_loss kl_div", positional=2),
    **same_names(F, "cross_entropy nll_loss", positional=2),
    **same_names(F, "binary_cross_entropy binary_cross_entropy_with_logits", positional=2),
    **same_names(F, "margin_ranking_loss cosine_embedding_loss triplet_margin_loss", positional=3),
    **same_names(F, "huber_loss poisson_nll_loss hinge_embedding_loss", positional=2),
    **same_names(F, "multi_margin_loss multilabel_margin_loss", positional=2),
    "multilabel_soft_margin_loss": Binding(F + "multilabel_soft_margin_loss", positional=2),
    "gaussian_nll_loss": Binding(F + "gaussian_nll_loss", positional=3),
    "ctc_loss": Binding(
        F + "ctc_loss",
        lacks={"empty log_probs": lambda args: args["log_probs"].size == 0},
        positional=4,
    ),
}
