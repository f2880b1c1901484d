from ...binding import Binding, same_names
from .shape import only_int32

MESHGRID = """\
def meshgrid(tensors, indexing=None):
    return paddle.meshgrid(*tensors, indexing=indexing)"""

BINDINGS = {
    "diag": Binding("paddle.diag", rename={"diagonal": "offset"}, lacks=only_int32("diagonal")),
    "diagflat": Binding("paddle.diagflat"),
    "block_diag": Binding("paddle.block_diag", rename={"tensors": "inputs"}),
    "meshgrid": Binding("paddle.meshgrid", wrapper=MESHGRID),
    "logspace": Binding("paddle.logspace", rename={"end": "stop", "steps": "num"}, positional=3),
    **same_names("paddle.", "tril_indices triu_indices", positional=2, lacks=only_int32("offset")),
}
