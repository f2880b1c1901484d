"""What each kind of ledger effect excuses, on an operator whose bounds are written out here."""

from dataclasses import replace

import numpy as np
from packaging.specifiers import SpecifierSet

from opdiff._kernel import prepared
from opdiff.adapters.native import Arithmetic
from opdiff.cases import catalogue
from opdiff.engine.backends.kernels import Kernel
from opdiff.engine.case import Case
from opdiff.engine.ledger import Effect, Entry
from opdiff.engine.ledger_matching import fits
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case
from opdiff.reference.bounds.expected import Expected, Residual, Total

X = np.float32([1, 2, 3, 4])
ONES, LARGEST = np.ones(4), np.finfo("float32").max


def around(value, p, **more):
    """The bound is one roundoff of the arithmetic: about 1e-7, or 1e-3 for tf32."""
    value = np.asarray(value, np.float64)
    return Expected(value, p.unit * abs(value), np.zeros(value.shape, np.uint8), 1.0, **more)


def doubled(call):
    return {name: around(2 * each.value, call.p) for name, each in call.expect().items()}


def plus_10(call):
    return {name: around(each.value + 10, call.p) for name, each in call.expect().items()}


def shorter(call):
    return {"out": around([0], call.p)}


def square_less_input(out, input):
    return out * out - input


def square_less_one(out):
    return out * out - 1


def any_root(p, function=square_less_input):
    holds = Residual("0", lambda out: 0 * out, np.array(0.01), 1.0)
    residuals = holds, Residual("out² − input", function, np.array(0.01), 1.0)
    return replace(around(X, p, residuals=residuals), error=np.full(4, np.inf))


def root_of_one(call):
    return {"out": any_root(call.p, square_less_one)}


IDENTITY = replace(
    catalogue.load("exp"),
    bound=lambda p, input: around(input, p),
    gradient=lambda p, upstream, input: {"input": around(upstream, p)},
    elementwise=False,
    models=lambda: {each.__name__: each for each in (doubled, plus_10, shorter, root_of_one)},
)


def entry(id="id", kind="value", **effect):
    category = "precision" if "precision" in effect else "bug"
    scope = ("exp",), "torch", SpecifierSet(), ("cpu",), "forward", (kind,), category
    return Entry(id, *scope, ({},), Effect(**effect) if effect else None, "", "", None, None)


def judged(entries, out, gradient=None, op=IDENTITY):
    """Return the ids of the entries that explain something, and the messages that are left."""
    case = Case("exp", "float32", "forward", {"input": X})
    if gradient is not None:
        case = replace(case, upstream=np.ones(4, "float32"), wrt=("input",))
    options = {"vjp": lambda upstream, input: np.float32(gradient), "isolate": False}
    with prepared("exp", lambda input: np.asarray(out, "float32"), **options) as (_, backend, _):
        verdict = run_case(Oracle(op, case), backend, entries)
    known = {each.id: problem.message.partition(",")[0] for problem, each in verdict.known}
    return known, [problem.message.partition(",")[0] for problem in verdict.problems]


def test_a_cap_holds_for_the_finite_part_of_a_complex_number():
    right = np.array([complex(np.nan, 1e-40), complex(np.inf, 1), complex(np.inf, 1), np.nan])
    got = np.array([complex(np.nan, 0), complex(np.inf, 2), complex(-np.inf, 1), 0])
    expected = Expected(right, np.zeros(4), np.zeros(4, np.uint8), 1.0)
    with np.errstate(all="ignore"):
        assert fits(Effect(absolute=1e-34), got, expected).tolist() == [True, False, False, False]


def test_lost_precision_excuses_small_errors_and_no_other_kind_of_problem():
    lost = [entry(precision="tf32")]
    assert judged(lost, [1.0005, 2, 3, 4]) == ({"id": "out[0] = 1.0005"}, [])
    assert judged(lost, [1.0005, 2, 3, 5]) == ({"id": "out[0] = 1.0005"}, ["out[3] = 5.0"])
    assert judged(lost, [1, 2, 3, 5]) == ({}, ["out[3] = 5.0"])
    assert judged([entry(kind="shape", precision="tf32")], [1])[1]
    assert not judged([entry(kind="shape")], [1])[1]


def test_a_model_excuses_its_own_values_in_either_pass():
    modelled = [entry(model="doubled"), entry("other", gives=(0,))]
    assert judged(modelled, [2, 2, 6, 4]) == ({"id": "out[0] = 2.0"}, [])
    assert judged(modelled, [2, 12, 3, 4]) == ({"id": "out[0] = 2.0"}, ["out[1] = 12.0"])
    assert judged(modelled, [1, 12, 3, 4]) == ({}, ["out[1] = 12.0"])
    assert judged(modelled, X, [2, 1, 1, 7]) == (
        {"id": "grad_input[0] = 2.0"},
        ["grad_input[3] = 7.0"],
    )
    assert judged([entry(model="shorter")], [0, 2, 3, 4]) == ({}, ["out[0] = 0.0"])


def test_a_model_and_a_value_of_one_entry_both_count():
    assert judged([entry(model="doubled", gives=(0,))], [0, 4, 3, 4])[1] == []
    assert judged([entry(model="doubled", gives=(0,))], [0, 0, 0, 0])[1] == []


def test_defects_that_meet_in_one_element_are_excused_together():
    both = [entry("a", model="doubled"), entry("b", model="plus_10")]
    assert judged(both, [22, 2, 3, 4]) == ({"a": "out[0] = 22.0", "b": "out[0] = 22.0"}, [])
    assert judged(both[:1], [22, 2, 3, 4])[1]
    with_lost_precision = [entry("a", model="doubled"), entry("b", precision="tf32")]
    assert judged(with_lost_precision, [2.001, 2, 3, 4])[1] == []
    assert judged(with_lost_precision[:1], [2.001, 2, 3, 4])[1]


def test_the_largest_number_is_excused_with_either_sign():
    largest = [entry(gives=("largest",))]
    assert judged(largest, [LARGEST, -LARGEST, 3, 4])[1] == []
    assert judged(largest, [1, 1, 3, 4])[1]


def test_a_residual_is_excused_only_as_a_whole():
    root = replace(IDENTITY, bound=lambda p, input: any_root(p))
    assert judged([], -np.sqrt(X), op=root) == ({}, [])
    assert judged([entry(gives=(0,))], [0, 0, 0, 0], op=root)[1] == []
    assert judged([entry(gives=(0,))], [0, 0, 0, 9], op=root)[1]
    assert judged([entry(model="root_of_one")], [1, -1, 1, 1], op=root)[1] == []
    assert judged([entry(model="root_of_one")], [1, -1, 1, 9], op=root)[1]
    # The gradient's problem is about single elements, whatever is wrong with the output.
    assert "grad_input[1] = 7.0" in judged([entry(gives=(0,))], [0] * 4, [0, 7, 1, 1], root)[1]
    assert judged([entry(gives=(0,))], [0] * 4, [0, 1, 1, 1], root)[1] == []


def test_a_wrong_sum_is_excused_only_through_the_elements_of_its_group():
    def gradient(p, upstream, input):
        total = Total({"input": np.array([0, 0, 1, 1])}, np.full(2, 2.0), np.full(2, 0.01))
        return {"input": replace(around(upstream, p, total=total), error=ONES)}

    shared = replace(IDENTITY, gradient=gradient)
    zeros = [entry(gives=(0,))]
    assert judged([], X, [2, 0, 1, 1], shared) == ({}, [])
    assert judged(zeros, X, [0, 0, 1, 1], shared) == (
        {"id": "grad_input[0] + grad_input[1] = 0.0"},
        [],
    )
    assert judged(zeros, X, [0, 0, 2, 2], shared)[1]
    assert judged(zeros, [0, 2, 3, 4], [2, 2, 1, 1], shared)[1]
    assert judged([entry(gives=(9,))], X, [9, 1, 1, 1], shared)[1] == []


def test_a_model_is_held_to_the_arithmetic_of_its_own_pass(monkeypatch):
    monkeypatch.setattr(Kernel, "arithmetic", lambda *_: Arithmetic("tf32", forward_only=True))
    modelled = [entry(model="doubled")]
    assert judged(modelled, [2.001, 2, 3, 4])[1] == []
    assert judged(modelled, X, [2.001, 1, 1, 1])[1]


def test_an_entry_without_an_effect_takes_what_a_model_leaves():
    known, left = judged([entry("a", model="doubled"), entry("b")], [2, 9, 3, 4])
    assert (list(known), left) == (["a", "b"], [])


def test_an_elementwise_operator_may_have_nothing_excused():
    elementwise = replace(IDENTITY, elementwise=True)
    assert judged([entry(gives=(0,))], [9, 2, 3, 4], op=elementwise) == ({}, ["out[0] = 9.0"])
