"""The conventions of experiment programs: how they mark timeouts and screens other than trials."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from psylab.reading.misses import INSTRUCTION, MISS_LABEL
from psylab.reading.report import format_list
from psylab.tables import Table
from psylab.tables.cells import (
    convert_to_text,
    get_filled_mask,
    match_cells,
    normalize_name,
)

# An accuracy column is 0 on a timeout, so the column of the raw response decides.
RAW_RESPONSE_NAMES = (
    (r"(?:correct|accuracy|acc|response_time)(_.+)?", r"response\1"),  # OpenSesame, jsPsych
    (r"(.+)\.corr", r"\1.keys"),  # PsychoPy
    (r"(.+)\.acc", r"\1.resp"),  # E-Prime
)
NO_RESPONSE = ("", "None", "null", "NA", "n/a", "[]")  # A space or a period is a key press here.
# What a response component of PsychoPy or E-Prime writes whenever it runs, even on a timeout.
COMPONENT_SUFFIXES = {"keys|corr": ("corr", "started"), "RESP|ACC": ("ACC", "RT")}
# Gorilla's flags, also under the names that R gives their columns.
TIMEOUT_FLAGS = {"timed[ ._]?out": "1|1.0|true", "response[ ._]type": "timedout"}
PSYTOOLKIT_STATUS = {"1": "correct", "2": "wrong", "3": "timeout"}
# Programs that write a row for every screen: a column that identifies the program, and the
# columns that hold the type of screen.
SCREEN_COLUMNS = {
    "time_elapsed": ("trial_type",),  # jsPsych
    "Event Index": ("Zone Type", "Response Type"),  # Gorilla
    "ended_on": ("sender",),  # lab.js
}


def is_psytoolkit_status(cells: pd.Series) -> bool:
    """Return whether `cells`, from a file without a header, are PsyToolkit's STATUS codes."""
    return normalize_name(cells.name) == "status" and bool(
        match_cells(cells, PSYTOOLKIT_STATUS.__contains__).all()
    )


def get_timeout_mask(cells: pd.DataFrame, is_headerless: bool) -> np.ndarray:
    """Return the mask of rows that the program flags as trials that timed out."""
    mask = np.zeros(len(cells), dtype=bool)
    for label, column in cells.items():
        for name, flag in TIMEOUT_FLAGS.items():
            if re.fullmatch(name, label, re.IGNORECASE):
                mask |= match_cells(column, re.compile(flag, re.IGNORECASE).fullmatch)
        if is_headerless and is_psytoolkit_status(column):
            mask |= match_cells(column, lambda text: PSYTOOLKIT_STATUS[text] == "timeout")
    return mask


def get_screen_timeout_mask(table: Table, cells: pd.DataFrame) -> np.ndarray:
    """Return the mask of lab.js screens that timed out, which include every fixation cross."""
    if not table.has_column("ended_on"):
        return np.zeros(len(cells), dtype=bool)
    return match_cells(cells[table.get_label("ended_on")], "timeout".__eq__)


def count_later_attempts(table: Table, cells: pd.DataFrame, answered: np.ndarray) -> int:
    """Return the number of Gorilla's responses that follow another on the same screen."""
    if not (table.has_column("Event Index") and table.has_column("Attempt")):
        return 0
    attempts = cells[table.get_label("Attempt")][answered]
    return match_cells(attempts, re.compile(r"[2-9]|\d\d+").fullmatch).sum()


def get_raw_response_labels(table: Table, labels: Collection[str]) -> list[str]:
    """Return the columns of the raw responses from which the columns in `labels` are derived."""
    names = [
        match.expand(template)
        for pattern, template in RAW_RESPONSE_NAMES
        for label in labels
        if (match := re.fullmatch(pattern, normalize_name(label)))
    ]
    return [
        label
        for label in map(table.get_label, filter(table.has_column, names))
        if label not in labels and not table.cells[label].isin(NO_RESPONSE).all()
    ]


def get_miss_marker_label(table: Table, choice_label: str) -> str | None:
    """Return a column that the program fills on a missed trial, but not on other screens."""
    component, _, field = choice_label.rpartition(".")
    names = [
        f"{component}.{suffix}"
        for fields, suffixes in COMPONENT_SUFFIXES.items()
        for suffix in suffixes
        if re.fullmatch(fields, field)
    ]
    if table.has_column("Event Index"):
        names.append("Timed Out")
    return next(map(table.get_label, filter(table.has_column, names)), None)


def get_other_screen_mask(
    table: Table, cells: pd.DataFrame, trial_mask: np.ndarray, where_labels: Collection[str]
) -> np.ndarray:
    """Return the mask of screens that differ in type from those in `trial_mask`.

    Raise a ValueError if `trial_mask` itself has several types that `where_labels` do not settle.
    """
    type_labels = [
        table.get_label(name)
        for signature, names in SCREEN_COLUMNS.items()
        for name in names
        if table.has_column(signature) and table.has_column(name)
    ]
    mask = np.zeros(len(cells), dtype=bool)
    if not type_labels:
        return mask
    for label in (label for label in type_labels if label not in where_labels):
        types = convert_to_text(cells[label]).fillna("")
        trial_types = types[trial_mask].value_counts().index.tolist()
        if len(trial_types) > 1:
            raise _make_where_error(table, label, trial_types, repr(trial_types[:1]))
        mask |= ~types.isin(trial_types).to_numpy()

    # One jsPsych plugin shows instructions, fixation crosses and trials alike.
    is_selected = set(where_labels) - set(type_labels) - {"participant"}
    if table.has_column("time_elapsed") and "stimulus" in cells and not is_selected:
        trials = cells[trial_mask]
        if all(trials[label].nunique() == 1 for label in type_labels):
            _reject_instructions(table, trials)
        stimuli = cells["stimulus"]
        is_screen = stimuli.duplicated(keep=False) | match_cells(stimuli, INSTRUCTION.search)
        is_screen |= match_cells(stimuli, MISS_LABEL.search)  # Feedback on a missed trial
        mask |= (is_screen & ~stimuli.isin(trials["stimulus"])).to_numpy()
    return mask


def _reject_instructions(table: Table, trials: pd.DataFrame) -> None:
    """Reject responses that differ in the fields they fill, or in showing instructions."""
    for label, column in trials.items():
        if 0 < get_filled_mask(column, {""}).mean() < 1 and label != "response":
            values = convert_to_text(column).drop_duplicates().fillna("").tolist()
            raise _make_where_error(table, label, values, "lambda values: values.notna()")
    is_instruction = match_cells(trials["stimulus"], INSTRUCTION.search)
    if 0 < is_instruction.mean() < 1:
        stimuli = [text[:40] for text in trials["stimulus"][is_instruction].unique()]
        condition = f"lambda texts: ~texts.str.startswith({tuple(stimuli[:5])!r})"
        raise _make_where_error(table, "stimulus", [*stimuli, "..."], condition)


def _make_where_error(table: Table, label: str, values: list[str], condition: str) -> ValueError:
    return ValueError(
        f"{table.path}: the rows with a response or a timeout are of several kinds: column "
        f"{label!r} holds {format_list(list(map(repr, values)))}. Select those that are trials, "
        f"such as where={{{label!r}: {condition}}}."
    )
