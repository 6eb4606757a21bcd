"""The density of the time at which the evidence first reaches a bound.

Everything here is in standard units: the bounds are 1 apart and the noise is 1. `near` is the
distance from the start to the bound that is reached, `far` the distance to the other one, and
`drift` points toward the bound that is reached. The density is that of a process with one bound,
times the probability that such a path avoided the other. The two series for it are those of
Navarro and Fuss (2009), Journal of Mathematical Psychology 53, 222-230.
"""

import numpy as np

from psylab.model import Array, Values

# (factor, exponent) represents factor * exp(exponent). It cannot underflow, and it lets sums and
# mixtures of densities share one logarithm.
type Scaled = tuple[Array, Array]

# On its own side of LONG_TIME, each truncated series has a relative error of about 1e-10.
LONG_TIME = 0.5
# Past MAX_SERIES_TIME the series would underflow, so the rest of its decay goes in the exponent.
MAX_SERIES_TIME = 100
DECAY_RATE = np.pi**2 / 2
# Below MIN_NEAR the short series cancels, and its ratio to `near` is constant.
MIN_NEAR = 1e-5
# Above MIN_FAR_FOR_EXP, exp(x) - 1 is accurate enough to replace the slower expm1(x).
MIN_FAR_FOR_EXP = 1e-3
ROOT_TWO_PI = (2 * np.pi) ** 0.5


def compute_density(
    time: Array,
    near: Array,
    far: Array,
    drift: Values,
    drift_sd: Values,
    series: Array | None = None,
) -> Scaled:
    """Return the density at positive `time`, averaged over a normal distribution of drifts.

    `series` is the result of `sum_series`, if the caller has it.
    """
    series = sum_series(time, near, far) if series is None else series
    variance = compute_variance(time, drift_sd)
    exponent = np.square(near - drift * time) / (-2 * variance)
    factor = series / (time * np.sqrt(2 * np.pi * variance))
    if time.max() > MAX_SERIES_TIME:
        exponent -= DECAY_RATE * np.maximum(time - MAX_SERIES_TIME, 0)
    return factor, exponent


def compute_variance(time: Array, drift_sd: Values) -> Array:
    """Return the variance of the evidence at `time`, if there were no bounds."""
    return time * (1 + drift_sd**2 * time) if np.count_nonzero(drift_sd) else time


def sum_series(time: Array, near: Array, far: Array) -> Array:
    """Return `near` times the probability that a path arriving at `time` avoided the far bound."""
    total = _sum_short_series(time, near, far)
    if (is_long := time > LONG_TIME).any():
        if not time.shape == near.shape == far.shape:
            is_long, time, near, far = np.broadcast_arrays(is_long, time, near, far)
        index = is_long.ravel().nonzero()[0]
        total.put(index, _sum_long_series(time.take(index), near.take(index), far.take(index)))
    return total


def _sum_short_series(time: Array, near: Array, far: Array) -> Array:
    """Sum six mirror images of the start, paired so that nothing cancels when `far` is tiny."""
    if near.min() < MIN_NEAR:
        clipped = np.maximum(near, MIN_NEAR)
        return _sum_short_series(time, clipped, np.minimum(far, 1 - MIN_NEAR)) * (near / clipped)
    rate = -2 / time
    ratio = np.exp(rate * far)
    difference = ratio - 1 if far.min() > MIN_FAR_FOR_EXP else np.expm1(rate * far)
    # The floor keeps the powers below out of the slow, denormal range.
    decay = np.exp(np.maximum(rate * (1 + near), -100))
    # The pair at distance c is -weight * (2 far + (c + far) (ratio^c - 1)). The sums are built in
    # place, from c = 5 inward, because new arrays would cost more than the arithmetic.
    weight = ratio * decay
    weight *= decay
    powers = ratio + 1
    ratio *= ratio
    total = powers + ratio
    ratio *= total
    powers += ratio
    powers *= weight
    powers *= 5 + far
    total *= 3 + far
    total += powers
    total *= decay
    total += 1 + far
    total *= difference
    weight += 1
    weight *= decay
    weight += 1
    weight *= -2 * far
    weight -= total
    return weight


def _sum_long_series(time: Array, near: Array, far: Array) -> Array:
    """Sum three terms of the sine series, relative to the driftless density for one bound."""
    tangent = np.tan(np.pi / 2 * np.minimum(near, far))
    scale = 2 / (1 + tangent * tangent)
    sine, cosine = tangent * scale, np.copysign(scale - 1, far - near)
    decay = np.exp(-DECAY_RATE * np.minimum(time, MAX_SERIES_TIME))
    square = decay * decay
    higher_terms = square * decay * (4 * cosine + (12 * cosine**2 - 3) * square * square * decay)
    one_bound = np.exp(near * near / (-2 * time)) / (time * np.sqrt(time))
    return np.pi * ROOT_TWO_PI * sine * (1 + higher_terms) * decay / one_bound
