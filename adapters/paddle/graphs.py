"""Paddle's two graph modes, with proof that a graph ran. Only a worker imports this."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from ..native import NotRun, leading_results, named_results
from ..runtime import Backward, Vjp
from .runtime import RUNTIME, paddle

FELL_BACK = "to_static ran the call eagerly"

traced: list[Any] = []
"""Keeps traced functions alive. After one is collected, Paddle can crash as it traces the next."""


def run_jit(
    function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
) -> tuple[Any, Backward]:
    eager: list[bool] = []

    def watched(*data: Any) -> Any:
        eager.append(paddle.in_dynamic_mode())
        return function(*data)

    # It only passes the arguments on, so it has no control flow to convert.
    paddle.jit.not_to_static(watched)

    def call(data: Sequence[Any]) -> Any:
        return watched(*data)

    traced.append(paddle.jit.to_static(call, full_graph=True))
    result = RUNTIME.vjp(lambda *data: traced[-1](list(data)), tensors, wrt, key)
    if any(eager) or not eager:
        raise NotRun(FELL_BACK)
    return result


def executed(build: Callable[..., Sequence[Any]], tensors: Sequence[Any]) -> list[Any]:
    """Build a program from placeholders, so its results can only come from the executor."""
    feed = {f"x{i}": x.value().get_tensor() for i, x in enumerate(tensors)}
    paddle.enable_static()
    try:
        program = paddle.static.Program()
        with paddle.static.program_guard(program, paddle.static.Program()):
            data = []
            for name, x in zip(feed, tensors, strict=True):
                data.append(paddle.static.data(name, x.shape, x.dtype))
                data[-1].stop_gradient = x.stop_gradient
            wanted = build(*data)
        fetch = [value for value in wanted if value is not None]
        executor, scope = paddle.static.Executor(), paddle.static.Scope()
        results = iter(executor.run(program, feed, fetch, scope=scope) if fetch else ())
    finally:
        paddle.disable_static()
    # A gradient that no kernel wrote is fetched as None.
    arrays = [None if value is None else next(results) for value in wanted]
    return [None if array is None else paddle.to_tensor(array) for array in arrays]


def run_static(
    function: Callable[..., Any], tensors: Sequence[Any], wrt: Sequence[int], key: str
) -> tuple[Any, Backward]:
    for place in wrt:
        tensors[place].stop_gradient = False

    def backward(upstreams: Sequence[Any]) -> Sequence[Any]:
        def gradients(*placeholders: Any) -> Any:
            given, data = placeholders[: len(upstreams)], placeholders[len(upstreams) :]
            outputs = leading_results(function(*data), len(given))
            return paddle.static.gradients(outputs, [data[place] for place in wrt], list(given))

        return executed(gradients, [*upstreams, *tensors])

    built: list[Any] = []

    def results(*data: Any) -> list[Any]:
        built.append(function(*data))
        return list(named_results(built[0]).values())

    out = executed(results, tensors)
    return (tuple(out) if isinstance(built[0], tuple | list) else out[0]), backward


def jit(device: str) -> tuple[Vjp, dict[str, str]]:
    # Otherwise a listing of the worker's source comes before every error's own message.
    os.environ["TRANSLATOR_DISABLE_NEW_ERROR"] = "1"
    return run_jit, {"full_graph": "True"}


def static(device: str) -> tuple[Vjp, dict[str, str]]:
    return run_static, {}
