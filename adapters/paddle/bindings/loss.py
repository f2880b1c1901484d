from ...binding import Binding, same_names, without
from ...native import Args, is_tensor
from ...transforms import ignored
from . import F, unbatched


def broadcasts(args: Args) -> bool:
    """Shapes that cannot be broadcast are passed on, since Paddle should refuse them."""
    first, second = args["input"].shape, args["target"].shape
    sides = zip(first[::-1], second[::-1], strict=False)
    return first != second and all(a == b or 1 in (a, b) for a, b in sides)


def shares_an_early_axis(args: Args) -> bool:
    shape, own = args["input"].shape, getattr(args["var"], "shape", ())
    return len(own) == len(shape) and own[:-1] != shape[:-1]


BINDINGS = {
    **same_names(F, "binary_cross_entropy kl_div soft_margin_loss"),
    **same_names(F, "mse_loss l1_loss", lacks=without("weight")),
    "smooth_l1_loss": Binding(
        F + "smooth_l1_loss",
        rename={"beta": "delta"},
        defaults={"is_huber": False},
        lacks={"broadcasting": broadcasts},
        # The two losses are the same at the default beta of 1.
        transforms=(ignored("is_huber", lambda args: "beta" not in args),),
    ),
    "huber_loss": Binding(
        F + "smooth_l1_loss",
        lacks={"broadcasting": broadcasts, **without("weight")},
    ),
    "gaussian_nll_loss": Binding(
        F + "gaussian_nll_loss",
        rename={"var": "variance"},
        lacks={
            "number as var": lambda args: not is_tensor(args["var"]),
            "var that is shared along an axis but the last": shares_an_early_axis,
        },
    ),
    "poisson_nll_loss": Binding(
        F + "poisson_nll_loss",
        lacks={"broadcasting": broadcasts, "eps of 0": lambda args: args.get("eps") == 0},
    ),
    "hinge_embedding_loss": Binding(F + "hinge_embedding_loss"),
    "multi_margin_loss": Binding(F + "multi_margin_loss", lacks=unbatched(1)),
    "multilabel_margin_loss": Binding(F + "multi_label_margin_loss", lacks=unbatched(1)),
    "multilabel_soft_margin_loss": Binding(F + "multi_label_soft_margin_loss"),
    "cross_entropy": Binding(
        F + "cross_entropy",
        defaults={
            "axis": lambda args: 1 if args["input"].ndim > 2 else None,
            "soft_label": lambda args: None if "int" in str(args["target"].dtype) else True,
        },
        note="Pass axis=1, since Paddle takes the classes from the last axis, and soft_label=True "
        "for a target of probabilities.",
    ),
    "nll_loss": Binding(F + "nll_loss", lacks=unbatched(1)),
    "binary_cross_entropy_with_logits": Binding(
        F + "binary_cross_entropy_with_logits", rename={"input": "logit"}
    ),
    "margin_ranking_loss": Binding(
        F + "margin_ranking_loss", rename={"input1": "input", "input2": "other"}
    ),
    "cosine_embedding_loss": Binding(
        F + "cosine_embedding_loss", lacks={"0-d target": lambda args: args["target"].ndim == 0}
    ),
    "triplet_margin_loss": Binding(F + "triplet_margin_loss", rename={"anchor": "input"}),
    "ctc_loss": Binding(
        F + "ctc_loss",
        rename={"targets": "labels", "target_lengths": "label_lengths"},
        lacks={
            "unbatched input": lambda args: args["log_probs"].ndim == 2,
            "concatenated targets": lambda args: args["targets"].ndim == 1,
            "int64 targets": lambda args: args["targets"].dtype.name == "int64",
            "lengths as tuples": lambda args: not is_tensor(args["input_lengths"]),
        },
        note="Paddle takes log_probs for logits, and applies softmax to them.",
    ),
}
