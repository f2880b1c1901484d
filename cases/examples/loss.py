from math import e, log

import numpy as np

from . import Example, floats, ones

PAIR = {"input": floats([1, 2, 6]), "target": floats([1.5, 0, 3])}
ODDS = np.log(floats([[1, 3], [4, 1], [1, 1]]))
"""As logits: the probabilities 1/4 and 3/4, 4/5 and 1/5, 1/2 and 1/2."""
EACH = {"reduction": "none"}

EXAMPLES = [
    Example("mse_loss", "mean", PAIR, [(0.25 + 4 + 9) / 3]),
    Example("l1_loss", "sum", PAIR | {"reduction": "sum"}, [5.5]),
    Example("smooth_l1_loss", "both_pieces", PAIR | EACH | {"beta": 2.0}, [0.0625, 1, 2]),
    Example(
        "cross_entropy",
        "indices",
        {"input": ODDS, "target": np.array([0, 0, 1])} | EACH,
        [log(4), log(5 / 4), log(2)],
    ),
    Example(
        "cross_entropy",
        "smoothed",
        {"input": ODDS[:1], "target": np.array([1]), "label_smoothing": 0.5},
        [log(4) / 4 + 3 * log(4 / 3) / 4],
    ),
    Example(
        "nll_loss",
        "mean_divides_by_the_weights",
        {
            "input": floats([[-1, -2], [-3, -4], [-5, -6]]),
            "target": np.array([0, -100, 1]),
            "weight": floats([1, 3]),
        },
        [(1 + 3 * 6) / 4],
    ),
    Example(
        "binary_cross_entropy",
        "clamped",
        {"input": floats([0.5, 0.75, 0]), "target": floats([1, 0, 1])} | EACH,
        [log(2), log(4), 100],
    ),
    Example(
        "binary_cross_entropy_with_logits",
        "pos_weight",
        {"input": ODDS[0, 1] * ones(2), "target": floats([1, 0]), "pos_weight": 2 * ones(2)} | EACH,
        [2 * log(4 / 3), log(4)],
    ),
    Example(
        "kl_div",
        "batchmean",
        {"input": -ones(1, 3), "target": floats([[0.5, 0.5, 0]]), "reduction": "batchmean"},
        [1 - log(2)],
    ),
    Example(
        "margin_ranking_loss",
        "both_orders",
        {"input1": floats([3, 3]), "input2": ones(2), "target": floats([1, -1]), "margin": 0.5}
        | EACH,
        [0, 2.5],
    ),
    Example(
        "soft_margin_loss",
        "both_signs",
        {"input": floats([0, 1]), "target": floats([1, -1])} | EACH,
        [log(2), log(1 + e)],
    ),
    Example(
        "cosine_embedding_loss",
        "three_four_five",
        {
            "input1": floats([[3, 4], [3, 4]]),
            "input2": floats([[2, 0], [0, 7]]),
            "target": floats([1, -1]),
            "margin": 0.5,
        }
        | EACH,
        [0.4, 0.3],
    ),
    Example(
        "triplet_margin_loss",
        "swap",
        {
            "anchor": floats([[0, 0]]),
            "positive": floats([[3, 4]]),
            "negative": floats([[3, 6]]),
            "eps": 0.0,
            "swap": True,
        },
        [5 - 2 + 1],
    ),
    # Of the four alignments of two frames, all but blank, blank spell the one label.
    Example(
        "ctc_loss",
        "three_alignments",
        {
            "log_probs": np.log(ones(2, 1, 2) / 2),
            "targets": np.array([[1]], np.int32),
            "input_lengths": np.array([2]),
            "target_lengths": np.array([1]),
        },
        [log(4 / 3)],
    ),
]
