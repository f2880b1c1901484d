from ...binding import Binding

SGD = """\
from torch.optim.sgd import sgd as step
def sgd(params, d_p_list, momentum_buffer_list=None, **options):
    buffers = list(momentum_buffer_list or [None] * len(params))
    step(params, d_p_list, buffers, **options)
    made = buffers if options["momentum"] and not momentum_buffer_list else []
    return (*params, *made)"""
ADAM = """\
from torch.optim.{name} import {name} as step
def {name}(params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps, **options):
    device = params[0].device if options.get("fused") else "cpu"
    counts = [torch.tensor(float(n), device=device) for n in state_steps]
    options["has_complex"] = params[0].is_complex()
    step(params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs or [], counts, **options)
    return tuple(params)"""
NOTE = "The function returns nothing, so the wrapper returns the parameters."
LACKS = {
    "complex fused kernel": lambda args: (
        bool(args.get("fused")) and args["params"][0].dtype.kind == "c"
    )
}
COMMON = {"lr": 1e-3, "weight_decay": 0.0, "maximize": False}
"""The functions have no defaults. The catalogue takes those of the classes."""


def adam(name: str, **defaults: float) -> Binding:
    own = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
    return Binding(
        f"torch.optim.{name}",
        wrapper=ADAM.format(name=name.lower()),
        positional=6,
        defaults=COMMON | own | defaults,
        lacks=LACKS,
        note=NOTE,
    )


BINDINGS = {
    "sgd": Binding(
        "torch.optim.SGD",
        wrapper=SGD,
        positional=2,
        defaults=COMMON | {"momentum": 0.0, "dampening": 0.0, "nesterov": False},
        lacks=LACKS,
        note=NOTE,
    ),
    "adam": adam("Adam"),
    "adamw": adam("AdamW", weight_decay=0.01),
}
