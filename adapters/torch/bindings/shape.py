from ...binding import same_names

BINDINGS = {
    **same_names("torch.", "cat stack tril triu diagonal diag_embed rot90"),
    **same_names("torch.", "flip tile roll repeat_interleave", positional=2),
}
