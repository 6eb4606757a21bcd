"""The responses in a trial table, and what their slowest times reveal about the task."""

import dataclasses
import functools
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psylab.errors import require_within
from psylab.model import Array
from psylab.trials import get_numeric_column

MAX_PLAUSIBLE_RT = 100
# A slow response is an outlier if it exceeds these multiples of the next slowest or of the median.
OUTLIER_GAP_RATIO = 1.5
OUTLIER_MEDIAN_RATIO = 10
# Time-outs that were saved as responses lie within this many seconds of one another.
TIMEOUT_JITTER = 0.02
# An inferred deadline lies this many seconds after the slowest response.
DEADLINE_MARGIN = 0.0005
MAX_TAIL_COUNT = 400
# Fewer than 1 in 1,000 complete samples reach this value of `compute_truncation_evidence`.
MIN_TRUNCATION_EVIDENCE = 3


@dataclasses.dataclass(frozen=True)
class Responses:
    """Each row's time and bound (+1 or -1). A miss has the placeholders 1 s and +1."""

    rt: Array
    side: Array
    missed: Array
    deadline: Array | float = np.inf

    @classmethod
    def from_trials(cls, trials: pd.DataFrame) -> Self:
        """Validate and extract the columns `rt`, `choice` and, if present, `deadline`."""
        rt, choice = (
            get_numeric_column(trials, name, missing_ok=True) for name in ("rt", "choice")
        )
        for index in np.flatnonzero(np.isnan(rt) != np.isnan(choice))[:1]:
            raise ValueError(
                f"Row {trials.index[index]} has rt={rt[index]:g} and choice={choice[index]:g}. "
                "If it missed the deadline, leave both empty; otherwise remove the row."
            )
        deadline = np.asarray(read_deadline(trials))
        return cls._from_bytes(rt.tobytes(), choice.tobytes(), deadline.tobytes(), deadline.shape)

    # The hooks of one fit read the same table in turn. Bytes are hashable, and cannot go stale.
    @classmethod
    @functools.lru_cache(maxsize=1)
    def _from_bytes(cls, times: bytes, choices: bytes, deadlines: bytes, shape: Any) -> Self:
        rt, choice = np.frombuffer(times), np.frombuffer(choices)
        missed = np.isnan(rt)
        observed_rt = rt[~missed]
        require_within("rt", observed_rt, "(0, inf)")
        require_seconds(observed_rt)
        if observed_rt.size < rt.size:
            rt, choice = np.where(missed, 1.0, rt), np.where(missed, 1.0, choice)
        return cls(rt, encode_side(choice), missed, np.frombuffer(deadlines).reshape(shape)[()])

    @functools.cached_property
    def is_complete(self) -> bool:
        """Whether the table has neither a miss nor a column of deadlines."""
        return not (np.ndim(self.deadline) or self.missed.any())

    @functools.cached_property
    def sorted_rt(self) -> Array:
        """The times of the responses, in ascending order."""
        if self.missed.all():
            raise ValueError("Every rt is empty. Leave out participants who never responded.")
        return np.sort(self.rt[~self.missed])

    @functools.cached_property
    def inlier_rt(self) -> Array:
        """`sorted_rt` without its slow outliers."""
        rt = self.sorted_rt
        rt = rt[: rt.searchsorted(OUTLIER_MEDIAN_RATIO * rt[rt.size // 2], side="right")]
        first = 3 * rt.size // 4
        gaps = (rt[first + 1 :] > OUTLIER_GAP_RATIO * rt[first:-1]).nonzero()[0]
        return rt[: first + 1 + gaps[0]] if gaps.size else rt

    @property
    def onset(self) -> float:
        """A time that about 0.1% of decisions precede, extrapolated from two percentiles."""
        rt = self.sorted_rt
        return float(rt[rt.size // 5] - 1.1 * (rt[rt.size // 2] - rt[rt.size // 5]))

    @property
    def min_deadline(self) -> float:
        """The earliest deadline that all responses meet, apart from outliers."""
        return float(self.inlier_rt[-1]) + DEADLINE_MARGIN

    @functools.cached_property
    def truncation_evidence(self) -> float:
        """See `compute_truncation_evidence`."""
        return compute_truncation_evidence(self.inlier_rt)

    @functools.cached_property
    def inferred_deadline(self) -> float:
        """The deadline that the times imply, or inf if there is no sign of one."""
        rt = self.inlier_rt
        if np.ndim(self.deadline):
            return np.inf
        if timeout_count := count_timeouts(rt):
            return float(rt[-timeout_count])
        has_deadline = self.missed.any() or self.truncation_evidence > MIN_TRUNCATION_EVIDENCE
        return self.min_deadline if has_deadline else np.inf


def read_deadline(trials: pd.DataFrame) -> Array | float:
    """Return the column `deadline` if it holds seconds, and inf if it is absent or holds labels."""
    if "deadline" not in trials.columns or trials["deadline"].dtype.kind not in "iuf":
        return np.inf
    deadline = trials["deadline"].to_numpy(dtype=float, na_value=np.inf)
    is_seconds = (deadline > 0) & ((deadline <= MAX_PLAUSIBLE_RT) | np.isinf(deadline))
    return deadline if is_seconds.all() else np.inf


def count_timeouts(sorted_rt: Array) -> int:
    """Count the slowest times if they form a spike, as time-outs saved with a time do; else 0."""
    edges = sorted_rt.searchsorted(sorted_rt[-1] - TIMEOUT_JITTER * np.array([1, 5]))
    spike_count = sorted_rt.size - edges[0]
    if spike_count < 5 or spike_count > 0.75 * sorted_rt.size:
        return 0
    # The second count covers times that are coarsely rounded, and therefore tied everywhere.
    previous = sorted_rt.searchsorted(sorted_rt[edges[0] - 1] - TIMEOUT_JITTER)
    reference_count = max(edges[0] - edges[1], 4 * (edges[0] - previous - 1))
    # Under a level density, `spike_count` is binomial with p = 1/5; require 4.5 standard errors.
    total = spike_count + reference_count
    return int(spike_count) if spike_count - total / 5 > 4.5 * 0.4 * total**0.5 else 0


def compute_truncation_evidence(sorted_rt: Array) -> float:
    """Return the log-likelihood ratio for an abrupt end, as when slower trials were removed.

    In an exponential tail, rank times the gap below the rank-th slowest time is exponential with
    a constant mean. Removing the m slowest multiplies that mean by rank / (rank + m). The rival
    hypothesis is a complete tail that thins gradually, with a mean proportional to rank ** power.
    """
    count = min(sorted_rt.size // 2, MAX_TAIL_COUNT)
    tail = sorted_rt[: -count - 2 : -1]
    if count < 10 or tail[0] == tail[-1]:
        return 0.0
    weights, log_means = _tabulate_tail_shapes(count)
    loglik = -count * np.log(weights @ (tail[:-1] - tail[1:])) - log_means
    return float(loglik[2:].max() - loglik[:2].max())


@functools.lru_cache(maxsize=32)
def _tabulate_tail_shapes(count: int) -> tuple[Array, Array]:
    """Return rank / mean and the sum of log(mean) for two complete tails, then seven truncated."""
    rank = np.arange(1.0, count + 1)
    means = np.vstack([rank**0, rank**0.15, rank / (rank + 4 * 3 ** np.arange(7)[:, None])])
    return rank / means, np.log(means).sum(axis=1)


def encode_side(choice: ArrayLike) -> Array:
    """Convert choices 1 and 0 to the bounds +1 and -1."""
    choices = np.asarray(choice)
    if choices.dtype == object:  # pd.NA cannot be compared
        choices = np.where(pd.isna(choices), np.nan, choices)
    is_upper = choices == 1
    is_valid = is_upper | (choices == 0)
    if not is_valid.all():
        raise ValueError(
            f"choice holds {choices[~is_valid].tolist()[0]!r}. "
            "Code the upper bound as 1 and the lower bound as 0."
        )
    return 2 * is_upper.astype(np.int8) - 1


def require_seconds(rt: Array) -> None:
    """Refuse times whose median exceeds MAX_PLAUSIBLE_RT."""
    if np.count_nonzero(rt > MAX_PLAUSIBLE_RT) > rt.size / 2:
        raise ValueError(
            f"The median rt is {np.median(rt):g}, which looks like milliseconds. "
            "Divide by 1000 to give seconds."
        )
