"""Sums of float16 data have the range of float32, and a run draws calls that need it."""

import numpy as np
import pytest
from packaging.specifiers import SpecifierSet

import opdiff
from opdiff import reference
from opdiff._kernel import prepared
from opdiff.cases import catalogue
from opdiff.engine.case import Case
from opdiff.engine.domain import Domain
from opdiff.engine.extra.overflowing_sums import stressed
from opdiff.engine.judge import right_elements
from opdiff.engine.ledger import Effect, Entry
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case
from opdiff.reference.bounds.precision import Precision

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def full(shape, value):
    return np.full(shape, value, np.float16)


def alternating(length, value):
    return full(length, value) * np.resize(np.array([1, -1], np.float16), length)


def allows(op, args, answer, accumulate=None):
    expected = catalogue.load(op).expected(Precision.of("float16", accumulate), args)["out"]
    return right_elements(np.full(expected.value.shape, answer), expected).ravel()[0]


ORDINARY_RESULTS = [
    ("nll_loss", {"input": full((10_000, 1), -8), "target": np.zeros(10_000, np.int64)}, 8),
    ("l1_loss", {"input": full(70_000, 1), "target": full(70_000, 0)}, 1),
    ("mean", {"input": full(300, 300)}, 300),
    ("var", {"input": alternating(4096, 8), "correction": 0}, 64),
    ("std", {"input": alternating(2, 300), "correction": 0}, 300),
    ("sum", {"input": alternating(1001, 300)}, 300),
    ("prod", {"input": np.array([256, 256, 2**-8], np.float16)}, 256),
    ("dot", {"input": alternating(1001, 16), "tensor": full(1001, 16)}, 256),
    ("logsumexp", {"input": full(2**16, 0), "dim": 0}, 16 * np.log(2)),
    ("layer_norm", {"input": alternating(8, 300), "normalized_shape": [8]}, 1),
    ("rms_norm", {"input": full(8, 300), "normalized_shape": [8]}, 1),
    ("normalize", {"input": full((1, 4), 300)}, 0.5),
    ("cosine_similarity", {"x1": full((1, 4), 300), "x2": full((1, 4), 300)}, 1),
    ("cdist", {"x1": full((1, 4), 300), "x2": full((1, 4), 0)}, 600),
    ("avg_pool1d", {"input": full((1, 1, 300), 300), "kernel_size": 300}, 300),
    ("lp_pool1d", {"input": full((1, 1, 4), 300), "norm_type": 2, "kernel_size": 4}, 600),
    (
        "scaled_dot_product_attention",
        {"query": full((1, 1), 0), "key": full((300, 1), 0), "value": full((300, 1), 300)},
        300,
    ),
]


@pytest.mark.parametrize(("op", "args", "right"), ORDINARY_RESULTS, ids=lambda x: str(x)[:20])
def test_a_sum_may_overflow_only_if_it_is_declared_to_be_float16(op, args, right):
    assert allows(op, args, right)
    assert not allows(op, args, np.inf) and not allows(op, args, np.nan)
    assert allows(op, args, np.inf, "own")


def test_the_squares_of_a_norm_may_not_underflow():
    args = {"x1": full((1, 4), 2**-14), "x2": full((1, 4), 0)}
    assert allows("cdist", args, 2**-13) and not allows("cdist", args, 0.0)
    assert allows("cdist", args, 0.0, "own")


def test_a_single_product_may_still_overflow():
    assert allows("dot", {"input": alternating(2, 300), "tensor": full(2, 300)}, np.nan)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_a_count_of_differences_admits_no_neighbour(dtype):
    count = 2000 if dtype == np.float16 else 5000
    args = {"x1": np.ones((1, count), dtype), "x2": np.zeros((1, count), dtype), "p": 0}
    expected = catalogue.load("cdist").expected(Precision.of(np.dtype(dtype).name), args)["out"]
    assert expected.value == count and expected.error < 1


def test_an_integer_mean_whose_sum_overflows_is_wrapped_or_exact_and_nothing_else():
    one = np.array([100], np.int8)
    args = {"input": one, "dim": 0, "index": np.array([0]), "src": one, "reduce": "mean"}
    expected = catalogue.load("scatter_reduce").expected(Precision.of("int8"), args)["out"]
    allowed = [n for n in range(-128, 128) if right_elements(np.array([n], np.int8), expected)]
    assert allowed == [-28, 100]


@pytest.mark.parametrize("seed", range(5))
def test_every_seed_draws_a_mean_loss_whose_sum_and_count_overflow(seed):
    domain = Domain(catalogue.load("nll_loss"))
    calls = [case.args for _, case in domain.drawn(stressed(domain, seed, ["forward"]))]
    means = [args for args in calls if "reduction" not in args and "weight" not in args]
    assert any(abs(reference.nll_loss(**args, reduction="sum")) > 65_504 for args in means)
    assert any(args["target"].size > 65_504 for args in means)


def mean_loss(total_type):
    def nll_loss(input, target, ignore_index=-100):
        total = reference.nll_loss(input, target, ignore_index=ignore_index, reduction="sum")
        mean = np.float32(total_type(total)) / np.float32((target != ignore_index).sum())
        return np.asarray(mean, np.float16)

    return nll_loss


def test_check_finds_a_mean_whose_sum_is_rounded_to_float16_first():
    options = {"dtypes": ["float16"], "checks": ["forward"], "examples": 1, "isolate": False}
    assert not opdiff.check("nll_loss", mean_loss(np.float32), **options).findings
    result = opdiff.check("nll_loss", mean_loss(np.float16), **options)
    assert ["inf, expected" in finding.message for finding in result.findings] == [True]
    assert "leaves the range of float16" in str(result)


def test_an_entry_about_precision_excuses_lost_digits_but_no_overflow():
    def mean(input):
        return np.asarray(np.add.accumulate(input)[-1] / np.float16(input.size))

    scope = ("mean",), "torch", SpecifierSet(), ("cpu",), "forward", ("value",), "precision"
    entry = Entry("half sums", *scope, ({},), Effect(precision="own"), "", "", None, None)
    with prepared("mean", mean, isolate=False) as (domain, backend, _):
        cases = (Case("mean", "float16", "forward", {"input": full(300, x)}) for x in (1.1, 300))
        inexact, infinite = (run_case(Oracle(domain.op, case), backend, [entry]) for case in cases)
    assert inexact.known and not inexact.problems
    assert infinite.problems and not infinite.known
