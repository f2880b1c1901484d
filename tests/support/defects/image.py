import numpy as np

RIGHT = {
    "torch-pixel-shuffle-channels-last-3d": {"out": [1, 2, 3, 4]},
    "torch-pixel-unshuffle-empty": {"out": np.zeros((0, 4, 1, 1))},
    "torch-channel-shuffle-no-channels": {"input": np.zeros((1, 0, 1))},
    "torch-pad-value-is-a-double": {"out": [2**53 + 1, 1]},
    "paddle-pad-value-is-a-double": {"out": [2**53 + 1, 1]},
    "paddle-pad-nothing": {"out": [1, 2]},
    "paddle-pad-no-cropping": {"out": [2, 3]},
    "paddle-pad-wraps-before-cropping": {"out": [2, 3, 2]},
    "torch-pad-half-sums": {"input": [512]},
}
