"""The one objective: a batch's log-likelihood plus log-priors, as a function on the unit cube."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np

from psylab.fitting.batch import ParticipantBatch
from psylab.fitting.optimizer import FINITE_DIFFERENCE_STEP, generate_quasirandom_points
from psylab.fitting.priors import Prior
from psylab.fitting.space import ParameterSpace
from psylab.model import Array, get_method


@dataclasses.dataclass
class Objective:
    """In each method, row i of `points` belongs to participant `row_participants[i]`."""

    batch: ParticipantBatch
    space: ParameterSpace
    priors: Sequence[Prior] = ()

    def to_estimates(self, points: Array) -> Array:
        return self.space.to_estimates(self.space.from_unit_cube(points))

    def evaluate(self, row_participants: Array, points: Array) -> Array:
        """Return the objective, (rows, candidates), at `points`, (rows, candidates, dimensions)."""
        shape = points.shape[:2]
        row_participants = row_participants.repeat(shape[1])
        estimates = self.to_estimates(points).reshape(len(row_participants), -1)
        totals = np.empty(len(estimates))
        for chunk in self._split(len(estimates), 1):
            terms = self.batch.compute_loglik(row_participants[chunk], estimates[chunk])
            weights = self._get_weights(row_participants[chunk])
            totals[chunk] = (
                terms.sum(1) if weights is None else np.einsum("nt,nt->n", terms, weights)
            )
        if self.priors:
            totals += self._compute_log_priors(estimates).sum(axis=-1)
        return totals.reshape(shape)

    def differentiate(
        self, row_participants: Array, points: Array, steps: Array
    ) -> tuple[Array, Array, Array]:
        """Return the objective, its gradient, and the BHHH estimate of its curvature.

        `steps` holds the size of the finite difference along each axis.
        """
        count, dimension_count = points.shape
        steps = np.where(points > 0.5, -steps, steps)
        value, gradient = np.empty(count), np.empty_like(points)
        information = np.empty((count, dimension_count, dimension_count))
        if self._is_separable:
            compute_scores, width = self._compute_scores_by_parameter, len(self.space.terms)
        else:
            compute_scores, width = self._compute_scores_by_estimate, dimension_count
        for chunk in self._split(count, width + 1):
            terms, scores = compute_scores(row_participants[chunk], points[chunk], steps[chunk])
            weights = self._get_weights(row_participants[chunk])
            weighted = scores if weights is None else scores * weights[:, None]
            value[chunk] = (terms if weights is None else terms * weights).sum(axis=1)
            gradient[chunk] = weighted.sum(axis=2)
            information[chunk] = weighted @ scores.transpose(0, 2, 1)
        if self.priors:
            terms = self._compute_log_priors(self.to_estimates(_add_probes(points, steps)))
            scores = (terms[:, 1:] - terms[:, :1]) / steps[..., None]
            value += terms[:, 0].sum(axis=1)
            gradient += scores.sum(axis=2)
            information += scores @ scores.transpose(0, 2, 1)
        # At the edge of an impossible region there is no gradient to follow.
        if not np.isfinite(information).all():
            is_edge = ~np.isfinite(information).all(axis=(1, 2))
            gradient[is_edge], information[is_edge] = np.nan, 0
        return value, gradient, information

    def _compute_scores_by_estimate(
        self, row_participants: Array, points: Array, steps: Array
    ) -> tuple[Array, Array]:
        """Return the terms, (rows, trials), and their derivatives, (rows, dimensions, trials)."""
        count, dimension_count = points.shape
        estimates = self.to_estimates(_add_probes(points, steps)).reshape(-1, dimension_count)
        terms = self.batch.compute_loglik(row_participants.repeat(dimension_count + 1), estimates)
        terms = terms.reshape(count, dimension_count + 1, -1)
        scores = np.subtract(terms[:, 1:], terms[:, :1], order="C")
        scores *= 1 / steps[..., None]
        return terms[:, 0], scores

    def _compute_scores_by_parameter(
        self, row_participants: Array, points: Array, steps: Array
    ) -> tuple[Array, Array]:
        """The same by the chain rule, at a cost that does not grow with the number of levels."""
        batch, slopes = self.batch, self.space.compute_slopes(points)
        values = batch.get_parameter_values(row_participants, self.to_estimates(points))
        values, invalid_mask = batch.clip_values(values)
        result = None
        if batch.has_gradient:
            model = batch.build_candidates(row_participants, values)
            result = get_method(model, "evaluate_gradient")(batch.prepared, list(values))
        terms, partials = result or self._compute_partials(row_participants, values, steps)
        terms = terms.reshape(len(points), -1)
        terms = batch.validate_terms(terms, row_participants, values, invalid_mask)
        scores = np.empty((*points.shape, terms.shape[1]))
        for name, term in self.space.terms.items():
            target = scores[:, term.slot]
            target[...] = np.asarray(partials[name])[..., None, :]
            if term.design:
                target *= self._design_columns[name][row_participants if len(batch.rows) > 1 else 0]
        scores *= slopes[..., None]
        if batch.has_unscored_rows:
            scores = np.where((batch.weights > 0)[row_participants, None], scores, 0)
        return terms, scores

    def _compute_partials(
        self, row_participants: Array, values: dict[str, Array], steps: Array
    ) -> tuple[Array, dict[str, Array]]:
        """Return the terms, and their finite differences by each parameter on its own trial."""
        width = len(values) + 1
        probes, changes = {name: value.repeat(width, axis=0) for name, value in values.items()}, {}
        for index, (name, term) in enumerate(self.space.terms.items(), start=1):
            low, high = term.limits
            scale = (
                np.minimum(high - low, np.maximum(values[name], low) * 10)
                if low > 0
                else high - low
            )
            size = np.abs(steps[:, term.slot]).min(axis=1, keepdims=True) * scale
            changes[name] = np.where(values[name] > (low + high) / 2, -size, size)
            probes[name][index::width] += changes[name]
        terms = self.batch.compute_parameter_loglik(row_participants.repeat(width), probes)
        return terms[::width], {
            name: (terms[index::width] - terms[::width]) / change
            for index, (name, change) in enumerate(changes.items(), start=1)
        }

    @functools.cached_property
    def _design_columns(self) -> dict[str, Array]:
        """Each design matrix in this space's coordinates, (participants, estimates, trials)."""
        columns = {}
        for name, matrices in self.batch.design_rows.items():
            if self.space.transform is not None:
                slot = self.space.terms[name].slot
                matrices = matrices @ self.space.transform[slot, slot]
            columns[name] = np.ascontiguousarray(matrices.transpose(0, 2, 1))
        return columns

    @functools.cached_property
    def _is_separable(self) -> bool:
        """Whether a trial's term depends on the estimates only through that trial's parameters."""
        if self.batch.has_gradient or len(self.space.names) <= len(self.space.terms):
            return self.batch.has_gradient
        row_participants = np.arange(len(self.batch.rows))[:4]
        center = self.space.to_unit_cube(self.get_guesses()[row_participants, 0])
        offsets = generate_quasirandom_points(2, len(self.space.names))[1]
        points = 0.9 * center + 0.1 * offsets
        steps = np.full(points.shape, FINITE_DIFFERENCE_STEP)
        terms, scores = self._compute_scores_by_parameter(row_participants, points, steps)
        direction = 1e-5 * (offsets - 0.5)
        estimates = self.to_estimates(points + direction)
        changes = self.batch.compute_loglik(row_participants, estimates) - terms
        return bool(np.abs(changes - direction @ scores).sum() < 1e-3 * np.abs(changes).sum())

    def get_guesses(self) -> Array:
        """Return coordinates, (participants, guesses, dimensions); defaults fill any gaps."""
        guesses, terms = self.batch.guesses, self.space.terms
        count = max((np.size(value) for guess in guesses for value in guess.values()), default=1)
        coordinates = np.empty((len(guesses), count, len(self.space.names)))
        for name, term in terms.items():
            coordinates[..., term.slot] = term.declaration.default
            for index, guess in enumerate(guesses):
                if name in guess:
                    values = np.asarray(guess[name], dtype=float).ravel()
                    coordinates[index, :, term.slot] = values.take(range(count), mode="wrap")[
                        :, None
                    ]
        return np.where(np.isnan(coordinates), self.space.low, coordinates * self.space.unit_shift)

    @functools.cached_property
    def _is_unweighted(self) -> bool:
        return bool(((self.batch.weights == 1) | (self.batch.weights == 0)).all())

    def _get_weights(self, row_participants: Array) -> Array | None:
        # Terms of weight 0 are 0 already.
        return None if self._is_unweighted else self.batch.weights[row_participants]

    def _compute_log_priors(self, estimates: Array) -> Array:
        return np.concatenate([logpdf(estimates @ rows.T) for rows, logpdf in self.priors], axis=-1)

    def _split(self, count: int, candidates_per_row: int) -> Iterator[slice]:
        size = max(1, self.batch.max_candidates // candidates_per_row)
        return (slice(first, first + size) for first in range(0, count, size))


def _add_probes(points: Array, steps: Array) -> Array:
    """Return each point followed by its displacement along each axis."""
    dimension_count = points.shape[1]
    return points[:, None] + np.eye(dimension_count + 1, dimension_count, -1) * steps[:, None]
