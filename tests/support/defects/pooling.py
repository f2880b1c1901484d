import numpy as np

RIGHT = {
    "torch-max-pool-only-padding": {"input": [0, 0]},
    "torch-max-pool-narrow-integers": {"out": [0, 0]},
    "torch-max-pool3d-unbatched-channels-last": {"out": [1, 2, 3, 4]},
    "torch-avg-pool3d-short-side": {"out": [1]},
    "torch-lp-pool-partial-window": {"out": [6, 4]},
    "torch-unpool-repeats-gradient": {"input": [0, 5]},
    "torch-unpool-strided-indices": {"input": [1, 2, 3, 4]},
    "torch-adaptive-pool-empty-output": {"input": [0, 0]},
    "paddle-unpool-repeats-gradient": {"input": [5, 0]},
    "paddle-ceil-mode-extra-window": {"out": [1, 3]},
    "paddle-max-pool-int32-indices": {"out": [2], "out_1": [1]},
    "paddle-max-pool-drops-nan": {"out": [np.nan]},
    "paddle-max-pool-lowest-float32": {"out": [-np.inf]},
    "paddle-avg-pool-divisor-override": {"out": [3, 3]},
    "paddle-avg-pool-half-divisor-override": {"out": [30000]},
    "paddle-avg-pool-divisor-overflows": {"input": [3e38, 3e38]},
    "paddle-avg-pool-float64-gradient": {"input": [1 / 3] * 3},
    "paddle-lp-pool-float64": {"out": [1.4142135623730951]},
    "paddle-lp-pool-zero-window": {"input": [0, 0]},
    "paddle-lp-pool-infinity": {"out": [3]},
    "paddle-lp-pool-minus-infinity": {"out": [2]},
    "paddle-unpool1d-output-size": {"out": [0, 7]},
    "torch-pool-half-sums": {"input": [512]},
    "torch-adaptive-avg-pool3d-half-sums": {"out": [1, 1]},
    "paddle-pool-half-sums": {"input": [4096]},
}

TO_FIND = {
    f"{part} --backend paddle": [("paddle-ceil-mode-extra-window", {})]
    for part in (
        "avg_pool1d --dtype float32 --check forward",
        "max_pool1d --dtype float32,float64 --check forward,gradient",
    )
}
