"""The base class that turns rules for one trial into a likelihood, a trace and a simulation."""

import dataclasses
import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from psylab.errors import require_generator
from psylab.learning import loop
from psylab.learning.consistency import require_batch_independence
from psylab.learning.loop import Memory
from psylab.learning.recurrence import solve_linear_rule
from psylab.learning.sequences import History, Sequences, Trial, TrialBlock
from psylab.model import Array, Model, get_method
from psylab.trials import group_rows_by_participant, sort_rows_by_trial

# Memory elements scored in one call: few calls, and all within the processor's cache.
BLOCK_SIZE = 2**15
# Beyond these numbers of memory elements, in one step and in all, the loop is faster.
MAX_SOLVED_MEMORY_SIZE = 256
MAX_SOLVED_SIZE = 2**21
_CHECKED_CLASSES: weakref.WeakSet[type] = weakref.WeakSet()


@dataclasses.dataclass(frozen=True)
class TrialLearner(Model):
    """A model with a memory, which sees every column of each trial, in the order of trials.

    Write `start_memory`, `score_trial` and `update_memory` as if for one person, and name the
    scored columns in `response_columns`; `loglik` and `trace` follow. With `simulate_trial`, so
    do `psylab.predict_trials` and `psylab.recover`. A trial with no response is not
    scored, and teaches nothing unless the class sets `learns_without_response = True`.

    Many people and parameter sets run at once, along a first axis. Parameters and `trial["x"]`
    have shape (batch, 1), so use `np.where` in place of `if`, and sum with `axis=-1,
    keepdims=True`. To multiply a matrix by a parameter, write `self.rate[..., None] * matrix`.

    >>> class RunningMean(TrialLearner):
    ...     response_columns = ("rating",)
    ...     def start_memory(self):
    ...         return 0.0
    ...     def score_trial(self, mean, trial):
    ...         return -((trial["rating"] - mean) ** 2)
    ...     def update_memory(self, mean, trial):
    ...         return mean + 0.5 * (trial["outcome"] - mean)
    >>> RunningMean().loglik(pd.DataFrame({"rating": [1, 1], "outcome": [1, 1]}))
    array([-1.  , -0.25])
    """

    learns_without_response: ClassVar[bool] = False

    def start_memory(self) -> Memory:
        """Return the memory before the first trial: an array, or a dict or tuple of arrays."""
        raise NotImplementedError(f"{type(self).__name__} needs start_memory(self).")

    def score_trial(self, memory: Memory, trial: Trial, /) -> Array:
        """Return the log-likelihood of the trial's response."""
        raise NotImplementedError(f"{type(self).__name__} needs score_trial(self, memory, trial).")

    def update_memory(self, memory: Memory, trial: Trial, /) -> Memory:
        """Return the memory after the trial. No other method may change it."""
        raise NotImplementedError(
            f"{type(self).__name__} needs update_memory(self, memory, trial)."
        )

    def simulate_trial(
        self, memory: Memory, trial: Trial, rng: np.random.Generator, /
    ) -> Mapping[str, Array]:
        """Return a dict of simulated columns: the response, and whatever follows from it."""
        raise ValueError(f"{type(self).__name__} needs simulate_trial(self, memory, trial, rng).")

    @classmethod
    def prepare(cls, trials: pd.DataFrame) -> History:
        _, participant_rows = group_rows_by_participant(trials)
        participant_rows = sort_rows_by_trial(trials, participant_rows)
        return History(trials, participant_rows, get_method(cls, "observed")(trials))

    def evaluate(self, prepared: History) -> Array:
        self.check_batching(prepared)
        sequences = prepared.arrange(prepared.participant_rows)
        learner, row_participants, batch_shape = self._spread_parameters(sequences)
        terms = learner.score_sequences(sequences, row_participants)
        terms = terms.reshape(*batch_shape, *sequences.rows.shape)[..., sequences.valid_mask]
        if np.isnan(terms).any():
            raise ValueError(
                f"{type(self).__name__}'s log-likelihood holds NaN. Look for 0/0, an empty cell, "
                "or learning that diverges."
            )
        loglik = np.empty((*batch_shape, len(prepared.table)))
        loglik[..., sequences.rows[sequences.valid_mask]] = terms
        return loglik

    def trace(self, trials: pd.DataFrame) -> pd.DataFrame:
        """Return the trials, with the memory just before each.

        The new columns are `value_0`, `value_1`, ..., or the keys of a dict memory in place of
        `value`. A `Learner` adds its choice probabilities `p_0`, `p_1`, ...
        """
        history = get_method(self, "prepare")(trials)
        self.check_batching(history)
        sequences = history.arrange(history.participant_rows)
        learner, row_participants, batch_shape = self._spread_parameters(sequences)
        if batch_shape:
            raise ValueError("trace follows one parameter set. Give a number, or one per row.")
        columns: dict[str, Array] = {}
        for model, memory, trial in learner.replay(sequences, row_participants):
            valid_mask = sequences.valid_mask.T[trial.block.steps].ravel()
            rows = trial.block.rows.ravel()[valid_mask]
            for name, array in model._describe_memory(memory, trial):
                array = np.broadcast_to(array, (len(valid_mask), *array.shape[1:]))[valid_mask]
                for index in np.ndindex(array.shape[1:]):
                    if (key := "_".join(map(str, [name, *index]))) not in columns:
                        columns[key] = np.empty(len(trials))
                    columns[key][rows] = array[:, *index]
        return trials.assign(**columns)

    def simulate_trials(self, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """Return `design` with simulated responses. A trial that it shows as missed stays so."""
        require_generator(rng)
        history = self._prepare_design(design)
        sequences = history.arrange(history.participant_rows)
        learner, row_participants, batch_shape = self._spread_parameters(sequences)
        if batch_shape:
            raise ValueError("A simulation takes one parameter set. Give a number, or one per row.")
        responses = []
        steps = learner._run(sequences, row_participants)
        with np.errstate(all="ignore"):
            for model, memory, trial in steps:
                response = model.simulate_trial(memory, trial, rng)
                shape = (len(row_participants), 1)
                response = {name: np.broadcast_to(v, shape) for name, v in response.items()}
                trial.responses.update(response)
                responses.append(response)
        columns = {}
        for name in responses[0]:
            values = np.hstack([response[name] for response in responses])
            cells = np.empty(len(design), dtype=values.dtype)
            cells[sequences.rows[sequences.valid_mask]] = values[sequences.valid_mask]
            columns[name] = pd.Series(cells, index=design.index).where(history.observed_mask)
        trials = self._label_responses(design.assign(**columns), history)
        if self._needs_check():
            self.check_batching(get_method(self, "prepare")(trials))
        return trials

    def check_batching(self, history: History) -> None:
        """On a class's first use, raise ValueError if its rules mix the rows of a batch."""
        if self._needs_check():
            require_batch_independence(self, history)
            _CHECKED_CLASSES.add(type(self))

    def score_sequences(self, sequences: Sequences, row_participants: Array) -> Array:
        """Return log-likelihoods, (batch, steps), for parameters of shape (batch, 1 or steps)."""
        terms = np.empty((sequences.rows.shape[1], len(row_participants)))
        with np.errstate(all="ignore"):
            for model, memory, trial in self.replay(sequences, row_participants):
                scores, target = model.score_trial(memory, trial), terms[trial.block.steps]
                if np.size(scores) != target.size:
                    raise ValueError(
                        f"{type(self).__name__}.score_trial returned shape {np.shape(scores)} for "
                        f"a batch of {target.size}. Return one log-likelihood for each."
                    )
                target.ravel()[:] = np.ravel(scores)
        if not sequences.history.observed_mask.all():
            terms[~sequences.history.observed_mask[sequences.rows.T][:, row_participants]] = 0
        return terms.T

    def replay(
        self, sequences: Sequences, row_participants: Array, block_size: int | None = None
    ) -> Iterator[tuple[Self, Memory, Trial]]:
        """Run the observed trials, and yield a model, memory and trial for each block of steps.

        Memory is updated step by step, but a block's steps are then scored as one batch.
        """
        learner, batch_size = self._configure(sequences.history), len(row_participants)
        memory = learner._initialize_memory(batch_size)
        memory_size = sum(array.size for _, array in loop.name_arrays(memory))
        step_count = sequences.rows.shape[1]
        is_small = memory_size <= min(MAX_SOLVED_MEMORY_SIZE, MAX_SOLVED_SIZE // step_count)
        if is_small and sequences.may_be_linear and not block_size:
            trial = Trial(next(sequences.split(row_participants, step_count)), None)
            model = learner._get_block_model(trial.block)
            initial = model._initialize_memory(step_count * batch_size)
            if (solution := solve_linear_rule(model, initial, sequences, trial)) is not None:
                yield model, solution, trial
                return
            sequences.may_be_linear = False
        step_count = max(1, (block_size or BLOCK_SIZE) // max(memory_size, batch_size))
        blocks, upcoming = itertools.tee(sequences.split(row_participants, step_count))
        steps = itertools.chain.from_iterable(
            learner._get_steps(block, *learner._get_update_call(block)) for block in upcoming
        )
        load = learner._make_state_loader(sequences, row_participants)
        memories = map(loop.copy_memory, loop.iterate_trials(memory, steps, load))
        is_constant = all(v.shape[1] == 1 for v in learner.get_array_parameters().values())
        for index, block in enumerate(blocks):
            if not (index and is_constant and len(block.rows) == step_count):
                model = learner._get_block_model(block)
            block_memories = list(itertools.islice(memories, len(block.rows)))
            stacked = loop.stack_memories(block_memories, batch_size)
            yield model, stacked, Trial(block, None)
            # `tee` retains blocks in groups of 57, so release their arrays now.
            block.clear()

    def get_array_parameters(self) -> dict[str, Array]:
        """Return the parameters that are not scalars."""
        values = {name: getattr(self, name) for name in self.declarations()}
        return {name: value for name, value in values.items() if getattr(value, "ndim", 0)}

    def _needs_check(self) -> bool:
        # The package's own models pass the same check in its test suite.
        is_bundled = type(self).__module__ == "psylab.reinforcement"
        return not is_bundled and type(self) not in _CHECKED_CLASSES

    def _configure(self, history: History) -> Self:
        """Return the model to run on `history`, with scalars that can be indexed as arrays."""
        scalars = self.declarations().keys() - self.get_array_parameters().keys()
        return self.replace_parameters({n: np.asarray(getattr(self, n))[()] for n in scalars})

    def _prepare_design(self, design: pd.DataFrame) -> History:
        history = get_method(self, "prepare")(design)
        if not history.observed_mask.any():
            history.observed_mask = ~history.observed_mask
        return history

    def _label_responses(self, trials: pd.DataFrame, history: History) -> pd.DataFrame:
        return trials

    def _describe_memory(self, memory: Memory, trial: Trial) -> Iterator[tuple[str, Array]]:
        return loop.name_arrays(memory)

    def _spread_parameters(self, sequences: Sequences) -> tuple[Self, Array, tuple[int, ...]]:
        """Reshape parameters from (candidates, rows) to (candidates x participants, steps)."""
        arrays = self.get_array_parameters()
        batch_shape = np.broadcast_shapes(*(value.shape[:-1] for value in arrays.values()))
        participant_count, row_count = len(sequences.rows), len(sequences.history.table)
        for name, value in arrays.items():
            if value.shape[-1] not in (1, row_count):
                raise ValueError(
                    f"{name} has shape {value.shape}, but the table has {row_count} rows. Give a "
                    "number, one value per row, or candidates in shape (candidates, 1)."
                )
            index = sequences.rows if value.shape[-1] > 1 else np.zeros((participant_count, 1), int)
            by_step = np.broadcast_to(value[..., index], (*batch_shape, *index.shape))
            by_step = by_step.reshape(-1, index.shape[1])
            arrays[name] = by_step[:, :1] if (by_step == by_step[:, :1]).all() else by_step
        row_participants = np.tile(np.arange(participant_count), math.prod(batch_shape))
        return self.replace_parameters(arrays), row_participants, batch_shape

    def _get_model_at(self, step: int) -> Self:
        arrays = self.get_array_parameters().items()
        return self.replace_parameters({n: v[:, step, None] for n, v in arrays if v.shape[1] > 1})

    def _get_block_model(self, block: TrialBlock) -> Self:
        """Return the model whose batch is all the steps of `block`."""
        values = {
            name: v.T[block.steps] if v.shape[1] > 1 else v.T.repeat(len(block.rows), axis=0)
            for name, v in self.get_array_parameters().items()
        }
        return self.replace_parameters({name: v.reshape(-1, 1) for name, v in values.items()})

    def _initialize_memory(self, batch_size: int, step: int = 0) -> Memory:
        """Return `start_memory` with a batch axis, for the parameter values at `step`."""
        model = self._get_model_at(step)
        # Scalar parameters reveal the shape for one participant.
        scalars = {name: value.flat[0] for name, value in model.get_array_parameters().items()}

        def expand(batched: Array, single: Array) -> Array:
            expanded = np.empty((batch_size, *(np.shape(single) or (1,))), order="F")
            expanded[...] = batched
            return expanded

        single = model.replace_parameters(scalars).start_memory()
        return loop.map_memory(expand, model.start_memory(), single)

    def _get_update_call(self, block: TrialBlock) -> tuple[str, Iterable[tuple[Any, ...]]]:
        """Return the name of the method that updates the memory, and each step's arguments."""
        return "update_memory", ((Trial(block, index),) for index in range(len(block.rows)))

    def _get_steps(
        self, block: TrialBlock, method: str, arguments: Iterable[tuple[Any, ...]]
    ) -> Iterator[loop.Step]:
        updates: Any = itertools.repeat(get_method(self, method))
        if varying := {n: v for n, v in self.get_array_parameters().items() if v.shape[1] > 1}:
            by_step = {name: v.T[block.steps, :, None].copy() for name, v in varying.items()}
            updates = (
                get_method(self.replace_parameters({n: v[i] for n, v in by_step.items()}), method)
                for i in range(len(block.rows))
            )
        masks: Any = itertools.repeat(None)
        observed = block.history.observed_mask[block.rows]
        if not (self.learns_without_response or observed.all()):
            masks = (None if row.all() else row[block.row_participants] for row in observed)
        return zip(updates, arguments, masks, strict=False)

    def _run(
        self, sequences: Sequences, row_participants: Array
    ) -> Iterator[tuple[Any, Memory, Trial]]:
        """Yield each step's model, memory and trial, before that trial updates the memory."""
        learner, batch_size = self._configure(sequences.history), len(row_participants)
        blocks = sequences.split(row_participants, max(1, BLOCK_SIZE // batch_size))
        steps, upcoming = itertools.tee(
            step
            for block in blocks
            for step in learner._get_steps(block, *TrialLearner._get_update_call(self, block))
        )
        load = learner._make_state_loader(sequences, row_participants)
        memories = loop.iterate_trials(learner._initialize_memory(batch_size), upcoming, load)
        for (update, (trial,), _), memory in zip(steps, memories, strict=False):
            yield update.__self__, memory, trial  # type: ignore[attr-defined]

    def _make_state_loader(
        self, sequences: Sequences, row_participants: Array
    ) -> Callable[[int, Memory], Memory] | None:
        """Return a function that swaps in the memory of each step's state."""
        if sequences.slots is None or sequences.reset_mask is None:
            return None
        reset_mask, shared_keys = sequences.reset_mask, sequences.history.shared_keys
        has_reset, batch_size = reset_mask.any(axis=0).tolist(), len(row_participants)
        slots, batch_rows = sequences.slots, np.arange(batch_size)
        stored: dict[str, Array] = {}

        def load(step: int, memory: Memory) -> Memory:
            shared = {}
            if shared_keys and step:
                shared = {key: memory[key] for key in shared_keys}
                previous, current = slots[row_participants, step - 1], slots[row_participants, step]
                memory = dict(memory)
                for key in memory.keys() - shared.keys():
                    if key not in stored:
                        stored[key] = np.zeros((slots.max() + 1, *memory[key].shape))
                    stored[key][previous, batch_rows] = memory[key]
                    memory[key] = np.asfortranarray(stored[key][current, batch_rows])
            if has_reset[step]:
                initial = self._initialize_memory(batch_size, step)
                memory = loop.merge_memories(reset_mask[row_participants, step], initial, memory)
            return memory | shared if shared else memory

        return load
