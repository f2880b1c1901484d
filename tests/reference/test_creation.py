"""Casts, ranges and dropout, against exact arithmetic and against searches of every number."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from drawing import allows, expect

from opdiff import reference
from opdiff.engine.case import numpy_dtype
from opdiff.reference.bounds import creation
from opdiff.reference.bounds.dropout import plausible
from opdiff.reference.bounds.noise import FALSE_ALARMS
from opdiff.reference.bounds.precision import FORMATS, Precision

NARROW = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]


def every_positive(name):
    """Return the type's numbers from zero up. The place of each is its bit pattern."""
    dtype = numpy_dtype(name)
    with np.errstate(invalid="ignore"):
        x = np.arange(2 ** (8 * dtype.itemsize - 1), dtype=f"u{dtype.itemsize}").view(dtype)
        return x[np.isfinite(x)].astype(np.float64)


@pytest.mark.parametrize("dtype", NARROW)
def test_a_format_describes_its_numbers(dtype):
    x, format = every_positive(dtype), FORMATS[dtype]
    assert (format.subnormal, format.largest) == (x[1], x[-1])
    assert 2 * format.unit == x[x > 1][0] - 1
    assert format.has_infinity == np.isinf(np.array(np.inf).astype(numpy_dtype(dtype)))


@pytest.mark.parametrize("dtype", NARROW)
def test_a_cast_takes_the_nearest_number_and_the_even_one_at_a_tie(dtype):
    x = every_positive(dtype)
    below, above, ties = x[:-1], x[1:], (x[:-1] + x[1:]) / 2
    even = np.where(np.arange(ties.size) % 2, above, below)
    given = np.stack([below, np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    right = np.stack([below, below, even, above])
    np.testing.assert_array_equal(reference.to(given, dtype), right)
    assert reference.to(-given, dtype).tobytes() == (-right).tobytes()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_long_integer_is_rounded_once(sign):
    tie = 2**60 + 2**36
    given = sign * np.array([tie - 1, tie, tie + 1])
    assert (sign * reference.to(given, "float32")).tolist() == [2**60, 2**60, 2**60 + 2**37]


def cast(x, dtype):
    return creation.to(Precision.of(dtype), np.array([x], np.float64), dtype)


@pytest.mark.parametrize(
    ("x", "dtype", "right", "wrong"),
    [
        (450, "float8_e4m3fn", [448], [np.nan, 416]),
        (464, "float8_e4m3fn", [448], [np.nan]),
        (465, "float8_e4m3fn", [448, np.nan], [-448, 0]),
        (-np.inf, "float8_e4m3fn", [-448, np.nan], [448]),
        (np.nan, "float8_e4m3fn", [np.nan], [448]),
        (61439, "float8_e5m2", [57344], [np.inf]),
        (61440, "float8_e5m2", [57344, np.inf], [np.nan, -np.inf]),
        (65520, "float16", [np.inf], [65504]),
        (1 + 2**-8 + 2**-40, "bfloat16", [1 + 2**-7, 1], [1 + 2**-6]),
        (1 + 2**-8 + 2**-20, "bfloat16", [1 + 2**-7], [1]),
        (-1e-30, "float16", [-0.0], [0.0]),
        (-128.9, "int8", [-128], [-127]),
    ],
)
def test_what_a_cast_may_give(x, dtype, right, wrong):
    expected = cast(x, dtype)
    assert all(allows(expected, [each]) for each in right)
    assert not any(allows(expected, [each]) for each in wrong)


def test_a_cast_past_the_range_of_integers_is_not_judged():
    assert [np.isinf(cast(x, "int8").error[0]) for x in (127.9, 128, np.nan)] == [0, 1, 1]


def test_ranges_agree_with_exact_fractions():
    for start, end, step in [(2, 11, 3), (0.5, -3, -0.75), (-1, 1, 0.3), (2**60, 2**60 + 7, 2)]:
        exact, sign = [Fraction(start)], np.sign(step).item()
        while (exact[-1] - end) * sign < 0:
            exact.append(exact[-1] + Fraction(step))
        pairs = zip(reference.arange(start, end, step).tolist(), exact[:-1], strict=True)
        assert all(abs(Fraction(got) - right) < 1e-15 for got, right in pairs)
    exact = [-7 + Fraction(17 * i, 12) for i in range(13)]
    np.testing.assert_allclose(reference.linspace(-7, 10, 13), np.array(exact, float), 0, 1e-15)
    assert reference.linspace(-7, 10, 13, "int8").tolist() == list(map(int, exact))


def test_only_rounding_may_change_the_length_of_a_range():
    def lengths(*args):
        expected = expect("arange", **dict(zip(("start", "end", "step"), args, strict=True)))
        return [n for n in range(14) if expected.in_shape((n,)).value.shape == (n,)]

    assert (lengths(0, 1, 0.1), lengths(0, 1, 0.125), lengths(0, 1.05, 0.1)) == (
        [10, 11],
        [8],
        [11],
    )


def test_constants_agree_with_loops_and_have_torchs_default_types():
    assert reference.eye(2, 3).tolist() == [[i == j for j in range(3)] for i in range(2)]
    kinds = [reference.full((2,), value).dtype.name for value in (True, 3, 3.0)]
    assert kinds == ["bool", "int64", "float64"]
    assert reference.full((), 0.1) == np.float32(0.1)
    assert reference.full_like(np.zeros((1, 2), np.uint8), -1).tolist() == [[255, 255]]


@pytest.mark.parametrize(("count", "p"), [(40, 0.5), (1000, 0.1), (3000, 0.999)])
def test_the_limit_on_the_share_of_zeros_holds_for_the_binomial_distribution(count, p):
    def outside(limit):
        far = (k for k in range(count + 1) if abs(k / count - p) > limit)
        q = mpmath.mpf(p)
        return sum(mpmath.binomial(count, k) * q**k * (1 - q) ** (count - k) for k in far)

    limit = plausible(count, p, 1)
    assert outside(limit) < FALSE_ALARMS < outside(limit / 2)


def test_the_reference_of_dropout_drops_its_share_and_scales_the_rest():
    out = reference.dropout(np.full(10_000, 3.0), 0.25)
    assert set(out) == {0, 4}
    assert np.mean(out == 0) == pytest.approx(0.25, abs=0.02)
