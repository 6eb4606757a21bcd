"""Choices and decision times, drawn without stepping through time.

In standard units: the bounds are at 0 and 1, the noise is 1, and the evidence starts at `position`.
"""

import numpy as np

from psylab.diffusion.blocks import BLOCK_SIZE
from psylab.diffusion.density import compute_density, sum_series
from psylab.diffusion.moments import compute_p_upper
from psylab.model import Array, Values

# Cells are 0.9% wide. Draws are uniform within a cell, which leaves the mean time exact.
LOG_TIMES, CELL_WIDTH = np.linspace(np.log(1e-7), np.log(8), 2048, retstep=True)
CELL_TIMES = np.exp(LOG_TIMES)
MIN_PROPOSALS = 256
GUIDE_SIZE = 2**15


def draw_decisions(
    n: int, drift: Values, position: Values, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return whether each of `n` trials ends at the upper bound, and when."""
    shared = np.ndim(drift) == np.ndim(position) == 0
    if shared and n > LOG_TIMES.size and np.abs(drift) < 200 and 0.005 < position < 0.995:
        return _draw_from_table(n, float(drift), float(position), rng)
    drifts, positions = np.broadcast_to(drift, n), np.broadcast_to(position, n)
    upper, time = np.empty(n, dtype=bool), np.empty(n)
    for offset in range(0, n, BLOCK_SIZE):
        block = slice(offset, offset + BLOCK_SIZE)
        upper[block], time[block] = _draw_by_rejection(drifts[block], positions[block], rng)
    return upper, time


def _draw_from_table(
    n: int, drift: float, position: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Invert the distribution function, tabulated in narrow cells of time at each bound."""
    near = np.array([[position], [1 - position]])
    toward = np.array([[-drift], [drift]])
    factor, exponent = compute_density(CELL_TIMES, near, near[::-1], toward, 0)
    mass = (factor * np.exp(exponent) * CELL_TIMES).ravel()
    mass /= mass.sum()
    cumulative = np.minimum(mass.cumsum(), 1)
    cumulative[-1] = 1
    # The guide table gives the first cell of each bin of quantiles, which is right for most draws.
    bin_counts = np.diff(np.ceil(cumulative * GUIDE_SIZE), prepend=0).astype(int)
    guide = np.arange(mass.size).repeat(bin_counts)
    centers = np.tile(CELL_TIMES, 2)
    slopes = centers * CELL_WIDTH / np.maximum(mass, 1e-15)
    intercepts = centers * (1 + CELL_WIDTH / 2) - slopes * cumulative
    upper, time = np.empty(n, dtype=bool), np.empty(n)
    for offset in range(0, n, BLOCK_SIZE):
        block = slice(offset, offset + BLOCK_SIZE)
        quantile = rng.random(time[block].size)
        # All indices are valid, and mode="wrap" checks them faster than the default does.
        cell = guide.take((quantile * GUIDE_SIZE).astype(int), mode="wrap")
        index = (quantile >= cumulative.take(cell, mode="wrap")).nonzero()[0]
        cell[index] = cumulative.searchsorted(quantile[index], side="right")
        upper[block] = cell >= CELL_TIMES.size
        quantile *= slopes.take(cell, mode="wrap")
        np.add(intercepts.take(cell, mode="wrap"), quantile, out=time[block])
    return upper, time


def _draw_by_rejection(
    drift: Array, position: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Draw the choice, then arrival times at that bound until one avoids the other.

    Given the choice, the time does not depend on the drift's sign. The method is exact, and
    needs at most two proposals a trial on average.
    """
    upper = rng.random(drift.size) < compute_p_upper(drift, position)
    near, far = np.where(upper, 1 - position, position), np.where(upper, position, 1 - position)
    speed = np.maximum(np.abs(drift), 1e-50)
    time = np.full(drift.size, np.nan)
    pending = np.arange(drift.size)
    while pending.size:
        # The last few trials get several proposals a round; any accepted one is a valid draw.
        trial = np.repeat(pending, max(1, MIN_PROPOSALS // pending.size))
        proposal = _draw_one_bound_times(near[trial], speed[trial], rng)
        threshold = sum_series(proposal, near[trial], far[trial])
        accepted = rng.random(trial.size) * near[trial] < threshold
        time[trial[accepted]] = proposal[accepted]
        pending = pending[np.isnan(time[pending])]
    return upper, time


def _draw_one_bound_times(distance: Array, speed: Array, rng: np.random.Generator) -> Array:
    """Draw inverse Gaussian times, in a form that keeps its precision as the speed goes to zero."""
    square = rng.standard_normal(distance.size) ** 2
    product = speed * distance
    root = product + (square + np.sqrt(square * (square + 4 * product))) / 2
    early = rng.random(distance.size) * (root + product) < root
    return np.where(early, distance**2 / root, root / speed**2)
