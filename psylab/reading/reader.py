"""Read the files that an experiment saved as one trial table."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import pandas as pd

from psylab.errors import unknown_name
from psylab.reading.assembly import File, combine_files, find_copies
from psylab.reading.choices import parse_stated_choices, validate_choice_count
from psylab.reading.columns import UNITS_PER_SECOND, build_columns, resolve_roles
from psylab.reading.files import Location, find_files, parse_file_name
from psylab.reading.report import format_report
from psylab.reading.rows import Options, classify_rows, convert_to_list, get_where_mask
from psylab.tables import Table
from psylab.tables.cells import normalize_value
from psylab.tables.header import NoTableError
from psylab.tables.loading import load_table

ROLES = ("choice", "participant", "rt", "reward", "state", "count")
Column = str | Literal[False] | None


def read_trials(
    path: Location | Iterable[Location],
    *,
    choice: str = "choice",
    rt: Column = None,
    participant: Column = None,
    reward: Column = None,
    state: Column = None,
    count: str | None = None,
    rt_unit: str = "s",
    where: Mapping[str, Any] | None = None,
    choices: Sequence[Any] | Mapping[Any, int] | None = None,
    missing: Any = (),
    several: str | None = None,
    keep_missed: bool = True,
    quiet: bool = False,
    column_names: Sequence[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a file, directory, pattern or list of files into a trial table, ready for `fit`.

    Name the file's columns with `choice`, `rt`, `participant`, `reward`, `state` and `count`.
    A column that already has the name of its role needs no naming (except `count`), and False
    sets one aside. Without a participant column, each file is one participant. Times are
    converted to seconds from `rt_unit`, "s" or "ms". Other columns are kept. `column_names`
    supplies the header of a file that has none.

    `where={"phase": "test"}` keeps the rows with that value, with any value in a list, or that a
    function of the column accepts. Choices 0/1 and false/true stay 0/1, a named accuracy is 1 when
    correct, and others are numbered from 0 in sorted order, unless `choices` lists them in order
    or maps them to numbers. `missing` lists further codes for a missed response, such as -1;
    with "" among them, a row that may or may not be a trial is a miss instead of an error.
    `several`, "first" or "last", picks from cells with more than one key press.

    A missed response is a row with empty `choice` and `rt`, unless `keep_missed` is False. Every
    row and file is accounted for in `attrs["reading"]` and, unless `quiet`, in a printed report.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "data.csv")
    ...     _ = path.write_text("ID;Key;RT\\n007;f;512,5\\n007;None;0\\n007;j;640\\n")
    ...     trials = read_trials(path, participant="id", choice="key", rt="rt", rt_unit="ms")
    Read 2 trials of 1 participant from 1 file.
    Choices: 'f' is 0, 'j' is 1.
    Also kept 1 missed response, with an empty choice.
    >>> trials
      participant  choice      rt
    0         007     0.0  0.5125
    1         007     NaN     NaN
    2         007     1.0  0.6400
    """
    if rt_unit not in UNITS_PER_SECOND:
        raise ValueError(f"rt_unit is {rt_unit!r}. Give 's' (seconds) or 'ms' (milliseconds).")
    if several not in (None, "first", "last"):
        raise ValueError(f"several is {several!r}. Give 'first' or 'last'.")
    if not isinstance(where, Mapping | None):
        raise ValueError(f"where is {where!r}. Give a dictionary, such as {{'phase': 'test'}}.")
    columns = dict(zip(ROLES, (choice, participant, rt, reward, state, count), strict=True))
    for role, name in columns.items():
        if not isinstance(name, str) and (role == "choice" or not (name is None or name is False)):
            raise ValueError(f"{role} is {name!r}. Give the name of a column.")
    stated_choices = None if choices is None else parse_stated_choices(choices)
    missing_keys = frozenset(map(normalize_value, convert_to_list(missing)))
    options = Options(
        columns, rt_unit, where or {}, stated_choices, missing_keys, several, bool(column_names)
    )
    required_columns = [*(name for name in columns.values() if name), *options.where]
    file_format = (encoding, separator, decimal, sheet, column_names)

    paths, skipped = find_files(path)
    files, errors = {}, []
    values_seen: dict[str, set[str]] = {}
    for name, file_path in paths.items():
        try:
            table = load_table(
                file_path, required_columns, False, *file_format, [choice, rt or "rt"]
            )
        except NoTableError as error:
            errors.append(error)
            skipped[name] = error.reason
        else:
            files[name] = _read_file(table, name, options, values_seen)
    if not files:
        raise errors[0]
    _validate_where_values(options.where, values_seen)
    for name, original in find_copies(files).items():
        skipped[name] = f"repeats the trials of {original}"
        del files[name]

    trials, reading = combine_files(files, stated_choices, choice)
    if not keep_missed:
        trials = trials.dropna(subset="choice", ignore_index=True)
    if not trials["choice"].hasnans:
        trials["choice"] = trials["choice"].astype(int)
    reading["skipped_files"] = skipped
    reading["report"] = format_report(trials, reading, keep_missed)
    trials.attrs["reading"] = reading
    if not quiet:
        print(reading["report"])
    return trials


def _read_file(table: Table, name: str, options: Options, values_seen: dict[str, set[str]]) -> File:
    roles = resolve_roles(table, options)
    where_mask = get_where_mask(table, roles, options.where, values_seen)
    rows = classify_rows(table, where_mask, roles, options)
    participant, name_columns = parse_file_name(name)
    trials, renamed = build_columns(table, rows, roles, options, participant)
    trials = trials.assign(**{key: name_columns[key] for key in name_columns if key not in trials})

    first_responses = rows.choices.drop_duplicates().dropna()
    validate_choice_count(len(first_responses))
    locations = {
        text: table.format_cell_location(row, roles["choice"])
        for row, text in first_responses.items()
    }
    counts = {
        "rows": len(table.cells) + table.skipped_row_count,
        "trials": int(rows.choices.count()),
        "missed": int(rows.choices.isna().sum()),
        "not_trials": int(where_mask.sum()) - len(trials) + table.skipped_row_count,
        "excluded": int((~where_mask).sum()),
    }
    cautions = [table.encoding_warning] if table.encoding_warning else []
    cautions += [f"{name}: {caution}" for caution in rows.cautions]
    participants = list(dict.fromkeys(trials["participant"].to_numpy(dtype=object)))
    return File(trials, participants, locations, counts, renamed, cautions)


def _validate_where_values(where: Mapping[str, Any], values_seen: dict[str, set[str]]) -> None:
    """Reject a value that no file holds: a typing mistake would lose trials unnoticed."""
    for name, texts in values_seen.items():
        keys = set(map(normalize_value, texts))
        for value in convert_to_list(where[name]):
            if normalize_value(value) not in keys:
                error = unknown_name("value", value, sorted(texts))
                raise ValueError(f"where, column {name!r}: {error}")
