from math import exp, inf, log1p, nan, sqrt

LOG_TOTAL = log1p(exp(-8))
# float32 holds 999.9 and 1000.1 as 1000 ∓ 1638 / 2**14.
NEAR_ONE = 1 / sqrt(1 + 1e-5 / (1638 / 2**14) ** 2)
SMALL = 0.001 / sqrt(0.000011)

RIGHT = {
    "torch-log-softmax-float16-sum": {"out": [-LOG_TOTAL, -8 - LOG_TOTAL]},
    "torch-log-softmax-bfloat16-sum": {"out": [-LOG_TOTAL, -8 - LOG_TOTAL]},
    "torch-norm-squares-overflow": {"out": [-1, 1]},
    "torch-group-norm-channels-last-variance": {"out": [-NEAR_ONE] * 2 + [NEAR_ONE] * 2},
    "torch-group-norm-channels-last-frozen-input": {"weight": [-2, 2]},
    "torch-group-norm-bias-without-weight": {"bias": [3]},
    "torch-group-norm-lone-value": {"out": [0, 0]},
    "torch-group-norm-empty-image": {"weight": [0]},
    "torch-instance-norm-empty-batch": {"out": []},
    "torch-batch-norm-strided-vectors": {"input": [1, 1]},
    "torch-norm-batch-of-one-channels-last": {"input": [1, 2, 3, 4]},
    "torch-normalize-half-eps": {"out": [0, 0]},
    "torch-normalize-overflow": {"out": [0.6, 0.8]},
    "torch-normalize-empty-vectors": {"out": []},
    "torch-local-response-view": {"out": [0.5, 1, 1.5, 2]},
    "paddle-softmax-clips-at-64": {"out": [0, -100, -inf]},
    "paddle-softmax-scalar-ignores-nan": {"out": nan},
    "paddle-softmax-vector-drops-nan": {"out": [nan] * 8},
    "paddle-norm-float32-scalars": {"out": [-SMALL, SMALL]},
    "paddle-norm-squares-overflow": {"out": [-1, 1]},
    "paddle-norm-empty-frozen-input": {"weight": [0]},
    "paddle-norm-lone-parameter-gradient": {"bias": [3]},
    "paddle-layer-norm-frozen-weight": {"input": [-sqrt(6), 2 * sqrt(6), -sqrt(6)]},
    "paddle-group-norm-variance": {"out": [-NEAR_ONE, NEAR_ONE]},
    "paddle-group-norm-gradient-without-weight": {"input": [0, 0]},
    "paddle-group-norm-gradient-from-output": {"weight": [1]},
    "paddle-group-norm-empty-image": {"weight": [0]},
    "paddle-instance-norm-frozen-input": {"bias": [3]},
    "paddle-batch-norm-biased-running-variance": {"after_running_var": [2]},
    "paddle-batch-norm-strided-running-mean": {"after_running_mean": [2, 3]},
    "paddle-batch-norm-infinite-variance": {"out": [0] * 8},
    "paddle-local-response-float32-share": {"input": [2**-1.5]},
    "paddle-normalize-overflow": {"out": [0.6, 0.8]},
    "paddle-normalize-gradient-adds-eps": {"input": [16 / 125, -12 / 125]},
    "paddle-normalize-extreme-ties": {"input": [-0.5, -0.5, 2]},
    "paddle-normalize-scalar": {"out": 1},
    "paddle-normalize-extreme-drops-nan": {"out": [nan, nan]},
    "torch-normalize-gradient-power-overflows": {"input": [0] * 8},
    "torch-layer-norm-half-sums": {"bias": [512, 512]},
}

TO_FIND = {
    "log_softmax --backend paddle --dtype float32 --check forward": [
        ("paddle-softmax-clips-at-64", {}),
    ],
    "layer_norm --backend torch --dtype float32,bfloat16 --check special": [
        ("torch-norm-squares-overflow", {}),
    ],
    "group_norm --backend paddle --dtype float32 --check forward": [
        ("paddle-group-norm-variance", {}),
    ],
    "group_norm --backend torch --check layout": [
        ("torch-group-norm-channels-last-variance", {}),
    ],
}

CAPRICIOUS = (
    "paddle-softmax-vector-drops-nan",
    "paddle-batch-norm-infinite-variance",
    "paddle-normalize-scalar-dim",
)
