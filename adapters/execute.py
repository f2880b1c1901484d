"""Make one native call, and its backward pass, with a runtime."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from importlib import import_module
from math import prod
from typing import Any

import numpy as np

from . import devices
from .derivatives import HALF_DONE, NO_DERIVATIVE
from .errors import (
    NO_BACKWARD,
    declines,
    located,
    text_of,
    without_listing,
)
from .memory import dirty_memory
from .messages import Forecast, NoResult, Reply, Request, Returned
from .native import UPDATED, NotRun, Unsupported, named_results
from .parameters import holding, reachable_tensors
from .runtime import Backward, Runtime, SharedCall, Vjp
from .wire import LARGE, TOO_LARGE, Named, Ref, Tensor, Unread, raw


@dataclass(frozen=True)
class Executor:
    """Answers each request with one reply for the forward pass, and then one for the backward.

    The second comes only if the request has upstream gradients that fit the first's outputs.
    """

    runtime: Runtime
    device: str = "cpu"
    kernel: Callable[..., Any] | None = None
    """A user's function, which takes the place of every call's path."""
    kernel_vjp: Callable[..., Any] | None = None
    """The user's own backward pass, which takes the place of autograd."""
    graph_mode: Vjp | None = None
    framework: str = "numpy"
    no_kernel: str = ""
    """See `Mode.no_kernel`."""

    def run(self, request: Request | Forecast) -> Iterator[Reply]:
        if isinstance(request, Forecast):
            # Whatever goes wrong here is met again, and judged, when the calls come.
            with suppress(Exception):
                self.share(request.requests)
            yield Returned({}, [])
            return
        try:
            with dirty_memory(request.dirty), self.runtime.calling(request.call.x64):
                yield from self.passes(request)
        except NotRun as reason:
            yield NoResult("skipped", str(reason))
        except (Exception, SystemExit) as error:
            reply = self.failure(error, request)
            yield reply if self.device == "cpu" else devices.settled(self.runtime, reply)

    def share(self, requests: Sequence[Request]) -> None:
        def call(request: Request) -> SharedCall:
            return SharedCall(
                self.function(request, request.wrt, list(request.tensors)),
                lambda: list(self.loaded(request.tensors, request.shared)[1].values()),
                [list(request.tensors).index(name) for name in request.wrt],
                request.key,
            )

        mode: Any = self.graph_mode
        self.runtime.set_threads(requests[0].threads or 1)
        mode.share(list(map(call, requests)))

    def failure(self, error: BaseException, request: Request) -> NoResult:
        users_own = self.kernel is not None or request.call.of_another_package
        older = request.older and not users_own
        no_kernel = (older or self.device != "cpu") and self.lacks_kernel(error)
        no_kernel |= bool(self.no_kernel and re.search(self.no_kernel, text_of(error)))
        no_derivative = request.call.driver and NO_DERIVATIVE.search(text_of(error))
        if no_kernel or no_derivative or declines(error, users_own, older):
            reason = " ".join(without_listing(text_of(error)).split())[:160] or type(error).__name__
            spoilt = bool(no_derivative and HALF_DONE.search(text_of(error)))
            return NoResult("unsupported", reason, no_kernel and not users_own, spoilt)
        text = f"{type(error).__name__}: {without_listing(text_of(error))}".strip()
        return NoResult("error", located(text, error) if users_own else text)

    def lacks_kernel(self, error: BaseException) -> bool:
        lacks = isinstance(error, Exception) and self.runtime.lacks_kernel(error)
        return lacks and not NO_BACKWARD.search(text_of(error))

    def passes(self, request: Request) -> Iterator[Reply]:
        runtime, sent = self.runtime, request.tensors | request.upstreams
        if request.threads:
            runtime.set_threads(request.threads)
        if request.dirty and self.device != "cpu":
            runtime.dirty_device()
        storage, tensors = self.loaded(sent, request.shared)
        held = {name: self.parameters[path] for name, path in request.call.held.items()}
        with holding(held, tensors):
            yield from self.replies(request, storage, tensors | held)

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """The tensors that a user's kernel holds, as they were before its first call."""
        assert self.kernel is not None
        return reachable_tensors(self.framework, self.kernel)

    def replies(
        self, request: Request, storage: Mapping[str, Any], tensors: dict[str, Any]
    ) -> Iterator[Reply]:
        runtime, sent, form = self.runtime, request.tensors | request.upstreams, request.call.form
        upstreams, mutates = [tensors.pop(name) for name in request.upstreams], request.call.mutates

        def returned(outputs: Mapping[str, Any]) -> Returned:
            runtime.synchronize()
            own = {n: runtime.fetch(storage[n]) for n in sent if n not in request.shared}
            results = {name: runtime.fetch(x) for name, x in outputs.items()}
            runtime.synchronize()
            mutated = [n for n, x in own.items() if self.has_changed(x, sent[n], n in mutates)]
            read = {name: self.described(x, request.most_elements) for name, x in results.items()}
            return Returned(read, mutated)

        own_vjp = resolve(request.call.vjp) if request.call.vjp else self.kernel_vjp
        out, backward = self.forward(request, tensors, [] if own_vjp else request.wrt)
        outputs = form.named(out) if form and not request.call.driver else named_results(out)
        for name in request.updates if request.call.rereads else ():
            if sent[name].strides is not None:
                tensors[name] = runtime.view(storage[name], sent[name])
        first = returned(outputs | {UPDATED + n: tensors[n] for n in request.updates})
        first.length = len(out) if isinstance(out, tuple | list) else None
        results = [first.outputs[name] for name in outputs]
        first.more = 0 < len(upstreams) <= len(results) and all(
            isinstance(y, Tensor) and (y.shape, y.dtype) == (upstream.shape, upstream.dtype)
            for y, upstream in zip(results, request.upstreams.values(), strict=False)
        )
        yield first
        if first.more and own_vjp:
            # A vjp is a function of the arguments as they were before the call.
            _, restored = self.loaded(
                {n: x for n, x in request.tensors.items() if n in mutates}, {}
            )
            yield returned(own_gradients(own_vjp, request, tensors | restored, upstreams))
        elif first.more:
            found = backward(upstreams)
            if found is None and request.call.of_another_package:
                raise Unsupported("no gradient")
            gradients = dict(zip(request.wrt, found or [None] * len(request.wrt), strict=True))
            detached = (n for n in list(outputs)[: len(upstreams)] if is_detached(outputs[n]))
            yield replace(returned(gradients), attached=found is not None, detached=tuple(detached))

    def loaded(
        self, sent: Mapping[str, Tensor], shared: Mapping[str, str]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the storage of each tensor, and the tensor itself."""
        storage = {name: self.runtime.load(x.data, x.dtype) for name, x in sent.items()}
        storage |= {name: storage[owner] for name, owner in shared.items()}
        return storage, {
            name: storage[name] if x.strides is None else self.runtime.view(storage[name], x)
            for name, x in sent.items()
        }

    def has_changed(self, storage: Any, before: Tensor, writable: bool) -> bool:
        """Of a tensor that may be overwritten, only the memory around a view must stay the same."""
        if not writable:
            return differs(self.runtime.read(storage), before)
        if before.strides is None:
            return False
        after, places = self.runtime.read(storage), places_of(before)
        return after is None or (
            np.delete(after.data, places).tobytes() != np.delete(before.data, places).tobytes()
        )

    def forward(
        self, request: Request, tensors: Mapping[str, Any], wrt: Sequence[str]
    ) -> tuple[Any, Backward]:
        names, key = list(tensors), request.key if self.graph_mode else ""
        function, vjp = self.function(request, wrt, names), self.graph_mode or self.runtime.vjp
        return vjp(function, list(tensors.values()), [names.index(name) for name in wrt], key)

    def function(
        self, request: Request, wrt: Sequence[str], names: Sequence[str]
    ) -> Callable[..., Any]:
        """Return the call as a function of the tensors with these names."""
        call = request.call
        try:
            function = self.kernel or resolve(call.path)
        except (AttributeError, ImportError):
            if request.older and not call.of_another_package:
                raise Unsupported(f"this version has no {call.path}") from None
            raise
        if call.wrapper:
            function = defined(call.wrapper, call.path.partition(".")[0])[call.wrapper_name]
        # A compiler cannot trace the import that finding a `Named` takes.
        template, layer = filled((call.args, call.kwargs), None), call.layer

        def on_tensors(*inputs: Any) -> Any:
            given = dict(zip(names, inputs, strict=True))
            if (driver := call.driver) is None:
                return called(given)
            return defined(driver.source, self.framework)[driver.name](
                lambda *xs: called(given | dict(zip(driver.inputs, xs, strict=True))),
                *([given[name] for name in group] for group in driver.tensors),
            )

        def called(given: dict[str, Any]) -> Any:
            given |= {n: self.runtime.writable(given[n]) for n in wrt if n in call.mutates}
            args, kwargs = filled(template, given)
            histories = [getattr(given[n], "grad_fn", None) for n in wrt if n in call.mutates]
            out = function(**kwargs)(*args) if layer else function(*args, **kwargs)
            # Attention returns None in place of the weights that were not asked for.
            if isinstance(out, tuple) and out[1:] and out[-1] is None and not call.form:
                out = out[:-1]
            return unrecorded(call.form.arranged(out) if call.form else out, histories)

        return on_tensors

    def described(self, value: Any, most: int) -> Tensor | Unread | None:
        """Read a result, unless it is no tensor or has more than `most` elements."""
        if value is None or isinstance(value, Unread):
            return value
        shape = None
        try:
            if hasattr(value, "shape") and prod(shape := tuple(map(int, value.shape))) > most:
                return Unread(TOO_LARGE, shape)
            kind = f"{type(value).__module__}.{type(value).__name__}"
            return self.runtime.read(value) or Unread(kind)
        except Exception as error:
            # The call itself went through, so this must not be taken for a refusal.
            return Unread(f"a tensor that cannot be read ({type(error).__name__})", shape)


def own_gradients(
    vjp: Callable[..., Any], request: Request, tensors: Mapping[str, Any], upstreams: list[Any]
) -> Mapping[str, Any]:
    """Call a user's own backward pass. It may leave out some gradients, but not all."""
    args, kwargs = filled((request.call.args, request.call.kwargs), tensors)
    upstream = tuple(upstreams) if len(upstreams) > 1 else upstreams[0]
    given = by_name(vjp(upstream, *args, **kwargs), request.gradient_order)
    if all(gradient is None for gradient in given.values()):
        return dict.fromkeys(request.wrt, Unread("None"))
    if not (wanted := {name: given[name] for name in request.wrt if given.get(name) is not None}):
        raise Unsupported(f"vjp gives no gradient for {request.wrt[0]}")
    return wanted


def unrecorded(out: Any, histories: Sequence[Any]) -> Any:
    """Detach each result that is an argument which was overwritten behind autograd's back.

    A Triton kernel does that. The result still has the argument's history, and no gradient.
    """
    if not any(histories):
        return out
    if isinstance(out, tuple | list):
        return tuple(unrecorded(each, histories) for each in out)
    base = out if getattr(out, "_base", None) is None else out._base
    history, step = getattr(base, "grad_fn", None), getattr(out, "grad_fn", None)
    while base is not out and step is not None and step is not history:
        # An `autograd.Function` that returns a view of its argument has a backward pass of its own.
        if hasattr(step, "_forward_cls"):
            return out
        step = step.next_functions[0][0] if step.next_functions else None
    return out.detach() if history and any(history is each for each in histories) else out


def is_detached(x: Any) -> bool:
    return bool(getattr(x, "stop_gradient", False) or not getattr(x, "requires_grad", True))


def differs(after: Tensor | None, before: Tensor) -> bool:
    same_shape = after is not None and after.data.shape == before.data.shape
    if not (after and same_shape):
        return True
    if before.data.nbytes < LARGE:
        return after.data.tobytes() != before.data.tobytes()
    new, old = raw(after.data), raw(before.data)
    starts = range(0, max(new.size, old.size), LARGE)
    return any(new[at : at + LARGE].tobytes() != old[at : at + LARGE].tobytes() for at in starts)


def places_of(view: Tensor) -> Any:
    """Return the index in its storage of each element of a view."""
    axes = (np.arange(n) * step for n, step in zip(view.shape, view.strides or (), strict=True))
    return np.ravel(reduce(np.add.outer, axes, np.array(view.offset)))


def by_name(returned: Any, names: list[str]) -> Mapping[str, Any]:
    """Name what a vjp returns: a dict, a tuple in the order of `names`, or one gradient."""
    if isinstance(returned, Mapping):
        lists = {n: each for n, each in returned.items() if isinstance(each, tuple | list)}
        returned = {name: each for name, each in returned.items() if name not in lists}
        returned |= {f"{n}_{i}": item for n in lists for i, item in enumerate(lists[n])}
        if unknown := set(returned) - set(names):
            raise TypeError(f"vjp returned {sorted(unknown)}, but the gradients are {names}")
        return dict(returned)
    return dict(zip(names, flattened(returned), strict=False))


def flattened(value: Any) -> list[Any]:
    if not isinstance(value, tuple | list):
        return [value]
    return [item for each in value for item in flattened(each)]


def filled(value: Any, tensors: Mapping[str, Any] | None) -> Any:
    """Replace each `Named` by its object and, if there are `tensors`, each `Ref` by its tensor."""
    if isinstance(value, Ref):
        return value if tensors is None else tensors[value.name]
    if isinstance(value, Named):
        return resolve(value.path)
    if isinstance(value, list | tuple):
        return type(value)(filled(item, tensors) for item in value)
    if isinstance(value, dict):
        return {key: filled(item, tensors) for key, item in value.items()}
    return value


@cache
def defined(source: str, framework: str) -> dict[str, Any]:
    """Run a binding's wrapper once, and return the names that it defines."""
    names: dict[str, Any] = {framework: import_module(framework)}
    exec(source, names)
    return names


@cache
def resolve(path: str) -> Callable[..., Any]:
    module, _, attributes = path.partition(":" if ":" in path else ".")
    function: Any = reduce(getattr, filter(None, attributes.split(".")), import_module(module))
    return function  # type: ignore[no-any-return]
