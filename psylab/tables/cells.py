"""Interpret the text of cells as missing values, numbers, booleans or labels."""

import io
import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable

import numpy as np
import pandas as pd

type Key = float | str

MISSING = frozenset(
    spelling
    for word in ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "None", "null", "undefined", ".", "[]")
    for spelling in (word, word.lower(), word.upper())
)
BOOLEANS = {"true": 1.0, "false": 0.0, "wahr": 1.0, "falsch": 0.0, "vrai": 1.0, "faux": 0.0}
PLAIN_NUMBER = {
    mark: re.compile(rf"[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?", re.ASCII)
    for mark in ".,"
}
GROUPED_NUMBER = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '’\xa0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
MAX_DECIMAL_VOTES = 100
# `read_csv` converts numbers four times as fast as `to_numeric`, but is slow to start.
MIN_TEXTS_FOR_CSV_PARSER = 10_000
PLAIN_CHARACTERS = re.compile(r"[-+.\w]*", re.ASCII)


def normalize_name(name: object) -> str:
    """Return `name` in NFKC and lowercase, without a byte-order mark or surplus whitespace."""
    text = unicodedata.normalize("NFKC", str(name)).replace("\ufeff", "")
    return " ".join(text.split()).casefold()


def normalize_value(value: object) -> Key:
    """Return one key for all spellings of `value`: 1, "1.0" and True, or "Left" and "left "."""
    text = "" if pd.isna(value) else normalize_name(value)
    number = parse_number(text, "," if "," in text else ".")
    return text if np.isnan(number) else number


def parse_number(text: str, decimal: str) -> float:
    """Return the value of `text` with the decimal mark `decimal`, or NaN if it is no number."""
    if PLAIN_NUMBER[decimal].fullmatch(text):
        return float(text.replace(decimal, "."))
    if GROUPED_NUMBER[decimal].fullmatch(text):
        return float(re.sub(rf"[^-\d{decimal}]", "", text).replace(decimal, "."))
    if text.startswith("−"):
        return -parse_number(text.lstrip("−"), decimal)
    return BOOLEANS.get(text.lower(), np.nan)


def parse_texts(texts: list[str], decimal: str) -> np.ndarray:
    """Return `parse_number` of each of `texts`; pandas converts those that it can."""
    plain = texts if decimal == "." else [t.replace(".", "?").replace(",", ".") for t in texts]
    cells = np.array(plain, dtype=object)
    if len(plain) >= MIN_TEXTS_FOR_CSV_PARSER and PLAIN_CHARACTERS.fullmatch("".join(plain)):
        source = io.BytesIO("\n".join(["value", *plain, ""]).encode())
        cells = pd.read_csv(source, skip_blank_lines=False, low_memory=False)["value"].to_numpy()
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    for index in np.flatnonzero(np.isnan(values)):
        values[index] = parse_number(texts[index], decimal)
    return values


def detect_decimal(texts: Iterable[str]) -> str | None:
    """Return the decimal mark of most unambiguous numbers, such as 0,5 or 1,234.5, or None."""
    marks = (
        mark
        for text in texts
        if (mark := "," if text.rfind(",") > text.rfind(".") else ".") in text
        and not AMBIGUOUS_NUMBER.fullmatch(text)
        and not np.isnan(parse_number(text, mark))
    )
    votes = list(itertools.islice(marks, MAX_DECIMAL_VOTES))
    return max(".,", key=votes.count) if votes else None


def find_ambiguous(texts: Collection[str], decimal: str | None, separator: str | None) -> set[str]:
    """Return the `texts` whose mark may separate thousands, given that none proves otherwise.

    `decimal` is the mark of the file's other columns. It does not settle 1.234 beside 512,
    because one file can hold both version numbers and grouped thousands.
    """
    candidates = set(filter(AMBIGUOUS_NUMBER.fullmatch, texts))
    integers = [text for text in texts if text.lstrip("-").isdigit()] if candidates else []
    all_round = all(text.endswith("00") for text in candidates)
    if any(all_round or len(text) > 1 for text in integers):
        return {text for text in candidates if not decimal or decimal in text}
    comma_locale = all_round and separator == ";"
    return {text for text in candidates if not decimal and ("," in text or comma_locale)}


def factorize_cells(cells: pd.Series, strip: bool = True) -> tuple[np.ndarray, list[str]]:
    """Return each cell's index into the distinct texts of `cells`, and those texts."""
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        cells = cells.astype(str).fillna("").astype("category")
    codes, categories = pd.factorize(cells.array.codes, size_hint=256)
    texts = cells.array.categories.to_numpy()[categories].tolist()
    return codes, list(map(str.strip, texts)) if strip else texts


def match_cells(cells: pd.Series, predicate: Callable[[str], object]) -> np.ndarray:
    """Return the mask of `cells` that satisfy `predicate`, called once per distinct text."""
    codes, texts = factorize_cells(cells)
    return np.array([bool(predicate(text)) for text in texts], dtype=bool)[codes]


def get_filled_mask(cells: pd.Series, missing: Collection[str] = MISSING) -> np.ndarray:
    """Return the mask of `cells` that hold a value other than those in `missing`."""
    if cells.dtype.kind in "iuf":
        return cells.notna().to_numpy()
    return ~match_cells(cells, missing.__contains__)


def convert_to_text(cells: pd.Series) -> pd.Series:
    """Return `cells` as stripped strings, with NaN for empty cells."""
    codes, texts = factorize_cells(cells)
    labels = pd.array([text or None for text in texts], dtype="str")
    return pd.Series(labels.take(codes), cells.index, name=cells.name)
