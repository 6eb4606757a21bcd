"""Find the files to read, and the participant that each file's name identifies."""

import glob
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath

from psylab.tables.documents import validate_size
from psylab.tables.loading import MAX_BYTES

type Location = str | os.PathLike[str]

MAX_FILES = 10_000
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm")
# The subdirectories of a JATOS archive and of a BIDS data set.
DATA_DIRECTORY = re.compile(r"(study_result_|comp-result_)\d+|(sub|ses)-[^\W_]+|func|beh|i?eeg|meg")
JATOS_RESULT = re.compile(r"study_result_\d+")
BIDS_NAME = re.compile(r"(sub-[^\W_]+)((?:_[a-z]+-[^\W_]+)*)_(?:events|beh)")
BIDS_COLUMNS = {"ses": "session", "task": "task", "run": "run"}


def find_files(locations: Location | Iterable[Location]) -> tuple[dict[str, Path], dict[str, str]]:
    """Return the files to read, and the reason for each other entry of a directory.

    Both are keyed by the path relative to the directory that holds them all.
    """
    if isinstance(locations, str) or not isinstance(locations, Iterable):
        locations = [locations]
    entries = {
        os.path.abspath(path): (path, reason)
        for location in locations
        for path, reason in _expand_location(location)
    }
    paths = [path for path, reason in entries.values() if not reason]
    if not 0 < len(paths) <= MAX_FILES:
        raise ValueError(f"{len(paths):,} files were given. Give from 1 to {MAX_FILES:,}.")
    validate_size(sum(path.stat().st_size for path in paths if path.is_file()), MAX_BYTES)
    root = os.path.commonpath([os.path.dirname(absolute) for absolute in entries])
    named = {Path(key).relative_to(root).as_posix(): entry for key, entry in entries.items()}
    files = {name: path for name, (path, reason) in named.items() if not reason}
    return files, {name: reason for name, (_, reason) in named.items() if reason}


def _expand_location(location: Location) -> list[tuple[Path, str]]:
    if not isinstance(location, str | os.PathLike):
        raise ValueError(f"A {type(location).__name__} is not a path. Give the name of a file.")
    path = Path(location).expanduser()
    if path.is_dir():
        entries = _walk_directory(path)
    elif not path.exists() and set("*?[") & set(str(path)):
        matches = map(Path, glob.iglob(str(path), recursive=True))
        entries = ((match, "") for match in matches if match.is_file())
    else:
        return [(path, "")]
    # macOS and Excel leave hidden companions beside the real files.
    visible = (entry for entry in entries if not entry[0].name.startswith((".", "~$")))
    listing = list(itertools.islice(visible, 10 * MAX_FILES))
    if all(reason for _, reason in listing):
        raise ValueError(
            f"There are no data files ({', '.join(SUFFIXES)}) at {str(path)!r}. Paths start from "
            f"{Path.cwd()}, and a pattern such as 'data/**/*.csv' includes subdirectories."
        )
    return sorted(listing, key=lambda entry: _get_natural_key(entry[0]))


def _walk_directory(directory: Path) -> Iterator[tuple[Path, str]]:
    for path in directory.iterdir():
        if not path.is_dir():
            yield path, "" if path.suffix.lower() in SUFFIXES else "unsupported format"
        elif DATA_DIRECTORY.fullmatch(path.name):
            yield from _walk_directory(path)
        else:
            yield path, "subdirectory"


def _get_natural_key(path: Path) -> tuple[list[str | int], Path]:
    """Return a sort key that compares digits as numbers, so that block2 precedes block10."""
    parts = re.split(r"(\d+)", str(path.with_suffix("")).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path


def parse_file_name(name: str) -> tuple[str, dict[str, str | int]]:
    """Return the participant that `name` identifies, and the columns that a BIDS name holds."""
    path = PurePosixPath(name)
    if match := BIDS_NAME.fullmatch(path.stem):
        entities = dict(entity.split("-") for entity in match[2].split("_")[1:])
        return match[1], {
            BIDS_COLUMNS[key]: int(value) if key == "run" and value.isdecimal() else value
            for key, value in entities.items()
            if key in BIDS_COLUMNS
        }
    return next(filter(JATOS_RESULT.fullmatch, path.parts), str(path.with_suffix(""))), {}
