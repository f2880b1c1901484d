"""Paddle's signatures, so that a call of it can be read where Paddle is not installed."""

import ast
import re
from inspect import Parameter
from typing import Any

# Names that share a signature stand before it. A trailing `name` and `out` are left out.
TABLE = """
F.relu F.relu6 F.mish F.softsign F.hardswish F.tanhshrink F.sigmoid F.log_sigmoid abs neg(x)
floor ceil sign frac sinc exp expm1 log log2 log10 log1p erf reciprocal sqrt rsqrt sin(x)
cos tan asin acos atan sinh cosh tanh asinh acosh atanh erfinv lgamma digamma i0(x)
F.leaky_relu(x, negative_slope=0.01)
F.elu F.celu(x, alpha=1.0)
F.selu(x, scale=1.0507009873554805, alpha=1.6732632423543772)
F.silu(x, inplace=False)
F.softplus(x, beta=1, threshold=20)
F.prelu(x, weight, data_format="NCHW")
F.gelu(x, approximate=False)
F.hardsigmoid(x, slope=0.1666667, offset=0.5)
F.hardtanh(x, min=-1.0, max=1.0)
F.hardshrink F.softshrink(x, threshold=0.5)
F.glu(x, axis=-1)
add subtract(x, y, name=None, alpha=1)
multiply pow remainder floor_divide maximum minimum fmax fmin atan2 hypot logaddexp(x, y)
copysign heaviside bmm outer kron(x, y)
divide(x, y, name=None, rounding_mode=None)
lerp(x, y, weight)
clip(x, min=None, max=None)
F.conv1d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, data_format="NCL")
F.conv3d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, data_format="NCDHW")
F.conv1d_transpose(x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1,
    dilation=1, output_size=None, data_format="NCL")
F.conv2d_transpose(x, weight, bias=None, stride=1, padding=0, output_padding=0, dilation=1,
    groups=1, output_size=None, data_format="NCHW")
F.conv3d_transpose(x, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1,
    dilation=1, output_size=None, data_format="NCDHW")
F.pad(x, pad, mode="constant", value=0.0, data_format=None, pad_from_left_axis=True)
F.pixel_shuffle(x, upscale_factor, data_format="NCHW")
F.pixel_unshuffle(x, downscale_factor, data_format="NCHW")
F.channel_shuffle(x, groups, data_format="NCHW")
F.mse_loss F.l1_loss F.soft_margin_loss(input, label, reduction="mean")
F.smooth_l1_loss(input, label, reduction="mean", delta=1.0, is_huber=True)
F.cross_entropy(input, label, weight=None, ignore_index=-100, reduction="mean", soft_label=False,
    axis=-1, use_softmax=True, label_smoothing=0.0)
F.nll_loss(input, label, weight=None, ignore_index=-100, reduction="mean")
F.binary_cross_entropy(input, label, weight=None, reduction="mean")
F.binary_cross_entropy_with_logits(logit, label, weight=None, reduction="mean", pos_weight=None)
F.kl_div(input, label, reduction="mean", log_target=False)
F.margin_ranking_loss(input, other, label, margin=0.0, reduction="mean")
F.cosine_embedding_loss(input1, input2, label, margin=0, reduction="mean")
F.triplet_margin_loss(input, positive, negative, margin=1.0, p=2, epsilon=1e-06, swap=False,
    reduction="mean")
F.ctc_loss(log_probs, labels, input_lengths, label_lengths, blank=0, reduction="mean",
    norm_by_times=False, zero_infinity=False)
F.softmax F.log_softmax(x, axis=-1, dtype=None)
F.layer_norm(x, normalized_shape, weight=None, bias=None, epsilon=1e-05)
F.rms_norm(input, normalized_shape, weight=None, eps=1e-05)
F.group_norm(x, num_groups, epsilon=1e-05, weight=None, bias=None, data_format="NCHW")
F.instance_norm(x, running_mean=None, running_var=None, weight=None, bias=None,
    use_input_stats=True, momentum=0.9, eps=1e-05, data_format="NCHW")
F.batch_norm(x, running_mean, running_var, weight=None, bias=None, training=False, momentum=0.9,
    epsilon=1e-05, data_format="NCHW", use_global_stats=None)
F.local_response_norm(x, size, alpha=0.0001, beta=0.75, k=1.0, data_format="NCHW")
F.normalize(x, p=2, axis=1, epsilon=1e-12)
sort argsort(x, axis=-1, descending=False, stable=False)
topk(x, k, axis=None, largest=True, sorted=True)
kthvalue(x, k, axis=None, keepdim=False)
F.max_pool1d(x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False)
F.avg_pool1d(x, kernel_size, stride=None, padding=0, exclusive=True, ceil_mode=False)
F.adaptive_avg_pool1d(x, output_size)
F.adaptive_max_pool1d F.adaptive_max_pool2d(x, output_size, return_mask=False)
F.adaptive_max_pool3d(x, output_size, return_mask=False)
F.max_unpool1d(x, indices, kernel_size, stride=None, padding=0, data_format="NCL", output_size=None)
F.lp_pool1d(x, norm_type, kernel_size, stride=None, padding=0, ceil_mode=False, data_format="NCL")
F.max_pool2d(x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False,
    data_format="NCHW")
F.avg_pool2d(x, kernel_size, stride=None, padding=0, ceil_mode=False, exclusive=True,
    divisor_override=None, data_format="NCHW")
F.adaptive_avg_pool2d(x, output_size, data_format="NCHW")
F.max_unpool2d(x, indices, kernel_size, stride=None, padding=0, data_format="NCHW",
    output_size=None)
F.lp_pool2d(x, norm_type, kernel_size, stride=None, padding=0, ceil_mode=False, data_format="NCHW")
F.max_pool3d(x, kernel_size, stride=None, padding=0, return_mask=False, ceil_mode=False,
    data_format="NCDHW")
F.avg_pool3d(x, kernel_size, stride=None, padding=0, ceil_mode=False, exclusive=True,
    divisor_override=None, data_format="NCDHW")
F.adaptive_avg_pool3d(x, output_size, data_format="NCDHW")
F.max_unpool3d(x, indices, kernel_size, stride=None, padding=0, data_format="NCDHW",
    output_size=None)
matmul(x, y, transpose_x=False, transpose_y=False)
addmm(input, x, y, beta=1.0, alpha=1.0)
F.bilinear(x1, x2, weight, bias=None)
cross(x, y, axis=9)
cdist(x, y, p=2.0, compute_mode="use_mm_for_euclid_dist_if_necessary")
F.cosine_similarity(x1, x2, axis=1, eps=1e-08)
sum nansum(x, axis=None, dtype=None, keepdim=False)
mean(x, axis=None, keepdim=False, name=None, dtype=None)
nanmean amax amin logsumexp all any count_nonzero(x, axis=None, keepdim=False)
prod(x, axis=None, keepdim=False, dtype=None)
argmax argmin(x, axis=None, keepdim=False, dtype="int64")
var(x, axis=None, unbiased=None, keepdim=False, name=None, correction=1)
std(x, axis=None, unbiased=True, keepdim=False)
median(x, axis=None, keepdim=False, mode="avg")
quantile(x, q, axis=None, keepdim=False, interpolation="linear")
cumsum logcumsumexp(x, axis=None, dtype=None)
cumprod(x, dim=None, dtype=None)
cummax cummin(x, axis=None, dtype="int64")
diff(x, n=1, axis=-1, prepend=None, append=None)
index_select(x, index, axis=0)
index_add(x, index, axis, value, alpha=1)
index_fill(x, index, axis, value)
take(x, index, mode="raise")
masked_fill masked_scatter(x, mask, value)
masked_select(x, mask)
where(condition, x=None, y=None)
F.embedding(x, weight, padding_idx=None, max_norm=None, norm_type=2.0, sparse=False,
    scale_grad_by_freq=False)
searchsorted(sorted_sequence, values, out_int32=False, right=False, name=None, side=None, out=None,
    sorter=None)
bucketize(x, sorted_sequence, out_int32=False, right=False)
nonzero(x, as_tuple=False)
bincount(x, weights=None, minlength=0)
concat stack(x, axis=0)
flip(x, axis)
roll(x, shifts, axis=None)
tile(x, repeat_times)
repeat_interleave(x, repeats, axis=None, name=None, output_size=None)
tril triu(x, diagonal=0)
diagonal(x, offset=0, axis1=0, axis2=1)
diag_embed(input, offset=0, dim1=-2, dim2=-1)
rot90(x, k=1, axes=[0, 1])
round(x, decimals=0)
nan_to_num(x, nan=0.0, posinf=None, neginf=None)
trunc(input)
fft.rfft(x, n=None, axis=-1, norm="backward")
logit(x, eps=None)
"""


def parameters_in(text: str) -> dict[str, Any]:
    """Each with its default."""
    function = ast.parse(f"lambda {' '.join(text.split())}: 0", mode="eval").body
    assert isinstance(function, ast.Lambda)
    names, defaults = [a.arg for a in function.args.args], function.args.defaults
    required = [Parameter.empty] * (len(names) - len(defaults))
    return dict(zip(names, [*required, *map(ast.literal_eval, defaults)], strict=True))


SIGNATURES = {
    "paddle." + name.replace("F.", "nn.functional."): text
    for names, text in re.findall(r"([^()]+)\(([^()]*)\)", TABLE)
    for name in names.split()
}
