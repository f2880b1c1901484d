import math

import numpy as np

RIGHT = {
    "torch-sign-of-nan": {"out": [np.nan]},
    "torch-hyperbolic-early-overflow": {"out": [math.exp(89) / 2] * 32},
    "torch-gradient-square-overflows": {"input": [1 / math.hypot(1, 300)]},
    "torch-erf-half-near-zero": {"out": [2**-30 * 2 / math.sqrt(math.pi)]},
    "torch-digamma-near-pole": {"out": [-(2**40) + 1 - np.euler_gamma]},
    "torch-trigamma-short-series": {"input": [math.pi**2 / 6]},
    "torch-trigamma-reflection": {"input": [math.pi**2 - 1 / 100001]},
    "torch-sinc-gradient-cancels": {"input": [-(math.pi**2) / 3 * 1e-4]},
    "paddle-sinc-gradient-cancels": {"input": [-(math.pi**2) / 3 * 1e-4]},
    "torch-i0-infinity": {"out": [np.inf]},
    "paddle-i0-infinity": {"out": [np.inf]},
    "paddle-neg-zero": {"out": [-0.0]},
    "paddle-trunc-through-double": {"out": [2**53 + 1]},
    "paddle-fast-square-root": {"out": [np.inf] * 16},
    "paddle-exp-never-zero": {"out": [0] * 16},
    "paddle-float16-tiny-conversion": {"out": [0]},
    "paddle-half-backward-missing": {"input": [1]},
    "paddle-gradient-square-overflows": {"input": [1e-20]},
    "paddle-erf-near-underflow": {"out": [2**-127 * 2 / math.sqrt(math.pi)] * 16},
    "paddle-erfinv-through-half-sum": {"out": [1e-10 * math.sqrt(math.pi) / 2]},
    "paddle-erfinv-outside-domain": {"out": [np.nan]},
    "paddle-trigamma-float32-negative": {
        "input": [math.pi**2 / 2 + sum((k + 0.5) ** -2 for k in range(9))]
    },
    "paddle-trigamma-float64-hangs": {"input": [math.pi**2 - 1e-12]},
    "paddle-logit-subnormal": {"out": [-140 * math.log(2)] * 16},
    "paddle-sinc-nan-to-one": {"out": [np.nan]},
}

CAPRICIOUS = (
    "torch-hyperbolic-early-overflow",
    "paddle-fast-square-root",
    "paddle-exp-never-zero",
    "paddle-logit-subnormal",
    "paddle-float16-tiny-conversion",
)
