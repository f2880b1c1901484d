from ...binding import same_names
from ...transforms import converted

ONE_DIM = converted("dims", from_native=lambda dims: (dims,) if isinstance(dims, int) else dims)

BINDINGS = {
    **same_names("torch.", "cat stack tril triu diagonal diag_embed rot90"),
    **same_names("torch.", "flip tile", transforms=(ONE_DIM,), positional=2),
    **same_names("torch.", "roll repeat_interleave", positional=2),
}
