RIGHT = {
    "torch-compile-affine-grid-lone-pixel": {"theta": [0, 0, 1, 0, 0, 2]},
    "paddle-graph-affine-grid-rank": {"theta": [0, 0, 1, 0, 0, 2]},
    "torch-grid-sample-infinite-point": {"out": [0]},
    "torch-grid-sample-half-far-point": {"out": [0]},
    "torch-grid-sample-half-long-side": {"out": [1]},
    "torch-grid-sample-half-16-bit-offsets": {"out": [1]},
    "torch-affine-grid-half-lone-pixel": {"out": [0, 0]},
    "paddle-grid-sample-grid-gradient-alone": {"grid": [1, 2]},
    "paddle-grid-sample-border-gradient": {"grid": [0, 0]},
    "paddle-grid-sample-nearest-tie": {"out": [0, 2, 2, 4]},
    "paddle-grid-sample-infinite-point": {"out": [0]},
    "paddle-affine-grid-lone-pixel": {"out": [0, 0]},
    "torch-grid-sample-nan-backward": {},
    "torch-grid-sample-half-sums": {"input": [512]},
}

TO_FIND = {
    "grid_sample --backend torch --dtype float32,bfloat16 --check forward,special": [
        ("torch-grid-sample-nan-backward", {}),
        ("torch-grid-sample-infinite-point", {"mode": ["bilinear"]}),
        ("torch-grid-sample-half-long-side", {}),
    ]
}

CAPRICIOUS = ("torch-grid-sample-half-16-bit-offsets",)
