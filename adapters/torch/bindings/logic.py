from ...binding import same_names

BINDINGS = {
    **same_names("torch.", "eq ne lt le gt ge isclose isin", positional=2),
    **same_names("torch.", "logical_and logical_or logical_xor", positional=2),
    **same_names("torch.", "bitwise_and bitwise_or bitwise_xor", positional=2),
    **same_names("torch.", "isnan isinf isfinite logical_not bitwise_not"),
}
