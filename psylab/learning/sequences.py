"""A trial table as arrays, in the order in which the loop visits the rows."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from psylab.model import Array
from psylab.trials import get_column, pad_row_indices


@dataclasses.dataclass
class History:
    """A table's columns, converted on first use, and each participant's rows in trial order."""

    table: pd.DataFrame
    participant_rows: list[Array]
    observed_mask: Array
    arrays: dict[str, Array] = dataclasses.field(default_factory=dict)
    # Each row's state, if states have separate memories.
    states: Array | None = None
    # The keys of a dict memory that all states share.
    shared_keys: tuple[str, ...] = ()
    # What a subclass of TrialLearner derives from the table.
    task: Any = None

    def get_array(self, name: str) -> Array:
        """Return a column with shape (rows, 1); numbers are floats, with NaN where empty."""
        if name not in self.arrays:
            cells = get_column(self.table, name)
            if cells.dtype == object:
                cells = cells.convert_dtypes()
            is_numeric = cells.dtype.kind in "biuf"
            self.arrays[name] = cells.to_numpy(dtype=float if is_numeric else object)[:, None]
        return self.arrays[name]

    def arrange(self, participant_rows: list[Array]) -> Sequences:
        """Return the given participants' trials side by side."""
        if self.states is None:
            return Sequences(self, *pad_row_indices(participant_rows))
        if not self.shared_keys:
            # States that share nothing commute. Running them one by one saves swapping memories.
            participant_rows = [r[self.states[r].argsort(kind="stable")] for r in participant_rows]
        rows, valid_mask = pad_row_indices(participant_rows)
        slots = np.array([pd.factorize(states)[0] for states in self.states[rows]])
        reset_mask = np.diff(np.maximum.accumulate(slots, axis=1), prepend=0) > 0
        return Sequences(self, rows, valid_mask, slots, reset_mask, not self.shared_keys)


@dataclasses.dataclass
class Sequences:
    """Participants side by side. The arrays have shape (participants, steps)."""

    history: History
    rows: Array
    valid_mask: Array
    # Each participant's states, numbered in order of appearance, and where a new one appears.
    slots: Array | None = None
    reset_mask: Array | None = None
    # False if states share a memory, or once the rule has proved not to be linear.
    may_be_linear: bool = True

    def split(self, row_participants: Array, step_count: int) -> Iterator[TrialBlock]:
        """Yield blocks of `step_count` steps; batch row i follows `row_participants[i]`."""
        # If the batch rows are in order, `repeat` gathers them three times as fast as `take`.
        is_sorted = (row_participants[1:] >= row_participants[:-1]).all()
        repeats = np.bincount(row_participants, minlength=len(self.rows)) if is_sorted else None
        for first in range(0, self.rows.shape[1], step_count):
            steps = slice(first, first + step_count)
            yield TrialBlock(self.history, steps, self.rows.T[steps], row_participants, repeats)


class TrialBlock(dict[Any, Array]):
    """Consecutive steps of a batch: column name -> array of shape (steps, batch, width)."""

    def __init__(
        self,
        history: History,
        steps: slice,
        rows: Array,
        row_participants: Array,
        repeats: Array | None,
    ) -> None:
        self.history, self.steps, self.rows = history, steps, rows
        self.row_participants, self.repeats = row_participants, repeats

    def __missing__(self, name: str) -> Array:
        # The width is outermost in memory, as in the memory arrays that it is combined with.
        cells = self.history.get_array(name).T.take(self.rows, axis=1)
        if self.repeats is None:
            cells = cells.take(self.row_participants, axis=2)
        else:
            cells = cells.repeat(self.repeats, axis=2)
        self[name] = cells.transpose(1, 2, 0)
        return self[name]


class Trial:
    """One trial for every row of a batch. `trial["x"]` has shape (batch, 1)."""

    __slots__ = ("block", "index", "responses")

    def __init__(self, block: TrialBlock, index: int | None) -> None:
        """With `index=None`, all the steps of `block` form one batch."""
        self.block, self.index = block, index
        self.responses: dict[str, Array] = {}

    def __getitem__(self, name: str | list[str]) -> Array:
        if isinstance(name, list):
            return np.asfortranarray(np.hstack([self[key] for key in name]))
        if name in self.responses:
            return self.responses[name]
        cells = self.block[name]
        return cells.reshape(-1, cells.shape[2]) if self.index is None else cells[self.index]

    def __getattr__(self, name: str) -> Array:
        return self[name]
