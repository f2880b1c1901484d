import numpy as np

UNCHANGED_SIZE = {"out": [1, 1.75, 31 / 12]}

RIGHT = {
    "paddle-graph-area-float16": {"out": [2]},
    "paddle-graph-area-tensor-size": {"out": [2]},
    "paddle-graph-recompute-tensor-scale": {"out": [5, 5]},
    "torch-nearest-scale-shortcut": {"out": [0, 0, 0, 1, 1, 2] * 2},
    "torch-nearest-scale-gradient": {"input": [2, 1, 0]},
    "torch-unchanged-size-copies": UNCHANGED_SIZE,
    "torch-antialias-aligned-origin": {"out": [1, 1.5, 2]},
    "torch-antialias-one-column": {"out": [1, 1.25, 1.75, 2]},
    "torch-resize-float64-index": {
        "out": np.maximum(1 - abs((np.arange(10442) + 0.5) * 4351 / 10442 - 1085.5), 0)
    },
    "paddle-resize-float64-weights": {"out": [1 / 6, 1.5, 17 / 6]},
    "paddle-area-float64-gradient": {"input": [1 / 3] * 3},
    "paddle-resize-to-one-pixel": {"out": [10]},
    "paddle-unchanged-size-copies": UNCHANGED_SIZE,
    "paddle-antialias-aligned-origin": {"out": [1, 1.5, 2]},
    "paddle-recompute-channels-last": {"out": [0] * 24},
    "paddle-empty-batch-scale": {"out": []},
    "paddle-area-channels-last": {"out": [2.5]},
    "paddle-area-tensor-size": {"out": [1.5]},
    "paddle-graph-empty-batch-tensor-size": {"out": []},
    "torch-area-half-sums": {"input": [512]},
    "paddle-resize-half-sums": {"input": [512]},
}

TO_FIND = {
    "interpolate --backend paddle --dtype float32,float64 --check forward": [
        ("paddle-resize-to-one-pixel", {}),
        ("paddle-resize-float64-weights", {}),
        ("paddle-unchanged-size-copies", {}),
    ],
    "interpolate --backend torch --dtype float32,float16 --check forward,gradient": [
        ("torch-nearest-scale-shortcut", {"scale_doubles_size": ["true"]}),
        ("torch-nearest-scale-gradient", {}),
        ("torch-unchanged-size-copies", {}),
    ],
}
