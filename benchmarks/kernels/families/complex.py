"""The operators on the parts of complex numbers, in NumPy and in the data's own precision."""

import numpy as np

from opdiff import reference
from opdiff.adapters.native import COMPLEX

from ..kernel import Array, Gradients, Kernel


def joined(real: Array, imag: Array) -> Array:
    pairs = np.stack(np.broadcast_arrays(real, imag), -1)
    return np.ascontiguousarray(pairs).view(np.result_type(real, "F"))[..., 0]


def by_arithmetic(real: Array, imag: Array) -> Array:
    return np.asarray(real + 1j * imag)


def polar(abs: Array, angle: Array) -> Array:
    return joined(abs * np.cos(angle), abs * np.sin(angle))


def polar_with_reduced_angle(abs: Array, angle: Array) -> Array:
    """Whole turns are taken off with a rounded 2π."""
    return polar(abs, np.asarray(np.fmod(angle, 2 * np.pi)))


def real(input: Array) -> Array:
    return np.array(input.real)


def imag(input: Array) -> Array:
    return np.array(input.imag)


def real_by_conjugate(input: Array) -> Array:
    return np.asarray((input + input.conj()).real / 2)


def imag_vjp(upstream: Array, input: Array) -> Gradients:
    return {"input": joined(np.zeros_like(upstream), upstream)}


def conjugated_imag_vjp(upstream: Array, input: Array) -> Gradients:
    return imag_vjp(np.asarray(-upstream), input)


def conj(input: Array) -> Array:
    return joined(input.real, -input.imag)


def conj_by_subtracting(input: Array) -> Array:
    """0 − 0 is not the negative zero."""
    return joined(input.real, 0 - input.imag)


def angle(input: Array) -> Array:
    return np.asarray(np.arctan2(input.imag, input.real))


def angle_above_the_cut(input: Array) -> Array:
    return np.asarray(np.where(input.imag < 0, -1, 1).astype("b") * abs(angle(input)))


def angle_by_arccos(input: Array) -> Array:
    return np.asarray(np.copysign(np.arccos(sgn(input).real), input.imag))


def sgn(input: Array) -> Array:
    larger = np.where(input == 0, 1, np.maximum(abs(input.real), abs(input.imag)))
    x, y = input.real / larger, input.imag / larger
    length = np.maximum(np.hypot(x, y), 1)
    return joined(x / length, y / length)


def sgn_by_squares(input: Array) -> Array:
    length = np.where(input == 0, 1, np.sqrt(input.real**2 + input.imag**2))
    return joined(input.real / length, input.imag / length)


def view_as_real(input: Array) -> Array:
    return np.stack([input.real, input.imag], -1)


def in_memory_order(input: Array) -> Array:
    return view_as_real(input.ravel("K").reshape(input.shape))


def view_as_complex(input: Array) -> Array:
    reference.view_as_complex(input)
    return joined(input[..., 0], input[..., 1])


def first_two_parts(input: Array) -> Array:
    return joined(input[..., 0], input[..., 1])


JOIN, POLAR = Kernel("complex/numpy", "complex", joined), Kernel("polar/numpy", "polar", polar)
REAL, CONJ, ANGLE, SGN, AS_REAL = (
    Kernel(f"{fn.__name__}/numpy", fn.__name__, fn, dtypes=COMPLEX)
    for fn in (real, conj, angle, sgn, view_as_real)
)
IMAG = Kernel("imag/numpy", "imag", imag, vjp=imag_vjp, dtypes=COMPLEX)
AS_COMPLEX = Kernel("view_as_complex/numpy", "view_as_complex", view_as_complex)

CORRECT = [JOIN, POLAR, REAL, IMAG, CONJ, ANGLE, SGN, AS_REAL, AS_COMPLEX]
FAULTY = [
    JOIN.with_fault("by-arithmetic", "special", fn=by_arithmetic),
    POLAR.with_fault("angle-reduced-coarsely", "precision", fn=polar_with_reduced_angle),
    REAL.with_fault("by-the-conjugate", "special", fn=real_by_conjugate),
    IMAG.with_fault("gradient-conjugated", "gradient", vjp=conjugated_imag_vjp),
    CONJ.with_fault("zero-keeps-its-sign", "special", fn=conj_by_subtracting),
    ANGLE.with_fault("always-above-the-cut", "special", fn=angle_above_the_cut),
    ANGLE.with_fault("by-arccos", "precision", fn=angle_by_arccos),
    SGN.with_fault("by-squares", "special", fn=sgn_by_squares),
    AS_REAL.with_fault("ignores-strides", "layout", fn=in_memory_order),
    AS_COMPLEX.with_fault("takes-three-parts", "invalid", fn=first_two_parts),
]
