from dataclasses import replace

from ...binding import Binding, same_names
from ...transforms import mapped
from . import reduction
from .selection import SCALAR_INPUT

BINDINGS = {
    **same_names("paddle.", "mode trace trapezoid cumulative_trapezoid"),
    "nanmedian": Binding("paddle.nanmedian", defaults={"mode": "min"}),
    "nanquantile": replace(reduction.BINDINGS["quantile"], path="paddle.nanquantile"),
    "histc": Binding("paddle.histogram"),
    "dist": Binding("paddle.dist", positional=2),
    "renorm": Binding("paddle.renorm", rename={"maxnorm": "max_norm"}),
    "cov": Binding(
        "paddle.linalg.cov",
        lacks=SCALAR_INPUT | reduction.OTHER_CORRECTIONS,
        transforms=(mapped("correction", {0: False, 1: True}, "ddof"),),
        note="Write `ddof=False` for `correction=0`.",
    ),
    "corrcoef": Binding("paddle.linalg.corrcoef", lacks=SCALAR_INPUT),
}
