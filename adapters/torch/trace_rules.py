"""How each torch call is traced that is not just one catalogue call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..call_sites import frames_inside, package_of
from ..tracing import rules
from ..tracing.call import Call
from ..tracing.framework import Rule
from ..tracing.refusal import (
    AUTOGRAD,
    DROPOUT,
    LEAVES,
    OWN_BACKWARD,
    RANDOM,
)
from ..tracing.rules import each, refused
from .trace_definitions import DEFINITIONS, REPLACEMENTS

FREE = """
    shape size dim ndim ndimension numel nelement stride storage_offset element_size itemsize nbytes
    dtype device layout get_device is_cuda is_cpu is_mps is_xpu is_xla is_meta is_sparse is_nested
    is_sparse_csr is_quantized is_mkldnn is_leaf is_contiguous is_floating_point is_complex is_conj
    is_neg is_signed is_inference is_pinned is_shared is_same_size dim_order names has_names grad
    grad_fn retains_grad _version _is_view result_type can_cast promote_types __len__ __hash__
    __repr__ __dir__ _set_grad_enabled record_stream _has_compatible_shallow_copy_type
    ops.profiler._record_function_enter_new ops.profiler._record_function_exit
    ops.profiler._record_function_exit._RecordFunction
"""
COPIES = """
    to type type_as float double half bfloat16 long int short char byte bool clone contiguous cpu
    cuda xpu pin_memory positive __pos__ conj conj_physical resolve_conj resolve_neg real
"""
VIEWS = "as_strided unfold hsplit vsplit dsplit adjoint H mH"
DRAWS = """
    rand randn randint randperm rand_like randn_like randint_like bernoulli multinomial normal
    poisson binomial uniform random exponential geometric cauchy log_normal
    nn.functional.gumbel_softmax nn.init.uniform nn.init.normal nn.init.kaiming_uniform
"""
DROPOUTS = "dropout alpha_dropout feature_dropout feature_alpha_dropout"
MEMORY = """
    numpy __array__ data_ptr const_data_ptr storage untyped_storage _typed_storage __dlpack__
    __cuda_array_interface__ __reduce_ex__ set _base
"""
FUSED_STEP = "it is a fused kernel, and not a definition. Leave out `fused=True`."


def leaves_torch(call: Call) -> Any:
    in_triton = any(package_of(frame) == "triton" for frame in frames_inside(call.tracer.frame))
    call.tracer.refuse(LEAVES, "a Triton kernel" if in_triton else call.path)


def declares_gradient(call: Call) -> Any:
    """Only the tracer takes note, so a parameter of the user's stays as it is."""
    call.tracer.slot(call.args[0]).stopped = not call.argument(1, "requires_grad", default=True)
    return call.args[0] if call.name == "requires_grad_" else None


def dropout(call: Call) -> Any:
    if call.argument(1, "p") and call.argument(2, "training", "train"):
        call.refuse(DROPOUT)
    return rules.copies(call)


def index_items(index: Any) -> Sequence[Any]:
    """torch takes a short list for a tuple, if it holds more than numbers."""
    parts = torch.Tensor | Sequence | np.ndarray | slice | None | type(Ellipsis)
    mixed = isinstance(index, list) and len(index) < 32 and any(isinstance(x, parts) for x in index)
    return index if isinstance(index, tuple) or mixed else (index,)


def foreach(call: Call) -> Any:
    name = call.name.removeprefix("_foreach_")
    return rules.foreach(call, getattr(torch.Tensor, name))


def by_its_code(call: Call) -> Any:
    """Trace the calls inside a composite operator, since they show its casts and its path."""
    body = call.tracer.framework.body(call)
    return call.instead(body) if body else NotImplemented


RULES: dict[str, Rule] = {
    **rules.definitions(DEFINITIONS),
    **{name: rules.replaced_by(function) for name, function in REPLACEMENTS.items()},
    **each(FREE, rules.free),
    **each("item tolist is_nonzero __bool__ __int__ __float__ __index__ __format__", rules.reads),
    **each(COPIES, rules.copies),
    **each(VIEWS, rules.by_address),
    **each("atleast_1d atleast_2d atleast_3d", rules.by_address, "functional."),
    **each("detach data __deepcopy__", rules.detaches),
    "detach_": rules.detaches_in_place,
    "data.__set__": rules.replaces_data,
    "requires_grad": lambda call: call.tracer.needs_gradient(call.args[0]),
    **each("requires_grad_ requires_grad.__set__", declares_gradient),
    "retain_grad": lambda call: None,
    "tensor": rules.converts(rules.detaches, "data"),
    **each("as_tensor asarray", rules.converts(rules.copies, "data", "obj")),
    **each("tril_indices triu_indices", rules.constant),
    **each("zeros zeros_like new_zeros zero_", rules.fills(0)),
    **each("ones ones_like new_ones", rules.fills(1)),
    **each("full full_like", rules.fills_with(1, "fill_value")),
    "new_full": rules.fills_with(2, "fill_value"),
    **each("empty empty_like new_empty empty_strided new_empty_strided", rules.empty),
    **each("copy_ fill", rules.assigns("other", "src", "value")),
    **each("__getitem__ __setitem__", rules.indexes(index_items)),
    **each(DROPOUTS, dropout),
    **each(f"{DROPOUTS} dropout1d dropout2d dropout3d", dropout, "nn.functional."),
    **{
        name: foreach
        for name in dir(torch)
        if name.startswith("_foreach_") and hasattr(torch.Tensor, name.removeprefix("_foreach_"))
    },
    "nn.functional.multi_head_attention_forward": by_its_code,
    **each("_fused_sgd_ _fused_adam_ _fused_adamw_", refused(FUSED_STEP)),
    **each(DRAWS, refused(RANDOM)),
    **each(MEMORY, leaves_torch),
    **each("register_hook register_post_accumulate_grad_hook", refused(OWN_BACKWARD)),
    **each("backward autograd.backward autograd.grad", refused(AUTOGRAD)),
}
