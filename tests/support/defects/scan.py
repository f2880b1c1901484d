from math import exp, inf, nan

RIGHT = {
    "paddle-logcumsumexp-gradient-floor": {"input": [2.0**-126] + [0] * 7},
    "paddle-cumprod-gradient-cubic": {"input": [1] * 4096},
    "torch-logcumsumexp-drops-nan-upstream": {"input": [nan, nan]},
    "torch-cumprod-converted-zero": {"input": [1, 2 + 2 * 3, 0]},
    "paddle-logcumsumexp-drops-nan-upstream": {"input": [nan, nan]},
    "paddle-logcumsumexp-drops-nan": {"out": [1, nan]},
    "paddle-logcumsumexp-starts-finite": {"out": [-inf, 1]},
    "paddle-logcumsumexp-two-infinities": {"out": [inf, inf]},
    "paddle-logcumsumexp-gradient-flushes": {
        "input": [16, *(exp(-90) * later for later in range(15, 0, -1))]
    },
    "paddle-cumprod-keeps-int32": {"out": [2, 6]},
    "paddle-cumprod-scalar-negative-dim": {"out": 2},
    "paddle-cummax-scalar-backward": {"input": 3},
}

CAPRICIOUS = ("paddle-logcumsumexp-gradient-flushes", "paddle-logcumsumexp-gradient-floor")
