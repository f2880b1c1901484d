from ...binding import Binding, same_names
from . import F

BINDINGS = {
    **same_names("torch.", "tensordot inner mv", positional=2),
    "linalg_multi_dot": Binding("torch.linalg.multi_dot"),
    "linalg_vecdot": Binding("torch.linalg.vecdot", positional=2),
    "pairwise_distance": Binding(F + "pairwise_distance", positional=2),
    "pdist": Binding(F + "pdist"),
}
