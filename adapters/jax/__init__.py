"""JAX, as the tensors of a user's kernel. It has no bindings, and so is no backend."""

import sys

from ..adapter import Dialect, Switches

X64_VARIABLE = "JAX_ENABLE_X64"
ENABLE_X64 = 'import jax\njax.config.update("jax_enable_x64", True)'

TRACKED_CALL = """\
def call({inputs}):
    out = {source}
    return [jax.tree.leaves(out)[place] for place in {places}], out
_, backward, out = jax.vjp(call, {inputs}, has_aux=True)"""

GRADIENTS = """\
def gradients(f, xs, us, again=False):
    return [x.conj() for x in jax.vjp(f, *xs)[1]([u.conj() for u in us])]"""

TANGENTS = """\
def {name}(f, xs, ts):
    return jax.jvp(f, list(xs), list(ts))[1]"""

DIALECT = Dialect(
    imports=("import jax", "import jax.numpy as jnp"),
    tensor="jnp.array({array})",
    cast='{tensor}.astype("{dtype}")',
    from_bits='{tensor}.view("{dtype}")',
    to_float32='{tensor}.astype("float32")',
    view="",
    track="",
    tracked_call=TRACKED_CALL,
    gradients="[x.conj() for x in backward([x.conj() for x in [{upstreams}]])]",
    to_numpy="np.array({tensor})",
    is_tensor="isinstance({tensor}, jax.Array)",
    device='jax.config.update("jax_default_device", jax.devices({device!r}.partition(":")[0])[0])',
    synchronize="jax.block_until_ready(out)",
    derivatives={"gradients": GRADIENTS}
    | {name: TANGENTS.format(name=name) for name in ("tangents", "nested_tangents")},
)

# Importing JAX starts no thread. Its first array does, and only a forked child makes one.
SWITCHES = Switches({"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}, imports_before_fork=True)


def has_x64() -> bool:
    """Return whether this process has switched on JAX's 64-bit mode."""
    return "jax" in sys.modules and bool(sys.modules["jax"].config.jax_enable_x64)
