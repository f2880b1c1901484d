from ...binding import Binding, same_names
from . import FORWARD_IN_FLOAT32, IN_FLOAT32, F

BINDINGS = {
    **same_names("torch.", "outer kron cross dot cdist tensordot inner mv", positional=2),
    "bmm": Binding("torch.bmm", positional=2, half=IN_FLOAT32),
    # These three round products to the half type before the backward pass scales or sums them.
    "matmul": Binding("torch.matmul", positional=2, half=FORWARD_IN_FLOAT32),
    "addmm": Binding("torch.addmm", positional=3, half=FORWARD_IN_FLOAT32),
    "baddbmm": Binding("torch.baddbmm", positional=3, half=FORWARD_IN_FLOAT32),
    "einsum": Binding("torch.einsum", positional=2),
    "linear": Binding(F + "linear", positional=2, half=FORWARD_IN_FLOAT32),
    "bilinear": Binding(
        F + "bilinear",
        lacks={"2-D bias": lambda args: "bias" in args and args["bias"].ndim == 2},
        positional=3,
    ),
    **same_names(F, "cosine_similarity pairwise_distance", positional=2),
    "pdist": Binding(F + "pdist"),
    "linalg_multi_dot": Binding("torch.linalg.multi_dot"),
    "linalg_vecdot": Binding("torch.linalg.vecdot", positional=2),
    # The fused backward pass adds each block's share into gradients of the half type.
    "scaled_dot_product_attention": Binding(
        F + "scaled_dot_product_attention", positional=3, half=FORWARD_IN_FLOAT32
    ),
}
