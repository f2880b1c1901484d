from math import log

import numpy as np

RIGHT = {
    "torch-sum-converts-last": {"out": [64, 0]},
    "paddle-extreme-gradient-quadratic": {"input": np.arange(2**17) == 0},
    "torch-median-expanded": {"out": [1, 5]},
    "torch-variance-empty-dim-gradient": {"input": [-2, -1, 3]},
    "torch-logsumexp-empty-dim": {"out": [log(2)]},
    "torch-mean-converts-last": {"out": [32]},
    "torch-nansum-runs-bfloat16": {"out": [260, 0]},
    "torch-nansum-runs-float16": {"out": [2052, 0]},
    "torch-sum-threads-bfloat16": {"out": [65]},
    "torch-sum-threads-float16": {"out": [513]},
    "torch-nansum-drops-partial-nan": {"out": [np.nan]},
    "torch-quantile-level-gradient-on-a-term": {"q": [2]},
    "paddle-extreme-gradient-high-rank": {"input": [0] * 6 + [7, 9]},
    "paddle-prod-reduction-zero-gradient": {"input": [6, 0, 0]},
    "paddle-prod-int32": {"out": [2**32]},
    "paddle-sum-narrow-integers": {"out": [200]},
    "paddle-sum-empty-dtype": {"out": [0]},
    "paddle-sum-into-bfloat16": {"out": [260]},
    "paddle-sum-half-into-float64": {"out": [2048 + 2**-14]},
    "paddle-arg-extreme-skips-nan": {"out": [1]},
    "paddle-arg-extreme-finite-start": {"out": [1]},
    "paddle-arg-extreme-scalar-keepdim": {"out": [0]},
    "paddle-variance-of-scalar": {"out": [np.nan]},
    "paddle-std-equal-terms-gradient": {"input": [0, 0]},
    "paddle-logsumexp-infinite-maximum": {"out": [-np.inf]},
    "paddle-logsumexp-gradient-floor": {"input": [1] + [0] * 7},
    "paddle-quantile-one-level": {"out": [2]},
    "paddle-quantile-level-gradient": {"q": [2]},
    "paddle-truth-empty-dim": {"out": [True, False]},
    "torch-prod-half-products": {"out": [1.5 * (1 + 2**-7) ** 40, 1]},
    "torch-nanmean-half-sums": {"out": [1, 1]},
}

CAPRICIOUS = ("paddle-logsumexp-gradient-floor",)
