RIGHT = {
    "paddle-diag-embed-no-gradient": {"input": [5, 8]},
    "paddle-concat-bfloat16-backward": {"tensors_0": [3], "tensors_1": [4]},
    "paddle-tile-float16-backward": {"input": [7]},
    "paddle-repeats-not-broadcast": {"out": [1, 1, 2, 2]},
    "paddle-stack-empty-backward": {"tensors_0": []},
    "torch-repeat-interleave-half-sums": {"input": [512, 1]},
    "paddle-repeat-interleave-half-sums": {"input": [512]},
}
