"""Classify one table's rows as answered trials, misses, or rows without a trial."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from psylab.reading import programs
from psylab.reading.misses import find_misses
from psylab.reading.report import format_count
from psylab.tables import Table
from psylab.tables.cells import (
    MISSING,
    Key,
    convert_to_text,
    factorize_cells,
    get_filled_mask,
    match_cells,
    normalize_name,
    normalize_value,
)

FOOTER_LABELS = frozenset(
    {"total", "grand total", "sum", "mean", "average", "median", "sd", "end of file"}
)
MAX_FOOTER_ROWS = 5
LIST_ITEM = re.compile(r"""u?'([^']*)'|"([^"]*)"|([^,\s]+)""")


@dataclasses.dataclass(frozen=True)
class Options:
    """The options of `read_trials` that apply to each file."""

    columns: Mapping[str, str | bool | None]
    rt_unit: str
    where: Mapping[str, Any]
    choices: Mapping[Key, int] | None
    missing: frozenset[Key]
    several: str | None
    is_headerless: bool


@dataclasses.dataclass(frozen=True)
class Rows:
    """A table's trials. `choices` is categorical; it and `times` are NaN on a miss."""

    cells: pd.DataFrame
    choices: pd.Series
    times: pd.Series | None
    cautions: list[str]


def convert_to_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def get_where_mask(
    table: Table, roles: dict[str, str], where: Mapping[str, Any], values_seen: dict[str, set[str]]
) -> np.ndarray:
    """Return the mask of rows that satisfy `where`, and add its columns' texts to `values_seen`."""
    mask = np.ones(len(table.cells), dtype=bool)
    for name, condition in where.items():
        cells = table.cells[table.get_label(name)]
        is_identifier = cells.name == roles.get("participant")
        if callable(condition):
            column = convert_to_text(cells) if is_identifier else table.infer_column_type(cells)
            mask &= pd.Series(condition(column)).to_numpy(dtype=bool, na_value=False)
            continue
        codes, texts = factorize_cells(cells)
        values_seen.setdefault(name, set()).update(texts)
        matches = np.zeros(len(texts), dtype=bool)
        for value in convert_to_list(condition):
            # A value that the file spells exactly is a label: "007" is not 7, nor "1.1" 1.10.
            normalize = normalize_name if is_identifier or value in texts else normalize_value
            key = normalize(value)
            matches |= np.array([normalize(text) == key for text in texts], dtype=bool)
        mask &= matches[codes]
    return mask


def classify_rows(
    table: Table, where_mask: np.ndarray, roles: dict[str, str], options: Options
) -> Rows:
    """Return the trials among the rows in `where_mask`. `roles` maps roles to column labels."""
    footer_mask = _get_footer_mask(table.cells)
    timeout_mask = programs.get_timeout_mask(table.cells, options.is_headerless)
    cautions = []
    if count := (timeout_mask & ~where_mask).sum():
        cautions.append(f"where= excludes {format_count(count, 'row')} that timed out.")
    selected = where_mask & ~footer_mask
    cells, timeout_mask = _filter_rows(table.cells, selected), timeout_mask[selected]

    codes, texts = _read_responses(table, cells[roles["choice"]], "rt" in roles, options)
    is_flag = [normalize_value(text) in options.missing for text in texts]
    has_choice = np.array([bool(text) for text in texts], dtype=bool)[codes]
    response_labels = [roles[role] for role in ("choice", "rt") if role in roles]
    raw_labels = programs.get_raw_response_labels(table, response_labels)
    for label in raw_labels:
        has_choice &= ~cells[label].isin(programs.NO_RESPONSE).to_numpy()
    screen_timeouts = programs.get_screen_timeout_mask(table, cells)
    is_flagged = np.array(is_flag, dtype=bool)[codes] | timeout_mask | screen_timeouts
    answered = has_choice & ~is_flagged
    times = _read_times(table, cells[roles["rt"]], options) if "rt" in roles else None
    if times is not None:
        answered &= np.nan_to_num(times.to_numpy()) != 0

    where_labels = set(map(table.get_label, options.where))
    other_screens = programs.get_other_screen_mask(
        table, cells, answered | timeout_mask, where_labels
    )
    is_trial = answered | timeout_mask | ((has_choice | screen_timeouts) & ~other_screens)
    if (candidates := ~is_trial & ~other_screens).any():
        response_labels += [*raw_labels, roles.get("reward", "")]
        design = cells.drop(columns=response_labels, errors="ignore")
        missed, undecided, labels = find_misses(
            table, design, answered, candidates, roles, where_labels
        )
        if marker_label := programs.get_miss_marker_label(table, roles["choice"]):
            missed |= candidates & get_filled_mask(cells[marker_label])
        elif "" in options.missing:
            missed |= undecided
        else:
            missed |= undecided & (times is not None and times.to_numpy() == 0)
            if (undecided := undecided & ~missed).any():
                index = int(undecided.argmax())
                raise _make_undecided_error(table, cells[labels[index]], index)
        is_trial |= missed

    if count := programs.count_later_attempts(table, cells, answered):
        cautions.append(
            f"kept {format_count(count, 'later attempt')} at a trial. Add 'Attempt': [1, None] "
            "to where= to keep only first attempts and timeouts."
        )
    if times is not None:
        cautions += _describe_deadline(times.to_numpy()[answered], codes[answered])

    label_codes, categories = pd.factorize(np.array(texts, dtype=object))
    choices = pd.Categorical.from_codes(np.where(answered, label_codes[codes], -1), categories)
    return Rows(
        _filter_rows(cells, is_trial),
        _filter_rows(pd.Series(choices, cells.index), is_trial),
        None if times is None else _filter_rows(times.where(answered), is_trial),
        cautions,
    )


def _filter_rows[T: (pd.DataFrame, pd.Series)](rows: T, mask: np.ndarray) -> T:
    return rows if mask.all() else rows[mask]


def _get_footer_mask(cells: pd.DataFrame) -> np.ndarray:
    """Return the mask of closing rows such as a spreadsheet's Total or Gorilla's END OF FILE."""
    mask = np.zeros(len(cells), dtype=bool)
    first_column = cells.iloc[:, 0]
    for label in first_column.tail(MAX_FOOTER_ROWS):
        if normalize_name(label).rstrip(":") in FOOTER_LABELS:
            matches = (first_column == label).to_numpy()
            mask |= matches & (matches.sum() == 1)
    return mask


def _describe_deadline(times: np.ndarray, choices: np.ndarray) -> list[str]:
    """Describe a cluster of equal choices at the longest time, as a deadline or a code leaves."""
    longest = times.max(initial=0)
    cluster = choices[times >= 0.99 * longest]
    if len(cluster) < 3 or np.ptp(cluster) or (times >= 0.9 * longest).sum() > 1.5 * len(cluster):
        return []
    return [
        f"the {len(cluster):,} slowest responses are equal and take about {longest:g}. If they "
        "are timeouts, list their times in missing=[...]."
    ]


def _make_undecided_error(table: Table, cells: pd.Series, index: int) -> ValueError:
    (value,) = table.infer_column_type(cells).iloc[[index]].tolist()
    condition = "values.notna()" if pd.isna(value) else f"values != {value!r}"
    return table.make_cell_error(
        cells.index[index],
        cells.name,
        "is in a row without a response, and nothing shows whether that is a missed trial. If "
        "such rows are missed trials, pass missing=['']. If not, leave them out, such as with "
        f"where={{{cells.name!r}: lambda values: {condition}}}.",
    )


def _read_responses(
    table: Table, cells: pd.Series, is_timed: bool, options: Options
) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index into the distinct responses, in which "" stands for none."""
    codes, texts = factorize_cells(cells, strip=False)
    texts = ["space" if text == " " else text.strip() for text in texts]  # jsPsych's space bar
    texts = _unwrap_lists(table, cells, codes, texts, options.several)
    if options.is_headerless and not options.choices and programs.is_psytoolkit_status(cells):
        texts = [programs.PSYTOOLKIT_STATUS[text] for text in texts]
    # SPSS writes a period for an empty cell, but with a time, among other keys, it is a key.
    has_keys = is_timed and any(len(text) == 1 and text.isalpha() for text in texts)
    missing = MISSING - {"."} if has_keys and not options.choices else MISSING
    missing -= {text for text in missing if normalize_value(text) in (options.choices or ())}
    return codes, ["" if text in missing else text for text in texts]


def _read_times(table: Table, cells: pd.Series, options: Options) -> pd.Series:
    """Return response times in the file's unit, with NaN where there is none."""
    factorized = None
    if cells.dtype == "category":
        if options.missing:
            flagged = match_cells(cells, lambda text: normalize_name(text) in options.missing)
            cells = cells.astype(str).mask(flagged, "")
        codes, texts = factorize_cells(cells)
        factorized = codes, _unwrap_lists(table, cells, codes, texts, options.several)
    times = table.parse_numbers(cells, factorized)
    return times.mask(times.isin([flag for flag in options.missing if isinstance(flag, float)]))


def _unwrap_lists(
    table: Table, cells: pd.Series, codes: np.ndarray, texts: list[str], several: str | None
) -> list[str]:
    """Return `texts` with each list, such as PsychoPy's `['left']`, replaced by one item."""
    unwrapped = [
        text[1:-1] if text and text[0] == "[" and text[-1] == "]" else text for text in texts
    ]
    joined = "".join(texts)
    if not any(mark in joined for mark in ",'\" "):
        return unwrapped
    for code in [code for code, text in enumerate(texts) if text != unwrapped[code]]:
        items = ["".join(item) for item in LIST_ITEM.findall(texts[code][1:-1])] or [""]
        if len(items) > 1 and not several:
            problem = "holds several responses. Choose with several='first' or several='last'."
            raise table.make_cell_error(cells.index[(codes == code).argmax()], cells.name, problem)
        unwrapped[code] = items[-1 if several == "last" else 0]
    return unwrapped
