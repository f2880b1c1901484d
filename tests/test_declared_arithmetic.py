"""A declaration excuses its own effect and nothing else, and a finding names the one it needs."""

import ml_dtypes
import numpy as np
import pytest

import opdiff
from opdiff import reference
from opdiff.adapters.hosted import parameters_of
from opdiff.cases import catalogue
from opdiff.engine.backends.kernels import Kernel, open_kernel
from opdiff.engine.case import Case
from opdiff.engine.explain.diagnosis import explain
from opdiff.engine.oracle import Oracle
from opdiff.engine.run_case import run_case

TINY = float(np.finfo(np.float32).smallest_normal)
SUBNORMAL = TINY / 4
TF32, FLUSH, FAST = {"accumulate": "tf32"}, {"flush_subnormals": True}, {"fast_math": True}


def call_of(op, fn, args, declared=None, vjp=None, upstream=None):
    spec, declared = catalogue.load(op), dict(declared or {})
    accumulate = declared.pop("accumulate", None)
    kernel = Kernel(fn, vjp, "numpy", parameters_of(fn), accumulate, **declared)
    wrt = tuple(name for name in spec.differentiable if vjp and name in args)
    case = Case(op, spec.dtype_of(args), "forward", args, upstream, wrt)
    return Oracle(spec, case), open_kernel(kernel, isolate=False)


def wrong(*call):
    """Return the outputs that are wrong in one call."""
    verdict = run_case(*call_of(*call))
    assert all(problem.kind in ("value", "shape") for problem in verdict.problems), verdict.problems
    assert verdict.judged, verdict.why_not_judged
    return {problem.output for problem in verdict.problems}


def single(*values):
    return np.array(values, np.float32)


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def truncated(x):
    return (np.asarray(x, np.float32).view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def rounded(x):
    return truncated((np.asarray(x, np.float32).view(np.uint32) + np.uint32(0x1000)).view("f"))


def flushed(x, below=None):
    x = np.asarray(x)
    if x.dtype.kind in "biu":
        return x
    return np.where(abs(x) < (below or ml_dtypes.finfo(x.dtype).smallest_normal), x * 0, x)


def fast_exp(x):
    return np.exp2(x * x.dtype.type(np.log2(np.e)))


def softmax_with(exp, shifts=True):
    def softmax(input, dim=-1):
        terms = exp(input - shifts * input.max(dim, keepdims=True))
        return terms / terms.sum(dim, keepdims=True)

    return softmax


def off_by(op, error):
    return lambda *args: (getattr(reference, op)(*args) * (1 + error)).astype(args[0].dtype)


@pytest.mark.parametrize("cut", [truncated, rounded])
@pytest.mark.parametrize("terms", [1, 7, 128])
def test_tf32_excuses_cut_operands_in_both_passes(cut, terms):
    def vjp(up, input, other):
        return cut(up) @ cut(other.T), cut(input.T) @ cut(up)

    args = {"input": normal(20, terms), "other": normal(terms, 24)}
    call = "matmul", lambda a, b: cut(a) @ cut(b), args
    assert wrong(*call, None, vjp, normal(20, 24)) == {"out", "input", "other"}
    assert not wrong(*call, TF32, vjp, normal(20, 24))


def test_tf32_excuses_cut_operands_that_are_scaled_or_computed():
    def addmm(input, mat1, mat2, alpha=1):
        return input + np.float32(alpha) * (truncated(mat1) @ truncated(mat2))

    def attention(q, k, v):
        weights = softmax_with(np.exp)(truncated(q) @ truncated(k).mT / 4)
        return truncated(weights) @ truncated(v)

    scaled = {"input": normal(9, 8), "mat1": normal(9, 2), "mat2": normal(2, 8), "alpha": 0.3}
    heads = {name: normal(1, 2, 24, 16, seed=i) for i, name in enumerate(("query", "key", "value"))}
    for call in (("addmm", addmm, scaled), ("scaled_dot_product_attention", attention, heads)):
        assert wrong(*call) and not wrong(*call, TF32)


@pytest.mark.parametrize(
    ("op", "count"), [("softmax", 1), ("sum", 1), ("exp", 1), ("add", 2), ("mul", 2), ("kron", 2)]
)
def test_tf32_excuses_nothing_outside_a_matrix_product(op, count):
    names = list(catalogue.load(op).parameters)[:count]
    args = {name: normal(5, seed=i) for i, name in enumerate(names)}
    exact = off_by(op, 0)
    assert not wrong(op, exact, args, TF32)
    assert wrong(op, lambda *xs: exact(*map(truncated, xs)), args, TF32)


def test_tf32_does_not_excuse_the_gradient_of_a_bias():
    def linear(input, weight, bias=None):
        return input @ weight.T + bias

    def vjp(up, input, weight, bias=None):
        up = truncated(up)
        return up @ weight, up.T @ input, up.sum(0)

    args = {"input": normal(3, 4), "weight": normal(5, 4), "bias": normal(5)}
    assert wrong("linear", linear, args, TF32, vjp, normal(3, 5)) == {"bias"}


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_tf32_does_not_excuse_a_half_accumulator(dtype):
    def tiled(accumulator):
        def matmul(a, b):
            total = np.zeros((len(a), b.shape[1]), accumulator)
            for at in range(0, len(b), 16):
                total += truncated(a[:, at : at + 16]) @ truncated(b[at : at + 16])
            return total.astype(dtype)

        return matmul

    args = {"input": normal(32, 4096, dtype=dtype), "other": normal(4096, 32, dtype=dtype)}
    assert not wrong("matmul", tiled(np.float32), args, TF32)
    assert wrong("matmul", tiled(np.float16), args, TF32)


def test_tf32_means_float32_steps_for_float64_data():
    args = {"input": normal(6, dtype=np.float64)}
    assert not wrong("exp", lambda x: np.exp(x.astype("f")).astype(x.dtype), args, TF32)
    assert wrong("exp", off_by("exp", 1e-4), args, TF32)


EDGES = single(SUBNORMAL, -SUBNORMAL / 2, 0, 2 * SUBNORMAL, TINY, -1.5)


@pytest.mark.parametrize(
    ("op", "args"),
    [
        *((op, {"input": EDGES}) for op in ("neg", "sign", "ceil", "log", "sqrt", "reciprocal")),
        *((op, {"input": EDGES}) for op in ("sort", "nonzero")),
        ("argmax", {"input": EDGES[:4]}),
        ("exp", {"input": single(-88, -95, 1)}),
        ("heaviside", {"input": EDGES, "values": 0 * EDGES + 5}),
        ("div", {"input": EDGES + 1e-30, "other": EDGES}),
        ("mul", {"input": EDGES, "other": EDGES + 1e30}),
        ("sub", {"input": single(1.5 * TINY, 1), "other": single(TINY, 3)}),
        ("matmul", {"input": EDGES[None, :4], "other": normal(4, 3) * 1e30}),
        ("neg", {"input": np.array([3e-5, 1], np.float16)}),
    ],
)
def test_flush_subnormals_excuses_flushed_inputs_and_results(op, args):
    def flushing(*tensors):
        out = getattr(reference, op)(*map(flushed, tensors))
        parts = [
            flushed(x.astype(tensors[0].dtype)) if x.dtype == float else x
            for x in (out if isinstance(out, tuple) else [out])
        ]
        return tuple(parts) if isinstance(out, tuple) else parts[0]

    assert wrong(op, flushing, args, FAST | TF32)
    assert not wrong(op, flushing, args, FLUSH)


def test_flush_subnormals_reaches_gradients_and_intermediates():
    def vjp(up, x):
        return (flushed(up) / flushed(x),)

    args, upstream = {"input": single(SUBNORMAL * 3, 1e-30)}, single(1e-3, SUBNORMAL)
    assert wrong("log", np.log, args, None, vjp, upstream) == {"input"}
    assert not wrong("log", np.log, args, FLUSH, vjp, upstream)

    def softmax(input):
        terms = flushed(np.exp(input - input.max()))
        return terms / terms.sum(dtype=np.float32).astype(input.dtype)

    # Each term is subnormal in float16, and together they are a tenth of the sum.
    args = {"input": np.array([0, *[-10] * 2000], np.float16)}
    assert wrong("softmax", softmax, args) and not wrong("softmax", softmax, args, FLUSH)


def test_a_flushing_sort_may_copy_the_numbers_that_it_compares_as_zeros():
    def sort_by(order):
        return lambda x: (x[order], np.array(order))

    args = {"input": single(SUBNORMAL, -SUBNORMAL, 0, 1)}
    assert not wrong("sort", sort_by([0, 1, 2, 3]), args, FLUSH)
    assert wrong("sort", sort_by([1, 1, 2, 3]), args, FLUSH)
    assert wrong("sort", sort_by([0, 1, 3, 2]), args, FLUSH)


@pytest.mark.parametrize(
    ("op", "fn", "x"),
    [
        ("neg", lambda x: -flushed(x, 2 * TINY), single(TINY, SUBNORMAL)),
        ("tanh", lambda x: np.tanh(flushed(x, 1e-36)), single(10 * TINY, SUBNORMAL)),
        ("log", lambda x: np.log(flushed(x, 2 * TINY)), single(TINY, SUBNORMAL)),
        ("log", lambda x: np.log(np.maximum(x, TINY)), single(SUBNORMAL)),
        ("sign", lambda x: -np.sign(x), single(SUBNORMAL)),
        ("neg", lambda x: 0 - x, single(0, SUBNORMAL)),
        ("relu", lambda x: np.maximum(x, np.float32(1e-40)), single(-1, SUBNORMAL)),
        ("exp", lambda x: np.exp(x) * np.float16(1.05), np.array([-8, -9], np.float16)),
    ],
)
def test_flush_subnormals_excuses_nothing_else(op, fn, x):
    assert wrong(op, fn, {"input": x}, FLUSH)


WIDE = np.linspace(-80, 80, 41, dtype=np.float32) + np.float32(0.37)


def fast_log(x):
    return np.log(x) + np.float32(2**-21.5) * (abs(x - 1.25) <= 0.75)


@pytest.mark.parametrize(
    ("op", "fn", "args"),
    [
        ("exp", fast_exp, {"input": WIDE}),
        ("exp", fast_exp, {"input": WIDE.astype(np.float64)}),
        ("sigmoid", lambda x: 1 / (1 + fast_exp(-x)), {"input": WIDE}),
        ("silu", lambda x: x / (1 + fast_exp(-x)), {"input": WIDE}),
        ("logsigmoid", lambda x: -np.log1p(fast_exp(-x)), {"input": WIDE}),
        ("log", fast_log, {"input": 1 + normal(400) / 8}),
        ("tanh", off_by("tanh", 2**-11.01), {"input": normal(400)}),
        (
            "div",
            lambda a, b: a * flushed(1 / b),
            {"input": single(1e38, 1), "other": single(2e38, 3)},
        ),
    ],
)
def test_fast_math_excuses_the_documented_errors(op, fn, args):
    assert wrong(op, fn, args) and not wrong(op, fn, args, FAST)


@pytest.mark.parametrize("op", ["exp", "log", "sigmoid", "silu", "gelu", "softmax", "rsqrt"])
def test_fast_math_does_not_excuse_an_error_in_the_fourth_digit(op):
    assert wrong(op, off_by(op, 1e-4), {"input": abs(normal(8)) + 0.1}, FAST)


def test_fast_math_does_not_excuse_another_formula():
    def tanh_gelu(x):
        return reference.gelu(x, approximate="tanh").astype(x.dtype)

    args = {"input": normal(3, 40) * 4 + 90, "dim": -1}
    assert not wrong("softmax", softmax_with(fast_exp), args, FAST)
    assert wrong("softmax", softmax_with(fast_exp, shifts=False), args, FAST)
    assert wrong("gelu", tanh_gelu, {"input": normal(16)}, FAST)


def advice(op, fn, args, declared=None):
    """Return what the diagnosis of a wrong call tells the user to do."""
    oracle, backend = call_of(op, fn, args, declared)
    (problem,) = run_case(oracle, backend).problems
    return explain(oracle.op, backend, oracle.case, problem).how_to_declare


def test_a_diagnosis_names_the_declarations_that_are_missing():
    def exp(x):
        return flushed(fast_exp(x))

    matrices = {"input": normal(6, 5), "other": normal(5, 4)}
    cut = "matmul", lambda a, b: truncated(a) @ truncated(b), matrices
    assert advice(*cut) == advice(*cut, FLUSH) == 'pass accumulate="tf32"'
    assert advice("exp", exp, {"input": single(-95)}) == "pass flush_subnormals=True"
    both = "exp", exp, {"input": np.append(WIDE, single(-95))}
    assert advice(*both) == "pass fast_math=True, flush_subnormals=True"
    assert advice(*both, FLUSH) == "pass fast_math=True"
    assert advice(*both, FAST | TF32) == "pass flush_subnormals=True"


def test_a_diagnosis_names_no_declaration_that_only_happens_to_fit():
    matrices = {"input": normal(6, 50), "other": normal(50, 4)}
    assert not wrong("matmul", off_by("matmul", 1e-4), matrices, TF32)
    assert advice("matmul", off_by("matmul", 1e-4), matrices) is None
    assert advice("neg", lambda x: 0 * x, {"input": single(SUBNORMAL)}) is None


def test_the_advice_of_a_finding_works_and_is_not_given_for_other_lost_bits():
    def neg(x):
        return -flushed(x)

    options = {"dtypes": ["float32"], "checks": ["special"], "examples": 12, "isolate": False}
    (finding,) = opdiff.check("neg", neg, **options).findings
    assert "If that is meant, pass flush_subnormals=True." in finding.message
    assert opdiff.check("neg", neg, **options, **FLUSH).ok
    options["checks"] = ["forward"]
    findings = opdiff.check("neg", lambda x: -truncated(x), **options).findings
    assert findings and not any("accumulate" in each.message for each in findings)


def test_a_switch_must_be_true_or_false():
    with pytest.raises(TypeError, match="fast_math must be True or False, not 'no'"):
        opdiff.check("exp", np.exp, fast_math="no")
