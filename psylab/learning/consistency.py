"""The check that a learner's rules give each row of a batch the result that it gets alone."""

from typing import Any

import numpy as np

from psylab.learning.loop import name_arrays
from psylab.learning.sequences import History
from psylab.model import Array

# An unusual size, so that no axis of a memory is mistaken for the batch.
BATCH_SIZE = 11
COMPARED_ROWS = (0, 3, BATCH_SIZE - 1)
STEP_COUNT = 30
BATCH_BLOCK_SIZE = 2**15
ADVICE = (
    "A rule runs on many people at once, along the first axis. Give every sum, mean, max and "
    "argmax axis=-1, keepdims=True; index the last axis, as in values[..., ::-1] or "
    "psylab.learning.select(values, index); and write np.where(test, a, b), not if."
)


def require_batch_independence(learner: Any, history: History) -> None:
    """Raise ValueError if `learner` scores a batch differently from its rows one at a time."""
    rows = max(history.participant_rows, key=len)
    # Different windows of trials, so that mixing shows even with one participant.
    windows = [np.roll(rows, -7 * index)[:STEP_COUNT] for index in range(BATCH_SIZE)]
    sequences, shares = history.arrange(windows), np.linspace(0.1, 0.9, BATCH_SIZE)[:, None]
    values = {}
    for index, (name, declaration) in enumerate(learner.declarations().items()):
        if declaration.free or np.ndim(getattr(learner, name)):
            low, high = declaration.limits
            candidates = low + np.roll(shares, 4 * index) * (high - low)
            values[name] = 0.8 * np.ravel(getattr(learner, name))[0] + 0.2 * candidates

    def run(batch_rows: Array, block_size: int) -> tuple[Array, Array]:
        model = learner.replace_parameters({n: v[batch_rows] for n, v in values.items()})
        memories, scores = [], []
        for block_model, memory, trial in model.replay(sequences, batch_rows, block_size):
            row_count = trial.block.rows.shape[0] * len(batch_rows)
            memories.append(np.hstack([a.reshape(row_count, -1) for _, a in name_arrays(memory)]))
            scores.append(np.reshape(block_model.score_trial(memory, trial), (row_count, -1)))
        width = max(memory.shape[1] for memory in memories)
        memories = [memory for memory in memories if memory.shape[1] == width]
        shape = (-1, len(batch_rows))
        return np.vstack(memories).sum(axis=1).reshape(shape), np.vstack(scores)[:, 0].reshape(
            shape
        )

    name = type(learner).__name__
    try:
        with np.errstate(all="ignore"):
            batched = run(np.arange(BATCH_SIZE), BATCH_BLOCK_SIZE)
            singles = [run(np.array([row]), 1) for row in COMPARED_ROWS]
    except (IndexError, TypeError, ValueError) as error:
        if str(error).startswith(("There is no column", name)):
            raise
        raise ValueError(f"{name} raised {type(error).__name__}: {error}\n{ADVICE}") from error
    for part, culprit in enumerate(["updates its memory", "scores a response"]):
        single = np.hstack([result[part] for result in singles])
        together = batched[part][-len(single) :, COMPARED_ROWS]
        if not np.allclose(single, together, rtol=1e-6, atol=1e-9, equal_nan=True):
            raise ValueError(f"{name} mixes people or trials when it {culprit}. {ADVICE}")
