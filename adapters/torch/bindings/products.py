from ...binding import Binding
from ...native import FLOATS, NUMBERS, WIDE_FLOATS, Arithmetic

GEMM = Arithmetic("float32")
# Products are rounded to the half type before the backward pass scales them or sums a broadcast.
STAGED_GEMM = Arithmetic("float32", forward_only=True)

BINDINGS = {
    "matmul": Binding("torch.matmul", NUMBERS, positional=2, half=STAGED_GEMM),
    "bmm": Binding("torch.bmm", NUMBERS, positional=2, half=GEMM),
    "addmm": Binding("torch.addmm", NUMBERS, positional=3, half=STAGED_GEMM),
    "linear": Binding("torch.nn.functional.linear", NUMBERS, positional=2, half=STAGED_GEMM),
    "bilinear": Binding(
        "torch.nn.functional.bilinear",
        NUMBERS,
        lacks={"2-D bias": lambda args: "bias" in args and args["bias"].ndim == 2},
        positional=3,
    ),
    "outer": Binding("torch.outer", (*NUMBERS, "bool"), positional=2),
    "kron": Binding("torch.kron", (*NUMBERS, "bool"), positional=2),
    "cross": Binding("torch.cross", NUMBERS, positional=2),
    "cdist": Binding("torch.cdist", WIDE_FLOATS, positional=2),
    "cosine_similarity": Binding("torch.nn.functional.cosine_similarity", FLOATS, positional=2),
    "scaled_dot_product_attention": Binding(
        "torch.nn.functional.scaled_dot_product_attention",
        FLOATS,
        positional=3,
        # The fused backward pass adds each block's share into gradients of the half type.
        half=Arithmetic("float32", forward_only=True),
    ),
}
