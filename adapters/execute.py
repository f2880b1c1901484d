"""Making one native call, and its backward pass, with a runtime."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module
from typing import Any

from .native import Unsupported
from .runtime import Runtime
from .wire import Ref, Tensor

Message = dict[str, Any]
OTHER_SIGNATURE = re.compile(r"\(\) (got an unexpected keyword|missing \d+ required)")


@dataclass(frozen=True)
class Executor:
    """Answers each request with one reply for the forward pass, and then one for the backward.

    A reply holds `outputs` and `mutated`, or `error`, or `unsupported`, or `detached`. The second
    comes only if the request has an `upstream` tensor that fits the forward pass's result.
    """

    runtime: Runtime
    device: str = "cpu"
    kernel: Callable[..., Any] | None = None
    """A user's function, which takes the place of every call's path."""
    vjp: Callable[..., Any] | None = None

    def run(self, request: Message) -> Iterator[Message]:
        try:
            yield from self.passes(request)
        except (Exception, SystemExit) as error:
            if self.declines(error, request["older"]):
                yield {"unsupported": " ".join(str(error).split())[:160] or type(error).__name__}
            else:
                yield {"error": f"{type(error).__name__}: {error}".strip()}

    def declines(self, error: BaseException, older: bool) -> bool:
        if isinstance(error, Unsupported):
            return True
        if self.kernel is not None:
            return isinstance(error, NotImplementedError)
        undeclared = older or self.device != "cpu"
        if older and isinstance(error, TypeError) and OTHER_SIGNATURE.search(str(error)):
            return True
        return undeclared and isinstance(error, Exception) and self.runtime.lacks_kernel(error)

    def passes(self, request: Message) -> Iterator[Message]:
        runtime, sent, wrt = self.runtime, request["tensors"], request["wrt"]
        if request["threads"]:
            runtime.set_threads(request["threads"])
        storage = {name: runtime.load(tensor.data, tensor.dtype) for name, tensor in sent.items()}
        tensors = {
            name: storage[name] if tensor.strides is None else runtime.view(storage[name], tensor)
            for name, tensor in sent.items()
        }
        for name in wrt if self.vjp is None else ():
            runtime.track(tensors[name])
        args, kwargs = filled(request["args"], tensors), filled(request["kwargs"], tensors)

        def reply(outputs: Mapping[str, Any]) -> Message:
            after = {name: runtime.read(storage[name]) for name in sent}
            return {
                "outputs": {name: self.described(value) for name, value in outputs.items()},
                "mutated": [name for name in sent if differs(after[name], sent[name])],
            }

        function = self.kernel or resolve(request["path"])
        out = function(**kwargs)(*args) if request["layer"] else function(*args, **kwargs)
        forward = reply({"out": out})
        result, upstream = forward["outputs"]["out"], sent.get("upstream")
        forward["more"] = (
            upstream is not None
            and isinstance(result, Tensor)
            and (result.shape, result.dtype) == (upstream.shape, upstream.dtype)
        )
        yield forward
        if not forward["more"]:
            return
        if self.vjp is not None:
            returned = self.vjp(tensors["upstream"], *args, **kwargs)
            gradients = by_name(returned, request["differentiable"])
            if missing := [name for name in wrt if gradients.get(name) is None]:
                if len(missing) == len(wrt):
                    raise Unsupported(f"vjp gives no gradient for {missing[0]}")
                wrt = [name for name in wrt if name not in missing]
            yield reply({name: gradients[name] for name in wrt})
            return
        found = runtime.gradients(out, [tensors[name] for name in wrt], tensors["upstream"])
        yield reply(dict(zip(wrt, found or [None] * len(wrt), strict=True))) | {
            "detached": found is None
        }

    def described(self, value: Any) -> Tensor | str | None:
        """A tensor, or the name of the type that came in its place."""
        if value is None:
            return None
        return self.runtime.read(value) or f"{type(value).__module__}.{type(value).__name__}"


def differs(after: Tensor | None, before: Tensor) -> bool:
    same_shape = after is not None and after.data.shape == before.data.shape
    return not (after and same_shape and after.data.tobytes() == before.data.tobytes())


def by_name(returned: Any, names: list[str]) -> Mapping[str, Any]:
    """A vjp returns a dict, a tuple in the order of the differentiable arguments, or just one."""
    if isinstance(returned, Mapping):
        if unknown := set(returned) - set(names):
            raise TypeError(f"vjp returned {sorted(unknown)}, but the gradients are {names}")
        return returned
    return dict(
        zip(names, returned if isinstance(returned, tuple | list) else [returned], strict=False)
    )


def filled(value: Any, tensors: Mapping[str, Any]) -> Any:
    if isinstance(value, Ref):
        return tensors[value.name]
    if isinstance(value, list | tuple):
        return type(value)(filled(item, tensors) for item in value)
    if isinstance(value, dict):
        return {key: filled(item, tensors) for key, item in value.items()}
    return value


@cache
def resolve(path: str) -> Callable[..., Any]:
    module, *attributes = path.split(".")
    function: Any = reduce(getattr, attributes, import_module(module))
    return function  # type: ignore[no-any-return]
