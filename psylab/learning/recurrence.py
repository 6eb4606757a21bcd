"""Every step of a learner at once, for a rule that is linear in each element of its memory.

The delta rule is such a rule: the next value is slope * value + intercept, whatever the rewards.
For a small batch, a few operations on all steps cost far less than a Python loop over them.
Here the first axis of a memory holds the batch of step 0, then that of step 1, and so on.
"""

from functools import partial
from typing import Any

import numpy as np

from psylab.learning.loop import Memory, copy_memory, map_memory, merge_memories, name_arrays
from psylab.learning.sequences import Sequences, Trial
from psylab.model import Array

# A power of two, so that dividing by it is exact; the intercept is negligible beside it.
LARGE_PROBE = 2.0**200
RELATIVE_TOLERANCE = 1e-13


@np.errstate(all="ignore")
def solve_linear_rule(
    learner: Any, initial: Memory, sequences: Sequences, trial: Trial
) -> Memory | None:
    """Return the memory before every step of `trial`, or None if the rule is not linear.

    Linearity is not assumed: a solution is returned only if the rule reproduces each of its steps.
    """
    row_participants = trial.block.row_participants
    batch_size = len(row_participants)
    observed_mask, learning_mask = sequences.history.observed_mask, None
    if not (learner.learns_without_response or observed_mask.all()):
        learning_mask = observed_mask[trial.block.rows][:, row_participants].ravel()

    def shift_steps(updated: Array, first: Array) -> Array:
        shifted = first.copy("F")
        shifted[batch_size:] = updated[:-batch_size]
        return shifted

    def advance_steps(memory: Memory) -> Memory:
        updated = learner.update_memory(copy_memory(memory), trial)
        if learning_mask is not None:
            updated = merge_memories(learning_mask, updated, memory)
        shifted = map_memory(shift_steps, updated, initial)
        if sequences.reset_mask is None:
            return shifted
        return merge_memories(sequences.reset_mask[row_participants].T.ravel(), initial, shifted)

    try:
        intercepts, probed = (
            advance_steps(map_memory(partial(np.full_like, fill_value=probe), initial))
            for probe in (0, LARGE_PROBE)
        )
        solution = map_memory(partial(_compose_steps, batch_size), intercepts, probed)
        pairs = zip(name_arrays(solution), name_arrays(advance_steps(solution)), strict=True)
    except Exception:  # A rule may reject the probes. The loop reports any error on real values.
        return None
    return solution if all(_is_close(batch_size, a, b) for (_, a), (_, b) in pairs) else None


def _compose_steps(batch_size: int, intercepts: Array, probed: Array) -> Array:
    """Compose the linear maps of all earlier steps; each round doubles the span of steps."""
    slopes, offset = probed / LARGE_PROBE, batch_size
    while offset < len(intercepts):
        intercepts[offset:] += slopes[offset:] * intercepts[:-offset]
        slopes[offset:] = slopes[offset:] * slopes[:-offset]
        offset *= 2
    return intercepts


def _is_close(batch_size: int, actual: Array, expected: Array) -> bool:
    """Compare each element with a tolerance set by its own largest value so far."""
    shape = (-1, len(actual) // batch_size, batch_size)
    scale = np.maximum.accumulate(np.abs(actual).T.reshape(shape), axis=1)
    return bool((np.abs(actual - expected).T.reshape(shape) <= RELATIVE_TOLERANCE * scale).all())
