"""Load a file as a `Table`, without the titles, empty rows and repeated headers in it."""

import codecs
import dataclasses
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from bs4.dammit import UnicodeDammit

from psylab.errors import unknown_name
from psylab.tables.cells import convert_to_text, get_filled_mask, normalize_name
from psylab.tables.delimited import parse_delimited
from psylab.tables.documents import parse_json, parse_workbook, validate_size
from psylab.tables.header import Grid, NoTableError
from psylab.tables.table import Table

MAX_BYTES = 2_000_000_000
ENCODINGS = ["utf-8", "cp1252"]
# The codecs that write the byte-order mark again.
BOM_CODECS = {"utf-8": "utf-8-sig", "utf-16le": "utf-16", "utf-16be": "utf-16"}
JSON_START = re.compile(r'\s*(\[\s*)*\{\s*"')
QUALTRICS_HEADER = re.compile(r'\{"ImportId".*|Start Date|Response ?ID')
EMPTY_RECORD = re.compile(r'\n[,;\t|"]+\r?\n')


def read_table(
    path: str | os.PathLike[str],
    columns: Sequence[str] = (),
    *,
    text: bool = False,
    labels: Sequence[str] = (),
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    column_names: Sequence[str] | None = None,
) -> Table:
    """Read the table whose header holds `columns`, or which `column_names` gives a header.

    With `text`, every cell is a string as written, and an empty one is "". Otherwise columns of
    numbers are numeric, unless named in `labels`, and an empty cell is NaN.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "marks.csv")
    ...     _ = path.write_text("Week 1\\nID;Mark\\n007;8,5\\n")
    ...     table = read_table(path, ["id", "mark"])
    >>> table.cells.to_dict("index"), table.separator
    ({3: {'ID': '007', 'Mark': 8.5}}, ';')
    """
    table = load_table(path, columns, text, encoding, separator, decimal, sheet, column_names)
    if text:
        return dataclasses.replace(table, cells=table.cells.astype(str))
    text_labels = set(map(table.get_label, labels))
    converted = {
        label: convert_to_text(cells) if label in text_labels else table.infer_column_type(cells)
        for label, cells in table.cells.items()
    }
    return dataclasses.replace(table, cells=pd.DataFrame(converted, table.cells.index))


def load_table(
    path: str | os.PathLike[str],
    required_columns: Sequence[str],
    verbatim: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    column_names: Sequence[str] | None = None,
    optional_columns: Sequence[str] = (),
) -> Table:
    """Return the table in `path` before conversion: its columns are categorical text or numbers.

    Empty rows are left out. But if the table starts with one of `optional_columns`, which a record
    may leave empty, then a row of separators only is a record, unless it ends the file.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        names = sorted(os.listdir(path.parent)) if path.parent.is_dir() else []
        error = unknown_name("file", path.name, names)
        raise ValueError(f"In {path.parent.absolute()}: {error}")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal is {decimal!r}. Give '.' or ','.")
    if separator is not None and len(separator) != 1:
        raise ValueError(f"separator is {separator!r}. Give one character, such as ';' or ' '.")
    if isinstance(column_names, str):
        raise ValueError(f"column_names is {column_names!r}. Give a list, one name per column.")

    content = ""
    try:
        validate_size(path.stat().st_size, MAX_BYTES)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            grid, encoding = parse_workbook(path, required_columns, sheet), None
        else:
            content, encoding = _decode_text(path.read_bytes(), encoding)
            if path.suffix.lower() == ".json" or JSON_START.match(content):
                grid = parse_json(content, required_columns)
            else:
                grid = parse_delimited(content, required_columns, separator, column_names, verbatim)
        header_mask = _get_header_mask(grid, required_columns)
    except NoTableError as error:
        raise NoTableError(f"{path}: {error}", error.reason) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None

    empty_mask = _get_empty_mask(grid.body)
    if (
        empty_mask.any()
        and normalize_name(grid.header[0]) in map(normalize_name, optional_columns)
        and (grid.segments is not None or EMPTY_RECORD.search(content))
    ):
        empty_mask = np.logical_and.accumulate(empty_mask[::-1])[::-1]
    padding_mask = header_mask | empty_mask
    body = grid.body[~padding_mask] if padding_mask.any() else grid.body
    names = [name.replace("\ufeff", "").strip() for name in grid.header]
    indices = [
        index
        for index, name in enumerate(names)
        if name or get_filled_mask(body.iloc[:, index], {""}).any()
    ]
    # pandas labels an empty name `Unnamed: 0`, and a second `x` it labels `x.1`.
    header_line = ",".join(f'"{name.replace('"', '""')}"' for name in names)
    column_labels = pd.read_csv(io.StringIO(f'{header_line},""'), engine="python").columns
    newline = re.search(r"\r\n|\r|\n", content)
    return Table(
        path=path,
        cells=body.iloc[:, indices].set_axis(column_labels[indices], axis="columns"),
        header=[grid.header[index] for index in indices],
        above=grid.above,
        encoding=encoding,
        separator=grid.separator,
        newline=newline[0] if newline else "\r\n",
        decimal=decimal or grid.decimal,
        decimal_is_stated=bool(decimal),
        skipped_row_count=int(padding_mask.sum()),
        segments=grid.segments,
    )


def _decode_text(data: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text of `data`, and the codec that writes it back as it was."""
    decoded = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=ENCODINGS)
    content, bom = decoded.unicode_markup or "", decoded.detector.sniffed_encoding
    codec = decoded.original_encoding or ""
    if not content.strip():
        raise NoTableError("The file is empty. Was it saved in full?", "empty")
    expected = [encoding.lower()] if encoding else ENCODINGS
    if codec not in (bom, *expected) or decoded.contains_replacement_characters or "\0" in content:
        raise NoTableError(
            f"This is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Export it as CSV "
            "or xlsx, or name its encoding, such as encoding='cp1250' or encoding='utf-16-le'.",
            "not text in a known encoding",
        )
    if content.startswith("*** Header Start ***"):
        raise NoTableError(
            "This is E-Prime's raw log. Open its .edat file in E-DataAid, and export it as "
            "tab-delimited text.",
            "E-Prime's raw log",
        )
    return content, codecs.lookup(BOM_CODECS.get(bom or "", codec)).name


def _get_empty_mask(body: pd.DataFrame) -> np.ndarray:
    mask = np.ones(len(body), dtype=bool)
    for _, cells in body.items():
        if mask.any():
            mask &= ~get_filled_mask(cells, {""})
    return mask


def _get_header_mask(grid: Grid, required_columns: Sequence[str]) -> np.ndarray:
    """Return the mask of repeats of the header, and of Qualtrics' extra header rows."""
    body, header = grid.body, list(map(normalize_name, grid.header))
    header_mask = np.zeros(len(body), dtype=bool)

    # Joined files repeat the header, so the first required name appears in the body.
    name = normalize_name(required_columns[0]) if required_columns else ""
    max_length = len(name) + 4  # With a byte-order mark and quotes
    candidate_mask = np.zeros(len(body), dtype=bool)
    for _, cells in body.items():
        for index, text in enumerate(cells.array[:2]):
            header_mask[: index + 1] |= bool(QUALTRICS_HEADER.fullmatch(str(text)))
        if name and cells.dtype == "category":
            texts = [text for text in cells.array.categories.tolist() if len(text) < max_length]
            if matches := [text for text in texts if text.strip('\ufeff" ').casefold() == name]:
                candidate_mask |= cells.isin(matches).to_numpy()
    for index in np.flatnonzero(candidate_mask & ~header_mask).tolist():
        names = [normalize_name(str(text).strip('\ufeff"')) for text in body.iloc[index]]
        if names == header:
            header_mask[index] = True
        elif len(set(names) & set(header) - {""}) > max(len(header) / 2, 1):
            raise ValueError(
                f"Row {body.index[index]} repeats the header with other columns or in another "
                "order. Read the original files, which need not be joined first."
            )
    return header_mask
