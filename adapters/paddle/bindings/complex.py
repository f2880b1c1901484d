from ...binding import Binding, same_names

BINDINGS = {
    **same_names("paddle.", "complex polar", positional=2),
    **same_names("paddle.", "real imag angle conj sgn"),
    "view_as_real": Binding("paddle.as_real", also_read=(Binding("paddle.view_as_real"),)),
    "view_as_complex": Binding("paddle.as_complex", also_read=(Binding("paddle.view_as_complex"),)),
}
