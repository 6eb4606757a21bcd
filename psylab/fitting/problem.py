"""Validate a model, a table and the options once, for every function that scores trials."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psylab.fitting.batch import ParticipantBatch
from psylab.fitting.design import VarySpec
from psylab.fitting.space import ParameterSpace, build_parameter_space
from psylab.learning import Learner, TrialLearner
from psylab.model import Array, Model, build_model, find_definition, get_method, resolve_model
from psylab.trials import (
    describe_stray_label,
    get_column,
    get_row_weights,
    get_value_range,
    group_rows_by_participant,
    pad_row_indices,
    require_table,
    sort_rows_by_trial,
    validate_row_mask,
)

MAX_LEARNERS_PER_BATCH = 128
MAX_LENGTH_RATIO = 4
PARTICIPANT_HOOKS = ("guess", "assumptions", "caution")
# The options that say which parameters are estimated, and how.
SPACE_OPTIONS = ("vary", "fix", "free", "bounds")


@dataclasses.dataclass(frozen=True)
class Problem:
    """A validated request to score `trials` under `model`, divided into batches."""

    model: type[Model]
    trials: pd.DataFrame
    participants: list[Any]
    participant_rows: list[Array]
    space: ParameterSpace
    batches: list[ParticipantBatch]

    def get_row_values(self, estimates: Array) -> dict[str, Any]:
        """Return every field's value, (replicates, rows), for `simulate_rows`.

        `estimates` has shape (replicates, participants, estimates).
        """
        row_participants = index_row_participants(self.participant_rows)
        fixed = {
            i: f for b in self.batches for i, f in zip(b.participant_indices, b.fixed, strict=True)
        }
        values = dict(fixed[0])
        for name in values.keys() & self.model.declarations().keys():
            by_participant = np.array([fixed[index][name] for index in range(len(fixed))])
            if len(pd.unique(by_participant)) > 1:
                values[name] = by_participant[None, row_participants]
        return values | compute_row_values(self.space, estimates, row_participants)


def index_row_participants(participant_rows: list[Array]) -> Array:
    """Return the index of each row's participant."""
    lengths = [len(rows) for rows in participant_rows]
    row_participants = np.empty(sum(lengths), dtype=int)
    row_participants[np.concatenate(participant_rows)] = np.arange(len(lengths)).repeat(lengths)
    return row_participants


def compute_row_values(
    space: ParameterSpace, estimates: Array, row_participants: Array
) -> dict[str, Array]:
    """Return each estimated parameter, (replicates, rows); NaN where its estimate is NaN."""
    values = {}
    for name, term in space.terms.items():
        by_participant, design = estimates[..., term.slot], term.design
        if design is None or design.is_cells:
            values[name] = by_participant[:, row_participants, design.row_index if design else 0]
        else:
            matrix = design.unique_rows[design.row_index]
            products = by_participant[:, row_participants] * matrix
            values[name] = np.where(matrix == 0, 0, products).sum(axis=2)
    return values


@np.errstate(all="ignore")
def build_problem(
    model: type[Model],
    trials: pd.DataFrame,
    *,
    vary: Mapping[str, VarySpec] | None = None,
    fix: Mapping[str, Any] | None = None,
    free: str | Sequence[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    scored: ArrayLike | None = None,
) -> Problem:
    """Validate a request. The model sees the rows outside `scored`, but they are not counted."""
    require_table(trials)
    model, trials = resolve_model(model, trials), trials.copy(deep=False)
    names, participant_rows = group_rows_by_participant(trials)
    for name in model.response_columns:
        get_column(trials, name)
    for name in model.response_columns or ["choice"]:
        is_choice = "choice" in name and name in trials.columns
        if is_choice and (message := describe_stray_label(get_column(trials, name))):
            raise ValueError(message)
    observed_mask = np.asarray(get_method(model, "observed")(trials), dtype=bool)
    weights = get_row_weights(trials) * observed_mask
    if scored is not None:
        weights *= validate_row_mask(trials, "scored", scored)
    for name, rows in zip(names, participant_rows, strict=True):
        if not weights[rows].any():
            raise ValueError(f"Participant {name} has no responses to score. Leave them out.")

    is_learner = issubclass(model, TrialLearner)
    shares_loop = find_definition(model, "loglik", "evaluate") is TrialLearner
    history = get_method(model, "prepare")(trials) if is_learner else None
    if history is not None and issubclass(model, Learner):
        model.validate_states(history)
    scored_rows = participant_rows if history is None else history.participant_rows
    if history is None and find_definition(model, "observed") is Model:
        scored_rows = [rows[observed_mask[rows]] for rows in scored_rows]
    if history is None and find_definition(model, "loglik") is not Model:
        scored_rows = _sort_if_order_matters(model, trials, scored_rows, fix)

    # Slicing a table is slow, so it is done only if something will read the slices.
    needs_tables = not shares_loop or find_definition(model, *PARTICIPANT_HOOKS) is not Model
    is_whole = len(names) == 1 and np.array_equal(scored_rows[0], np.arange(len(trials)))
    tables = [trials.iloc[r] if needs_tables and not is_whole else trials for r in scored_rows]
    assume, guess, caution = (get_method(model, n) for n in ("assumptions", "guess", "caution"))
    assumptions = [assume(table) for table in tables]
    space, defaults = build_parameter_space(
        model, trials, vary=vary, fix=fix, free=free, bounds=bounds, assumed=assumptions[0]
    )
    if history is not None and find_definition(model, "task") is Learner:
        defaults["n_options"] = history.task.options.count
    else:
        defaults |= get_method(model, "task")(trials)
    fixed = [
        {n: v for n, v in {**defaults, **assumed, **(fix or {})}.items() if n not in space.terms}
        for assumed in assumptions
    ]
    if history is not None:
        starting_values = {name: term.declaration.default for name, term in space.terms.items()}
        build_model(model, fixed[0] | starting_values).check_batching(history)  # type: ignore[attr-defined]

    # `guess` does not see `fix`, so it assumes the defaults of the parameters that are not free.
    has_unusual_setting = any(
        not declaration.free and (fix or {}).get(name, declaration.default) != declaration.default
        for name, declaration in model.declarations().items()
    )
    batches, unit_note = [], _describe_undeclared_units(model, trials)
    lengths = np.array([len(rows) for rows in scored_rows])
    for indices in _batch_by_length(lengths) if shares_loop else np.arange(len(names))[:, None]:
        table = None
        if history is not None and shares_loop:
            prepared = history.arrange([scored_rows[index] for index in indices])
            rows, valid_mask = prepared.rows, prepared.valid_mask
        else:
            rows, valid_mask = pad_row_indices([scored_rows[indices[0]]])
            prepared = get_method(model, "prepare")(tables[indices[0]].copy(deep=False))
            if find_definition(model, "loglik") is not Model:
                table = tables[indices[0]]
        batch = ParticipantBatch(
            model=model,
            space=space,
            participant_indices=indices,
            participants=[names[index] for index in indices],
            rows=rows,
            weights=weights[rows] * valid_mask,
            fixed=[fixed[index] for index in indices],
            guesses=[guess(tables[index]) for index in indices],
            cautions=[f"{caution(tables[index])} {unit_note}".strip() for index in indices],
            prepared=prepared,
            table=table,
            trusts_guess=table is None and not has_unusual_setting,
        )
        if table is not None:
            batch.detect_vectorization()
        batches.append(batch)
    return Problem(model, trials, names, participant_rows, space, batches)


def depends_on_order(model: Model, table: pd.DataFrame) -> bool:
    """Return whether `model.loglik`, with scalar parameters, changes if `table` is reversed."""
    forward = np.asarray(model.loglik(table.copy(deep=False)), dtype=float)
    try:
        backward = np.asarray(model.loglik(table.iloc[::-1]), dtype=float)
    except Exception:  # It ran on the same rows just above, so only their order can be at fault.
        return True
    return forward.ndim == 1 and not np.allclose(forward, backward[::-1], equal_nan=True)


def _sort_if_order_matters(
    model: type[Model],
    trials: pd.DataFrame,
    participant_rows: list[Array],
    fix: Mapping[str, Any] | None,
) -> list[Array]:
    """Put the rows in trial order for a `loglik` that runs its own loop over trials."""
    if not any("trial" in str(name).casefold() for name in trials.columns):
        return participant_rows
    values = {n: np.mean(d.limits) for n, d in model.declarations().items() if d.free}
    values |= {n: v for n, v in (fix or {}).items() if n not in model.declarations()}
    if depends_on_order(build_model(model, values), trials.iloc[participant_rows[0]]):
        return sort_rows_by_trial(trials, participant_rows)
    return participant_rows


def _describe_undeclared_units(model: type[Model], trials: pd.DataFrame) -> str:
    """Return a note if a user's learner, whose parameters have no `unit`, meets other rewards."""
    if not issubclass(model, Learner) or model.__module__ == "psylab.reinforcement":
        return ""
    low, high = get_value_range(trials)
    if any(d.unit for d in model.declarations().values()) or max(abs(low), abs(high - 1)) < 0.25:
        return ""
    return (
        f"Rewards run from {low:g} to {high:g}, and no parameter declares a unit: check that the "
        "starting values and limits suit them."
    )


def _batch_by_length(lengths: Array) -> Iterator[Array]:
    """Yield groups of participants with similar numbers of trials, to limit the padding."""
    pending = np.argsort(lengths, kind="stable")
    while pending.size:
        candidates = lengths[pending[:MAX_LEARNERS_PER_BATCH]]
        size = np.sum(candidates <= MAX_LENGTH_RATIO * candidates[0])
        yield pending[:size]
        pending = pending[size:]
