"""Forward-mode and second derivatives of a call, as source that a worker and a script both run.

Each is composed of a framework's own `gradients(f, xs, us)` and `tangents(f, xs, ts)`. There `f`
returns a list, `xs` are its inputs, `ts` their tangents, and `us` the cotangents of its outputs.
A fourth argument of `gradients` says that they will be differentiated backward again.
"""

import re
from collections.abc import Mapping

from .native import Unsupported

NO_FORWARD_MODE = "no forward mode"
COTANGENT_STEP = -0.5
"""In forward over backward, the tangent of each cotangent is this multiple of it."""
COMPOSITIONS = {
    "tangent": "tangents(f, xs, ts)",
    "forward_twice": "nested_tangents(lambda *a: nested_tangents(f, a, ts), xs, ts)",
    "backward_twice": "gradients(lambda *a: gradients(f, a[:n], a[n:], True), xs + us, ts)",
    "backward_over_forward": "gradients(lambda *a: tangents(f, a[:n], a[n:]), xs + ts, us)",
    "forward_over_backward": (
        "tangents(\n"
        "        lambda *a: gradients(f, a[:n], a[n:]),\n"
        "        xs + us,\n"
        f"        ts + [{COTANGENT_STEP} * u for u in us],\n"
        "    )"
    ),
}
DRIVER = """\
def {form}(call, xs, ts, us):
    def f(*xs):
        out = call(*xs)
        return list(out[: len(us)]) if isinstance(out, (tuple, list)) else [out]

    n = len(xs)
    found = {composition}
    return found[0] if len(found) == 1 else tuple(found)"""

NO_DERIVATIVE = re.compile(
    r"forward AD with .* does not support|derivative for .* is not implemented"
    r"|must implement the jvp|must override the setup_context|marked with @once_differentiable"
    r"|mutate a captured Tensor|doesn't have any grad|is not registered"
    r"|grad only support|\(Unimplemented\)|can't apply forward-mode autodiff"
    r"|Double backward is unsupported"
)
"""What the frameworks say of a derivative that they do not offer."""
HALF_DONE = re.compile(r"grad only support|is not registered|\(Unimplemented\)")
"""Paddle says these in the middle of a pass, whose leftovers then spoil its next gradient."""


def driver(primitives: Mapping[str, str], form: str) -> str:
    """Return source that ends in the function for this form, or raise `Unsupported`."""
    composition = COMPOSITIONS[form]
    needed = dict.fromkeys(re.findall(r"(\w*(?:gradients|tangents))\(", composition))
    if needed.keys() - primitives.keys():
        raise Unsupported(NO_FORWARD_MODE if primitives else "no autograd")
    own = DRIVER.format(form=form, composition=composition)
    own = own if "[:n]" in composition else own.replace("    n = len(xs)\n", "")
    return "\n\n\n".join([*(primitives[name] for name in needed), own])
