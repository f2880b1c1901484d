from ...binding import Binding
from ...native import FLOATS, HALF_FLOATS, Arithmetic
from . import NO_FORMAT

F = "torch.nn.functional."
IN_FLOAT = Arithmetic("float32")
# The backward pass sums into half tensors, or is a chain of operators on them.
FORWARD_IN_FLOAT = Arithmetic("float32", forward_only=True)

BINDINGS = {
    "softmax": Binding(F + "softmax", FLOATS, half=IN_FLOAT),
    "log_softmax": Binding(F + "log_softmax", FLOATS, half=IN_FLOAT),
    "layer_norm": Binding(F + "layer_norm", FLOATS, positional=2, half=FORWARD_IN_FLOAT),
    "rms_norm": Binding(F + "rms_norm", FLOATS, positional=2, half=IN_FLOAT),
    "group_norm": Binding(F + "group_norm", FLOATS, lacks=NO_FORMAT, positional=2, half=IN_FLOAT),
    # These two keep the mean and the spread in the half type, and on views compute in it too.
    "instance_norm": Binding(F + "instance_norm", FLOATS),
    "batch_norm": Binding(F + "batch_norm", FLOATS, lacks=NO_FORMAT, positional=3),
    "local_response_norm": Binding(
        F + "local_response_norm",
        FLOATS,
        lacks=NO_FORMAT,
        cpu_lacks={
            "half kernel for more than 3 axes": lambda args: (
                args["input"].ndim > 3 and args["input"].dtype.name in HALF_FLOATS
            )
        },
        positional=2,
    ),
    "normalize": Binding(F + "normalize", FLOATS, half=FORWARD_IN_FLOAT),
}
