"""Kernels on JAX's arrays.

They run in another process, since JAX starts threads, and other tests fork this one.
"""

import json
import subprocess
import sys

import pytest

PROGRAM = """
import json, os, subprocess, sys
import jax, jax.numpy as jnp, numpy as np
import opdiff

def summary(op, fn, *args, **options):
    result = opdiff.check(op, fn, args=args, examples=1, **options)
    return {"ok": result.ok, "gradient": bool(result.gradient_resolution), "text": str(result),
            "scripts": [finding.repro for finding in result.findings]}

@jax.custom_vjp
def sine(x):
    return jnp.sin(x)
sine.defvjp(lambda x: (jnp.sin(x), x), lambda x, g: (g * jnp.cos(x) * float(os.environ["SCALE"]),))

values = np.random.default_rng(0).normal(size=(3, 5))
x, tiny = jnp.array(values, "float32"), np.array([1, 2, 3, 1e-39], "float32")
here = {"isolate": False, "tensors": "jax"}
donating = jax.jit(lambda x: -x, donate_argnums=0)
found = {
    "jitted": summary("tanh", jax.jit(jnp.tanh), x.astype("bfloat16")),
    "float64": summary("sin", jnp.sin, values.T, **here),
    "int64": summary("neg", jnp.negative, np.array([2**60 + 1]), **here),
    "indices": summary("argmax", jnp.argmax, x, **here),
    "numpy scalar": summary("neg", lambda x: x * np.float64(-1), x, **here),
    "no rule": summary("neg", lambda x: jnp.array(-np.array(x)), x, **here),
    "gradient": summary("sin", sine, x, **here),
    "flushed": summary("add", jnp.add, tiny, tiny, **here),
    "declared": summary("add", jnp.add, tiny, tiny, flush_subnormals=True, **here),
    "donated": summary("neg", donating, x, checks=["forward"], **here),
    "may donate": summary("neg", donating, x, checks=["forward"], mutates=[0], **here),
}
(script,) = found["gradient"]["scripts"]
for scale in ("1.01", "1"):
    os.environ["SCALE"] = scale
    try:
        exec(script, {})
    except SystemExit as end:
        found["exit with " + scale] = end.code
from opdiff.adapters.process import _idle
(server,) = _idle
tasks = f"/proc/{server.process.pid}/task"
found["threads"] = len(os.listdir(tasks)) if sys.platform == "linux" else 1
found["x64"] = jax.config.jax_enable_x64
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found():
    program = f"import os\nos.environ['SCALE'] = '1.01'\n{PROGRAM}"
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout.splitlines()[-1])


def test_jax_arrays_select_jax_and_a_jitted_function_has_gradients(found):
    assert found["jitted"]["ok"] and found["jitted"]["gradient"], found["jitted"]["text"]


def test_the_process_that_forks_workers_has_no_threads(found):
    assert found["threads"] == 1


@pytest.mark.parametrize("name", ["float64", "int64", "indices", "numpy scalar"])
def test_a_call_has_64_bits_only_if_its_tensors_do(found, name):
    assert found[name]["ok"], found[name]["text"]
    assert not found["x64"]


def test_a_function_that_leaves_jax_has_no_gradient(found):
    assert found["no rule"]["ok"] and not found["no rule"]["gradient"]


def test_the_script_shows_a_wrong_custom_vjp_until_it_is_mended(found):
    assert "gradient: wrong value" in found["gradient"]["text"]
    assert (found["exit with 1.01"], found["exit with 1"]) == (1, 0)


def test_flushed_subnormals_are_named(found):
    assert "flush_subnormals=True" in found["flushed"]["text"] and found["declared"]["ok"]


def test_a_donated_argument_counts_as_overwritten(found):
    assert 'mutates=["input"]' in found["donated"]["text"] and found["may donate"]["ok"]
