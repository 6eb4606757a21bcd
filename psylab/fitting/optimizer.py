"""A bounded quasi-Newton optimizer that runs many searches in step.

It works in the unit cube and knows nothing of models. Participants, starts and finite
differences share one call of the objective.
"""

import functools
from typing import NamedTuple, Protocol

import numpy as np

from psylab.model import Array

FINITE_DIFFERENCE_STEP = 1e-7
INITIAL_TRUST_RADIUS = 0.15
CURVATURE_RESET_STEP = 0.02
MAX_ITERATIONS = 400
# Gains are in units of the objective, which for a log-likelihood have an absolute meaning.
NEGLIGIBLE_GAIN = 5e-8
CONVERGED_GAIN = 1e-3
START_SEPARATION = 0.4
DUPLICATE_TOLERANCE = 0.02
# Up to this many dimensions, the starts cover the cube densely, which allows more pruning.
MAX_DENSE_DIMENSIONS = 2
# There, a search also duplicates a better one if its next step would leave
# under this share of the distance between them, without promising to overtake it.
APPROACH_RATIO = 0.35
# A search is pruned when PRUNING_FACTOR times its last and predicted gains, plus
# PRUNING_MARGIN, would still leave it below another search for the same participant.
PRUNING_FACTOR = 5
PRUNING_MARGIN = 1
CONSERVATIVE_PRUNING_MARGIN = 20


class Function(Protocol):
    """See `psylab.fitting.objective.Objective`."""

    def evaluate(self, row_participants: Array, points: Array) -> Array: ...

    def differentiate(
        self, row_participants: Array, points: Array, steps: Array
    ) -> tuple[Array, Array, Array]: ...


class Maxima(NamedTuple):
    """The results of searches. Every array has the same leading axes."""

    points: Array
    values: Array
    converged: Array
    information: Array


def generate_quasirandom_points(count: int, dimension_count: int) -> Array:
    """Return evenly spread points in the unit cube, by multiples of a generalized golden ratio."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / (dimension_count + 1))
    return (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, dimension_count + 1))) % 1


def select_starts(points: Array, values: Array, count: int) -> Array:
    """Return the indices, (participants, count), of the best `points` that lie apart."""
    participants, dimension_count = np.arange(len(values)), points.shape[1]
    remaining, is_excluded = np.maximum(values, -1e300), np.zeros(values.shape, dtype=bool)
    selected = np.empty((len(values), count), dtype=int)
    separation = START_SEPARATION * count ** (-1 / dimension_count) * dimension_count**0.5
    norms = (points**2).sum(axis=1)
    for rank in range(count):
        is_excluded &= ~(is_excluded | np.isinf(values)).all(axis=1, keepdims=True)
        best = selected[:, rank] = np.where(is_excluded, -np.inf, remaining).argmax(axis=1)
        remaining[participants, best] = -np.inf
        is_excluded |= norms + norms[best, None] - 2 * points[best] @ points.T < separation**2
    return selected


def maximize_batch(
    objective: Function,
    row_participants: Array,
    points: Array,
    fixed_mask: Array | None = None,
    active_starts: Array | None = None,
    conservative_pruning: bool = False,
) -> Maxima:
    """Search for a local maximum from each of `points`.

    Coordinates in `fixed_mask` do not move. With `active_starts`, (participants, starts), only
    those starts run, and a search is pruned when it nears a better one or falls far behind it.
    With `conservative_pruning` it must come ten times as near, or fall much farther behind.
    """
    count, dimension_count = points.shape
    low, high = np.zeros(points.shape), np.ones(points.shape)
    if fixed_mask is not None:
        low[fixed_mask] = high[fixed_mask] = points[fixed_mask]
    tolerance, margin = DUPLICATE_TOLERANCE, float(PRUNING_MARGIN)
    approach_ratio = APPROACH_RATIO if dimension_count <= MAX_DENSE_DIMENSIONS else 0
    if conservative_pruning:
        tolerance, margin = DUPLICATE_TOLERANCE / 10, CONSERVATIVE_PRUNING_MARGIN
        approach_ratio = 0
    start_count = 1 if active_starts is None else active_starts.shape[1]
    active = np.arange(count) if active_starts is None else np.flatnonzero(active_starts)
    maxima = Maxima(
        points.copy(),
        np.full(count, -np.inf),
        np.zeros(count, dtype=bool),
        np.zeros((count, dimension_count, dimension_count)),
    )
    gradients = np.zeros(points.shape)

    # The loop's arrays hold only the searches in `active`; `maxima` and `gradients` hold all.
    points, steps = points[active], np.full((len(active), dimension_count), FINITE_DIFFERENCE_STEP)
    values, gradient, information = objective.differentiate(row_participants[active], points, steps)
    curvature, radius = information, np.full((len(active), 1), INITIAL_TRUST_RADIUS)
    last_gain, active_low, active_high = np.zeros(len(active)), low[active], high[active]
    for iteration in range(MAX_ITERATIONS + 1):
        lower = np.maximum(active_low - points, -radius)
        upper = np.minimum(active_high - points, radius)
        step, predicted_gain = _solve_box_step(gradient, curvature, lower, upper)
        if np.count_nonzero(is_stalled := predicted_gain < NEGLIGIBLE_GAIN):
            # A discontinuity can leave `curvature` far too high, so retry with the BHHH estimate.
            curvature = _select_rows(is_stalled, information, curvature)
            arguments = (array[is_stalled] for array in (gradient, information, lower, upper))
            step[is_stalled], retry_gain = _solve_box_step(*arguments)
            predicted_gain[is_stalled] = retry_gain * (retry_gain > 100 * NEGLIGIBLE_GAIN)
        is_retained = (predicted_gain > 0) & (values > -np.inf)
        if start_count > 1:
            maxima.points[active], maxima.values[active] = points, values
            others = (active - active % start_count)[:, None] + np.arange(start_count)
            deficit = maxima.values[others] - values[:, None]
            offsets = maxima.points[others] - points[:, None]
            distance = np.abs(offsets).max(axis=2)
            is_approaching = np.abs(offsets - step[:, None]).max(axis=2) < approach_ratio * distance
            is_near = (distance < tolerance) | (
                is_approaching & (deficit > predicted_gain[:, None])
            )
            potential = PRUNING_FACTOR * (predicted_gain + last_gain) + margin
            is_retained &= ~(deficit > np.where(is_near, 0, potential[:, None])).any(axis=1)
        retained_count = np.count_nonzero(is_retained) if iteration < MAX_ITERATIONS else 0
        if retained_count < len(active):
            maxima.points[active], maxima.values[active] = points, values
            maxima.information[active], gradients[active] = information, gradient
            if not retained_count:
                break
            active, points, values, gradient, information, curvature = (
                a[is_retained] for a in (active, points, values, gradient, information, curvature)
            )
            radius, last_gain, step, predicted_gain = (
                a[is_retained] for a in (radius, last_gain, step, predicted_gain)
            )
            active_low, active_high = low[active], high[active]

        target = np.minimum(np.maximum(points + step, active_low), active_high)
        # A finite difference must be small beside the peak's width, however wide the limits are.
        widths = information.diagonal(axis1=1, axis2=2) ** -0.5
        steps = np.minimum(np.maximum(3e-4 * widths, 1e-13), FINITE_DIFFERENCE_STEP)
        new_values, new_gradient, new_information = objective.differentiate(
            row_participants[active], target, steps
        )
        gain, length = new_values - values, np.abs(step).max(axis=1, keepdims=True)
        ratio = (gain / predicted_gain)[:, None]
        radius = np.where(ratio > 0.1, np.maximum(radius, 2 * length * (ratio > 0.6)), length / 3)

        # After a long, successful step, `curvature` is out of date: reset it to the BHHH estimate.
        is_reset = (gain > 1) & (length[:, 0] > CURVATURE_RESET_STEP)
        curvature = _select_rows(is_reset, new_information, curvature)
        updated = _update_curvature(curvature, step, gradient - new_gradient)
        curvature = _select_rows(gain > -1, updated, curvature)
        is_better = gain > 0
        points, values = _select_rows(is_better, target, points), np.fmax(new_values, values)
        gradient = _select_rows(is_better, new_gradient, gradient)
        information = _select_rows(is_better, new_information, information)
        last_gain = _select_rows(is_better, gain, last_gain)

    lower, upper = low - maxima.points, high - maxima.points
    _, remaining_gain = _solve_box_step(gradients, maxima.information, lower, upper)
    maxima.converged[:] = np.isfinite(maxima.values) & (remaining_gain < CONVERGED_GAIN)
    return maxima


def _select_rows(mask: Array, selected: Array, default: Array) -> Array:
    """Return the rows of `selected` where `mask` is true, and elsewhere those of `default`."""
    if (count := np.count_nonzero(mask)) in (0, len(mask)):
        return selected if count else default
    return np.where(mask, selected.T, default.T).T


def refine_with_nelder_mead(
    objective: Function, participant: int, point: Array
) -> tuple[Array, float, bool]:
    """Finish a search without gradients, for a maximum at a kink or a discontinuity."""
    from scipy.optimize import minimize

    def compute_loss(candidate: Array) -> float:
        points = np.clip(candidate, 0, 1)[None, None]
        return -objective.evaluate(np.array([participant]), points).item()

    loss = compute_loss(point)
    for _ in range(3):
        simplex = point + np.eye(point.size + 1, point.size, -1) * np.where(point > 0.5, -0.1, 0.1)
        options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": 1e-7, "maxfev": 2000}
        result = minimize(compute_loss, point, method="Nelder-Mead", options=options)
        point, gain, loss = np.clip(result.x, 0, 1), loss - result.fun, result.fun
        if gain < CONVERGED_GAIN:
            break
    return point, -loss, result.success and gain < CONVERGED_GAIN


_get_identity = functools.cache(np.eye)


def _solve_box_step(
    gradient: Array, curvature: Array, lower: Array, upper: Array
) -> tuple[Array, Array]:
    """Return a step up a quadratic within a box, and the gain that the quadratic predicts.

    The step follows the Newton direction. A coordinate that reaches a face of the box stays
    there, and the direction is recomputed for the others.
    """
    identity = _get_identity(gradient.shape[1])
    # The small ridge keeps flat directions, such as unidentified parameters, solvable.
    curvature = curvature + (curvature + 1) * (1e-10 * identity)
    is_free = ((lower < 0) | (gradient > 0)) & ((upper > 0) | (gradient < 0))
    step, residual = np.zeros(gradient.shape), gradient
    for iteration in range(len(identity)):
        system = np.where(is_free[:, None] & is_free[:, :, None], curvature, identity)
        direction = np.linalg.solve(system, (residual * is_free)[..., None])[..., 0]
        if iteration == 0 and ((direction >= lower) & (direction <= upper)).all():
            return direction, np.vecdot(gradient, direction) / 2
        distance = np.where(direction > 0, upper, lower) - step
        max_step_fraction = np.where(direction == 0, np.inf, distance / direction)
        fraction = np.minimum(max_step_fraction.min(axis=1, keepdims=True), 1)
        step += fraction * direction
        residual = gradient - (curvature @ step[..., None])[..., 0]
        is_free &= (max_step_fraction > fraction) & (fraction < 1)
        if not is_free.any():
            break
    return step, ((gradient + residual) * step).sum(axis=1) / 2


def _update_curvature(curvature: Array, step: Array, change: Array) -> Array:
    """Return the BFGS update, with Powell's damping to keep the curvature positive."""
    expected_change = np.matvec(curvature, step)
    expected, observed = np.vecdot(step, expected_change)[:, None], np.vecdot(step, change)[:, None]
    if np.count_nonzero(is_damped := observed < 0.2 * expected):
        damping = np.where(is_damped, 0.8 * expected / (expected - observed), 1)
        change = damping * change + (1 - damping) * expected_change
        observed = np.maximum(observed, 0.2 * expected)
    added = change / np.sqrt(observed)
    removed = expected_change / np.sqrt(expected)
    update = added[:, None] * added[:, :, None] - removed[:, None] * removed[:, :, None]
    return _select_rows(np.isfinite(update).all(axis=(1, 2)), curvature + update, curvature)
