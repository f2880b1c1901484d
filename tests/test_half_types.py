"""Half types are judged: sums are float32's unless declared, and a useless bound is no pass."""

import ml_dtypes
import numpy as np
import pytest
from drawing import allows, expect
from subjects import first_failing

import opdiff
from opdiff import reference
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import Framework
from opdiff.engine.case import Case
from opdiff.engine.judge import judge_output, judged_elements
from opdiff.engine.oracle import Oracle, precisions

HERE = {"checks": ["forward"], "isolate": False}


def zeros_for_long_rows(input, dim=None):
    out = reference.softmax(input, dim)
    long = input.ndim and dim is not None and input.shape[dim] >= 1024
    return (out * (not long)).astype(input.dtype)


def long_sum_doubled(input):
    return (reference.sum(input) * (1 + (input.size >= 1024))).astype(input.dtype)


def many_classes_doubled(input, target):
    many = input.shape[min(input.ndim - 1, 1)] >= 1024
    return (reference.cross_entropy(input, target) * (1 + many)).astype(input.dtype)


def many_keys_a_fifth_off(query, key, value):
    out = reference.scaled_dot_product_attention(query, key, value)
    return (out * (1.2 if key.shape[-2] >= 64 else 1)).astype(query.dtype)


def running_sum(input):
    return np.cumsum(np.append(input, input.dtype.type(0)), dtype=input.dtype)[-1]


def running_matmul(input, other):
    if input.ndim != 2 or other.ndim != 2:
        return reference.matmul(input, other).astype(input.dtype)
    out = np.zeros((len(input), other.shape[1]), input.dtype)
    for k in range(len(other)):
        out += input[:, k, None] * other[k]
    return out


def staged_softmax(input, dim=None):
    """Each step is rounded to the data's type, and only the sum is float32."""
    axis = dim if dim is not None else int(input.ndim not in (1, 3))
    axis = axis if input.ndim else ()
    terms = np.exp(input - input.max(axis, keepdims=True, initial=-np.inf))
    return terms / terms.sum(axis, np.float32, keepdims=True).astype(input.dtype)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    ("op", "kernel"),
    [
        ("softmax", zeros_for_long_rows),
        ("sum", long_sum_doubled),
        ("cross_entropy", many_classes_doubled),
        ("scaled_dot_product_attention", many_keys_a_fifth_off),
        ("sum", running_sum),
        ("matmul", running_matmul),
    ],
)
def test_a_fault_in_long_sums_is_found_by_default(op, kernel, dtype):
    assert first_failing(op, kernel, dtypes=[dtype], **HERE) is not None


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_step_outside_the_sum_may_be_rounded_to_the_half_type(dtype):
    assert opdiff.check("softmax", staged_softmax, dtypes=[dtype], examples=60, **HERE).ok


def test_a_kernel_that_sums_in_its_own_type_says_so():
    options = HERE | {"dtypes": ["float16"], "examples": 60}
    messages = [f.message for f in opdiff.check("sum", running_sum, **options).findings]
    assert messages and all('pass accumulate="own"' in message for message in messages)
    for format in ("float16", "own"):
        assert opdiff.check("sum", running_sum, accumulate=format, **options).ok


def test_sums_that_the_declared_format_cannot_judge_are_no_pass():
    options = HERE | {"dtypes": ["bfloat16"], "accumulate": "own"}
    result = opdiff.check("softmax", zeros_for_long_rows, **options)
    assert not result.ok and "too narrow to judge the long sums" in str(result)
    assert opdiff.check("sum", long_sum_doubled, examples=40, **options).findings


def test_a_device_is_held_to_sums_in_float32():
    rng, op = np.random.default_rng(0), catalogue.load("matmul")
    a, b = (rng.standard_normal(shape).astype("float16") for shape in [(8, 512), (512, 8)])
    case = Case("matmul", "float16", "forward", {"input": a, "other": b})
    p, _ = precisions(case, Framework("torch", "cuda").arithmetic(op, "float16"))
    right = Oracle(op, case).forward(p)["out"]
    (problem,), accuracy = judge_output("out", np.zeros((8, 8), "float16"), "float16", right)
    assert (problem.kind, accuracy.judged) == ("value", 64)
    assert not judge_output("out", a @ b, "float16", right)[0]


def test_an_element_on_which_zero_would_pass_is_not_judged():
    x = np.random.default_rng(0).standard_normal((4, 4096)).astype(ml_dtypes.bfloat16)
    for op, args in {"softmax": {"dim": 1}, "sum": {"dim": 1}}.items():
        own, usual = (expect(op, "bfloat16", sums, input=x, **args) for sums in ("own", None))
        assert not judged_elements(own, "bfloat16").any()
        assert judged_elements(usual, "bfloat16").any()


def test_an_element_whose_terms_cancel_is_judged_by_its_neighbours():
    x = np.array([[1, 2, 3], [1e3, -1e3, 1e-6]], "float32")
    assert judged_elements(expect("sum", input=x, dim=1), "float32").all()
    assert not judged_elements(expect("sum", input=x[1:], dim=1), "float32").any()


def test_the_uniform_part_of_a_smoothed_loss_may_not_overflow_before_it_is_scaled():
    weight = np.array([2.0**-10] + [1] * 63, "float16")
    args = {"input": np.zeros(64, "float16"), "weight": weight, "label_smoothing": 0.5}
    # The 63 other classes give 63·log 64 / 2**-10 = 268,000, which is then scaled by 0.5 / 64.
    small, plain = (expect("cross_entropy", "float16", target=np.array(t), **args) for t in (0, 1))
    assert allows(small, 2098) and not allows(small, 4196)
    assert not allows(small, np.inf) and not allows(plain, np.inf)
