import numpy as np

RIGHT = {
    "torch-conv3d-bfloat16-one-slice": {"out": [0, 0]},
    "torch-conv-bfloat16-dilated-groups-gradient": {"weight": [0] * 6},
    "torch-conv-bfloat16-short-row-gradient": {"weight": [0, 1, 0] * 16},
    "torch-conv3d-bfloat16-unwritten-gradient": {"weight": [1, 2, 1] * 16},
    "torch-compile-fold-threads": {"out": np.ones(7 * 16 * 8 * 8)},
    "torch-conv-only-padding": {"out": [1, 1, 1, 1, 2, 2, 2, 2]},
    "paddle-same-padding-drops-dilation": {"out": [4, 6, 9, 6, 8]},
    "paddle-transposed-output-padding": {"out": [1, 0, 10, 0]},
    "paddle-fold-uneven-padding": {"out": [1, 2]},
    "torch-conv-bfloat16-nan-leak": {"out": [2, 2, 2, 2]},
    "torch-conv-bfloat16-nan-leak-gradient": {"weight": [2] * 512},
    "torch-unfold-half-sums": {"input": np.eye(1, 33, 16)[0] * 272},
    "torch-fold-half-sums": {"out": np.eye(1, 33, 16)[0] * 272},
    "torch-conv-half-sums": {"weight": [512]},
    "torch-conv-transpose-half-sums": {"out": [272, 16]},
}

TO_FIND = {
    "conv2d --backend paddle --dtype float32,float64 --check gradient,invalid": [
        ("paddle-same-padding-drops-dilation", {}),
        ("paddle-conv-kernel-does-not-fit", {"broken": ["kernel taller than the input"]}),
    ]
}

CAPRICIOUS = (
    "torch-conv3d-bfloat16-one-slice",
    "torch-conv-bfloat16-dilated-groups-gradient",
    "torch-conv-bfloat16-short-row-gradient",
    "torch-conv3d-bfloat16-unwritten-gradient",
    "torch-conv-only-padding",
    "torch-compile-fold-threads",
    "torch-conv-bfloat16-nan-leak",
    "torch-conv-bfloat16-nan-leak-gradient",
    "torch-transposed-zero-dilation",
)
