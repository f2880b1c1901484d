"""What the tests know of the ledger's entries."""

TO_FIND = {
    "conv2d --backend paddle --dtype float32,float64 --check gradient,invalid": [
        ("paddle-same-padding-drops-dilation", {}),
        ("paddle-conv-kernel-does-not-fit", {"broken": ["kernel taller than the input"]}),
    ],
    "scatter_reduce --backend paddle --dtype float32,float64 --check gradient": [
        ("paddle-prod-zero-gradient", {})
    ],
    "scatter --backend torch --dtype float32,float16 --check forward,gradient": [
        ("torch-scatter-larger-src", {}),
        ("torch-scatter-repeats-gradient", {}),
    ],
    "i0 expm1 --backend paddle --dtype float32 --check forward,gradient": [
        ("paddle-i0-early-overflow", {}),
        ("paddle-expm1-gradient-cancels", {}),
    ],
    "special_i1 --backend torch --dtype float32 --check forward": [("torch-i1-early-overflow", {})],
    "floor_divide --backend torch --dtype bfloat16": [("torch-floor-divide-in-half", {})],
    "cross_entropy --backend paddle --dtype float32 --check layout": [
        ("paddle-cross-entropy-clips-logits", {})
    ],
    "log_softmax --backend paddle --dtype float32 --check forward": [
        ("paddle-softmax-clips-at-64", {})
    ],
    "layer_norm --backend torch --dtype float32,bfloat16 --check special": [
        ("torch-norm-squares-overflow", {})
    ],
    "group_norm --backend paddle --dtype float32 --check forward": [
        ("paddle-group-norm-variance", {})
    ],
    "group_norm --backend torch --check layout": [("torch-group-norm-channels-last-variance", {})],
    "avg_pool1d --dtype float32 --check forward --backend paddle": [
        ("paddle-ceil-mode-extra-window", {})
    ],
    "max_pool1d --dtype float32,float64 --check forward,gradient --backend paddle": [
        ("paddle-ceil-mode-extra-window", {})
    ],
    "interpolate --backend paddle --dtype float32,float64 --check forward": [
        ("paddle-resize-to-one-pixel", {}),
        ("paddle-resize-float64-weights", {}),
        ("paddle-unchanged-size-copies", {}),
    ],
    "interpolate --backend torch --dtype float32,float16 --check forward,gradient": [
        ("torch-nearest-scale-shortcut", {"scale_doubles_size": ["true"]}),
        ("torch-nearest-scale-gradient", {}),
        ("torch-unchanged-size-copies", {}),
    ],
    "grid_sample --backend torch --dtype float32,bfloat16 --check forward,special": [
        ("torch-grid-sample-nan-backward", {}),
        ("torch-grid-sample-infinite-point", {"mode": ["bilinear"]}),
        ("torch-grid-sample-half-long-side", {}),
    ],
}
"""Parts of the default run, and the entries whose defects each must find by itself."""

CAPRICIOUS = (
    "paddle-pow-odd-exponent-sign",
    "torch-compile-fold-threads",
    "torch-transposed-zero-dilation",
    "paddle-nll-ignored-writes-past-result",
    "paddle-ctc-no-frames",
    "paddle-normalize-scalar-dim",
    "torch-attention-nan-gives-zero",
    "torch-grid-sample-half-16-bit-offsets",
    "paddle-index-fill-unchecked-index",
    "paddle-float16-tiny-conversion",
    "torch-solve-batch-threads",
    "paddle-setitem-value-of-more-axes",
    "paddle-setitem-empty-input-gradient",
)
"""Entries whose symptoms depend on the machine, or on what lies in memory."""

NO_SINGLE_VALUE = """
    paddle-complex-sinc-nan-to-one paddle-rnn-empty-batch torch-heads-empty-with-mask
    paddle-heads-empty-batch-mask-not-extended
    torch-eig-balancing paddle-eig-balancing torch-qr-last-diagonal-not-real
    torch-phase-check-absolute paddle-eig-nearly-real-pair paddle-qr-squares-out-of-range
    torch-qr-complex-subnormal-column torch-cond-minus-infinity paddle-matrix-exp-nan-spreads
    torch-cov-zeroes-its-input torch-cond-backward-raises paddle-cond-minus-infinity
    torch-lstsq-residuals-stay-scaled torch-lu-subnormal-pivot
    paddle-pairwise-equal-vectors-gradient paddle-pinv-gradient-memory torch-pinv-gradient-memory
    torch-cuda-conv-nan-crosses-groups torch-cuda-conv-drops-minus-infinity
    torch-cuda-max-pool-only-padding-twice torch-cuda-eig-overwrites-input torch-cuda-lu-drops-nan
    torch-cuda-solvers-do-not-scale torch-cuda-matrix-exp-infinite-norm
    torch-cuda-qr-complex-low-rank torch-cuda-svd-hangs-on-infinity
    torch-cuda-svd-out-is-conjugated-lazily torch-cuda-fft-pairs-signals
    torch-eig-subnormal-does-not-converge paddle-eigh-infinite-imaginary-diagonal
    torch-max-pool-only-padding-tangent
"""
"""Entries whose right result is empty, huge, not finite, at a kink, or judged by a residual."""
