from functools import partial

from ...binding import Binding, same_names
from ...native import HALF_FLOATS, Args
from . import FORWARD_IN_FLOAT32, IN_FLOAT32, NO_FORMAT, F

AFFINE = ("weight", "bias")


def differ_in_type(names: tuple[str, ...], args: Args) -> bool:
    return len({args[name].dtype for name in names if args.get(name) is not None}) > 1


def half_images(args: Args) -> bool:
    return args["input"].ndim > 3 and args["input"].dtype.name in HALF_FLOATS


BINDINGS = {
    **same_names(F, "softmax log_softmax", half=IN_FLOAT32),
    "layer_norm": Binding(
        F + "layer_norm",
        lacks={"weight and bias of different types": partial(differ_in_type, AFFINE)},
        device_lacks={
            "float32 weight or bias with half data": partial(differ_in_type, ("input", *AFFINE))
        },
        positional=2,
        half=FORWARD_IN_FLOAT32,
    ),
    "rms_norm": Binding(F + "rms_norm", positional=2, half=IN_FLOAT32),
    "group_norm": Binding(F + "group_norm", lacks=NO_FORMAT, positional=2, half=IN_FLOAT32),
    # These two keep the mean and the spread in the half type, and on views compute in it too.
    "instance_norm": Binding(F + "instance_norm"),
    "batch_norm": Binding(F + "batch_norm", lacks=NO_FORMAT, positional=3),
    "local_response_norm": Binding(
        F + "local_response_norm",
        lacks=NO_FORMAT,
        cpu_lacks={"half kernel for more than 3 axes": half_images},
        positional=2,
    ),
    "normalize": Binding(F + "normalize", half=FORWARD_IN_FLOAT32),
}
