"""How each Paddle call is traced that is not just one catalogue call."""

from typing import Any

from ..tracing import rules
from ..tracing.call import Call
from ..tracing.framework import Rule
from ..tracing.refusal import AUTOGRAD, DROPOUT, LEAVES, OWN_BACKWARD, RANDOM, REWRITE
from ..tracing.rules import each, refused
from .trace_definitions import DEFINITIONS

FREE = """
    dim ndimension element_size stride get_strides get_device is_tensor is_floating_point is_integer
    is_complex is_contiguous is_dense is_dist is_sparse is_sparse_coo is_sparse_csr is_selected_rows
    is_same_shape in_dynamic_mode is_grad_enabled get_default_dtype finfo iinfo broadcast_shape
    __repr__ __str__
"""
COPIES = "to cast astype type_as clone contiguous cpu cuda pin_memory __pos__"
DRAWS = """
    rand randn randint randperm rand_like randn_like randint_like bernoulli multinomial normal
    standard_normal uniform poisson binomial exponential log_normal nn.functional.gumbel_softmax
    _C_ops.uniform _C_ops.gaussian _C_ops.truncated_gaussian_random
"""
MEMORY = """
    numpy __array__ data_ptr get_tensor value __dlpack__ __reduce_ex__ set_ reconstruct_from_
    _share_buffer_to _share_underline_tensor_to _inplace_assign _set_impl
"""


def stops_gradient(call: Call) -> None:
    """Only the tracer takes note, so a parameter of the user's stays as it is."""
    x, stop = call.args
    if id(x) in call.tracer.slots or not stop:
        call.tracer.slot(x).stopped = bool(stop)


def assign(call: Call) -> Any:
    source, output = call.argument(0, "x"), call.argument(1, "output")
    if output is not None:
        call.targets = [output]
    return rules.copies(call) if call.tracer.framework.is_tensor(source) else rules.constant(call)


def set_value(call: Call) -> Any:
    """Autograd does not see this write."""
    call.targets = [call.args[0]]
    with call.tracer.framework.no_grad():
        value = call.argument(1, "value")
        is_tensor = call.tracer.framework.is_tensor(value)
        return call.gives(call.value(value)) if is_tensor else rules.made_of_data(call)


def dropout(call: Call) -> Any:
    plain = call.name.endswith("dropout") and "alpha" not in call.name
    p = call.argument(1, "p", default=0.5)
    if p and call.argument(3 if plain else 2, "training", default=True):
        call.refuse(DROPOUT)
    if plain and call.argument(5, "mode") == "downscale_in_infer":
        return call.defined_by(lambda x: x * (1 - p), call.tensors[0])
    return rules.copies(call)


def recompute(call: Call) -> Any:
    """This only saves memory, so its function is traced as if it were called directly."""
    own = ("use_reentrant", "preserve_rng_state", "offload_indices")
    return call.instead(*call.args, **{n: x for n, x in call.kwargs.items() if n not in own})


RULES: dict[str, Rule] = {
    **rules.definitions(DEFINITIONS),
    **each(FREE, rules.free),
    **each("item tolist __bool__ __int__ __float__ __index__ __format__", rules.reads),
    **each(COPIES, rules.copies),
    **each("as_strided unfold", rules.by_address),
    **each("detach data __deepcopy__", rules.detaches),
    "detach_": rules.detaches_in_place,
    "data.__set__": rules.replaces_data,
    "stop_gradient": lambda call: not call.tracer.needs_gradient(call.args[0]),
    "stop_gradient.__set__": stops_gradient,
    "retain_grads": lambda call: None,
    **each("to_tensor tensor as_tensor", rules.converts(rules.detaches, "data")),
    "assign": assign,
    "set_value": set_value,
    **each("shape shape64 numel rank is_empty", rules.made_of_data, "_C_ops."),
    **each("numel rank tril_indices triu_indices from_numpy", rules.made_of_data),
    **each("zeros zeros_like new_zeros zero_", rules.fills(0)),
    **each("ones ones_like new_ones", rules.fills(1)),
    **each("full full_like", rules.fills_with(1, "fill_value")),
    **each("new_full _C_ops.full_", rules.fills_with(2, "fill_value")),
    **each("empty empty_like new_empty", rules.empty),
    **each("copy_ fill_", rules.assigns("other", "value")),
    **each("__getitem__ __setitem__", rules.indexes(lambda i: i if isinstance(i, tuple) else (i,))),
    **each("dropout dropout2d dropout3d alpha_dropout", dropout, "nn.functional."),
    **each("recompute utils.recompute", recompute, "distributed.fleet."),
    **each(DRAWS, refused(RANDOM)),
    "_C_ops._run_custom_op": refused(f"it is a custom operator. {REWRITE}"),
    "nn.functional.ctc_loss": refused("the catalogue's takes no logits. Use a torch reference."),
    **each(MEMORY, refused(LEAVES)),
    **each("register_hook _register_grad_hook _register_backward_hook", refused(OWN_BACKWARD)),
    **each("backward grad autograd.backward", refused(AUTOGRAD)),
}
