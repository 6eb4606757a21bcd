"""Validated access to a trial table: its columns, labels, participants and order of trials."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psylab.errors import require_within, unknown_name
from psylab.model import Array

PARTICIPANT_PATTERN = re.compile(
    r"(participants?|subj(ects?)?|sub|ppt?|pid|sid|id|person|worker|observer|animal|monkey|rat)"
    r"(id|idx|index|nr|no|num|number|code|name)?"
)
TRIAL_PATTERN = re.compile(r"trial(index|idx|n|nr|no|num|number)?")
# Outermost first.
BLOCK_COLUMNS = ("day", "session", "phase", "run", "block")
MISS_PATTERN = re.compile(
    r"|na|nan|none|null|undefined|timeout|timedout|missed|missing|tooslow|nr"
    r"|no(resp|response|answer|key|choice)"
)
SENTINEL_PATTERN = re.compile(r"-1|-?9+")
CORRECT_LABELS = frozenset({"correct", "right", "hit", "true", "yes"})
ERROR_LABELS = frozenset({"wrong", "incorrect", "error", "miss", "false", "no"})
MAX_LABELS_CHECKED = 50
STRAY_PUNCTUATION = '.,;:"[]'
MIN_COUNTER_LENGTH = 10
# A trial counter restarts within this distance of its minimum, even if some rows were removed.
RESTART_TOLERANCE = 2
STRAY_REMEDY = (
    "Correct it, or empty the cell if the trial was missed. If it is a real option, list the "
    "options with pd.Categorical(trials['choice'], categories=[...])."
)


def require_table(trials: object) -> None:
    if not isinstance(trials, pd.DataFrame):
        raise ValueError(f"The trials are a {type(trials).__name__}. Pass a pandas DataFrame.")
    if not len(trials):
        raise ValueError("The table has no rows. Check the filter that made it.")


def get_column(trials: pd.DataFrame, name: str) -> pd.Series:
    """Return the column `name`, or raise a ValueError that suggests the closest matches."""
    if not isinstance(trials, pd.DataFrame):
        require_table(trials)
    if name not in trials.columns:
        raise unknown_name("column", name, trials.columns)
    if isinstance(cells := trials[name], pd.DataFrame):
        raise ValueError(f"The table has {cells.shape[1]} columns named {name!r}. Keep one.")
    return cells


def get_numeric_column(trials: pd.DataFrame, name: str, *, missing_ok: bool = False) -> Array:
    """Return the column `name` as finite floats; with `missing_ok`, empty cells become NaN."""
    cells = get_column(trials, name)
    numeric = cells if cells.dtype.kind in "biuf" else pd.to_numeric(cells, errors="coerce")
    values = numeric.to_numpy(dtype=float)
    invalid = ~np.isfinite(values)
    if missing_ok and invalid.any():
        invalid &= cells.notna().to_numpy()
    if invalid.any():
        row = invalid.argmax()
        raise ValueError(
            f"Column {name!r} holds {cells.iloc[row]} in row {cells.index[row]}, where a number "
            f"is needed ({invalid.sum()} such rows). Correct those rows."
        )
    return values


def factorize_column(
    trials: pd.DataFrame, name: str, *, sort: bool = False
) -> tuple[Array, list[Any]]:
    """Return each row's index into the distinct labels of a column, and those labels."""
    cells = get_column(trials, name)
    codes, labels = pd.factorize(cells.values, sort=sort)
    if (codes < 0).any():
        raise ValueError(
            f"Column {name!r} is empty in row {cells.index[codes.argmin()]}. Fill it in, or "
            f"leave such rows out with trials.dropna(subset={name!r})."
        )
    labels = labels.tolist()
    is_text = cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.CategoricalDtype)
    if is_text and (pair := _find_spelling_variants(labels)):
        first, second = pair
        raise ValueError(
            f"Column {name!r} holds both {labels[first]!r} and {labels[second]!r} (row "
            f"{cells.index[np.argmax(codes == second)]}). Use one spelling, or distinct names."
        )
    return codes, labels


def sort_choice_labels(labels: Sequence[Any]) -> list[Any]:
    """Return `labels` in the order that numbers them from 0: sorted, but errors before correct."""
    words = [_normalize_label(label) for label in labels]
    if len(words) == 2 and ERROR_LABELS & set(words) and CORRECT_LABELS & set(words):
        return sorted(labels, key=lambda label: _normalize_label(label) in CORRECT_LABELS)
    return sorted(labels, key=lambda label: (isinstance(label, str), label))


def describe_stray_label(cells: pd.Series) -> str | None:
    """Describe a choice that is a code for a miss or a typing error; return None if none is."""
    stray = locate_stray_label(cells)
    return describe_label(cells, *stray) if stray else None


def locate_stray_label(cells: pd.Series) -> tuple[Array, str] | None:
    """Return the row mask of a stray label and the reason that it is suspect, or None."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return None
    codes, distinct = pd.factorize(cells.values)
    if not 2 <= len(distinct) <= MAX_LABELS_CHECKED:
        return None
    labels = distinct.tolist()
    if stray := _classify_stray_label(labels, np.bincount(codes + 1)[1:]):
        index, reason = stray
        return codes == index, reason
    return None


def describe_label(cells: pd.Series, row_mask: Array, reason: str) -> str:
    """Return a message that names the first cell in `row_mask`, `reason` and the remedy."""
    row = int(row_mask.argmax())
    return (
        f"Column {cells.name!r} holds {cells.iloc[[row]].tolist()[0]!r} in row {cells.index[row]} "
        f"({row_mask.sum():,} of {len(cells):,} rows), which {reason}. {STRAY_REMEDY}"
    )


def _classify_stray_label(labels: list[Any], counts: Array) -> tuple[int, str] | None:
    if pair := _find_spelling_variants(labels):
        rare, common = sorted(pair, key=counts.__getitem__)
        return rare, f"is another spelling of {labels[common]!r}"
    words = [_normalize_label(label) for label in labels]
    is_number = [bool(re.fullmatch(r"-?[\d.]+", word)) for word in words]
    for index, word in enumerate(words):
        others = words[:index] + words[index + 1 :]
        if MISS_PATTERN.fullmatch(re.sub(r"(?<=\w)[ _/-]", "", word)):
            return index, "looks like a code for a missed trial"
        if len(core := word.strip(STRAY_PUNCTUATION)) > 1 and core in others:
            return index, f"looks like a damaged {labels[words.index(core)]!r}"
        if len(others) < 2:
            continue
        if word == "miss" and "hit" not in others:
            return index, "looks like a code for a missed trial"
        if SENTINEL_PATTERN.fullmatch(word) and all(other.isdecimal() for other in others):
            largest = max(map(int, others))
            if not 0 <= int(word) <= 2 * largest:
                return index, "looks like a code for a missed trial"
        if is_number.count(is_number[index]) == 1 and counts[index] < counts.sum() / 10:
            return (
                index,
                f"is the only {'number' if is_number[index] else 'text'} among the choices",
            )
        if not is_number[index] and len(word) > 1:
            frequent = [w for w, n in zip(words, counts, strict=True) if n >= 20 * counts[index]]
            # Labels that differ in a digit, such as door1 and door2, are distinct options.
            frequent = [w for w in frequent if re.findall(r"\d", w) == re.findall(r"\d", word)]
            matches = [w for w in frequent if w.startswith(word)]
            if word.isalpha():
                matches += difflib.get_close_matches(word, frequent, cutoff=0.75)
            if matches:
                return index, f"looks like a damaged {labels[words.index(matches[0])]!r}"
    return None


def _normalize_label(label: Any) -> str:
    is_integral = isinstance(label, float) and label.is_integer()
    return str(int(label) if is_integral else label).strip().casefold()


def _normalize_name(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())


def _find_spelling_variants(labels: list[Any]) -> tuple[int, int] | None:
    """Return the indices of two labels that differ only in type, letter case or outer spaces."""
    first_index: dict[str, int] = {}
    for index, label in enumerate(labels):
        if (first := first_index.setdefault(_normalize_label(label), index)) != index:
            return first, index
    return None


def require_exact_name(trials: pd.DataFrame, name: str, pattern: re.Pattern[str]) -> None:
    """Raise ValueError if the optional column `name` is present under a name matching `pattern`."""
    for candidate in trials.columns:
        if pattern.fullmatch(_normalize_name(candidate)):
            level_count = trials[candidate].nunique()
            if 1 < level_count < len(trials):
                raise ValueError(
                    f"The table has no column {name!r}, but {candidate!r} has {level_count:,} "
                    f"values. Use trials.rename(columns={{{candidate!r}: {name!r}}}), or "
                    f"trials.assign({name}=0) to treat all rows as one {name}."
                )


def group_rows_by_participant(trials: pd.DataFrame) -> tuple[list[Any], list[Array]]:
    """Return the participants in order of first appearance, and the row indices of each.

    A table without a `participant` column is all participant 0.
    """
    require_table(trials)
    if "participant" not in trials.columns:
        require_exact_name(trials, "participant", PARTICIPANT_PATTERN)
        return [0], [np.arange(len(trials))]
    codes, names = factorize_column(trials, "participant")
    if len(names) == 1:
        return names, [np.arange(len(codes))]
    return names, np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def sort_rows_by_trial(trials: pd.DataFrame, participant_rows: list[Array]) -> list[Array]:
    """Return each participant's row indices in the order in which the trials were run.

    A numeric `trial` column decides, within any of BLOCK_COLUMNS. Without one, row order does.
    """
    names = {_normalize_name(name): name for name in trials.columns}
    counters = [
        names[key]
        for key in sorted(names, key=len)
        if TRIAL_PATTERN.fullmatch(key) and get_column(trials, names[key]).dtype.kind in "iuf"
    ]
    if not counters:
        return participant_rows
    counter = get_numeric_column(trials, counters[0])
    outer = [names[key] for key in BLOCK_COLUMNS if key in names]
    starts = np.cumsum([len(rows) for rows in participant_rows])
    # Positions at which the counter fails to rise, other than between participants.
    positions = np.flatnonzero(np.diff(counter[np.concatenate(participant_rows)]) <= 0) + 1
    sorted_rows = list(participant_rows)
    for index in set(np.searchsorted(starts, positions[~np.isin(positions, starts)]).tolist()):
        rows = participant_rows[index]
        order = _find_trial_order(trials.iloc[rows], counter[rows], counters[0], outer)
        sorted_rows[index] = rows[order]
    return sorted_rows


def _find_trial_order(table: pd.DataFrame, counter: Array, name: str, outer: list[str]) -> Array:
    if len(np.unique(counter)) == len(counter):
        return np.argsort(counter)
    row_order = np.arange(len(counter))
    blocks = table.groupby(outer, sort=False, dropna=False).ngroup().to_numpy() if outer else None
    is_contiguous = blocks is not None and (np.diff(blocks) >= 0).all()
    if blocks is not None and not table.duplicated([*outer, name]).any():
        if is_contiguous:
            return np.lexsort([counter, blocks])
        if all(table[key].dtype.kind in "iuf" for key in outer):
            return np.lexsort([counter, *(table[key] for key in reversed(outer))])
    # The counter may restart, or count each state's trials separately.
    for groups in [0 * row_order, *([pd.factorize(table.state)[0]] if "state" in table else [])]:
        steps = pd.Series(counter).groupby(groups).diff().to_numpy()
        is_backward = (steps < 0) & (counter > counter.min() + RESTART_TOLERANCE)
        if not is_backward.any() and (blocks is None or is_contiguous or groups.any()):
            return row_order
    raise ValueError(
        f"Column {name!r} is out of order in row {table.index[is_backward.argmax()]}, and its "
        "numbers repeat within a participant, so the order of trials is unknown. Number each "
        "participant's trials from first to last, or add a numeric column 'block'."
    )


def get_row_weights(trials: pd.DataFrame) -> Array:
    """Return how many trials each row stands for: its `count`, or 1 without that column."""
    if "count" not in trials.columns:
        return np.ones(len(trials))
    weights = get_numeric_column(trials, "count")
    require_within("count", weights, "[0, inf)")
    longest = max(group_rows_by_participant(trials)[1], key=len)
    values, frequencies = np.unique(weights[longest], return_counts=True)
    is_run = len(values) >= MIN_COUNTER_LENGTH and np.mean(np.diff(values) == 1) > 0.8
    # A counter mostly rises by 1 from row to row or, if the rows were shuffled, takes every
    # value equally often.
    is_rising = np.mean(np.diff(weights[longest], prepend=0) == 1) > 0.6
    if is_run and values[0] <= RESTART_TOLERANCE and (is_rising or np.ptp(frequencies) == 0):
        raise ValueError(
            f"Column 'count' runs from {values[0]:g} to {values[-1]:g} like a trial counter, but "
            "'count' means how many trials a row stands for. Rename it to 'trial'."
        )
    return weights


def get_value_range(trials: pd.DataFrame, name: str = "reward") -> tuple[float, float]:
    """Return the range of column `name`, or of a design's `name_0`, `name_1`, ...; or 0 to 1."""
    for pattern in (name, rf"{name}_(?!probability_).+"):
        columns = [trials[key] for key in trials.columns if re.fullmatch(pattern, str(key))]
        values = np.array([pd.to_numeric(cells, errors="coerce") for cells in columns], float)
        if (values := values[np.isfinite(values)]).size:
            low, high = float(values.min()), float(values.max())
            return (low, high) if low < high else (min(low, 0), max(high, 0) if high else 1)
    return 0, 1


def validate_row_mask(trials: pd.DataFrame, name: str, mask: ArrayLike) -> Array:
    """Return the option `name` as one boolean per row. A Series is aligned by its index."""
    if isinstance(mask, pd.Series) and not mask.index.equals(trials.index):
        if not (mask.index.is_unique and trials.index.isin(mask.index).all()):
            raise ValueError(
                f"The index of {name} does not match the table's. Compute {name} from this table."
            )
        mask = mask.reindex(trials.index)
    array = np.asarray(mask)
    if array.dtype != bool or array.shape != (len(trials),):
        raise ValueError(f"Give {name} True or False for each of the {len(trials):,} rows.")
    return array


def pad_row_indices(participant_rows: list[Array]) -> tuple[Array, Array]:
    """Stack row indices, each list padded with its last, and return the mask of real cells."""
    if len(participant_rows) == 1:
        return participant_rows[0][None], np.ones((1, len(participant_rows[0])), dtype=bool)
    lengths = np.array([len(rows) for rows in participant_rows])[:, None]
    steps = np.arange(lengths.max())
    offsets = lengths.cumsum()[:, None] - lengths
    padded = np.concatenate(participant_rows)[offsets + np.minimum(steps, lengths - 1)]
    return padded, steps < lengths
