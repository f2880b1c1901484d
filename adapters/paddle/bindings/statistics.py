from dataclasses import replace

from ...binding import Binding, same_names
from ...transforms import mapped
from . import reduction

NO_SCALAR = {"0-d input": lambda args: args["input"].ndim == 0}

BINDINGS = {
    **same_names("paddle.", "mode trace trapezoid cumulative_trapezoid"),
    "nanmedian": Binding("paddle.nanmedian", defaults={"mode": "min"}),
    "nanquantile": replace(reduction.BINDINGS["quantile"], path="paddle.nanquantile"),
    "histc": Binding("paddle.histogram"),
    "dist": Binding("paddle.dist", positional=2),
    "renorm": Binding("paddle.renorm", rename={"maxnorm": "max_norm"}),
    "cov": Binding(
        "paddle.linalg.cov",
        lacks={
            **NO_SCALAR,
            "correction but 0 and 1": lambda args: args.get("correction", 1) not in (0, 1),
        },
        transforms=(mapped("correction", {0: False, 1: True}, "ddof"),),
        note="Write `ddof=False` for `correction=0`.",
    ),
    "corrcoef": Binding("paddle.linalg.corrcoef", lacks=NO_SCALAR),
}
