from typing import Any

from ...binding import Binding
from ...native import WIDE_FLOATS, Args

F = "paddle.nn.functional."
NAMES = {"input": "x", "dim": "axis", "eps": "epsilon"}


def explicit_dim(args: dict[str, Any]) -> None:
    args.setdefault("dim", 0 if args["input"].ndim in (0, 1, 3) else 1)


def softmax(name: str) -> Binding:
    note = "Always give the axis: without one Paddle takes the last, and torch axis 0 or 1."
    return Binding(F + name, WIDE_FLOATS, NAMES, to_native=explicit_dim, note=note)


def has_deep_parameters(args: Args) -> bool:
    return any(args[name].ndim > 1 for name in ("weight", "bias") if name in args)


def kept_share(args: dict[str, Any]) -> None:
    if "momentum" in args:
        args["momentum"] = 1 - args["momentum"]


def has_running(args: Args) -> bool:
    return args.get("running_mean") is not None or args.get("running_var") is not None


def machine_eps(args: dict[str, Any]) -> None:
    args.setdefault("eps", 2.0**-52 if args["input"].dtype.itemsize == 8 else 2.0**-23)


BINDINGS = {
    "softmax": softmax("softmax"),
    "log_softmax": softmax("log_softmax"),
    "layer_norm": Binding(
        F + "layer_norm",
        WIDE_FLOATS,
        NAMES,
        lacks={
            "weight or bias with several axes": has_deep_parameters,
            "normalising of every axis": lambda args: (
                len(args["normalized_shape"]) == args["input"].ndim
            ),
            "eps above 0.001": lambda args: args.get("eps", 0) > 1e-3,
        },
        positional=2,
    ),
    "rms_norm": Binding(
        F + "rms_norm",
        (),
        to_native=machine_eps,
        positional=2,
        note="There is no CPU kernel; give eps, whose default is 1e-5 and no machine epsilon.",
    ),
    "group_norm": Binding(F + "group_norm", WIDE_FLOATS, NAMES, positional=2),
    "instance_norm": Binding(
        F + "instance_norm",
        WIDE_FLOATS,
        {"input": "x"},
        lacks={"running statistics": lambda args: has_running(args) or "use_input_stats" in args},
    ),
    "batch_norm": Binding(
        F + "batch_norm",
        WIDE_FLOATS,
        NAMES,
        lacks={"call without running statistics": lambda args: not has_running(args)},
        to_native=kept_share,
        positional=3,
        note="Pass 1 − momentum: Paddle's is the share of the running statistics that is kept.",
    ),
    "local_response_norm": Binding(
        F + "local_response_norm",
        WIDE_FLOATS,
        {"input": "x"},
        lacks={"empty axis but the batch": lambda args: 0 in args["input"].shape[1:]},
        positional=2,
    ),
    "normalize": Binding(
        F + "normalize",
        WIDE_FLOATS,
        NAMES,
        lacks={"several dims": lambda args: not isinstance(args.get("dim", 1), int)},
    ),
}
