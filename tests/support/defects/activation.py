import math

import numpy as np

RIGHT = {
    "torch-gelu-infinity": {"out": [np.inf] * 2},
    "torch-gelu-coarse-erf": {"out": [-3.44146609 * math.erfc(3.44146609 / math.sqrt(2)) / 2] * 2},
    "torch-gelu-tanh-huge-gradient": {"input": [1]},
    "paddle-gelu-tanh-huge-gradient": {"input": [1]},
    "torch-softplus-overflow": {"out": [100]},
    "torch-softsign-integer-wraps": {"out": [255 / 256]},
    "torch-celu-gradient-float32": {"input": [math.exp(-1 / 0.3)]},
    "torch-hardsigmoid-gradient-float32": {"input": [1 / 6]},
    "torch-shrink-by-zero-gradient": {"input": [1]},
    "paddle-softshrink-by-zero-gradient": {"input": [1]},
    "paddle-relu-drops-nan": {"out": [np.nan]},
    "paddle-leaky-relu-zero-slope-infinity": {"out": [0]},
    "paddle-prelu-weight-gradient-alone": {"weight": [-2]},
    "paddle-elu-cancels": {"out": [-1e-10]},
    "paddle-activation-parameter-float32": {"out": [-0.3]},
    "paddle-activation-constant-float32": {"out": [2 / 3]},
    "paddle-celu-gradient-overflow": {"input": [1]},
    "paddle-silu-gradient-overflow": {"input": [-99 * math.exp(-100)]},
    "paddle-softplus-loses-tail": {"out": [math.log1p(math.exp(-20))]},
    "paddle-softplus-overflow": {"out": [100]},
    "paddle-logsigmoid-infinity": {"out": [-np.inf]},
    "paddle-hardswish-extreme-gradient": {"input": [1]},
    "paddle-hardshrink-keeps-edge": {"out": [0]},
    "paddle-softshrink-infinity": {"out": [np.inf]},
}

CAPRICIOUS = ("torch-gelu-infinity", "torch-gelu-coarse-erf")
