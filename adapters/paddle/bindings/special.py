from ...binding import Binding

BINDINGS = {
    "polygamma": Binding("paddle.polygamma", positional=0),
    "mvlgamma": Binding("paddle.multigammaln"),
    "igamma": Binding("paddle.gammainc", positional=2),
    "igammac": Binding("paddle.gammaincc", positional=2),
    **{f"special_{name}": Binding(f"paddle.{name}") for name in ("i0e", "i1", "i1e")},
}
