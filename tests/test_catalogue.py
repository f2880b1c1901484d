"""Each operator has all its parts. docs/extending.md lists them."""

import runpy
from pathlib import Path

import pytest
from drawing import OPS
from kernels import CORRECT, FAULTY

from opdiff import reference
from opdiff.adapters.registry import ADAPTERS
from opdiff.cases import catalogue
from opdiff.engine.errors import UsageError

HOLDERS = {
    "reference": set(reference.__all__),
    "its spec's known_values": {name for name in OPS if catalogue.load(name).known_values},
    "its explainer's trace": {name for name in OPS if catalogue.load(name).explainer.trace},
    "adapters/torch/bindings": set(ADAPTERS["torch"].bindings),
    "benchmarks/kernels, a correct one": {kernel.op for kernel in CORRECT},
    "benchmarks/kernels, a faulty one": {kernel.op for kernel in FAULTY},
}


@pytest.mark.parametrize("name", OPS)
def test_an_operator_is_whole(name):
    missing = [place for place, names in HOLDERS.items() if name not in names]
    assert not missing, f"add {name} to: {'; '.join(missing)}"


@pytest.mark.parametrize("name", OPS)
def test_no_two_parameters_differ_only_in_letter_case(name):
    parameters = catalogue.load(name).parameters
    assert len(set(map(str.lower, parameters))) == len(parameters)


def test_the_catalogue_names_all_that_there_is():
    assert set().union(*HOLDERS.values(), ADAPTERS["paddle"].bindings) == set(OPS)


def test_a_name_without_a_definition_says_where_one_belongs(monkeypatch):
    monkeypatch.setitem(catalogue.FAMILY_OF, "versine", "unary")
    with pytest.raises(UsageError, match="the index names versine, which has no spec"):
        catalogue.load("versine")


def test_the_index_and_the_references_exports_follow_from_the_specs():
    derived = runpy.run_path(str(Path(__file__).parents[1] / "scripts/update.py"))["derived_files"]
    for path, text in derived().items():
        assert path.read_text(encoding="utf-8") == text, "run: python scripts/update.py"


@pytest.mark.parametrize("name", OPS)
def test_an_operator_states_its_bound(name):
    assert all(line.partition(": ")[2] for line in catalogue.load(name).info.formula)
