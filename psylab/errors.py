"""Errors that name the offending value and the remedy."""

import difflib
import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MAX_NAMES_LISTED = 12


def unknown_name(kind: str, name: object, known: Iterable[object]) -> ValueError:
    """Return an error for a `name` that is not in `known`, with the closest matches."""
    spellings = {str(option).casefold(): repr(option) for option in known}
    matches = difflib.get_close_matches(str(name).casefold(), spellings)
    if matches:
        remedy = f"Did you mean {' or '.join(spellings[option] for option in matches)}?"
    elif options := list(spellings.values()):
        ellipsis = ", ..." if len(options) > MAX_NAMES_LISTED else ""
        remedy = f"Choose from: {', '.join(options[:MAX_NAMES_LISTED])}{ellipsis}."
    else:
        remedy = "There are none."
    return ValueError(f"There is no {kind} {name!r}. {remedy}")


def require_fields(model: Any, keywords: Iterable[str]) -> None:
    """Raise ValueError for a keyword that is not a field of the dataclass `model`."""
    for name in keywords:
        if name in model.__dataclass_fields__:
            continue
        if name in vars(model):
            raise ValueError(
                f"{name} is not yet a parameter of {model.__name__}. Put @dataclass(frozen=True) "
                f"above the class, and give the field a type, as in `{name}: float = ...`."
            )
        raise unknown_name(f"{model.__name__} parameter", name, model.__dataclass_fields__)


@functools.cache
def parse_interval(interval: str) -> tuple[float, float]:
    """Return the smallest and largest float in an interval such as "[0, 1]" or "(0, inf)"."""
    low, high = map(float, interval[1:-1].split(","))
    return (
        low if interval[0] == "[" else math.nextafter(low, high),
        high if interval[-1] == "]" else math.nextafter(high, low),
    )


def require_within(name: str, value: ArrayLike, interval: str = "(-inf, inf)") -> None:
    """Raise ValueError unless every element of `value` is a number in `interval`."""
    low, high = parse_interval(interval)
    if isinstance(value, float) and low <= value <= high:
        return
    values = np.asarray(value)
    if values.dtype.kind not in "biuf":
        raise ValueError(f"{name} is {value!r}, but it must be a number or an array of numbers.")
    if values.size and not low <= float(values.min()) <= float(values.max()) <= high:
        values = values.astype(float)
        invalid = values[~((values >= low) & (values <= high))].flat[0]
        expected = "a finite number" if interval == "(-inf, inf)" else f"a number in {interval}"
        raise ValueError(f"{name} is {invalid:g}. Give {expected}.")


def require_count(name: str, value: object, maximum: int, minimum: int = 1) -> None:
    """Raise ValueError unless `value` is an integer from `minimum` to `maximum`."""
    if not isinstance(value, int | np.integer) or not minimum <= value <= maximum:
        raise ValueError(
            f"{name} is {value!r}. Give a whole number from {minimum:,} to {maximum:,}."
        )


def require_generator(rng: object) -> None:
    """Raise ValueError unless `rng` is a NumPy Generator; a seed or None is not accepted."""
    if not isinstance(rng, np.random.Generator):
        raise ValueError(f"rng is {rng!r}. Pass a generator, such as np.random.default_rng(1).")
