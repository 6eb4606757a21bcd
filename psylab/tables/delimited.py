"""Parse delimited text: `csv` finds the header in a sample, and pandas parses the body."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Sequence

import pandas as pd

from psylab.tables.cells import MISSING, PLAIN_NUMBER, detect_decimal, get_filled_mask
from psylab.tables.header import Grid, find_header, validate_header

SEPARATORS = "\t;,|"
SAMPLE_LINES = 300
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
# Matches a whole file whose quoted cells escape quotes with a backslash, as OpenSesame and R do.
BACKSLASH_DIALECT = re.compile(r'(?:[^"]++|(?<![^,;\s])"(?:[^"\\]|\\.)*+"(?![^,;\s]))*+', re.S)


def parse_delimited(
    content: str,
    required_columns: Sequence[str],
    separator: str | None,
    column_names: Sequence[str] | None,
    verbatim: bool,
) -> Grid:
    """Parse `content`. With `verbatim`, every cell keeps its exact text."""
    if not verbatim and '\\"' in content and BACKSLASH_DIALECT.fullmatch(content):
        content = re.sub(r'\\\\|(\\")', lambda match: '""' if match[1] else match[0], content)
    lines = [match[0] for match in itertools.islice(LINE.finditer(content), SAMPLE_LINES)]
    separator = separator or _detect_separator(lines, required_columns, column_names)
    rows, line_counts = _split_lines(lines, separator, verbatim)
    if column_names:
        rows, line_counts = [list(column_names), *rows], [0, *line_counts]
    index = 0 if column_names else find_header(rows, required_columns)[1]
    header, first_row = rows[index], index + 1 + (not column_names)
    sample = [row for row in rows[index + 1 :] if "".join(row).strip()]
    if not column_names and _has_row_names(header, sample, separator, lines):
        header = ["", *header]
    validate_header(header, required_columns)

    width = max(map(len, [header, *sample]))
    columns = [
        [text.strip() for text in column[1:]]
        for column in itertools.zip_longest([""] * width, *sample, fillvalue="")
    ]
    decimal = detect_decimal(text for column in columns for text in column[:10] + column[-10:])
    is_numeric = [not verbatim and _is_measurement(column, decimal or ".") for column in columns]
    if separator == " ":  # As text, an NA in the last column differs from an absent cell.
        is_numeric[len(header) - 1] = False
    source = content[sum(map(len, lines[: line_counts[index]])) :]
    is_padded = not verbatim and any(f'{separator} "' in line for line in lines)
    body = _parse_body(source, separator, is_numeric, decimal or ".", first_row, is_padded)
    _validate_row_lengths(body, len(header), separator)
    if not verbatim:
        _validate_quotes(body, len(header), separator)
    return Grid(rows[:index], header, body.iloc[:, : len(header)], separator, decimal)


def _split_lines(
    lines: list[str], separator: str, verbatim: bool = False
) -> tuple[list[list[str]], list[int]]:
    """Return the rows in `lines`, and the number of lines consumed after each row."""
    if separator == " ":
        lines, verbatim = [line.replace("\t", " ").strip() for line in lines], False
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=not verbatim)
    rows, line_counts = [], []
    with contextlib.suppress(csv.Error):  # A cell above csv.field_size_limit ends the sample.
        for row in reader:
            rows.append(row)
            line_counts.append(reader.line_num)
    return rows or [[]], line_counts or [0]


def _detect_separator(
    lines: list[str], required_columns: Sequence[str], column_names: Sequence[str] | None
) -> str:
    """Return the separator that yields the best header, or rows as long as `column_names`."""
    marks = [mark for mark in SEPARATORS if any(mark in line for line in lines)] or [","]
    rows = {mark: _split_lines(lines, mark)[0] for mark in [*marks, " "]}
    if column_names:
        return max(rows, key=lambda mark: sum(len(row) >= len(column_names) for row in rows[mark]))
    scores = {mark: find_header(rows[mark], required_columns)[0] for mark in marks}
    best = max(marks, key=scores.__getitem__)
    # The space is the last resort, because every title and sentence splits at spaces.
    if not scores[best].match_count:
        score = find_header(rows[" "], required_columns)[0]
        has_all_columns = score.match_count >= max(len(set(required_columns)), 1)
        if score > scores[best] and (scores[best].word_count < 2 or has_all_columns):
            return " "
    return best


def _has_row_names(
    header: list[str], sample: list[list[str]], separator: str, lines: list[str]
) -> bool:
    """Return whether each row starts with a label that `header` lacks, as in R's write.table."""
    sample = sample[:-1] or sample  # The sample may end inside its last row.
    # Between commas, an unquoted decimal comma also adds a cell, so R's quotes are required.
    last_line = next(filter(str.strip, reversed(lines)))
    return (
        (separator != "," or last_line.startswith('"'))
        and all(len(row) == len(header) + 1 for row in sample)
        and any(row[-1].strip() for row in sample)
        and len({row[0] for row in sample}) == len(sample)
    )


def _is_measurement(sample: list[str], decimal: str) -> bool:
    """Return whether pandas may parse a column as numbers, which loses spellings such as 007.

    Row counters, and numbers that rarely repeat and prove their decimal mark, are not labels.
    """
    texts = set(sample) - MISSING
    if len(texts) < SAMPLE_LINES / 2 or not all(map(PLAIN_NUMBER[decimal].fullmatch, texts)):
        return False
    return sample[:2] in (["0", "1"], ["1", "2"]) or detect_decimal(texts) == decimal


def _parse_body(
    source: str, separator: str, is_numeric: list[bool], decimal: str, first_row: int, padded: bool
) -> pd.DataFrame:
    """Return the rows in `source`, numbered from `first_row`, with categorical text columns."""
    try:
        body = pd.read_csv(
            io.BytesIO(source.encode()),
            sep=r"\s+" if separator == " " else separator,
            names=range(len(is_numeric)),
            dtype={index: object for index, numeric in enumerate(is_numeric) if not numeric},
            na_values={index: MISSING for index, numeric in enumerate(is_numeric) if numeric},
            keep_default_na=False,
            decimal=decimal,
            skip_blank_lines=False,
            skipinitialspace=padded,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if match := re.search(r"in line (\d+), saw", str(error)):
            raise _make_long_row_error(int(match[1]) + first_row - 1) from None
        if match := re.search(r"string starting at row (\d+)", str(error)):
            row = int(match[1]) + first_row
            raise ValueError(f"A quotation mark in row {row} is never closed. Close it.") from None
        raise
    if not isinstance(body.index, pd.RangeIndex):  # pandas makes surplus cells an index.
        raise _make_long_row_error(first_row)
    columns = {}
    for index, cells in body.items():
        columns[index] = values = cells.to_numpy()
        if values.dtype.kind not in "iuf":
            texts = cells.fillna("").astype(str).to_numpy(object) if is_numeric[index] else values
            codes, categories = pd.factorize(texts)
            columns[index] = pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))
    return pd.DataFrame(columns, body.index + first_row, copy=False)


def _make_long_row_error(row: int) -> ValueError:
    return ValueError(
        f"There are more cells in row {row} than names in the header. Name every column, and "
        "put quotes around any value that holds the separator, such as a decimal comma."
    )


def _validate_row_lengths(body: pd.DataFrame, width: int, separator: str) -> None:
    for index in body.columns[width:]:
        if (filled := get_filled_mask(body[index], {""})).any():
            raise _make_long_row_error(body.index[filled.argmax()])
    if separator == " ":
        short = get_filled_mask(body[0], {""}) & ~get_filled_mask(body[width - 1], {""})
        if short.any():
            raise ValueError(
                f"There are fewer cells in row {body.index[short.argmax()]} than names in the "
                "header, and spaces cannot show which is absent. Write NA for it."
            )


def _validate_quotes(body: pd.DataFrame, width: int, separator: str) -> None:
    """Reject a multi-line cell whose lines have exactly the separators of complete rows."""
    for index, cells in body.select_dtypes("category").items():
        for text in [text for text in cells.array.categories.tolist() if separator in text]:
            counts = [line.count(separator) for line in text.splitlines() if line]
            expected = [width - 1 - index, *[width - 1] * (len(counts) - 2), index]
            if width > 1 and counts == expected:
                raise ValueError(
                    f"A quotation mark in row {(cells == text).idxmax()} is closed only in a "
                    "later row, which would hide the rows between. Remove both marks."
                )
