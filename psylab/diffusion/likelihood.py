"""The likelihood of a response or of a miss, as a mixture of decisions and lapses.

Times are in seconds; `drift` and `drift_sd` are in the standard units of `density`.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from psylab.diffusion.blocks import apply_in_blocks
from psylab.diffusion.density import (
    DECAY_RATE,
    MAX_SERIES_TIME,
    Scaled,
    compute_density,
    compute_variance,
    sum_series,
)
from psylab.diffusion.interpolation import MIN_TRIAL_COUNT, interpolate_by_side
from psylab.diffusion.lapses import LapseTimes
from psylab.diffusion.quadrature import TINY, average_over_starts, get_rule, integrate_over_time
from psylab.model import Array, Values

# Below MIN_DENSITY, the mixture is summed in logarithms.
MIN_DENSITY = 1e-280
# The typical number of nodes in an integral, which sets the size of a block.
TYPICAL_NODE_COUNT = 8
NONDECISION_NODE_COUNT = 12
DIFFERENCE_STEP = 1e-8
MAX_LAPSE_SCORE = 1e7


class Parameters(NamedTuple):
    """The parameters of a decision, with `bound` and `noise` combined into `time_unit`."""

    drift: Values
    drift_sd: Values
    start: Values
    start_range: Values
    nondecision: Values
    nondecision_range: Values
    time_unit: Values


class Lapses(NamedTuple):
    """The share of the trials that are lapses, and the distribution of their times."""

    rate: Values
    times: LapseTimes


@np.errstate(all="ignore")
def score_responses(rt: Array, side: Array, parameters: Parameters, lapses: Lapses) -> Array:
    """Return the log-density of a response at time `rt` at the bound `side`, which is +1 or -1."""
    ranges = parameters.start_range, parameters.nondecision_range
    cost = TYPICAL_NODE_COUNT ** sum(bool(np.count_nonzero(value)) for value in ranges)
    density = lapses.times.compute_density(rt) / 2 if np.count_nonzero(lapses.rate) else 0.0
    if rt.size >= MIN_TRIAL_COUNT and (logs := _interpolate(rt, side, parameters)) is not None:
        if not np.any(lapses.rate) and not np.ndim(lapses.rate):
            return logs
        return _add_lapses((np.asarray(1 - lapses.rate), logs), lapses.rate * density)
    values = rt, side, lapses.rate, density, *parameters
    return apply_in_blocks(_score_response_block, *values, cost=cost)


@np.errstate(all="ignore")
def score_deadline(
    deadline: Values, parameters: Parameters, lapses: Lapses, *, missed: bool
) -> Array:
    """Return the log-probability of no response before `deadline` or, unless `missed`, of one."""
    survival = lapses.times.compute_survival(deadline)
    probability = survival if missed else 1 - survival
    values = [np.asarray(value) for value in (deadline, lapses.rate, probability, *parameters)]
    per_trial = [value for value in values if value.shape[-1:] > (1,)]
    inverse: Array | slice = slice(None)
    if per_trial:
        # Trials of one condition share their parameters, so integrate once for each distinct set.
        rows = np.vstack([value.reshape(-1, value.shape[-1]) for value in per_trial])
        keys = (np.cos(np.arange(len(rows)))[:, None] * np.minimum(rows, 1e6)).sum(axis=0)
        _, index, inverse = np.unique(keys, return_index=True, return_inverse=True)
        values = [value[..., index] if value.shape[-1:] > (1,) else value for value in values]
    logs = apply_in_blocks(_score_deadline_block, missed, *values, cost=TYPICAL_NODE_COUNT**2)
    return np.atleast_1d(logs)[..., inverse]


@np.errstate(all="ignore")
def differentiate_responses(
    rt: Array, side: Array, parameters: Parameters, lapses: Lapses, names: Collection[str]
) -> tuple[Array, dict[str, Array]]:
    """Return `score_responses` and its derivatives, for `parameters` in which both ranges are 0.

    The series depends only on the time and the start, so it is evaluated three times, however
    many parameters are estimated. The chain rule and the one-bound density give the rest.
    The derivatives by `drift_sd` and `lapse` are computed only if `names` or the others need them.
    """
    p, side, rate = parameters, side.astype(float), 1 / parameters.time_unit
    time = (rt - p.nondecision) * rate
    weight: Values = 1.0
    if time.min() <= TINY:
        weight = time > TINY
        time = np.where(weight, time, 1)
    near, far, drift, *_ = _orient_process(side, p)
    times, nears, fars = np.empty((3, 3, *np.broadcast(time, near).shape))
    times[:], nears[:], fars[:] = time, near, far
    times[1] *= 1 + DIFFERENCE_STEP
    nears[2] += DIFFERENCE_STEP
    fars[2] -= DIFFERENCE_STEP
    series = sum_series(times, nears, fars)
    by_log_time, by_near = (series[1:] / series[0] - 1) / DIFFERENCE_STEP
    factor, exponent = compute_density(time, near, far, drift, p.drift_sd, series[0])
    decisions = factor * (weight * ((1 - lapses.rate) * rate)), exponent

    partials = {}
    if "lapse" in names or np.count_nonzero(lapses.rate):
        lapse_density = lapses.times.compute_density(rt) / 2
        logs = _add_lapses(decisions, lapses.rate * lapse_density)
        lapse_ratio = lapse_density * np.exp(np.minimum(-logs, 700))
        weight = weight * (1 - lapses.rate * lapse_ratio)
        # At a rate of 0, an unexplained response has a score that would stall a search.
        partials["lapse"] = np.minimum(lapse_ratio, MAX_LAPSE_SCORE) - weight / (1 - lapses.rate)
    else:
        logs = np.log(decisions[0]) + exponent

    # The one-bound density is normal in `distance`, and that factor's logarithm is differentiated.
    variance, distance = compute_variance(time, p.drift_sd), near - drift * time
    slope = distance / variance
    by_drift, by_log_variance = slope * time, (slope * distance - 1) / 2
    by_log_time = by_log_time + by_drift * drift + by_log_variance * (2 - time / variance) - 1
    if time.max() > MAX_SERIES_TIME:
        by_log_time -= DECAY_RATE * time * (time > MAX_SERIES_TIME)
    if "drift_sd" in names or np.count_nonzero(p.drift_sd):
        partials["drift_sd"] = weight * by_log_variance * (2 * p.drift_sd) * time * time / variance
    side *= 0.5
    return logs, partials | {
        "drift": by_drift * (2 * weight * side),
        "start": (slope - by_near) * (weight * side),
        "nondecision": by_log_time / time * (weight * -rate),
        "time_unit": (by_log_time + 1) * (weight * -rate),
    }


def _interpolate(rt: Array, side: Array, p: Parameters) -> Array | None:
    """Return the decisions' log-density from a table, if all trials share smooth parameters."""
    if any(map(np.ndim, p)) or p.nondecision_range:
        return None

    def score_decisions(times: Array, sides: Array) -> Array:
        return _score_response_block(times, sides, 0.0, 0.0, *p._replace(nondecision=0.0))

    return interpolate_by_side(score_decisions, rt, side, float(p.nondecision))


def _score_response_block(
    rt: Array, side: Array, lapse: Values, lapse_density: Values, *values: Any
) -> Array:
    p = Parameters(*values)
    rate = 1 / p.time_unit
    time = np.atleast_1d((rt - p.nondecision) * rate)
    process = _orient_process(side.astype(float), p)
    if np.count_nonzero(p.nondecision_range):
        duration = np.maximum(p.nondecision_range * rate, 1e-30)
        factor, exponent = integrate_over_time(time - duration / 2, duration, *process)
        factor /= duration
    elif time.min() < TINY:
        factor, exponent = average_over_starts(np.maximum(time, TINY), *process)
        factor *= time > 0
    else:
        factor, exponent = average_over_starts(time, *process)
    factor = factor * ((1 - lapse) * rate)
    if not np.count_nonzero(lapse):
        return np.log(factor) + exponent
    return _add_lapses((factor, exponent), lapse * lapse_density)


def _score_deadline_block(
    missed: Array, deadline: Array, lapse: Array, lapse_probability: Array, *values: Array
) -> Array:
    p = Parameters(*values)
    # Two leading axes hold the bounds and the nondecision times, and are summed below.
    leading = (-1, *[1] * max(value.ndim for value in (deadline, lapse, *values)))
    nodes, weights = get_rule(NONDECISION_NODE_COUNT if np.any(p.nondecision_range) else 1)
    nondecision = p.nondecision + p.nondecision_range * (nodes.reshape(leading) - 0.5)
    time = np.minimum((deadline - nondecision) / p.time_unit, 1e6)
    process = _orient_process(np.array([-1.0, 1.0]).reshape(*leading, 1), p)
    begin, duration = (np.maximum(time, 0), np.inf) if missed else (np.zeros_like(time), time)
    factor, exponent = integrate_over_time(begin, duration, *process)
    max_exponent = exponent.max(axis=(0, 1))
    terms = factor * np.exp(exponent - max_exponent) * weights.reshape(leading)
    decisions = (1 - lapse) * terms.sum(axis=(0, 1)), max_exponent
    return _add_lapses(decisions, lapse * lapse_probability)


def _orient_process(side: Array, p: Parameters) -> tuple[Array, Array, Array, Values, Values]:
    """Return near, far, drift, drift_sd and start_range as seen from the bound `side`."""
    offset = side * (p.start / 2)
    return 0.5 - offset, 0.5 + offset, side * p.drift, p.drift_sd, p.start_range / 2


def _add_lapses(decisions: Scaled, lapses: Values) -> Array:
    """Return log(decisions + lapses)."""
    factor, exponent = decisions
    total = factor * np.exp(exponent) + lapses
    if total.min() > MIN_DENSITY:
        return np.log(total)
    return np.logaddexp(np.log(factor) + exponent, np.log(lapses))
