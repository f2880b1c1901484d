from dataclasses import replace
from itertools import islice, zip_longest

import numpy as np
import pytest
from drawing import OPS, drawn

from opdiff.adapters.native import Unsupported
from opdiff.adapters.registry import ADAPTERS
from opdiff.cases import catalogue
from opdiff.engine import generate
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.checks import CHECK, checks_of, variations
from opdiff.engine.coverage import pairs_in
from opdiff.engine.domain import Domain
from opdiff.engine.features import features, word
from opdiff.engine.files.stored import dump_case
from opdiff.engine.generate import Recipe
from opdiff.engine.layouts import LAYOUTS, as_tensor, laid_out
from opdiff.engine.options import Scope
from opdiff.engine.selection import Selection
from opdiff.engine.validation import validate


def test_a_seed_names_the_same_cases_however_many_are_drawn():
    few, many, other = (
        [dump_case(case) for case in drawn("conv2d", "gradient", "float32", count, seed)]
        for count, seed in ((10, 5), (50, 5), (10, 6))
    )
    assert few == many[:10]
    assert not any(case in few for case in other)


@pytest.mark.parametrize("name", [names[-1] for names in catalogue.FAMILIES.values()])
def test_a_recipe_gives_the_same_case_with_hypothesis_and_without(name):
    op = catalogue.load(name)
    cases = [dump_case(case) for _, case in Domain(op).cases("special", op.dtypes[0], 0, 8)]
    assert cases == [dump_case(case) for case in drawn(name, "special", op.dtypes[0], 8)]


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_valid_cases_are_valid_and_broken_ones_are_refused(name):
    op = catalogue.load(name)
    for dtype in (op.dtypes[0], op.dtypes[-1]):
        for check in checks_of(op, dtype):
            cases = drawn(
                name, check, dtype, 2 if CHECK[check].forms else 6, small=check != "forward"
            )
            # Not every call has every form: a random one has no derivative to judge.
            assert len(cases) == 6 or CHECK[check].forms
            for case in cases:
                validate(op, case)
    ways, reached = set(), set()
    for dtype in (
        {op.dtypes[0], op.dtypes[-1], *{"int64"} & {*op.dtypes}} if op.error_inputs else ()
    ):
        ways |= set(variations(op, "invalid", dtype)["broken"])
        recipes = islice(generate.recipes(op, "invalid", dtype, 0, Scope()), 12 * len(ways))
        cases = [case for _, case in Domain(op).drawn(recipes)]
        assert [case.broken for case in cases if op.refusal(case.args) is None] == []
        reached |= {case.broken for case in cases}
    assert reached == ways


def default_cases(op, seed):
    """Yield the valid cases of a default run, taking one from each cell in turn."""
    selection = Selection(seed=seed)

    def cases_of(check, dtype):
        recipes = islice(generate.recipes(op, check, dtype, seed, Scope()), 1000)
        return islice(Domain(op).drawn(recipes), selection.count(op, check, dtype))

    cells = (cases_of(check, dtype) for check, dtype in selection.cells(op) if check != "invalid")
    return (each[1] for turn in zip_longest(*cells) for each in turn if each)


def supported(target, op, case):
    try:
        target.native(op, case)
    except Unsupported:
        return False
    return True


@pytest.mark.parametrize("name", OPS)
@pytest.mark.rotating
def test_a_default_run_reaches_every_pair_that_a_backend_supports_and_every_size(name):
    op = catalogue.load(name)
    dtype = "float32" if "float32" in op.dtypes else op.dtypes[0]
    plain = {key: values[0] for key, values in variations(op, "forward", dtype).items()}
    batch = [Recipe("forward", dtype, {**row, **plain}, "0") for row in op.options.rows]
    one_for_each_row = [generate.redraw(op, recipe) for recipe in batch]
    for row, case in zip(op.options.rows, one_for_each_row, strict=True):
        assert {key: word(value) for key, value in row.items()}.items() <= features(
            op, case
        ).items()

    targets = [Framework(name, "cpu") for name in ADAPTERS]

    def reached_by(case):
        found = features(op, case)
        pairs = {(t, p) for t in targets if supported(t, op, case) for p in pairs_in(op, found)}
        return pairs, {name for name, value in found.items() if value == "true"}

    missing = {"side_over_8", "side_over_256", "threads", *["strided"] * op.takes_tensors}
    missing = missing.union(*(reached_by(case)[0] for case in one_for_each_row))
    for case in default_cases(op, seed=0):
        if not (missing := missing.difference(*reached_by(case))):
            break
    assert missing == set()


def test_a_default_run_has_every_kind_of_data_layout_and_special_value():
    op = catalogue.load("grid_sample")
    for check, key in (("forward", "values"), ("forward", "sizes"), ("layout", "layout")):
        recipes = islice(generate.recipes(op, check, "float32", 0, Scope()), 24)
        assert {r.row[key] for r in recipes} == set(variations(op, check, "float32")[key])
    specials = {
        pair for case in drawn(op.name, "special", "float32", 100) for pair in case.specials()
    }
    kinds = ("nan", "infinity", "negative_zero", "subnormal", "extreme", "empty")
    assert specials >= {(kind, name) for kind in kinds for name in ("input", "grid", "upstream")}


def test_scalars_and_integers_get_special_values_too():
    def scalars(dtype):
        cases = drawn("scatter", "special", dtype, 200)
        return [case.args["src"] for case in cases if "src" not in case.tensors]

    assert np.isnan(scalars("float32")).any()
    assert max(scalars("int64")) > 2**53


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 3, 4, 5)])
def test_a_view_holds_the_array_and_all_around_it_is_poison(layout, shape):
    x = np.arange(np.prod(shape), dtype="float32").reshape(shape)
    if layout == "expanded" and shape:
        x = np.broadcast_to(x[:1], shape).copy()
    storage, view = laid_out(x, layout)
    np.testing.assert_array_equal(view, x, strict=True)
    assert np.isnan(storage[[0, -1]]).all()
    assert np.isfinite(storage).sum() == np.unique(x).size

    sent = as_tensor(x, layout)
    places = sent.offset + sum(i * s for i, s in zip(np.indices(shape), sent.strides, strict=True))
    np.testing.assert_array_equal(sent.data[places], x)
    if len(shape) == 4 and layout != "offset":
        assert not view.flags.c_contiguous


def test_an_error_in_a_strategy_comes_out_as_it_is():
    op = replace(catalogue.load("abs"), sample_inputs=lambda d: d.integer(0, 5) / 0)
    with pytest.raises(ZeroDivisionError):
        list(Domain(op).cases("forward", "float32", 0, 3))
