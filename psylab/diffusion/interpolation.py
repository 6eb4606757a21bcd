"""Interpolate a smooth function of the decision time, where many trials share its parameters."""

from collections.abc import Callable

import numpy as np

from psylab.diffusion.blocks import apply_in_blocks
from psylab.model import Array

# In the logarithm of time. A cubic's error is then about 1e-11 of the log-density's magnitude.
CELL_WIDTH = 0.004
# A table pays for itself with this many trials for each of its nodes.
MIN_TRIALS_PER_NODE = 3
MIN_TRIAL_COUNT = 10_000
# Maps the values at -1, 0, 1 and 2 to the coefficients of the cubic through them.
CUBIC_BASIS = np.linalg.inv(np.vander([-1.0, 0.0, 1.0, 2.0]))


def interpolate_by_side(
    function: Callable[[Array, Array], Array], rt: Array, side: Array, onset: float
) -> Array | None:
    """Return `function(rt - onset, side)` from a table, or None if a table would not be faster.

    The result is -inf where `rt` does not exceed `onset`.
    """
    if not (is_valid := rt > onset).any():
        return None
    is_complete = is_valid.all()
    if not is_complete:
        rt = np.where(is_valid, rt, rt.max())
    first, last = np.log([rt.min() - onset, rt.max() - onset]) / CELL_WIDTH
    cell_count = int(last - first) + 2
    if rt.size < MIN_TRIALS_PER_NODE * 2 * cell_count:
        return None
    times = np.exp((first + np.arange(-1, cell_count + 2)) * CELL_WIDTH)
    nodes = function(times, np.array([[-1], [1]]))
    windows = np.stack([nodes[:, offset : offset + cell_count].ravel() for offset in range(4)])
    if not np.isfinite(coefficients := CUBIC_BASIS @ windows).all():
        return None

    def evaluate_block(times: Array, sides: Array) -> Array:
        position = np.log(times - onset)
        position *= 1 / CELL_WIDTH
        position -= first
        cell = position.astype(np.intp)
        position -= cell
        cell = cell + (sides > 0) * cell_count
        result = coefficients[0].take(cell, mode="wrap")
        for row in coefficients[1:]:
            result *= position
            result += row.take(cell, mode="wrap")
        return result

    result = apply_in_blocks(evaluate_block, rt, side)
    return result if is_complete else np.where(is_valid, result, -np.inf)
