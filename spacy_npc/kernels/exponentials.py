"""Approximations of exponentials and activations for whole vectors, which libm does not take."""

from collections.abc import Sequence

from spacy_npc.kernels.vectors import F32, I32, Value

LOG2_E = 1.4426950408889634
# Least-squares fits, lowest power first: 2**x within ±0.5, and (Φ(x) - 0.5) / x in x² within ±4.
_POWER = (1.0, 0.69314686, 0.24022238, 0.055508932, 0.0096717165, 0.0013218682)
_PHI = (
    *(0.39774217, -0.064399338, 0.0087015618, -0.00080077663),
    *(4.6706156e-05, -1.5406533e-06, 2.1731088e-08),
)


def _polynomial(x: Value, coefficients: Sequence[float]) -> Value:
    total = x.times_plus(coefficients[-1], coefficients[-2])
    for coefficient in reversed(coefficients[:-2]):
        total = total.times_plus(x, coefficient)
    return total


def power_of_two(x: Value) -> Value:
    """Return 2**x, with `x` clipped to ±40, lest later products become denormal and slow."""
    x = x.at_least(-40).at_most(40)
    whole = x.rounded()
    fraction = _polynomial(x - whole.to(F32), _POWER)
    return (fraction.bits_as(I32, x.lanes) + (whole << 23)).bits_as(F32, x.lanes)


def sigmoid(x: Value) -> Value:
    return 1 / (1 + power_of_two(x * -LOG2_E))


def tanh(x: Value) -> Value:
    return 2 / (1 + power_of_two(x * (-2 * LOG2_E))) - 1


def gelu(x: Value) -> Value:
    """Return GELU in its exact form, to within 0.0003 plus a ten-thousandth of `x`."""
    x = x.at_least(-4)
    near = x.at_most(4)
    return x * _polynomial(near * near, _PHI).times_plus(near, 0.5)
