from ...binding import Binding

BINDINGS = {
    "sort": Binding("paddle.sort", first_only=True),
    "argsort": Binding("paddle.argsort"),
    "topk": Binding("paddle.topk", lacks={"k of 0": lambda args: args["k"] == 0}),
    "kthvalue": Binding("paddle.kthvalue"),
}
