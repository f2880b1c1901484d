from math import log

from . import Example, floats

ODDS = floats([[0, log(3)]])
# Each pair has a spread so large that eps does not show in six digits.
PAIRS = floats([[[-10, 30], [100, 0]]])
AFFINE = {"weight": floats([2, 3]), "bias": floats([1, -1])}
RUNNING = {"running_mean": floats([10, 20]), "running_var": floats([400, 1600])}

EXAMPLES = [
    Example("softmax", "odds_of_1_to_3", {"input": ODDS, "dim": 1}, [0.25, 0.75]),
    Example("softmax", "past_the_range_of_exp", {"input": floats([500, 500]), "dim": 0}, [0.5] * 2),
    Example("log_softmax", "odds_of_1_to_3", {"input": ODDS, "dim": 1}, [log(0.25), log(0.75)]),
    Example(
        "layer_norm", "pairs", {"input": PAIRS, "normalized_shape": [2], **AFFINE}, [-1, 2, 3, -4]
    ),
    Example("rms_norm", "rms_of_5", {"input": floats([1, 7]), "normalized_shape": [2]}, [0.2, 1.4]),
    Example("group_norm", "pairs", {"input": PAIRS, "num_groups": 2, **AFFINE}, [-1, 3, 2, -4]),
    Example("instance_norm", "pairs", {"input": PAIRS, **AFFINE}, [-1, 3, 2, -4]),
    Example("batch_norm", "inference", {"input": PAIRS, **RUNNING}, [-1, 1, 2, -0.5]),
    Example(
        "batch_norm",
        "training",
        {"input": PAIRS, **RUNNING, "training": True, "momentum": 0.0},
        [-1, 1, 1, -1],
    ),
    Example(
        "local_response_norm",
        "even_window_looks_back",
        {"input": floats([[[3], [4]]]), "size": 2, "alpha": 2.0, "beta": 0.5, "k": 0.0},
        [1, 0.8],
    ),
    Example("normalize", "3_4_5", {"input": floats([[3, -4], [0, 0]])}, [0.6, -0.8, 0, 0]),
    Example("normalize", "shares", {"input": floats([[1, -3]]), "p": 1}, [0.25, -0.75]),
]
