"""Making one native call, and its backward pass, with a runtime."""

import re
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any

from . import devices
from .memory import dirty_memory
from .native import UPDATED, NotRun, Unsupported, named_results
from .runtime import Backward, Graph, Runtime
from .wire import Named, Ref, Tensor, Unread

Message = dict[str, Any]
OTHER_SIGNATURE = re.compile(r"\(\) (got an unexpected keyword|missing \d+ required)")
NO_BACKWARD = re.compile(r"You must implement (either )?the backward")
"""What torch and Paddle say of a custom function whose `backward` is absent or misspelt."""


@dataclass(frozen=True)
class Executor:
    """Answers each request with one reply for the forward pass, and then one for the backward.

    A reply holds `outputs` and `mutated`, or `error`, `unsupported`, `skipped` or `crash`. The
    second comes only if the request has an `upstream` tensor that fits the forward pass's result.
    """

    runtime: Runtime
    device: str = "cpu"
    kernel: Callable[..., Any] | None = None
    """A user's function, which takes the place of every call's path."""
    vjp: Callable[..., Any] | None = None
    graph: Graph | None = None

    def run(self, request: Message) -> Iterator[Message]:
        try:
            with dirty_memory(request["dirty"]):
                yield from self.passes(request)
        except NotRun as reason:
            yield {"skipped": str(reason)}
        except (Exception, SystemExit) as error:
            yield self.failure(error, request)

    def failure(self, error: BaseException, request: Message) -> Message:
        users_own = self.kernel is not None or ":" in request["path"]
        older = request["older"] and not users_own
        no_kernel = (older or self.device != "cpu") and self.lacks_kernel(error)
        if no_kernel or declines(error, users_own, older):
            reason = " ".join(text_of(error).split())[:160] or type(error).__name__
            return {"unsupported": reason, "no_kernel": no_kernel and not users_own}
        text = f"{type(error).__name__}: {text_of(error)}".strip()
        text = located(text, error) if users_own else text
        return {"error": text} if self.device == "cpu" else devices.failure(self.runtime, text)

    def lacks_kernel(self, error: BaseException) -> bool:
        lacks = isinstance(error, Exception) and self.runtime.lacks_kernel(error)
        return lacks and not NO_BACKWARD.search(text_of(error))

    def passes(self, request: Message) -> Iterator[Message]:
        runtime, sent, wrt = self.runtime, request["tensors"], request["wrt"]
        if request["threads"]:
            runtime.set_threads(request["threads"])
        if request["dirty"] and self.device != "cpu":
            runtime.dirty_device()
        storage = {name: runtime.load(tensor.data, tensor.dtype) for name, tensor in sent.items()}
        tensors = {
            name: storage[name] if tensor.strides is None else runtime.view(storage[name], tensor)
            for name, tensor in sent.items()
        }
        vjp = resolve(request["vjp"]) if request["vjp"] else self.vjp
        for name in wrt if vjp is None else ():
            runtime.track(tensors[name])

        def reply(outputs: Mapping[str, Any]) -> Message:
            runtime.synchronize()
            after = {name: runtime.read(storage[name]) for name in sent}
            return {
                "outputs": {n: self.described(x, request["most"]) for n, x in outputs.items()},
                "mutated": [name for name in sent if differs(after[name], sent[name])],
            }

        out, backward = self.forward(request, tensors)
        updated = {UPDATED + name: tensors[name] for name in request["updates"]}
        forward = reply(named_results(out) | updated)
        forward["length"] = len(out) if isinstance(out, tuple | list) else None
        result, upstream = forward["outputs"].get("out"), sent.get("upstream")
        forward["more"] = (
            upstream is not None
            and isinstance(result, Tensor)
            and (result.shape, result.dtype) == (upstream.shape, upstream.dtype)
        )
        yield forward
        if not forward["more"]:
            return
        if vjp is not None:
            args, kwargs = filled(request["args"], tensors), filled(request["kwargs"], tensors)
            returned = vjp(tensors["upstream"], *args, **kwargs)
            gradients = by_name(returned, request["differentiable"])
            if all(gradient is None for gradient in gradients.values()):
                yield reply({}) | {"outputs": dict.fromkeys(wrt, Unread("None"))}
                return
            if missing := [name for name in wrt if gradients.get(name) is None]:
                if len(missing) == len(wrt):
                    raise Unsupported(f"vjp gives no gradient for {missing[0]}")
                wrt = [name for name in wrt if name not in missing]
            yield reply({name: gradients[name] for name in wrt})
            return
        found = backward([tensors[name] for name in wrt], tensors["upstream"])
        if found is None and ":" in request["path"]:
            raise Unsupported("no gradient")
        gradients = dict(zip(wrt, found or [None] * len(wrt), strict=True))
        yield reply(gradients) | {"attached": found is not None}

    def forward(self, request: Message, tensors: Mapping[str, Any]) -> tuple[Any, Backward]:
        try:
            function = self.kernel or resolve(request["path"])
        except (AttributeError, ImportError):
            if request["older"] and ":" not in request["path"]:
                raise Unsupported(f"this version has no {request['path']}") from None
            raise
        names = [name for name in tensors if name != "upstream"]
        template, layer = (request["args"], request["kwargs"]), request["layer"]

        def call(*inputs: Any) -> Any:
            args, kwargs = filled(template, {name: inputs[i] for i, name in enumerate(names)})
            return function(**kwargs)(*args) if layer else function(*args, **kwargs)

        inputs: Sequence[Any] = [tensors[name] for name in names]
        if self.graph is None:
            out = call(*inputs)
            return out, partial(self.runtime.gradients, out)
        forms = [(n, x.dtype, x.shape, x.strides, x.offset) for n, x in request["tensors"].items()]
        rest = [request[key] for key in ("path", "wrt", "threads")]
        return self.graph(call, inputs, repr([template, forms, rest]))

    def described(self, value: Any, most: int) -> Tensor | Unread | None:
        """Read a result, unless it is no tensor or has more than `most` elements."""
        if value is None:
            return None
        shape = None
        try:
            if hasattr(value, "shape") and prod(shape := tuple(map(int, value.shape))) > most:
                return Unread("too large to read", shape)
            kind = f"{type(value).__module__}.{type(value).__name__}"
            return self.runtime.read(value) or Unread(kind)
        except Exception as error:
            # The call itself went through, so this must not pass for a refusal.
            return Unread(f"a tensor that cannot be read ({type(error).__name__})", shape)


def declines(error: BaseException, users_own: bool, older: bool) -> bool:
    """Whether an error only says that the backend does not offer the call."""
    if users_own and isinstance(error, NotImplementedError):
        return not NO_BACKWARD.search(text_of(error))
    if older and isinstance(error, TypeError):
        return OTHER_SIGNATURE.search(text_of(error)) is not None
    return isinstance(error, Unsupported)


def text_of(error: BaseException) -> str:
    """Return an error's message, with any byte that is not UTF-8 written as an escape."""
    return str(error).encode(errors="backslashreplace").decode()


def located(text: str, error: BaseException) -> str:
    """With the innermost line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "-packages" not in f.filename and f.filename != __file__]
    if not own:
        return text
    name, _, rest = text.partition(":")
    return f"{name} in {Path(own[-1].filename).name}, line {own[-1].lineno}:{rest}"


def differs(after: Tensor | None, before: Tensor) -> bool:
    same_shape = after is not None and after.data.shape == before.data.shape
    return not (after and same_shape and after.data.tobytes() == before.data.tobytes())


def by_name(returned: Any, names: list[str]) -> Mapping[str, Any]:
    """A vjp returns a dict, a tuple in the order of the differentiable arguments, or just one."""
    if isinstance(returned, Mapping):
        lists = {n: each for n, each in returned.items() if isinstance(each, tuple | list)}
        returned = {name: each for name, each in returned.items() if name not in lists}
        returned |= {f"{n}_{i}": item for n in lists for i, item in enumerate(lists[n])}
        if unknown := set(returned) - set(names):
            raise TypeError(f"vjp returned {sorted(unknown)}, but the gradients are {names}")
        return dict(returned)
    return dict(
        zip(names, returned if isinstance(returned, tuple | list) else [returned], strict=False)
    )


def filled(value: Any, tensors: Mapping[str, Any]) -> Any:
    if isinstance(value, Ref):
        return tensors[value.name]
    if isinstance(value, Named):
        return resolve(value.path)
    if isinstance(value, list | tuple):
        return type(value)(filled(item, tensors) for item in value)
    if isinstance(value, dict):
        return {key: filled(item, tensors) for key, item in value.items()}
    return value


@cache
def resolve(path: str) -> Callable[..., Any]:
    module, _, attributes = path.partition(":" if ":" in path else ".")
    function: Any = reduce(getattr, attributes.split("."), import_module(module))
    return function  # type: ignore[no-any-return]
