"""Which options a learner had on each trial, and which one it chose."""

import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd

from psylab.model import Array
from psylab.trials import (
    describe_label,
    describe_stray_label,
    factorize_column,
    get_column,
    get_numeric_column,
    require_exact_name,
    sort_choice_labels,
)

MAX_OPTIONS = 1000
MISSED = -1
STATE_PATTERN = re.compile("states?")
# With this many trials in a state, its labels are taken to be all of its options.
MIN_TRIALS_PER_STATE = 30
# In a shorter table, an option on offer may well go unchosen.
MIN_TRIALS_FOR_GAP = 100
# Below this probability, an option's absence from the choices is not put down to chance.
SIGNIFICANCE = 1e-4


@dataclasses.dataclass(frozen=True)
class Options:
    """The choices of a table, with states and options numbered from 0."""

    states: Array
    choices: Array
    count: int
    # The label of each option in each state, with shape (states, options); None if unknown.
    labels: Array
    # Which options each row offers, with shape (rows, options); None if every row offers all.
    offered_mask: Array | None = None
    # 1 if the table numbers its options from 1.
    first_code: int = 0

    def find_columns(self, trials: pd.DataFrame, prefix: str) -> list[str]:
        """Return the columns `prefix_0`, `prefix_1`, ..., or those named by the options' labels."""
        by_label = [f"{prefix}_{label}" for label in self.labels[0]]
        by_index = [f"{prefix}_{index}" for index in range(self.count)]
        is_shared = (self.labels == self.labels[0]).all()
        for names in [by_label, by_index] if is_shared else [by_index]:
            if all(name in trials.columns for name in names):
                return names
        return []


def read_options(trials: pd.DataFrame, participant_rows: list[Array]) -> Options:
    """Number the options of a trial table, or of a design that has no choices yet."""
    states = np.zeros(len(trials), dtype=int)
    if "state" in trials.columns:
        states, _ = factorize_column(trials, "state")
    else:
        require_exact_name(trials, "state", STATE_PATTERN)
    cells = get_column(trials, "choice")
    if message := describe_stray_label(cells):
        raise ValueError(message)
    codes, labels, is_declared = _encode_choices(cells, trials)
    state_count, first_code = states.max() + 1, int(labels[:1] == [1] and not is_declared)
    options = Options(
        states, codes, len(labels), np.array([labels] * state_count, object), None, first_code
    )
    if columns := options.find_columns(trials, "offered"):
        return dataclasses.replace(options, offered_mask=_read_offers(trials, columns, codes))
    if len(labels) == 2 or (codes == MISSED).all():
        return options

    answered = np.concatenate(participant_rows)
    participants = np.repeat(np.arange(len(participant_rows)), list(map(len, participant_rows)))
    participants, answered = (a[codes[answered] != MISSED] for a in (participants, answered))
    first_rows = answered[
        np.unique(participants * state_count + states[answered], return_index=True)[1]
    ]
    counts, first_counts = np.zeros((2, state_count, len(labels)), dtype=int)
    np.add.at(counts, (states[answered], codes[answered]), 1)
    np.add.at(first_counts, (states[first_rows], codes[first_rows]), 1)
    is_trusted = is_declared or trials.attrs.get("n_options") == len(labels)
    if not is_trusted and counts.any(axis=0).sum() == 2 and counts.sum() >= MIN_TRIALS_FOR_GAP:
        raise ValueError(
            f"Column 'choice' holds only {labels[0]} and {labels[-1]}, so the numbers between them "
            "may or may not be options. List the options with pd.Categorical(..., categories=...)."
        )
    if _has_labels_per_state(counts):
        options, available = _number_within_states(options, counts), counts > 0
    else:
        available = np.ones_like(counts, dtype=bool)
        # An option that is chosen elsewhere, but by none of many participants here.
        chance = (1 - 1 / len(labels)) ** first_counts.sum(axis=1, keepdims=True)
        absent = (counts == 0) & counts.any(axis=0) & (chance < SIGNIFICANCE)
        absent &= (~absent).sum(axis=1, keepdims=True) >= 2
        if absent.any() and not is_trusted:
            options = dataclasses.replace(options, offered_mask=~absent[states])
        counts, first_counts = counts.sum(0, keepdims=True), first_counts.sum(0, keepdims=True)
        available, states = available[:1], 0 * states
    if not is_trusted and (stray := _find_rare_option(counts, first_counts, available, labels)):
        row_mask = (states == stray[0]) & (codes == stray[1])
        raise ValueError(describe_label(cells, row_mask, "is too rare to be an option on offer"))
    return options


def _encode_choices(cells: pd.Series, trials: pd.DataFrame) -> tuple[Array, list[Any], bool]:
    """Return each row's index into the labels, the labels, and whether the table lists them."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and len(cells.cat.categories) > 1:
        return cells.cat.codes.to_numpy(dtype=int), cells.cat.categories.tolist(), True
    codes, distinct = pd.factorize(cells.values)
    if len(distinct) > MAX_OPTIONS:
        raise ValueError(
            f"Column 'choice' holds {len(distinct):,} different values; the maximum is "
            f"{MAX_OPTIONS:,}. It should say which option was chosen."
        )
    chosen = distinct.tolist()
    labels = sort_choice_labels(chosen)
    pattern = re.compile(r"(?:reward|reward_probability|offered)_(\d+)")
    suffixes = {int(m[1]) for name in trials.columns if (m := pattern.fullmatch(str(name)))}
    is_numbered = all(label in range(10) for label in labels) and not (labels and labels[0] > 1)
    if is_numbered and not (labels and isinstance(labels[0], bool)):
        # Counting from 0 or 1: a number that nobody chose is still an option.
        first = int(labels[0]) if labels and labels[-1] > 1 else 0
        last = max(int(labels[-1]) if labels else 0, first + 1)
        labels = list(range(first, last + 1))
    if len(suffixes) > 1 and suffixes >= set(chosen):
        labels = sorted(suffixes)
    labels += [None] * (max(2, len(suffixes)) - len(labels))
    index = np.array([*(labels.index(label) for label in chosen), MISSED])
    return index[codes], labels, len(suffixes) == len(labels)


def _read_offers(trials: pd.DataFrame, columns: list[str], codes: Array) -> Array:
    offers = np.column_stack([get_numeric_column(trials, name) for name in columns])
    is_invalid = ~np.isin(offers, [0, 1]).all(axis=1) | ~offers.any(axis=1)
    is_invalid |= (codes != MISSED) & (offers[np.arange(len(codes)), codes] != 1)
    if is_invalid.any():
        row = is_invalid.argmax()
        raise ValueError(
            f"In row {trials.index[row]}, {', '.join(columns)} are {offers[row].tolist()}. Each "
            "must be 1 or 0, and the chosen option's must be 1."
        )
    return offers == 1


def _has_labels_per_state(counts: Array) -> bool:
    """Return whether states have different options, such as A or B in one and C or D in another."""
    is_chosen, trial_counts = counts > 0, counts.sum(axis=1)
    sizes = is_chosen.sum(axis=1)
    if sizes.max() < 2 or sizes.max() == is_chosen.any(axis=0).sum():
        return False
    is_disjoint = is_chosen.sum(axis=0).max() == 1
    is_well_sampled = trial_counts[trial_counts >= MIN_TRIALS_PER_STATE].sum() > counts.sum() / 2
    return bool(is_disjoint or is_well_sampled or is_chosen.any(axis=0).sum() >= 2 * sizes.max())


def _number_within_states(options: Options, counts: Array) -> Options:
    is_chosen = counts > 0
    sizes, index = is_chosen.sum(axis=1), is_chosen.cumsum(axis=1) - 1
    labels = np.full((len(counts), sizes.max()), None)
    labels[np.nonzero(is_chosen)[0], index[is_chosen]] = options.labels[is_chosen]
    choices = np.where(options.choices == MISSED, MISSED, index[options.states, options.choices])
    # A state with few trials is taken to offer as many options as most trials do.
    typical_size = max(2, int(np.median(sizes[options.states])))
    is_well_sampled = counts.sum(axis=1) >= MIN_TRIALS_PER_STATE
    sizes = np.maximum(sizes, np.where(is_well_sampled, 2, typical_size))
    offered_mask = None
    if sizes.min() < sizes.max():
        offered_mask = np.arange(sizes.max()) < sizes[options.states, None]
    return Options(options.states, choices, int(sizes.max()), labels, offered_mask)


def _find_rare_option(
    counts: Array, first_counts: Array, available: Array, labels: list[Any]
) -> tuple[int, int] | None:
    """Return the (state, option) of a label that is too rare for a real option.

    Before any learning each option is equally likely, so a real one is among the first choices.
    """
    from scipy.special import bdtr

    sizes, totals = available.sum(axis=1, keepdims=True), counts.sum(axis=1, keepdims=True)
    is_rare = (counts > 0) & (sizes > 2) & (counts * sizes < 0.3 * totals)
    chance = bdtr(first_counts, first_counts.sum(axis=1, keepdims=True), 1 / np.maximum(sizes, 1))
    # With few participants that test has no power, so only two typical errors are refused.
    is_text = np.array([isinstance(label, str) for label in labels])
    is_suspect = (is_text & (sizes == 3)) | ((np.array(labels) == 0) & (labels == [0, 1, 2]))
    is_suspect &= (first_counts == 0) & (counts <= totals / 100)
    strays = np.argwhere(is_rare & ((chance < SIGNIFICANCE) | is_suspect))
    return (int(strays[0, 0]), int(strays[0, 1])) if len(strays) else None
