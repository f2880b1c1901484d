from ...binding import Binding, same_names

SETITEM = """\
def setitem(input, indices, value):
    out = input.clone()
    out[indices] = value
    return out"""
BROADCAST_TENSORS = """\
def broadcast_tensors(tensors):
    return torch.broadcast_tensors(*tensors)"""

BINDINGS = {
    **same_names("torch.", "flatten squeeze unbind"),
    **same_names("torch.", "reshape unsqueeze permute split chunk tensor_split", positional=2),
    **same_names("torch.", "unflatten transpose movedim index_put", positional=3),
    **same_names("torch.Tensor.", "expand repeat", positional=2),
    "narrow": Binding("torch.narrow", positional=4),
    "broadcast_tensors": Binding("torch.broadcast_tensors", wrapper=BROADCAST_TENSORS),
    "getitem": Binding("torch.Tensor.__getitem__", positional=2),
    "setitem": Binding("torch.Tensor.__setitem__", positional=3, wrapper=SETITEM),
}
