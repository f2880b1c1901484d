from ...binding import same_names

BINDINGS = {
    **same_names("torch.", "complex polar", positional=2),
    **same_names("torch.", "real imag angle conj sgn view_as_real view_as_complex"),
}
