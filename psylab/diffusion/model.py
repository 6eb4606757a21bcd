"""The drift-diffusion model: its parameters, predictions and likelihood."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psylab.diffusion import guesses, moments, review, sampler
from psylab.diffusion.lapses import (
    DEFAULT_FAST_TIME,
    DEFAULT_LAPSE_LIMIT,
    LapseTimes,
    infer_lapse_times,
)
from psylab.diffusion.likelihood import (
    Lapses,
    Parameters,
    differentiate_responses,
    score_deadline,
    score_responses,
)
from psylab.diffusion.paths import Snapshot, Step, iterate_steps, tabulate_outcomes, tabulate_paths
from psylab.diffusion.responses import (
    MAX_PLAUSIBLE_RT,
    Responses,
    encode_side,
    read_deadline,
    require_seconds,
)
from psylab.errors import require_count, require_generator, require_within
from psylab.model import Array, Model, Values, find_definition, parameter
from psylab.sde import step

MAX_TRIALS = 50_000_000
PLAIN_PARAMETERS = frozenset({"drift", "bound", "start", "nondecision"})
DIFFERENTIABLE = PLAIN_PARAMETERS | {"drift_sd", "lapse"}


@dataclass(frozen=True)
class Diffusion(Model):
    """Evidence follows dx = drift dt + noise dW until it reaches +bound (choice 1) or -bound (0).

    The evidence begins at `start`, a fraction of `bound`, and the response comes `nondecision`
    seconds after the decision. From trial to trial the drift is normal with standard deviation
    `drift_sd`, and the start and the nondecision time are uniform over the full widths
    `start_range` and `nondecision_range`.

    A share `lapse` of the trials are random choices, at a time uniform from 0 to `lapse_limit`
    seconds; a share `lapse_tail` of those come later, and a share `lapse_fast` are fast guesses
    at about `lapse_fast_time`. A trial with no response before `deadline` is a miss, with empty
    `choice` and `rt`. `fit` estimates `lapse`, and infers the deadline and the times of lapses
    from the data. Any parameter may be an array with one value for each trial.

    >>> model = Diffusion(drift=0.85, bound=1)
    >>> print(f"{model.p_upper():.3f} after {model.mean_time():.3f} s")
    0.846 after 0.813 s
    >>> model.logpdf([0.5, 0.5], [1, 0]).round(3)
    array([-0.211, -1.911])
    >>> list(model.simulate(100, np.random.default_rng(1)))
    ['participant', 'choice', 'rt']
    """

    drift: Values = parameter(0.85, (-10, 10), allowed="[-1e9, 1e9]")
    bound: Values = parameter(1.0, (0.1, 5), allowed="[1e-9, 1e9]")
    start: Values = parameter(0.0, (-0.9, 0.9), allowed="(-1, 1)")
    nondecision: Values = parameter(0.0, (0, 2), allowed="[0, inf)")
    noise: Values = parameter(1.0, (0.05, 5), free=False, allowed="[1e-9, 1e9]")
    drift_sd: Values = parameter(0.0, (0, 5), free=False, allowed="[0, 1e9]")
    start_range: Values = parameter(0.0, (0, 1.8), free=False, allowed="[0, 2)")
    lapse: Values = parameter(0.0, (0, 0.5), allowed="[0, 1]", nuisance=True)
    lapse_limit: Values = parameter(DEFAULT_LAPSE_LIMIT, (0.1, 100), free=False, allowed="(0, inf)")
    nondecision_range: Values = parameter(0.0, (0, 2), free=False, allowed="[0, 1e9]")
    deadline: Values = parameter(np.inf, (0.1, 100), free=False, allowed="(0, inf]")
    lapse_tail: Values = parameter(0.0, (0, 0.99), free=False, allowed="[0, 1)")
    lapse_fast: Values = parameter(0.0, (0, 1), free=False)
    lapse_fast_time: Values = parameter(
        DEFAULT_FAST_TIME, (0.01, 2), free=False, allowed="(0, inf)"
    )

    response_columns = ("choice", "rt")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.count_nonzero(self.start_range):
            return
        # Among the candidates of a search, which have two axes, such a pair scores -inf instead.
        is_invalid = self._start_extent >= 1
        if is_invalid.ndim < 2 and is_invalid.any():
            start, width = (
                np.broadcast_to(value, is_invalid.shape)[is_invalid][0]
                for value in (self.start, self.start_range)
            )
            raise ValueError(
                f"start_range is {width:g}, which from start={start:g} reaches a bound. "
                f"Give a start_range below {2 * (1 - abs(start)):g}."
            )

    def p_upper(self) -> Values:
        """The probability of choice 1, without a deadline: 1 / (1 + exp(-2 v a / s^2)) if plain."""
        return (1 - self.lapse) * self._average_formula(moments.compute_p_upper) + self.lapse / 2

    def mean_time(self) -> Values:
        """The mean rt less `nondecision`, without a deadline: (a/v) tanh(v a / s^2) if plain."""
        decision_time = self._time_unit * self._average_formula(moments.compute_mean_time)
        lapse_time = self._lapses.times.compute_mean() - self.nondecision
        return (1 - self.lapse) * decision_time + self.lapse * lapse_time

    def simulate(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """A table of `n` trials, drawn without time steps and so without their bias."""
        drift, start, nondecision = self._draw_trial_parameters(n, rng)
        upper, rt = sampler.draw_decisions(n, drift * self._drift_scale, (1 + start) / 2, rng)
        rt *= self._time_unit
        rt += nondecision
        if np.any(self.lapse):
            is_lapse = rng.random(n) < self.lapse
            times = LapseTimes(*(np.broadcast_to(v, n)[is_lapse] for v in self._lapses.times))
            upper[is_lapse] = rng.random(is_lapse.sum()) < 0.5
            rt[is_lapse] = times.draw_times(int(is_lapse.sum()), rng)
        choice = upper.astype(int)
        if np.isfinite(self.deadline).any():
            choice, rt = np.where(rt < self.deadline, [choice, rt], np.nan)
        columns = {"participant": np.zeros(n, dtype=int), "choice": choice, "rt": rt}
        return pd.DataFrame(columns, copy=False)

    def simulate_trials(self, design: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """`design` with a simulated `choice` and `rt` in each row; both are empty in a miss."""
        model = replace(self, deadline=np.minimum(self.deadline, read_deadline(design)))
        trials = model.simulate(len(design), rng)
        return design.assign(choice=trials["choice"].to_numpy(), rt=trials["rt"].to_numpy())

    def paths(
        self,
        n: int,
        rng: np.random.Generator,
        dt: float = 0.01,
        max_time: float = 10,
        step: Step = step,
    ) -> pd.DataFrame:
        """The `evidence` of `n` trials at each `time`, until a bound or `max_time` is reached."""
        snapshots, _ = self._start_steps(n, rng, dt, max_time, step)
        return tabulate_paths(snapshots)

    def simulate_steps(
        self,
        n: int,
        rng: np.random.Generator,
        dt: float = 0.01,
        max_time: float = 10,
        step: Step = step,
    ) -> pd.DataFrame:
        """A table of `n` stepped trials, whose `outcome` is "upper", "lower" or "timeout".

        Crossings between steps are undetected, so these trials are slower than those of `simulate`.
        """
        snapshots, nondecision = self._start_steps(n, rng, dt, max_time, step)
        bound = np.broadcast_to(self.bound, n)
        return tabulate_outcomes(snapshots, bound, nondecision, self.deadline)

    def logpdf(self, rt: ArrayLike, choice: ArrayLike) -> Array:
        """The log of the joint density of each response time and choice, without a deadline."""
        require_within("rt", rt)
        times = np.asarray(rt, dtype=float)
        # Such times are plausible only if the model is itself this slow.
        if np.any(times > MAX_PLAUSIBLE_RT) and np.max(self._time_unit) < MAX_PLAUSIBLE_RT:
            require_seconds(times)
        side = encode_side(choice)
        if times.ndim and side.ndim and len({times.shape[-1], side.shape[-1]} - {1}) > 1:
            raise ValueError(
                f"rt has {times.shape[-1]} values and choice has {side.shape[-1]}. "
                "Give one of each for every trial."
            )
        self._require_trial_count(np.broadcast(times, side).shape)
        return self._penalize_starts(
            score_responses(times, side, self._standardize(), self._lapses)
        )

    @classmethod
    def prepare(cls, trials: pd.DataFrame) -> Responses:
        """The validated responses."""
        return Responses.from_trials(trials)

    def evaluate(self, prepared: Responses) -> Array:
        """The log-likelihood of each prepared trial.

        A miss scores the probability of no response before the deadline. If there is a deadline
        and no trial misses it, the likelihood is conditional on a response before it.
        """
        self._require_trial_count(prepared.rt.shape)
        parameters = self._standardize(), self._lapses
        logs = score_responses(prepared.rt, prepared.side, *parameters)
        if (deadline := self._get_deadline(prepared)) is not None:
            is_miss = prepared.missed | (prepared.rt >= deadline)
            if is_miss.any():
                logs = np.where(is_miss, score_deadline(deadline, *parameters, missed=True), logs)
            else:
                normalizer = score_deadline(deadline, *parameters, missed=False)
                logs = logs - np.where(np.isfinite(normalizer), normalizer, 0)
        return self._penalize_starts(logs)

    def evaluate_gradient(
        self, prepared: Responses, names: Sequence[str]
    ) -> tuple[Array, dict[str, Array]] | None:
        """`evaluate` and its derivatives, or None if a range or a deadline needs an integral."""
        if (
            not DIFFERENTIABLE.issuperset(names)
            or np.count_nonzero(self.start_range)
            or np.count_nonzero(self.nondecision_range)
            or self._get_deadline(prepared) is not None
        ):
            return None
        # Arithmetic with scalars is about twice as fast as broadcasting a single candidate.
        model = self.replace_parameters(
            {n: v[0, 0] for n in names if getattr(v := getattr(self, n), "shape", ()) == (1, 1)}
        )
        p, scale = model._standardize(), model._drift_scale
        logs, partials = differentiate_responses(
            prepared.rt, prepared.side, p, model._lapses, names
        )
        by_log_bound = 2 * p.time_unit * partials.pop("time_unit")
        for name in ("drift", "drift_sd"):
            if name in partials:
                by_log_bound = by_log_bound + getattr(p, name) * partials[name]
                partials[name] = partials[name] * scale
        return logs, partials | {"bound": by_log_bound / model.bound}

    @classmethod
    def observed(cls, trials: pd.DataFrame) -> Array:
        """Every row counts as a trial, because a miss is a censored observation."""
        return np.ones(len(trials), dtype=bool)

    @classmethod
    def task(cls, trials: pd.DataFrame) -> dict[str, Any]:
        """A deadline that the participants share, if their misses were removed or given times."""
        responses = Responses.from_trials(trials)
        return {} if responses.missed.any() else {"deadline": responses.inferred_deadline}

    @classmethod
    def assumptions(cls, trials: pd.DataFrame) -> dict[str, float]:
        """The distribution of lapse times, and the deadline if this participant shows one."""
        responses = Responses.from_trials(trials)
        times = infer_lapse_times(responses)._asdict()
        values = {f"lapse_{name}": value for name, value in times.items()}
        if responses.inferred_deadline < np.inf:
            values["deadline"] = responses.inferred_deadline
        return values

    @classmethod
    def guess(cls, trials: pd.DataFrame) -> dict[str, float]:
        """The parameters that match the choice share, the mean times and the fastest times."""
        return guesses.estimate_parameters(Responses.from_trials(trials))

    def rivals(self, prepared: Responses) -> dict[str, Array]:
        """Each division of the fastest responses into lapses and decisions can give a maximum."""
        rt, parameters = prepared.sorted_rt, self._standardize()
        if guesses.explains_early_times(rt, self._get_deadline(prepared), parameters, self._lapses):
            return {}
        return guesses.propose_rivals(rt, parameters, self.noise, self.lapse)

    @classmethod
    def is_unimodal(cls, names: Collection[str], fixed: Mapping[str, Any]) -> bool:
        """Other maxima come from lapses and from the variabilities."""
        is_plain = find_definition(cls, "loglik", "evaluate", "rivals") is Diffusion
        return is_plain and PLAIN_PARAMETERS.issuperset(names) and not fixed["lapse"]

    def review_fit(self, prepared: Responses) -> str:
        """A note on too few errors, on extreme estimates and on the use of a deadline."""
        parameters = self._standardize()
        review.require_shared_deadline(prepared, parameters)
        notes = [
            review.review_choices(prepared, self.lapse),
            review.review_limits(self.lapse, self._start_extent),
        ]
        if (deadline := self._get_deadline(prepared)) is None:
            notes.append(review.review_tail(prepared, parameters, self._lapses))
        else:
            notes.append(review.review_deadline(prepared, deadline, parameters, self._lapses))
        return " ".join(filter(None, notes))

    @property
    def _time_unit(self) -> Values:
        """Seconds per unit of standard time, in which the bounds are 1 apart and the noise is 1."""
        return (2 * self.bound / self.noise) ** 2

    @property
    def _drift_scale(self) -> Values:
        return 2 * self.bound / self.noise**2

    @property
    def _start_extent(self) -> Array:
        """The most extreme start, as a fraction of `bound`."""
        return np.asarray(np.abs(self.start) + self.start_range / 2)

    @property
    def _lapses(self) -> Lapses:
        times = LapseTimes(self.lapse_limit, self.lapse_tail, self.lapse_fast, self.lapse_fast_time)
        return Lapses(self.lapse, times)

    def _standardize(self) -> Parameters:
        scale = self._drift_scale
        return Parameters(
            drift=self.drift * scale,
            drift_sd=self.drift_sd * scale if np.count_nonzero(self.drift_sd) else 0.0,
            start=self.start,
            start_range=self.start_range,
            nondecision=self.nondecision,
            nondecision_range=self.nondecision_range,
            time_unit=self._time_unit,
        )

    def _get_deadline(self, responses: Responses) -> Values | None:
        """Return the deadline of each trial, or None if no trial has one."""
        if responses.is_complete and isinstance(self.deadline, float) and self.deadline == np.inf:
            return None
        deadline = np.minimum(self.deadline, responses.deadline)
        if (is_unknown := responses.missed & np.isinf(deadline)).any():
            deadline = np.where(is_unknown, responses.min_deadline, deadline)
        return deadline if np.isfinite(deadline).any() else None

    def _penalize_starts(self, logs: Array) -> Array:
        """Keep the candidates of a search, which have two axes, from starting at a bound.

        The likelihood has spurious spikes there, and a search cannot converge on a discontinuity.
        """
        if not np.count_nonzero(self.start_range) or self._start_extent.ndim < 2:
            return logs
        excess = (self._start_extent - review.MAX_START_EXTENT) / (1 - review.MAX_START_EXTENT)
        return np.where(self._start_extent < 1, logs - np.maximum(excess, 0) ** 2, -np.inf)

    def _average_formula(self, formula: Callable[[Array, Array], Array]) -> Array:
        p = self._standardize()
        position, width = (1 + p.start) / 2, p.start_range / 2
        return moments.average_formula(formula, p.drift, position, p.drift_sd, width)

    def _require_trial_count(self, shape: tuple[int, ...]) -> None:
        if shape and shape[-1] != 1:
            for name, value in vars(self).items():
                if getattr(value, "shape", ())[-1:] not in ((), (1,), shape[-1:]):
                    raise ValueError(
                        f"{name} has {value.shape[-1]} values for {shape[-1]} trials. "
                        "Give one number, or one for each trial."
                    )

    def _draw_trial_parameters(
        self, n: int, rng: np.random.Generator
    ) -> tuple[Values, Values, Values]:
        """Return the drift, the start and the nondecision time of each trial."""
        require_count("n", n, MAX_TRIALS)
        require_generator(rng)
        for name, value in vars(self).items():
            if np.shape(value) not in ((), (1,), (n,)):
                raise ValueError(
                    f"{name} has shape {np.shape(value)} for {n} trials. "
                    "Give one number, or one for each trial."
                )
        drift, start, nondecision = self.drift, self.start, self.nondecision
        if np.any(self.drift_sd):
            drift = drift + self.drift_sd * rng.standard_normal(n)
        if np.any(self.start_range):
            start = start + self.start_range * (rng.random(n) - 0.5)
        if np.any(self.nondecision_range):
            nondecision = nondecision + self.nondecision_range * (rng.random(n) - 0.5)
        return drift, start, nondecision

    def _start_steps(
        self, n: int, rng: np.random.Generator, dt: float, max_time: float, step: Step
    ) -> tuple[Iterator[Snapshot], Values]:
        """Return the iterator over the steps of `n` trials, and their nondecision times."""
        if np.any(self.lapse):
            raise ValueError(
                f"lapse is {np.max(self.lapse):g}, but a lapse has no path. "
                "Set lapse=0, or use simulate."
            )
        drift, start, nondecision = self._draw_trial_parameters(n, rng)
        evidence, drifts, noise, bound = (
            np.full(n, value, dtype=float)
            for value in (start * self.bound, drift, self.noise, self.bound)
        )
        return iterate_steps(evidence, drifts, noise, bound, dt, max_time, step, rng), nondecision
