"""The snapshots under adapters/ describe the installed frameworks."""

import inspect
import json
import runpy
from pathlib import Path

import pytest

from opdiff._record import parameters_of
from opdiff.adapters.binding import CPU_DTYPES
from opdiff.adapters.execute import resolve
from opdiff.adapters.paddle.readers import call_readers
from opdiff.adapters.paddle.signatures import SIGNATURES
from opdiff.adapters.registry import ADAPTERS
from opdiff.cases import catalogue

ROOT = Path(__file__).parents[1]
SCRIPT = runpy.run_path(str(ROOT / "scripts/snapshot.py"))
ADVICE = "run: python scripts/snapshot.py"


def snapshot(framework):
    return json.loads((ROOT / "adapters" / framework / "bindings" / CPU_DTYPES).read_text())


def test_the_signatures_are_those_of_the_installed_paddle():
    def in_order(signatures):
        return {path: list(parameters.items()) for path, parameters in signatures.items()}

    assert in_order(SIGNATURES) == in_order(SCRIPT["paddle_signatures"]()), ADVICE


def test_a_method_that_is_read_has_the_parameters_of_its_function():
    readers, compared = call_readers(parameters_of), 0
    for path in (path for path in readers if path.startswith("paddle.Tensor.")):
        name = path.rpartition(".")[2]
        method, function = getattr(resolve("paddle.Tensor"), name, None), f"paddle.{name[:-1]}"
        if name.endswith("_") and inspect.isfunction(method) and function in SIGNATURES:
            own, usual = (
                [name for name in names if name not in ("name", "out")]
                for names in (inspect.signature(method).parameters, SIGNATURES[function])
            )
            assert own[1:] == usual[1 : len(own)], path
            compared += 1
    assert compared > 20


@pytest.mark.parametrize("framework", ADAPTERS)
def test_every_binding_was_probed_on_the_installed_version(framework):
    stored = snapshot(framework)
    assert stored.pop(SCRIPT["VERSION"]) == SCRIPT["installed_version"](framework), ADVICE
    assert stored.keys() == ADAPTERS[framework].bindings.keys(), ADVICE


@pytest.mark.parametrize("framework", ADAPTERS)
def test_probing_one_operator_of_each_family_gives_the_stored_types(framework):
    names = {catalogue.FAMILY_OF[name]: name for name in ADAPTERS[framework].bindings}.values()
    stored, found = snapshot(framework), SCRIPT["probed"](framework, names)
    assert found["cpu_dtypes.json"] == {name: stored[name] for name in names}, ADVICE
    assert found["writes.json"] == {n: ADAPTERS[framework].writes[n] for n in names}, ADVICE


def test_each_required_parameter_has_a_name_in_paddle():
    for op, binding in ADAPTERS["paddle"].bindings.items():
        required = [name for name, p in parameters_of(op).items() if p.default is p.empty]
        if binding.is_function:
            native = {binding.rename.get(name, name) for name in required}
            assert native <= SIGNATURES[binding.path].keys(), f"{op} needs a `rename`"
