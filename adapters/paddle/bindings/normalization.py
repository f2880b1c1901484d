from ...binding import Binding, same_names
from ...native import Args
from ...transforms import converted, ignored
from . import F

RMS_NORM = """\
def rms_norm(*args, **kwargs):
    return paddle.nn.functional.rms_norm(*args, **kwargs)[0]"""


def has_deep_parameters(args: Args) -> bool:
    return any(args[name].ndim > 1 for name in ("weight", "bias") if name in args)


def has_running(args: Args) -> bool:
    return args.get("running_mean") is not None or args.get("running_var") is not None


def follows_training(args: Args) -> bool:
    return bool(args["use_global_stats"] == (not args.get("training")))


def machine_eps(args: Args) -> float:
    return 2.0**-52 if str(args["input"].dtype) == "float64" else 2.0**-23


BINDINGS = {
    **same_names(
        F,
        "softmax log_softmax",
        defaults={"axis": lambda args: 0 if args["input"].ndim in (0, 1, 3) else 1},
        note="Always give the axis: without one Paddle takes the last, and torch axis 0 or 1.",
    ),
    "layer_norm": Binding(
        F + "layer_norm",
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
        defaults={"eps": machine_eps},
        positional=2,
        wrapper=RMS_NORM,
        also_read=(Binding(F + "rms_norm", defaults={"eps": machine_eps}, positional=2),),
        note="It returns (out, invvar), and has no CPU kernel. Its default eps is 1e-5.",
    ),
    "group_norm": Binding(F + "group_norm", positional=2),
    "instance_norm": Binding(
        F + "instance_norm",
        lacks={"running statistics": lambda args: has_running(args) or "use_input_stats" in args},
    ),
    "batch_norm": Binding(
        F + "batch_norm",
        lacks={"call without running statistics": lambda args: not has_running(args)},
        transforms=(
            converted("momentum", lambda share: 1 - share, lambda kept: round(1 - kept, 14)),
            ignored("use_global_stats", follows_training),
        ),
        positional=3,
        note="Pass 1 − momentum: Paddle's is the share of the running statistics that is kept.",
    ),
    "local_response_norm": Binding(
        F + "local_response_norm",
        lacks={"empty axis but the batch": lambda args: 0 in args["input"].shape[1:]},
        positional=2,
    ),
    "normalize": Binding(
        F + "normalize",
        lacks={"several dims": lambda args: not isinstance(args.get("dim", 1), int)},
    ),
}
