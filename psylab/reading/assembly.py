"""Combine the trials of several files into one table."""

import collections
import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd

from psylab.reading.choices import number_choices
from psylab.reading.files import parse_file_name
from psylab.reading.report import format_list
from psylab.tables.cells import Key, normalize_name

# Fewer trials of one participant can match another file's by chance.
MIN_TRIALS_FOR_COPY = 10


@dataclasses.dataclass(frozen=True)
class File:
    """One file's trials, with `choice` still categorical text.

    `locations` maps each response to the description of its first cell.
    """

    trials: pd.DataFrame
    participants: list[str]
    locations: dict[str, str]
    counts: dict[str, int]
    renamed: dict[str, str]
    cautions: list[str]


def find_copies(files: dict[str, File]) -> dict[str, str]:
    """Return the original of each file whose trials another file repeats, in the same order."""
    # For the hash of each participant's first trial: the files, and their hashes from there on.
    originals: dict[int, list[tuple[str, np.ndarray]]] = collections.defaultdict(list)
    copies = {}
    for name in sorted(files, key=lambda name: (-len(files[name].trials), len(name))):
        trials = files[name].trials
        if len(files) == 1 or trials.empty:
            break
        # Numbers and responses survive a change of format; dates and other text may not.
        values = trials.select_dtypes(["number", "bool"]).astype(float).round(9)
        values["choice"] = trials["choice"]
        hashes = pd.util.hash_pandas_object(values, index=False).to_numpy()
        for other, other_hashes in originals[hashes[0]]:
            if np.array_equal(hashes, other_hashes[: len(hashes)]) and _are_related(
                files, name, other
            ):
                copies[name] = other
                break
        else:
            for start in np.flatnonzero(~trials["participant"].duplicated()):
                originals[hashes[start]].append((name, hashes[start:]))
    return copies


def _are_related(files: dict[str, File], name: str, other: str) -> bool:
    """Return whether two files share participants, or one name extends the other: p1, p1 (1)."""
    stems = [parse_file_name(name)[0], parse_file_name(other)[0]]
    shorter, longer = sorted((" ".join(re.findall(r"[^\W_]+", stem)) for stem in stems), key=len)
    has_related_name = f" {shorter} " in f" {longer} "
    if set(files[name].participants) <= set(files[other].participants):
        return has_related_name or len(files[name].trials) >= MIN_TRIALS_FOR_COPY
    return has_related_name and files[name].participants == stems[:1]


def combine_files(
    files: dict[str, File], stated_choices: dict[Key, int] | None, choice_name: str
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return one table with one numbering of choices, and the facts for the report."""
    totals = {
        key: sum(file.counts[key] for file in files.values())
        for key in next(iter(files.values())).counts
    }
    if not totals["trials"]:
        raise ValueError(
            f"There is no answered trial in {format_list(list(files))}: of {totals['rows']:,} "
            f"rows, where= excludes {totals['excluded']:,}, and the rest lack a choice or a time. "
            "Check the columns that you named."
        )
    _validate_participants(files)
    parts, spellings = {}, dict[str, str]()
    for name, file in files.items():
        if len(file.trials):
            # Columns that differ between files only in case are one column.
            labels = {label: spellings.get(normalize_name(label), label) for label in file.trials}
            labels = {old: new for old, new in labels.items() if new not in file.trials}
            parts[name] = file.trials.rename(columns=labels)
            spellings = {normalize_name(label): label for label in parts[name]} | spellings
    for role in {"rt", "state", "count"} & set(spellings.values()):
        if lacking := [name for name, part in parts.items() if role not in part]:
            raise ValueError(
                f"Some files have a column {role!r}, but not {format_list(lacking)}. Read them "
                f"separately, or pass {role}=False."
            )

    trials = pd.concat([part.drop(columns="choice") for part in parts.values()], ignore_index=True)
    for label in trials.columns[trials.dtypes == np.dtype(object)]:
        trials[label] = _unify_types(trials[label])
    responses = pd.api.types.union_categoricals([part["choice"] for part in parts.values()])
    locations = collections.ChainMap(*(file.locations for file in files.values()))
    numbers = number_choices(responses, locations, stated_choices, choice_name)
    lookup = np.array([*(numbers.get(text, np.nan) for text in responses.categories), np.nan])
    trials.insert(1, "choice", lookup[responses.codes])
    if len(files) > 1:
        label = "file"
        while label in trials:
            label = f"source_{label}"
        trials[label] = pd.Series(list(parts)).array.repeat(list(map(len, parts.values())))

    file_counts = collections.Counter(name for f in files.values() for name in f.participants)
    return trials, totals | {
        "participants": len(file_counts),
        "choices": numbers,
        "renamed": {old: new for file in files.values() for old, new in file.renamed.items()},
        "in_several_files": [name for name, count in file_counts.items() if count > 1],
        "cautions": [caution for file in files.values() for caution in file.cautions],
        "files": len(files),
        "file_order": list(files),
        "empty_files": [name for name, file in files.items() if not file.counts["trials"]],
    }


def _unify_types(cells: pd.Series) -> pd.Series:
    """Return a column whose type differs between files as text, or as numbers if none has text."""
    if not any(isinstance(value, str) for value in cells):
        return cells.astype(float)
    texts = cells.map(lambda v: f"{v:.15g}" if isinstance(v, float) else v, na_action="ignore")
    return texts.astype("str")


def _validate_participants(files: dict[str, File]) -> None:
    """Reject identifiers that differ only in case, and one file in two versions."""
    spellings: dict[str, str] = {}
    versions: dict[tuple[str, str], str] = {}
    for name, file in files.items():
        for participant in file.participants:
            other = spellings.setdefault(normalize_name(participant), participant)
            if other != participant:
                raise ValueError(
                    f"{name}: the participants {other!r} and {participant!r} differ only in case "
                    "or spacing. Spell them alike if they are one person, and rename one if not."
                )
            if (other := versions.setdefault((name.rsplit(".", 1)[0], participant), name)) != name:
                raise ValueError(
                    f"{other} and {name} hold different trials of participant {participant!r}. "
                    "Remove one version, or select the other with a pattern such as '*.csv'."
                )
