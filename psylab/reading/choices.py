"""Number the distinct responses in a set of files from 0."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from psylab.errors import require_count
from psylab.tables.cells import Key, normalize_value
from psylab.trials import CORRECT_LABELS, ERROR_LABELS, locate_stray_label

MAX_CHOICES = 1000
# Pairs of labels for 0 and 1. Sorting would reverse them, or fail when only one occurs.
OPPOSITES = (
    (ERROR_LABELS | {"err", "incorr", "inaccurate"}, CORRECT_LABELS | {"corr", "accurate", "ok"}),
    ({"lower"}, {"upper"}),
)
# Labels that often mark a timeout or an exit, and are suspect when this much rarer than any other.
SUSPECT_LABELS: tuple[Key, ...] = (0.0, "-", "?", "esc", "escape")
RARITY_RATIO = 4
ACCURACY_COLUMN = re.compile(
    r"(.*[^a-z]|is|was|resp|response)?(acc|accuracy|corr|correct|correctness)", re.IGNORECASE
)
REMEDY = "Correct it, list it in missing=[...], or list every response in choices=[...]."


def parse_stated_choices(choices: Sequence[Any] | Mapping[Any, int]) -> dict[Key, int]:
    """Return the number of each response in `choices`, keyed by its normalized value."""
    if isinstance(choices, str) or not isinstance(choices, Sequence | Mapping) or not choices:
        raise ValueError(
            f"choices is {choices!r}. Give the responses in order, as ['left', 'right'], or with "
            "their numbers, as {'left': 0, 'right': 1}."
        )
    if isinstance(choices, Mapping):
        pairs = list(choices.items())
    else:
        pairs = [(value, number) for number, value in enumerate(choices)]
    numbers: dict[Key, int] = {}
    for value, number in pairs:
        require_count(f"choices[{value!r}]", number, MAX_CHOICES, 0)
        if numbers.setdefault(normalize_value(value), int(number)) != number:
            raise ValueError(f"choices holds {value!r} twice (case is ignored). Give it once.")
    return numbers


def validate_choice_count(response_count: int) -> None:
    if response_count > MAX_CHOICES:
        raise ValueError(
            f"The choice column holds {response_count:,} different values; the limit is "
            f"{MAX_CHOICES:,}. Name the column that says which option was chosen."
        )


def number_choices(
    responses: pd.Categorical,
    locations: Mapping[str, str],
    stated_choices: dict[Key, int] | None,
    column_name: str,
) -> dict[str, int]:
    """Return the number of each spelling in `responses`, whose first cells are in `locations`."""
    keys = {text: normalize_value(text) for text in responses.categories if text in locations}
    key_locations = {key: locations[text] for text, key in reversed(keys.items())}
    if not stated_choices:
        _reject_stray_label(responses, keys, key_locations)
    numbers = stated_choices or _infer_choice_codes(key_locations, column_name)
    for text, key in keys.items():
        if key not in numbers:
            raise ValueError(
                f"{locations[text]} is not among your choices. Correct it, add it to choices=, "
                "or list it in missing=[...]."
            )
    return {text: numbers[keys[text]] for text in sorted(keys, key=lambda t: numbers[keys[t]])}


def _reject_stray_label(
    responses: pd.Categorical, keys: dict[str, Key], locations: dict[Key, str]
) -> None:
    """Reject a response that is a code for a miss or a damaged label. `keys` merges spellings."""
    labels = pd.Index([keys.get(text) for text in responses.categories])
    cells = pd.Series(labels.take(responses.codes[responses.codes >= 0]), name="choice")
    if stray := locate_stray_label(cells):
        row_mask, reason = stray
        raise ValueError(f"{locations[cells.iloc[row_mask.argmax()]]} {reason}. {REMEDY}")
    for key in locations:
        if isinstance(key, str) and (word := key.strip(".,;:!'\"")) != key and word in locations:
            raise ValueError(f"{locations[key]} looks like a damaged {word!r}. {REMEDY}")
    for label in filter(locations.__contains__, SUSPECT_LABELS if len(locations) > 2 else ()):
        counts = cells.value_counts()
        # A 0 is suspect only beside keys that are numbered from 1.
        is_code = label != 0 or set(locations) == set(range(len(locations)))
        if is_code and RARITY_RATIO * counts[label] <= counts.drop(label).min():
            raise ValueError(f"{locations[label]} is rare, and may be a code for a miss. {REMEDY}")


def _infer_choice_codes(locations: dict[Key, str], column_name: str) -> dict[Key, int]:
    """Return the default numbering of the keys of `locations`, or reject an ambiguous set."""
    keys = set(locations)
    words = [key for key in locations if isinstance(key, str)]
    numbers = [key for key in locations if not isinstance(key, str)]
    unusual: list[Key] = [key for key in numbers if key % 1 or (len(keys) > 2 and key < 0)]
    if words and numbers:
        unusual += words if len(words) <= len(numbers) else numbers
    if unusual:
        raise ValueError(f"{locations[unusual[-1]]} is unlike the usual choice codes. {REMEDY}")
    if keys <= {0, 1} or (0 in keys and keys <= set(range(10))):
        return {key: int(key) for key in keys}
    for zeros, ones in OPPOSITES:
        is_pair = keys <= zeros | ones and len(keys & zeros) < 2 and len(keys & ones) < 2
        if is_pair and keys != {"right"}:
            return {key: int(key in ones) for key in keys}
    if len(keys) == 1:
        label = f"{numbers[0]:g}" if numbers else words[0]
        raise ValueError(
            f"Every response is {label!r}, so nothing shows whether that is choice 0 or 1. List "
            f"both options in order, such as choices=['the other one', {label!r}]."
        )
    if ACCURACY_COLUMN.fullmatch(column_name.strip()) and keys != {-1, 1}:
        raise ValueError(
            f"Column {column_name!r} holds {sorted(keys)}, and nothing shows which is correct. "
            "List the error and then the correct response in choices=[...]."
        )
    return {key: number for number, key in enumerate(sorted(keys))}
