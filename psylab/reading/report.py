"""Format the report that accounts for every row and every file."""

from typing import Any

import pandas as pd

from psylab.errors import MAX_NAMES_LISTED

TYPICAL_SECONDS = (0.1, 60)


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: list[str]) -> str:
    surplus = len(items) - MAX_NAMES_LISTED
    return ", ".join(items[:MAX_NAMES_LISTED]) + (f" and {surplus:,} more" if surplus > 0 else "")


def format_report(trials: pd.DataFrame, reading: dict[str, Any], keep_missed: bool) -> str:
    """Return the text of `reading`, the facts that `read_trials` stores in `trials.attrs`."""
    numbering = [f"{text!r} is {number}" for text, number in reading["choices"].items()]
    lines = [
        f"Read {format_count(reading['trials'], 'trial')} of "
        f"{format_count(reading['participants'], 'participant')} from "
        f"{format_count(reading['files'], 'file')}.",
        f"Choices: {format_list(numbering)}.",
    ]
    missed = format_count(reading["missed"], "missed response")
    if keep_missed and reading["missed"]:
        lines.append(f"Also kept {missed}, with an empty choice.")
    omissions = {
        missed: reading["missed"] and not keep_missed,
        f"{format_count(reading['not_trials'], 'row')} without a trial": reading["not_trials"],
        f"{format_count(reading['excluded'], 'row')} excluded by where=": reading["excluded"],
    }
    if any(omissions.values()):
        lines.append(f"Left out: {', '.join(filter(omissions.get, omissions))}.")
    if "rt" in trials:
        low, high = TYPICAL_SECONDS
        counts = {f"under {low}": trials["rt"] < low, f"over {high}": trials["rt"] > high}
        lines += [
            f"Kept {format_count(mask.sum(), 'response time')} {limit} s."
            for limit, mask in counts.items()
            if mask.any()
        ]
    if reading["empty_files"]:
        lines.append(f"No trials in {format_list(reading['empty_files'])}.")
    skipped = reading["skipped_files"]
    for reason in dict.fromkeys(skipped.values()):
        names = [name for name in skipped if skipped[name] == reason]
        lines.append(f"Not read ({reason}): {format_list(names)}.")
    if participants := reading["in_several_files"]:
        lines.append(
            "In more than one file, and taken as one participant each: "
            f"{format_list(list(map(repr, participants)))}."
        )
    if reading["files"] > 1:
        lines.append(f"Order of files: {format_list(reading['file_order'])}.")
    lines += [f"Column {old!r} is now {new!r}." for old, new in reading["renamed"].items()]
    return "\n".join(lines + reading["cautions"][:MAX_NAMES_LISTED])
