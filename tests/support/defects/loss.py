from math import log

import numpy as np

LOG_2 = log(2)
BOTH = {
    "bce-saturated-gradient": {"input": [-1 / float(np.float32(1e-13))]},
    "bce-infinite-logit": {"out": np.inf},
    "soft-margin-overflow": {"out": 100},
    "cosine-loss-epsilon-float64": {"out": 0},
    "cosine-loss-short-vectors": {"out": 0},
    "cosine-loss-squares-out-of-range": {"out": 0},
}

RIGHT = {f"{b}-{name}": right for b in ("torch", "paddle") for name, right in BOTH.items()} | {
    "torch-nll-strided-backward": {"input": [-0.5, -0.5, 0, 0]},
    "torch-ctc-strided-concatenated-targets": {"out": [1, 2]},
    "torch-ctc-gradient-of-logits": {"log_probs": [0, -1]},
    "torch-ctc-zero-probability-gradient": {"log_probs": [0, -1]},
    "paddle-loss-no-target-gradient": {"target": [log(3)]},
    "paddle-l1-infinite-gradient": {"input": [1]},
    "paddle-smooth-l1-zero-beta": {"out": 2},
    "paddle-smooth-l1-beta-float32": {"out": 1.85},
    "paddle-bce-zero-logit-gradient": {"input": [0.5]},
    "paddle-kl-negative-target": {"out": np.nan},
    "paddle-ranking-drops-nan": {"out": np.nan},
    "paddle-ranking-scalar-shape": {"out": 2},
    "paddle-soft-margin-gradient-underflow": {"input": [-1e-12]},
    "paddle-soft-margin-exp-floor": {"input": [0] * 8},
    "paddle-cross-entropy-clips-logits": {"out": 100},
    "paddle-cross-entropy-drops-nan": {"out": np.nan},
    "paddle-cross-entropy-mean-counts-ignored": {"out": LOG_2},
    "paddle-class-mean-of-nothing": {"out": np.nan},
    "paddle-smoothing-forgets-ignore-index": {"out": LOG_2},
    "paddle-soft-labels-last-axis": {"out": LOG_2},
    "paddle-soft-labels-weight": {"out": 2 * LOG_2},
    "paddle-soft-labels-keep-axis": {"out": [LOG_2]},
    "paddle-soft-labels-gradient": {"input": [0, 0]},
    "paddle-ignored-sample-reads-weight": {"out": [0]},
    "paddle-tiny-total-weight": {"out": LOG_2},
    "paddle-smoothing-float32": {"out": log(3)},
    "paddle-nll-ignored-writes-past-result": {"out": 0},
    "paddle-triplet-root-float32": {"out": 1001},
    "paddle-triplet-zero-distance-gradient": {"positive": [0]},
    "paddle-triplet-drops-nan": {"out": np.nan},
    "paddle-triplet-infinite-loss": {"out": np.inf},
    "paddle-ctc-takes-logits": {"out": 0},
    "paddle-ctc-impossible-is-free": {"out": np.inf},
    "paddle-ctc-certain-target-gradient": {"log_probs": [0, -1]},
    "paddle-ctc-probability-floor": {"out": 120},
    "paddle-ctc-mean-of-empty-target": {"out": LOG_2},
    "paddle-ctc-only-empty-targets": {"out": LOG_2},
    "paddle-ctc-no-frames": {"out": [LOG_2, 0]},
}

TO_FIND = {
    "cross_entropy --backend paddle --dtype float32 --check layout": [
        ("paddle-cross-entropy-clips-logits", {}),
    ],
}

CAPRICIOUS = (
    "paddle-cross-entropy-drops-nan",
    "paddle-nll-ignored-writes-past-result",
    "paddle-ctc-no-frames",
    "paddle-soft-margin-exp-floor",
)
