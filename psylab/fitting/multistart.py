"""Where the searches for a batch's best estimates start, and how many there are."""

import numpy as np

from psylab.fitting.objective import Objective
from psylab.fitting.optimizer import (
    CONVERGED_GAIN,
    MAX_DENSE_DIMENSIONS,
    Maxima,
    generate_quasirandom_points,
    maximize_batch,
    refine_with_nelder_mead,
    select_starts,
)
from psylab.model import Array, Model, build_model, find_definition, get_method

DEFAULT_STARTS = 4
CANDIDATES_PER_START = 16
# A flat surface has many shallow maxima, so more searches start within this range of the best.
FLAT_LOGLIK_RANGE = 10
EXTRA_STARTS_FACTOR = 3
# Up to MAX_DENSE_DIMENSIONS, half the candidates suffice unless this share is in that range.
MIN_FLAT_SHARE = 0.3
NEIGHBOR_RADIUS = 0.25
TIED_LOGLIK_RANGE = 4
# With more extra levels than this, the screen gives all levels of a parameter the same value.
MAX_SCREENED_LEVELS = 6
# With this many trials for each estimate, a guess made from the data is near the maximum.
MIN_TRIALS_PER_ESTIMATE = 100
# Fewer suffice for a model whose `rivals` cover the other maxima.
MIN_TRIALS_WITH_RIVALS = 20
MAX_RESTARTS = 10
BOUND_TOLERANCE = 1e-6
# A coordinate on a limit with less information than this is restarted INTERIOR_OFFSET inside it.
MIN_INFORMATION = 1e-2
INTERIOR_OFFSET = 0.02


def get_bound_mask(objective: Objective, points: Array) -> Array:
    """Return which coordinates lie on a limit, other than a nuisance parameter's lower one."""
    at_lower = points < BOUND_TOLERANCE
    for term in objective.space.terms.values():
        if term.declaration.nuisance:
            at_lower[..., term.slot] = False
    return at_lower | (points > 1 - BOUND_TOLERANCE)


def find_maxima(objective: Objective, starts: int | None) -> Maxima:
    """Return each participant's searches, (participants, searches, ...), with the best first."""
    count, model = len(objective.batch.rows), objective.batch.model
    if not objective.space.names:
        points = np.empty((count, 1, 0))
        values = objective.evaluate(np.arange(count), points)
        return Maxima(points, values, np.ones((count, 1), dtype=bool), np.empty((count, 1, 0, 0)))
    is_unimodal = get_method(model, "is_unimodal")(objective.space.terms, objective.batch.fixed[0])
    maxima = _search_from_guesses(objective, is_unimodal) if starts is None else None
    maxima = maxima or _search_from_screen(objective, starts)
    if is_unimodal or find_definition(model, "rivals") is Model or objective.batch.is_sequential:
        return maxima
    return _restart_from_rivals(objective, maxima)


def _restart_from_rivals(objective: Objective, maxima: Maxima) -> Maxima:
    """Search from the rivals of one participant's best maximum, until none is better."""
    space, batch = objective.space, objective.batch
    for _ in range(MAX_RESTARTS if np.isfinite(maxima.values[0, 0]) else 0):
        best = space.from_unit_cube(maxima.points[0, 0])
        values = batch.get_parameter_values(np.zeros(1, dtype=int), space.to_estimates(best)[None])
        means = {name: value.mean() for name, value in values.items()}
        try:
            model = build_model(batch.model, batch.fixed[0] | means)
        except ValueError:  # the means of valid values need not be a valid combination
            break
        rivals = get_method(model, "rivals")(batch.prepared)
        if not (shifts := {n: np.ravel(v) - means[n] for n, v in rivals.items() if n in means}):
            break
        starts = np.tile(best, (1 + max(map(len, shifts.values())), 1))
        for name, shift in shifts.items():
            slot = space.terms[name].slot
            starts[1:, slot] += shift[:, None] * space.unit_shift[slot]
        restarted = _optimize_from_starts(objective, space.to_unit_cube(starts))
        is_better = restarted.values[0, 0] >= maxima.values[0, 0] + CONVERGED_GAIN
        ordered = (restarted, maxima) if is_better else (maxima, restarted)
        maxima = Maxima(*(np.hstack(pair) for pair in zip(*ordered, strict=True)))
        if not is_better:
            break
    return maxima


def _optimize_from_starts(objective: Objective, points: Array) -> Maxima:
    """Run one participant's searches from `points`."""
    maxima = maximize_batch(
        objective,
        np.zeros(len(points), dtype=int),
        points,
        active_starts=np.ones((1, len(points)), dtype=bool),
        conservative_pruning=True,
    )
    return _rank_and_refine(objective, maxima)


def _rank_and_refine(objective: Objective, maxima: Maxima) -> Maxima:
    """Sort each participant's searches, and finish the best one if it has not converged."""
    indices = np.arange(len(maxima.values)).reshape(len(objective.batch.rows), -1)
    order = np.argsort(-maxima.values[indices], axis=1) + indices[:, :1]
    points, values, converged, _ = maxima = Maxima(*(array[order] for array in maxima))
    for index in np.flatnonzero(~converged[:, 0] & np.isfinite(values[:, 0])):
        refined = refine_with_nelder_mead(objective, int(index), points[index, 0])
        points[index, 0], values[index, 0], converged[index, 0] = refined
    return maxima


def _search_from_guesses(objective: Objective, is_unimodal: bool) -> Maxima | None:
    """Search from the model's guesses alone. Return None if they may not suffice."""
    batch, space = objective.batch, objective.space
    required = {name for name, term in space.terms.items() if not term.declaration.nuisance}
    has_rivals = find_definition(batch.model, "rivals") is not Model
    min_trials = MIN_TRIALS_WITH_RIVALS if has_rivals else MIN_TRIALS_PER_ESTIMATE
    required_trial_count = min_trials * len(space.names if has_rivals else space.terms)
    if (
        batch.is_sequential
        or not batch.trusts_guess
        or not required <= batch.guesses[0].keys()
        or (batch.weights.sum() < required_trial_count and not is_unimodal)
    ):
        return None
    maxima = _optimize_from_starts(objective, space.to_unit_cube(objective.get_guesses()[0]))
    maxima = _leave_stationary_limits(objective, maxima)
    bound_mask = get_bound_mask(objective, maxima.points[:, 0]) & ~_get_stationary_mask(maxima)
    return maxima if maxima.converged[0, 0] and not bound_mask.any() else None


def _search_from_screen(objective: Objective, starts: int | None) -> Maxima:
    """Search from the best of many candidates."""
    space, participants = objective.space, np.arange(len(objective.batch.rows))
    # Estimates with the same axis take the same value in the screen.
    axes = np.arange(len(space.names))
    if len(axes) > len(space.terms) + MAX_SCREENED_LEVELS:
        for axis, term in enumerate(space.terms.values()):
            axes[term.slot] = axis
    dimension_count = int(axes.max()) + 1
    min_starts = starts or max(DEFAULT_STARTS, 2 * dimension_count)
    max_starts = starts or EXTRA_STARTS_FACTOR * min_starts
    # In more dimensions, a narrow ridge can pass between fewer candidates.
    count = CANDIDATES_PER_START * (
        max_starts if dimension_count > MAX_DENSE_DIMENSIONS else min_starts
    )
    candidates, values, grid = _screen_candidates(objective, count, axes)
    if (is_impossible := np.isinf(values).all(axis=1)).any():
        screened_count, count = len(grid), 30 * CANDIDATES_PER_START * min_starts
        candidates, values, grid = _screen_candidates(objective, count, axes)
        values[~is_impossible, screened_count:] = -np.inf
    selected = participants[:, None], select_starts(grid, values, max_starts)
    maxima = maximize_batch(
        objective,
        participants.repeat(max_starts),
        candidates[selected].reshape(-1, len(axes)),
        active_starts=None if starts else _get_active_mask(grid, values, selected[1], min_starts),
    )
    return _leave_stationary_limits(objective, _rank_and_refine(objective, maxima))


def _get_stationary_mask(maxima: Maxima) -> Array:
    """Return which coordinates of each best search lie on a lower limit, with scores of 0."""
    information = maxima.information[:, 0].diagonal(axis1=1, axis2=2)
    return (maxima.points[:, 0] < BOUND_TOLERANCE) & (information < MIN_INFORMATION)


def _leave_stationary_limits(objective: Objective, maxima: Maxima) -> Maxima:
    """Search again from inside a limit that has no gradient to follow, such as an SD of 0."""
    points, is_stationary = maxima.points[:, 0], _get_stationary_mask(maxima)
    if (indices := np.flatnonzero(is_stationary.any(axis=1))).size:
        starts = np.where(is_stationary, INTERIOR_OFFSET, points)[indices]
        restarted = maximize_batch(objective, indices, starts)
        is_better = restarted.converged & (
            restarted.values > maxima.values[indices, 0] + CONVERGED_GAIN
        )
        for array, new_array in zip(maxima, restarted, strict=True):
            array[indices[is_better], 0] = new_array[is_better]
    return maxima


def _get_active_mask(grid: Array, values: Array, selected: Array, min_starts: int) -> Array:
    """Return which of the `selected` candidates, (participants, starts), are worth a search."""
    selected_values = np.take_along_axis(values, selected, axis=1)
    deficit = selected_values[:, :1] - selected_values
    is_active = (np.arange(selected.shape[1]) < min_starts) | (deficit < FLAT_LOGLIK_RANGE)
    if grid.shape[1] > MAX_DENSE_DIMENSIONS:
        return is_active
    # A start well below the best is on the slope of another if a better candidate adjoins it.
    is_adjacent = np.square(grid[:, None] - grid).sum(axis=2) < NEIGHBOR_RADIUS**2
    is_better = values[:, None] > selected_values[..., None]
    return is_active & ~((deficit > TIED_LOGLIK_RANGE) & (is_adjacent[selected] & is_better).any(2))


def _screen_candidates(objective: Objective, count: int, axes: Array) -> tuple[Array, Array, Array]:
    """Return each participant's guesses and `count` shared points, their values, and the grid."""
    space, guesses = objective.space, objective.get_guesses()
    guess_indices = np.arange(guesses.shape[1])
    grid = generate_quasirandom_points(len(guess_indices) + count, axes.max() + 1)
    grid = np.clip(1.1 * grid - 0.05, 0, 1)
    # A full log scale would spend most points on values too small to matter.
    shared = space.to_unit_cube(space.from_unit_cube(grid[:, axes], curvature=0.5))
    candidates = np.tile(shared, (len(guesses), 1, 1))
    candidates[:, guess_indices] = space.to_unit_cube(guesses)
    # Outside the cube, a guess excludes no other start.
    grid[guess_indices] = -1 - guess_indices[:, None]
    values = np.full(candidates.shape[:2], -np.inf)
    split = len(grid) - count // 2 if grid.shape[1] <= MAX_DENSE_DIMENSIONS else len(grid)
    values[:, :split] = objective.evaluate(np.arange(len(guesses)), candidates[:, :split])
    is_close = values[:, :split] >= values.max(axis=1, keepdims=True) - FLAT_LOGLIK_RANGE
    if split < len(grid) and (flat := np.flatnonzero(is_close.mean(axis=1) > MIN_FLAT_SHARE)).size:
        values[flat, split:] = objective.evaluate(flat, candidates[flat, split:])
    return candidates, values, grid
