from ...binding import Binding, Lacks, without
from ...transforms import Transform

STEP = """\
def step(optimizer, params, grads, **state):
    for i, (param, grad) in enumerate(zip(params, grads)):
        param.stop_gradient, param.grad = False, grad
        # These take the place of the state that the optimiser would make itself.
        for name, tensors in state.items():
            if tensors:
                optimizer._accumulators[name][param.name] = tensors[i]
    optimizer.step()
"""
SGD = f"""{STEP}\
def sgd(params, d_p_list, momentum_buffer_list=None, lr=0.001, momentum=0.0, weight_decay=0.0,
        nesterov=False, foreach=False):
    options = dict(learning_rate=lr, parameters=params, weight_decay=weight_decay or None)
    if not momentum:
        step(paddle.optimizer.SGD(**options), params, d_p_list)
        return tuple(params)
    optimizer = paddle.optimizer.Momentum(
        momentum=momentum, use_nesterov=nesterov, use_multi_tensor=foreach, **options)
    step(optimizer, params, d_p_list, velocity=momentum_buffer_list)
    made = [] if momentum_buffer_list else optimizer._accumulators["velocity"].values()
    return (*params, *made)"""
ADAM = f"""{STEP}\
def {{name}}(params, grads, exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps, beta1=0.9,
        beta2=0.999, **options):
    optimizer = paddle.optimizer.{{layer}}(parameters=params, beta1=beta1, beta2=beta2, **options)
    first, second = (
        [paddle.to_tensor([beta ** (n + 1)], params[0].dtype, "cpu") for n in state_steps]
        for beta in (beta1, beta2))
    step(optimizer, params, grads, moment1=exp_avgs, moment2=exp_avg_sqs,
        moment2_max=max_exp_avg_sqs, beta1_pow_acc=first, beta2_pow_acc=second)
    return tuple(params)"""

LACKS: Lacks = {
    **without("maximize"),
    "fused": lambda args: bool(args.get("fused")),
    "foreach in float64": lambda args: (
        bool(args.get("foreach")) and args["params"][0].dtype == "float64"
    ),
}
ONLY_IF_TRUE = Transform(
    lambda args: [args.pop(name) for name in ("foreach", "fused") if args.get(name) is False]
)
"""Without these options, Paddle takes its plain kernel."""
NOTE = "Paddle has only the optimiser, which holds the state."
POWERS = " It keeps the powers of beta1 and beta2 for the next step, and no count."


def adam(layer: str, lacks: Lacks) -> Binding:
    return Binding(
        f"paddle.optimizer.{layer}",
        wrapper=ADAM.format(name=layer.lower(), layer=layer),
        eager_only=True,
        positional=6,
        rename={"lr": "learning_rate", "eps": "epsilon", "foreach": "use_multi_tensor"},
        lacks={**LACKS, **lacks},
        transforms=(ONLY_IF_TRUE,),
        # Beside half parameters, the optimiser's state is float32.
        device_lacks={"half state": lambda args: args["params"][0].itemsize == 2},
        note=NOTE + POWERS,
    )


BINDINGS = {
    "sgd": Binding(
        "paddle.optimizer.Momentum",
        wrapper=SGD,
        eager_only=True,
        positional=2,
        lacks={
            **LACKS,
            **without("dampening"),
            "foreach without momentum": lambda args: (
                args.get("foreach", False) and "momentum" not in args
            ),
        },
        transforms=(ONLY_IF_TRUE,),
        note=f"{NOTE} Without momentum it is `paddle.optimizer.SGD`.",
    ),
    "adam": adam("Adam", without("decoupled_weight_decay")),
    "adamw": adam("AdamW", {"foreach": lambda args: bool(args.get("foreach"))}),
}
