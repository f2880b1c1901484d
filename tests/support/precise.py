"""Elementwise functions against mpmath, which shares no code with NumPy or SciPy."""

import mpmath as mp
import numpy as np
from drawing import allows, expect

from opdiff import reference

DIGITS = 60


def spread(low=-np.inf, high=np.inf, more=()):
    """Points of every size within a domain, which float32 holds."""
    rng = np.random.default_rng(0)
    sizes = np.concatenate(
        [rng.uniform(0, 1, 3), rng.uniform(1, 12, 3), [1e-12, 1e-4, 0.999, 31.7]]
    )
    x = np.concatenate([sizes, -sizes, more]).astype(np.float32).astype(np.float64)
    return x[(x > low) & (x < high)]


def assert_matches(name, definition, x, **parameters):
    """The value and the slope are right, and are allowed in float64. In float32 they are not."""
    with mp.workdps(DIGITS):
        values = np.array([float(definition(mp.mpf(point))) for point in x])
        slopes = np.array([float(mp.diff(definition, point, h=abs(point) * 1e-25)) for point in x])
    # mpmath has no negative zero.
    values = np.where(values == 0, np.copysign(0, x), values)
    np.testing.assert_allclose(getattr(reference, name)(x, **parameters), values, 1e-12, 1e-19)
    forward = expect(name, "float64", input=x, **parameters)
    backward = expect(name, "float64", upstream=np.ones(x.shape), input=x, **parameters)["input"]
    for expected, right in ((forward, values), (backward, slopes)):
        assert allows(expected, right)
        assert allows(expected, single := right.astype(np.float32)) == (single == right).all()


def verdicts(name, x, answers, dtype="float32", upstream=None, **parameters):
    """Whether each answer is allowed at one point, as its value or as its gradient."""
    x = np.array([x], dtype)
    if upstream is None:
        expected = expect(name, dtype, input=x, **parameters)
    else:
        expected = expect(name, dtype, upstream=[upstream], input=x, **parameters)["input"]
    return [int(allows(expected, answer)) for answer in answers]
