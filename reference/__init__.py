"""What each operator means, in NumPy.

Every function has the name, parameters and defaults of its torch counterpart. A floating result
is float64, and a complex one complex128. Invalid arguments raise `ValueError`, `TypeError` or
`IndexError`.
"""

# `python scripts/update.py` writes this file from the specs.
# ruff: noqa: I001, RUF022
# fmt: off
from .activation import (
    celu, elu, gelu, glu, hardshrink, hardsigmoid, hardswish, hardtanh, leaky_relu, logsigmoid,
    mish, prelu, relu, relu6, selu, sigmoid, silu, softplus, softshrink, softsign, tanhshrink,
)
from .attention import scaled_dot_product_attention
from .bags import embedding_bag
from .binary import (
    add, addcdiv, addcmul, atan2, clamp, copysign, div, floor_divide, fmax, fmin, heaviside, hypot,
    lerp, logaddexp, maximum, minimum, mul, pow, remainder, sub,
)
from .class_loss import cross_entropy, nll_loss
from .construction import block_diag, diag, diagflat, logspace, meshgrid, tril_indices, triu_indices
from .contraction import einsum
from .conv import conv1d, conv2d, conv3d, conv_transpose1d, conv_transpose2d, conv_transpose3d
from .covariance import corrcoef, cov
from .creation import arange, dropout, eye, full, full_like, linspace, to
from .ctc import ctc_loss
from .distances import cdist, cosine_similarity, linalg_vector_norm
from .elementwise import (
    bitwise_left_shift, bitwise_right_shift, deg2rad, fmod, frexp, gcd, lcm, ldexp, nextafter,
    rad2deg, signbit, threshold,
)
from .elimination import linalg_cholesky, linalg_det, linalg_lu_factor, linalg_slogdet
from .embedding_loss import cosine_embedding_loss, triplet_margin_loss
from .fft import (
    fft_fft, fft_fft2, fft_fftn, fft_fftshift, fft_hfft, fft_ifft, fft_ifft2, fft_ifftn,
    fft_ifftshift, fft_ihfft, fft_irfft, fft_irfft2, fft_irfftn, fft_rfft, fft_rfft2, fft_rfftn,
)
from .gamma import igamma, igammac, mvlgamma, polygamma, special_zeta
from .image import channel_shuffle, pad, pixel_shuffle, pixel_unshuffle
from .indexing import gather, one_hot, scatter, scatter_add, scatter_reduce
from .integrals import cumulative_trapezoid, trapezoid
from .least_squares import linalg_lstsq, linalg_matrix_rank, linalg_pinv
from .linalg import linalg_inv, linalg_solve
from .logic import (
    bitwise_and, bitwise_not, bitwise_or, bitwise_xor, eq, ge, gt, isclose, isfinite, isin, isinf,
    isnan, le, logical_and, logical_not, logical_or, logical_xor, lt, ne,
)
from .loss import (
    binary_cross_entropy, binary_cross_entropy_with_logits, kl_div, l1_loss, margin_ranking_loss,
    mse_loss, smooth_l1_loss, soft_margin_loss,
)
from .margin_loss import (
    hinge_embedding_loss, multi_margin_loss, multilabel_margin_loss, multilabel_soft_margin_loss,
)
from .masking import masked_fill, masked_scatter, masked_select, where
from .matrix_functions import linalg_matrix_exp, linalg_matrix_power
from .matrix_norms import linalg_cond, linalg_matrix_norm
from .multi_head import multi_head_attention_forward
from .normalization import (
    batch_norm, group_norm, instance_norm, layer_norm, local_response_norm, log_softmax, normalize,
    rms_norm, softmax,
)
from .optimizer import adam, adamw, sgd
from .order import argsort, kthvalue, sort, topk
from .parts import angle, complex, conj, imag, polar, real, sgn, view_as_complex, view_as_real
from .placement import (
    as_strided, diagonal_scatter, index_copy, index_reduce, select_scatter, slice_scatter,
)
from .pooling import (
    adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d, adaptive_max_pool1d,
    adaptive_max_pool2d, adaptive_max_pool3d, avg_pool1d, avg_pool2d, avg_pool3d, lp_pool1d,
    lp_pool2d, max_pool1d, max_pool2d, max_pool3d,
)
from .products import addmm, baddbmm, bilinear, bmm, cross, dot, kron, linear, matmul, outer
from .recurrent import gru, gru_cell, lstm, lstm_cell, rnn_tanh_cell
from .reduction import (
    all, amax, amin, any, argmax, argmin, count_nonzero, logsumexp, max, mean, median, min, nanmean,
    nansum, prod, quantile, std, sum, var,
)
from .reflections import linalg_householder_product, linalg_qr
from .regression_loss import gaussian_nll_loss, huber_loss, poisson_nll_loss
from .resize import interpolate, upsampling_bilinear2d, upsampling_nearest2d
from .sampling import affine_grid, grid_sample
from .scan import cummax, cummin, cumprod, cumsum, diff, logcumsumexp
from .searching import bincount, bucketize, nonzero, searchsorted
from .selection import embedding, index_add, index_fill, index_select, take, take_along_dim
from .sets import unique, unique_consecutive
from .shape import (
    cat, diag_embed, diagonal, flip, repeat_interleave, roll, rot90, stack, tile, tril, triu,
)
from .short_time import istft, stft
from .special import (
    erfc, exp2, special_i0e, special_i1, special_i1e, special_log_ndtr, special_ndtri, xlogy,
)
from .spectra import (
    linalg_eig, linalg_eigh, linalg_eigvals, linalg_eigvalsh, linalg_svd, linalg_svdvals,
)
from .statistics import histc, mode, nanmedian, nanquantile
from .subscripts import getitem, index_put, setitem
from .tensor_products import inner, linalg_multi_dot, linalg_vecdot, mv, tensordot, trace
from .triangular import cholesky_inverse, cholesky_solve, linalg_lu_solve, linalg_solve_triangular
from .unary import (
    abs, acos, acosh, asin, asinh, atan, atanh, ceil, cos, cosh, digamma, erf, erfinv, exp, expm1,
    floor, frac, i0, lgamma, log, log10, log1p, log2, logit, nan_to_num, neg, reciprocal, round,
    rsqrt, sign, sin, sinc, sinh, sqrt, square, tan, tanh, trunc,
)
from .unpooling import max_unpool1d, max_unpool2d, max_unpool3d
from .vector_norms import dist, pairwise_distance, pdist, renorm
from .views import (
    broadcast_tensors, chunk, expand, flatten, movedim, narrow, permute, repeat, reshape, split,
    squeeze, tensor_split, transpose, unbind, unflatten, unsqueeze,
)
from .windows import fold, unfold

__all__ = [
    "abs", "acos", "acosh", "adam", "adamw", "adaptive_avg_pool1d", "adaptive_avg_pool2d",
    "adaptive_avg_pool3d", "adaptive_max_pool1d", "adaptive_max_pool2d", "adaptive_max_pool3d",
    "add", "addcdiv", "addcmul", "addmm", "affine_grid", "all", "amax", "amin", "angle", "any",
    "arange", "argmax", "argmin", "argsort", "as_strided", "asin", "asinh", "atan", "atan2",
    "atanh", "avg_pool1d", "avg_pool2d", "avg_pool3d", "baddbmm", "batch_norm", "bilinear",
    "binary_cross_entropy", "binary_cross_entropy_with_logits", "bincount", "bitwise_and",
    "bitwise_left_shift", "bitwise_not", "bitwise_or", "bitwise_right_shift", "bitwise_xor",
    "block_diag", "bmm", "broadcast_tensors", "bucketize", "cat", "cdist", "ceil", "celu",
    "channel_shuffle", "cholesky_inverse", "cholesky_solve", "chunk", "clamp", "complex", "conj",
    "conv1d", "conv2d", "conv3d", "conv_transpose1d", "conv_transpose2d", "conv_transpose3d",
    "copysign", "corrcoef", "cos", "cosh", "cosine_embedding_loss", "cosine_similarity",
    "count_nonzero", "cov", "cross", "cross_entropy", "ctc_loss", "cummax", "cummin", "cumprod",
    "cumsum", "cumulative_trapezoid", "deg2rad", "diag", "diag_embed", "diagflat", "diagonal",
    "diagonal_scatter", "diff", "digamma", "dist", "div", "dot", "dropout", "einsum", "elu",
    "embedding", "embedding_bag", "eq", "erf", "erfc", "erfinv", "exp", "exp2", "expand", "expm1",
    "eye", "fft_fft", "fft_fft2", "fft_fftn", "fft_fftshift", "fft_hfft", "fft_ifft", "fft_ifft2",
    "fft_ifftn", "fft_ifftshift", "fft_ihfft", "fft_irfft", "fft_irfft2", "fft_irfftn", "fft_rfft",
    "fft_rfft2", "fft_rfftn", "flatten", "flip", "floor", "floor_divide", "fmax", "fmin", "fmod",
    "fold", "frac", "frexp", "full", "full_like", "gather", "gaussian_nll_loss", "gcd", "ge",
    "gelu", "getitem", "glu", "grid_sample", "group_norm", "gru", "gru_cell", "gt", "hardshrink",
    "hardsigmoid", "hardswish", "hardtanh", "heaviside", "hinge_embedding_loss", "histc",
    "huber_loss", "hypot", "i0", "igamma", "igammac", "imag", "index_add", "index_copy",
    "index_fill", "index_put", "index_reduce", "index_select", "inner", "instance_norm",
    "interpolate", "isclose", "isfinite", "isin", "isinf", "isnan", "istft", "kl_div", "kron",
    "kthvalue", "l1_loss", "layer_norm", "lcm", "ldexp", "le", "leaky_relu", "lerp", "lgamma",
    "linalg_cholesky", "linalg_cond", "linalg_det", "linalg_eig", "linalg_eigh", "linalg_eigvals",
    "linalg_eigvalsh", "linalg_householder_product", "linalg_inv", "linalg_lstsq",
    "linalg_lu_factor", "linalg_lu_solve", "linalg_matrix_exp", "linalg_matrix_norm",
    "linalg_matrix_power", "linalg_matrix_rank", "linalg_multi_dot", "linalg_pinv", "linalg_qr",
    "linalg_slogdet", "linalg_solve", "linalg_solve_triangular", "linalg_svd", "linalg_svdvals",
    "linalg_vecdot", "linalg_vector_norm", "linear", "linspace", "local_response_norm", "log",
    "log10", "log1p", "log2", "log_softmax", "logaddexp", "logcumsumexp", "logical_and",
    "logical_not", "logical_or", "logical_xor", "logit", "logsigmoid", "logspace", "logsumexp",
    "lp_pool1d", "lp_pool2d", "lstm", "lstm_cell", "lt", "margin_ranking_loss", "masked_fill",
    "masked_scatter", "masked_select", "matmul", "max", "max_pool1d", "max_pool2d", "max_pool3d",
    "max_unpool1d", "max_unpool2d", "max_unpool3d", "maximum", "mean", "median", "meshgrid", "min",
    "minimum", "mish", "mode", "movedim", "mse_loss", "mul", "multi_head_attention_forward",
    "multi_margin_loss", "multilabel_margin_loss", "multilabel_soft_margin_loss", "mv", "mvlgamma",
    "nan_to_num", "nanmean", "nanmedian", "nanquantile", "nansum", "narrow", "ne", "neg",
    "nextafter", "nll_loss", "nonzero", "normalize", "one_hot", "outer", "pad", "pairwise_distance",
    "pdist", "permute", "pixel_shuffle", "pixel_unshuffle", "poisson_nll_loss", "polar",
    "polygamma", "pow", "prelu", "prod", "quantile", "rad2deg", "real", "reciprocal", "relu",
    "relu6", "remainder", "renorm", "repeat", "repeat_interleave", "reshape", "rms_norm",
    "rnn_tanh_cell", "roll", "rot90", "round", "rsqrt", "scaled_dot_product_attention", "scatter",
    "scatter_add", "scatter_reduce", "searchsorted", "select_scatter", "selu", "setitem", "sgd",
    "sgn", "sigmoid", "sign", "signbit", "silu", "sin", "sinc", "sinh", "slice_scatter",
    "smooth_l1_loss", "soft_margin_loss", "softmax", "softplus", "softshrink", "softsign", "sort",
    "special_i0e", "special_i1", "special_i1e", "special_log_ndtr", "special_ndtri", "special_zeta",
    "split", "sqrt", "square", "squeeze", "stack", "std", "stft", "sub", "sum", "take",
    "take_along_dim", "tan", "tanh", "tanhshrink", "tensor_split", "tensordot", "threshold", "tile",
    "to", "topk", "trace", "transpose", "trapezoid", "tril", "tril_indices", "triplet_margin_loss",
    "triu", "triu_indices", "trunc", "unbind", "unflatten", "unfold", "unique",
    "unique_consecutive", "unsqueeze", "upsampling_bilinear2d", "upsampling_nearest2d", "var",
    "view_as_complex", "view_as_real", "where", "xlogy",
]
