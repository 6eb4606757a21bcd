"""Checks of a fitted model against the responses of one participant."""

import numpy as np

from psylab.diffusion.likelihood import Lapses, Parameters, score_deadline
from psylab.diffusion.responses import Responses, compute_truncation_evidence
from psylab.model import Values

# Bound, start and drift trade off when the rarer choice is below both of these.
MIN_RARE_CHOICE_COUNT = 10
MIN_RARE_CHOICE_SHARE = 0.04
# A refusal needs a far higher log-likelihood ratio than the inference of a deadline does.
MIN_REFUSAL_EVIDENCE = 8
MIN_NOTE_EVIDENCE = 1
# A fit to complete data predicts about one response beyond the slowest, and rarely three.
MIN_ABSENT_COUNT = 3.5
MIN_CONDITION_SIZE = 40
MAX_PLAUSIBLE_LAPSE = 0.15
MAX_START_EXTENT = 0.95


def review_choices(responses: Responses, lapse: Values) -> str:
    """Return a note if too few decisions end at one of the bounds to locate it."""
    side = responses.side[~responses.missed]
    upper_count = np.count_nonzero(side > 0)
    rare_count = min(upper_count, side.size - upper_count)
    decision_count = rare_count - side.size * np.mean(lapse) / 2
    if rare_count and decision_count >= min(
        MIN_RARE_CHOICE_COUNT, MIN_RARE_CHOICE_SHARE * side.size
    ):
        return ""
    summary = f"The rarer choice ({rare_count} of {side.size} responses) ends too few decisions"
    return (
        f"{summary if rare_count else 'Only one choice occurs'}, so bound, start and nondecision "
        "are not determined. Fix start and nondecision, or use priors."
    )


def review_limits(lapse: Values, start_extent: Values) -> str:
    """Return a note if `lapse` or the most extreme start suggests a misfit."""
    notes = []
    if np.max(lapse) > MAX_PLAUSIBLE_LAPSE:
        notes.append(f"Over {MAX_PLAUSIBLE_LAPSE:.0%} of the trials are lapses: check the fit.")
    if np.max(start_extent) > MAX_START_EXTENT:
        notes.append("The starts nearly reach a bound, which limits start_range.")
    return " ".join(notes)


def require_shared_deadline(responses: Responses, parameters: Parameters) -> None:
    """Refuse data in which the trials with one set of `parameters` have an earlier deadline."""
    keys = np.asarray(sum(parameters))
    if not keys.ndim or np.ndim(responses.deadline):
        return
    values, counts = np.unique(keys, return_counts=True)
    for key in values[counts >= MIN_CONDITION_SIZE]:
        rt = np.sort(responses.rt[(keys == key) & ~responses.missed])
        is_truncated = compute_truncation_evidence(rt) > MIN_REFUSAL_EVIDENCE
        if is_truncated and rt[-1] < 0.8 * responses.min_deadline:
            raise ValueError(
                f"The times of one condition end abruptly at {rt[-1]:.3g} s, while others reach "
                f"{responses.min_deadline:.3g} s. Add a column 'deadline' that gives each trial's "
                "deadline in seconds."
            )


def review_tail(responses: Responses, parameters: Parameters, lapses: Lapses) -> str:
    """Return a note if the times end early, though not so abruptly as to prove a deadline."""
    if responses.truncation_evidence < MIN_NOTE_EVIDENCE:
        return ""
    max_rt = responses.sorted_rt[-1]
    logs = score_deadline(max_rt, parameters, lapses._replace(rate=0.0), missed=True)
    if (expected_count := float(np.exp(logs).mean()) * responses.rt.size) < MIN_ABSENT_COUNT:
        return ""
    return (
        f"No response is slower than {max_rt:.3g} s, but the fit predicts {expected_count:.0f} "
        "that are. If slower trials were removed, give their cutoff as the deadline."
    )


def review_deadline(
    responses: Responses, deadline: Values, parameters: Parameters, lapses: Lapses
) -> str:
    """Return a note on how `deadline` was used, or refuse data that contradict it."""
    is_late = ~responses.missed & (responses.rt >= deadline)
    miss_count = int(np.count_nonzero(responses.missed | is_late))
    logs = score_deadline(deadline, parameters, lapses._replace(rate=0.0), missed=True)
    expected_count = float(np.exp(logs).mean()) * responses.rt.size
    label = f"the deadline of {np.min(deadline):.3g} s"
    if not miss_count:
        note = f"No trial misses {label}, so the fit assumes that slower trials were removed."
        return note if expected_count >= 5 else ""
    is_truncated = responses.truncation_evidence > MIN_REFUSAL_EVIDENCE
    if is_truncated and expected_count > max(10, 4 * miss_count):
        raise ValueError(
            f"The times end abruptly at {label}, but only {miss_count} trials miss it, where the "
            f"fit predicts {expected_count:.0f}. Keep every missed trial as a row with empty "
            f"choice and rt, or remove them all, including any with rt >= deadline."
        )
    if late_count := np.count_nonzero(is_late):
        return f"{late_count} responses at or after {label} are scored as misses."
    return ""
