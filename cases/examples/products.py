import numpy as np

from . import Example, floats, image

A, B = floats([[1, 2], [3, 4]]), floats([[5, 6], [7, 8]])
POINTS = {"x1": floats([[0, 0], [1, 1]]), "x2": floats([[3, 4]])}
# The scores are 0 and log 3, so the weights are 1/4 and 3/4.
HEAD = {"query": image([[1], [1]]), "key": image([[0], [np.log(3)]]), "value": image([[4], [8]])}
ATTENTION = "scaled_dot_product_attention"

EXAMPLES = [
    Example("matmul", "matrices", {"input": A, "other": B}, [[19, 22], [43, 50]]),
    Example("matmul", "vector_on_the_left", {"input": A[0], "other": B}, [19, 22]),
    Example(
        "bmm",
        "each_pair_on_its_own",
        {"input": A[:, None], "mat2": B[:, :, None]},
        [[[17]], [[53]]],
    ),
    Example(
        "addmm",
        "both_factors",
        {"input": floats([1, 2]), "mat1": A, "mat2": B, "beta": 10, "alpha": 2},
        [[48, 64], [96, 120]],
    ),
    Example(
        "linear",
        "weight_is_transposed",
        {"input": A, "weight": B, "bias": floats([100, 200])},
        [[117, 223], [139, 253]],
    ),
    Example(
        "bilinear",
        "one_form",
        {"input1": floats([[1, 10]]), "input2": floats([[1, 100]]), "weight": A[None]},
        [[4231]],
    ),
    Example("outer", "table", {"input": A[0], "vec2": B[0]}, [[5, 6], [10, 12]]),
    Example(
        "kron",
        "blocks",
        {"input": floats([[1, 10]]), "other": A},
        [[1, 2, 10, 20], [3, 4, 30, 40]],
    ),
    Example(
        "cross",
        "right_handed",
        {"input": floats([1, 2, 3]), "other": floats([4, 5, 6])},
        [-3, 6, -3],
    ),
    Example("cdist", "euclidean", POINTS, [[5], [13**0.5]]),
    Example("cdist", "manhattan", POINTS | {"p": 1.0}, [[7], [5]]),
    Example("cdist", "largest", POINTS | {"p": np.inf}, [[4], [3]]),
    Example(
        "cosine_similarity",
        "an_angle_and_a_zero",
        {"x1": floats([[3, 4], [0, 0]]), "x2": floats([[4, 3], [1, 1]])},
        [24 / 25, 0],
    ),
    Example(ATTENTION, "weighted_mean", HEAD, [7, 7]),
    Example(ATTENTION, "causal", HEAD | {"is_causal": True}, [4, 7]),
]
