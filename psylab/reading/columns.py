"""Convert one table's trials to the columns of a trial table."""

import re

import numpy as np
import pandas as pd

from psylab.reading.rows import Options, Rows
from psylab.tables import Table
from psylab.tables.cells import (
    convert_to_text,
    factorize_cells,
    get_filled_mask,
    match_cells,
    normalize_value,
)

UNITS_PER_SECOND = {"s": 1, "ms": 1000}
PLAUSIBLE_SECONDS = (0.02, 100)
MIN_TRIALS_FOR_UNIT_CHECK = 5
# `count` weights its row in every fit, but in raw data it is more often a trial counter.
IMPLICIT_ROLES = ("participant", "rt", "state", "reward")
RESERVED_NAMES = ("participant", "choice", "rt", "state", "count")
PARTICIPANT_COLUMN = re.compile(
    r"(participant|subject|subj|sub|ppt?|person|worker|prolific|sona|user|vp|(jatos)?studyresult)"
    r"([ _.]?(public |private )?(p?id|nr?|no|num|number|code|name))?|p?id",
    re.IGNORECASE,
)
ROUNDED_IDENTIFIER = re.compile(r"\d([.,]\d+)?E\+\d\d", re.IGNORECASE)


def resolve_roles(table: Table, options: Options) -> dict[str, str]:
    """Return the label of the column that fills each role."""
    names = {role: name for role, name in options.columns.items() if isinstance(name, str)}
    roles = {role: table.get_label(name) for role, name in names.items()}
    for role in IMPLICIT_ROLES:
        if options.columns[role] is None and table.has_column(role):
            label = table.get_label(role)
            # A `reward` without any number is a condition, such as high or low.
            is_condition = role == "reward" and not any(
                isinstance(normalize_value(text), float) for text in table.cells[label].unique()
            )
            if label not in roles.values() and not is_condition:
                roles[role] = label
    return roles


def build_columns(
    table: Table, rows: Rows, roles: dict[str, str], options: Options, file_participant: str
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the trials in `rows`, and the new name of each column that had a reserved one."""
    cells = rows.cells
    if "participant" in roles:
        participants = _read_participants(table, cells[roles["participant"]])
    else:
        if options.columns["participant"] is None:
            _reject_pooled_participants(table, cells)
        participants = pd.Series(file_participant, cells.index, dtype="category")
        if table.segments is not None and table.segments.nunique() > 1:
            participants = f"{file_participant}/" + table.segments[cells.index].astype(str)

    columns = {"participant": convert_to_text(participants), "choice": rows.choices}
    if rows.times is not None:
        _validate_times(table, rows.times, participants, options.rt_unit)
        columns["rt"] = rows.times / UNITS_PER_SECOND[options.rt_unit]
    for role in filter(roles.__contains__, ("reward", "count")):
        columns[role] = values = table.parse_numbers(cells[roles[role]])
        if options.columns[role] and (empty := values.isna() & rows.choices.notna()).any():
            problem = f"gives this trial no {role}. Fill it in, or leave the row out with where=."
            raise table.make_cell_error(empty.idxmax(), roles[role], problem)
    if "state" in roles:
        states = table.infer_column_type(labels := cells[roles["state"]])
        has_fractions = states.dtype.kind == "f" and (states % 1 > 0).any()
        columns["state"] = convert_to_text(labels) if has_fractions else states

    renamed = {}
    for label in cells.columns.drop(list(roles.values())):
        name = label
        while name in columns or name in RESERVED_NAMES or (name != label and name in cells):
            name = renamed[label] = f"{name}_original"
        columns[name] = table.infer_column_type(cells[label])
    return pd.DataFrame(columns, cells.index, copy=False), renamed


def _read_participants(table: Table, cells: pd.Series) -> pd.Series:
    """Return the participant of each trial in `cells`."""
    if len(cells) and not get_filled_mask(cells, {""}).any():
        # A form may record the identifier once, on a row that is not a trial.
        segments = np.zeros(len(table.cells)) if table.segments is None else table.segments
        groups = convert_to_text(table.cells[cells.name]).groupby(segments)
        identifiers = groups.transform("first").where(groups.transform("nunique") == 1)
        cells = identifiers[cells.index]
    invalid = match_cells(cells, lambda text: not text or ROUNDED_IDENTIFIER.fullmatch(text))
    if invalid.any():
        problem = (
            "is an identifier that a spreadsheet has rounded, which merges participants. Use the "
            "original file"
            if get_filled_mask(cells[invalid])[0]
            else "gives this trial no participant. Fill it in"
        )
        remedy = "or pass participant=False to use file names."
        raise table.make_cell_error(cells.index[invalid][0], cells.name, f"{problem}, {remedy}")
    return cells


def _reject_pooled_participants(table: Table, cells: pd.DataFrame) -> None:
    for label in filter(PARTICIPANT_COLUMN.fullmatch, cells.columns):
        codes, texts = factorize_cells(cells[label])
        count = len(set(texts) - {""})
        # A plain `id` may number trials or stimuli, but a participant's rows are consecutive.
        is_grouped = np.count_nonzero(np.diff(codes)) < count <= len(codes) / 2
        if count > 1 and (is_grouped or label.lower() != "id"):
            raise ValueError(
                f"{table.path}: column {label!r} has {count:,} values, but the file would be read "
                f"as one participant. Pass participant={label!r}, or participant=False."
            )


def _validate_times(table: Table, times: pd.Series, participants: pd.Series, unit: str) -> None:
    """Reject negative times, and a file or participant whose typical time is not in `unit`."""
    if (negative := times < 0).any():
        problem = "is a negative time. If it marks a missed response, list it in missing=[...]."
        raise table.make_cell_error(negative.idxmax(), times.name, problem)
    low, high = (limit * UNITS_PER_SECOND[unit] for limit in PLAUSIBLE_SECONDS)
    for implausible, other_unit in ((times < low, "s"), (times >= high, "ms")):
        if implausible.sum() > times.count() / 2:
            scope = "the file's"
            remedy = f"Pass rt_unit={other_unit!r}." if other_unit != unit else "Check rt=."
        elif implausible.any():
            groups = implausible[times.notna()].groupby(participants, observed=True)
            affected = (groups.mean() > 0.5) & (groups.size() >= MIN_TRIALS_FOR_UNIT_CHECK)
            implausible &= participants.isin(affected.index[affected])
            scope, remedy = "this participant's", "Convert all participants to one unit."
        if implausible.any():
            problem = f"cannot be a response time in {unit!r}, nor can most of {scope}. {remedy}"
            raise table.make_cell_error(implausible.idxmax(), times.name, problem)
