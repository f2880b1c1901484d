RIGHT = {
    "torch-take-along-dim-flat-negative": {"out": [2]},
    "torch-take-along-dim-flat-view": {"out": [2]},
    "torch-index-fill-negative-backward": {"value": 4},
    "torch-bincount-empty-weights": {"out": [0, 0]},
    "paddle-bincount-empty-weights": {"out": [0, 0]},
    "paddle-masked-fill-value-gradient": {"input": [0, 4], "value": 3},
    "paddle-index-fill-repeats-gradient": {"value": 3},
    "paddle-masked-scatter-empty-source": {"out": [1, 2]},
    "paddle-where-scalar-float32": {"out": [0.1]},
    "paddle-where-scalar-int64": {"out": [7]},
    "paddle-embedding-padding-zeros": {"out": [1, 2]},
    "paddle-embedding-max-norm-zero": {"out": [0, 0]},
    "paddle-embedding-renorm-empty": {"out": []},
    "paddle-embedding-norm-exponent-float32": {"out": [1000 / 1000.0000001]},
    "torch-embedding-empty-rows-max-norm": {"out": []},
    "paddle-index-add-empty-backward": {"source": []},
    "paddle-search-infinity": {"out": [0]},
}

CAPRICIOUS = ("paddle-index-fill-unchecked-index",)
