import numpy as np

RIGHT = {
    "torch-compile-scatter-larger-src": {"src": [1, 1, 0]},
    "paddle-graph-scalar-through-double": {"out": [2**53 + 1]},
    "paddle-graph-scalar-negative-zero": {"out": [-0.0]},
    "torch-scatter-larger-src": {"src": [1, 1, 0]},
    "torch-scatter-reduce-larger-src": {"src": [1, 0]},
    "torch-expanded-narrow-index": {"out": ([1] * 16 + [0]) * 2},
    "torch-expanded-int32-index": {"out": [1, 2, 5, 6]},
    "torch-scatter-repeats-gradient": {"src": [0, 5]},
    "torch-extreme-ties-with-excluded-input": {"src": [1]},
    "torch-byte-mean-count-wraps": {"out": [0]},
    "paddle-scatter-scalar-float32": {"out": [0.1]},
    "paddle-scatter-larger-src": {"src": [1, 1, 0]},
    "paddle-prod-zero-gradient": {"input": [5, 0], "src": [0, 3]},
    "paddle-extreme-drops-nan": {"out": [np.nan]},
    "paddle-extreme-ties-with-excluded-input": {"src": [1]},
    "paddle-one-hot-float32": {"out": [0, 1]},
    "paddle-byte-mean-count-wraps": {"out": [0]},
}

TO_FIND = {
    "scatter_reduce --backend paddle --dtype float32,float64 --check gradient": [
        ("paddle-prod-zero-gradient", {}),
    ],
    "scatter --backend torch --dtype float32,float16 --check forward,gradient": [
        ("torch-scatter-larger-src", {}),
        ("torch-scatter-repeats-gradient", {}),
    ],
}
