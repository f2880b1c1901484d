from typing import Any

from ...binding import Binding
from ...native import WIDE_FLOATS, Args, is_tensor

LABEL = {"target": "label"}
NO_WEIGHT = {"weight": lambda args: "weight" in args}


def binding(name: str, rename: dict[str, str] = LABEL, **rest: Any) -> dict[str, Binding]:
    return {name: Binding(f"paddle.nn.functional.{name}", WIDE_FLOATS, rename, **rest)}


def broadcasts(args: Args) -> bool:
    """Shapes that do not fit together are for Paddle to refuse."""
    first, second = args["input"].shape, args["target"].shape
    sides = zip(first[::-1], second[::-1], strict=False)
    return first != second and all(a == b or 1 in (a, b) for a, b in sides)


def class_axis(args: dict[str, Any]) -> None:
    if args["input"].ndim > 2:
        args["axis"] = 1
    if args["target"].dtype.kind not in "iu":
        args["soft_label"] = True


BINDINGS = {
    **binding("mse_loss", lacks=NO_WEIGHT),
    **binding("l1_loss", lacks=NO_WEIGHT),
    **binding(
        "smooth_l1_loss",
        LABEL | {"beta": "delta"},
        defaults={"is_huber": False},
        lacks={"broadcasting": broadcasts},
    ),
    **binding(
        "cross_entropy",
        to_native=class_axis,
        note="Pass axis=1, since Paddle takes the classes from the last axis, and soft_label=True "
        "for a target of probabilities.",
    ),
    **binding("nll_loss", lacks={"unbatched input": lambda args: args["input"].ndim == 1}),
    **binding("binary_cross_entropy"),
    **binding("binary_cross_entropy_with_logits", LABEL | {"input": "logit"}),
    **binding("kl_div"),
    **binding("margin_ranking_loss", LABEL | {"input1": "input", "input2": "other"}),
    **binding("soft_margin_loss"),
    **binding("cosine_embedding_loss", lacks={"0-d target": lambda args: args["target"].ndim == 0}),
    **binding("triplet_margin_loss", {"anchor": "input", "eps": "epsilon"}),
    **binding(
        "ctc_loss",
        {"targets": "labels", "target_lengths": "label_lengths"},
        lacks={
            "unbatched input": lambda args: args["log_probs"].ndim == 2,
            "concatenated targets": lambda args: args["targets"].ndim == 1,
            "int64 targets": lambda args: args["targets"].dtype.name == "int64",
            "lengths as tuples": lambda args: not is_tensor(args["input_lengths"]),
        },
        note="Paddle takes log_probs for logits, and applies softmax to them.",
    ),
}
