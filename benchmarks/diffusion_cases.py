"""The diffusion model against PyDDM and hddm-wfpt.

hddm-wfpt takes the whole separation of the bounds, a start from 0 to 1, and signed times.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyddm
from hddm_wfpt import wfpt
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import psylab
from benchmarks.timing import Case
from psylab.diffusion import Diffusion

TRIAL_COUNT = 100_000
BIAS_TRIALS = 40_000_000


def draw_model(rng: np.random.Generator) -> Any:
    return Diffusion(*rng.uniform([-2, 0.5, -0.3, 0.15], [2, 1.5, 0.3, 0.6]))


def sign_times(trials: pd.DataFrame) -> np.ndarray:
    return np.where(trials.choice == 1, trials.rt, -trials.rt)


def sampling(rng: np.random.Generator) -> Case:
    model = draw_model(rng)

    def run_peer() -> Any:
        # By default PyDDM adds lapses, and stops at 2 s.
        arguments = {"drift": model.drift, "bound": model.bound, "starting_position": model.start}
        return (
            pyddm.gddm(**arguments, mixture_coef=0, dt=0.005, T_dur=12.0)
            .solve()
            .sample(TRIAL_COUNT, seed=1)
        )

    def check(psylab_result: pd.DataFrame, peer_result: Any) -> None:
        times = np.append(peer_result.choice_upper, peer_result.choice_lower)
        assert_allclose(
            psylab_result.choice.mean(), len(peer_result.choice_upper) / len(times), atol=0.01
        )
        deciles = np.arange(1, 10) / 10
        expected = np.quantile(times, deciles)
        assert_allclose(
            np.quantile(psylab_result.rt - model.nondecision, deciles), expected, 0.03, 0.005
        )

    return Case(lambda: model.simulate(TRIAL_COUNT, rng), run_peer, check)


def sampling_bias(rng: np.random.Generator, per_trial: bool) -> str:
    """Compare the mean decision time of millions of trials with its closed form."""
    drift, bound, start = rng.uniform([0.2, 0.5, -0.3], [2, 1.5, 0.3])
    upper = np.expm1(-2 * drift * bound * (1 + start)) / np.expm1(-4 * drift * bound)
    exact = bound * (2 * upper - 1 - start) / drift
    model = Diffusion(np.full(TRIAL_COUNT, drift) if per_trial else drift, bound, start)
    means = np.array(
        [model.simulate(TRIAL_COUNT, rng).rt.mean() for _ in range(BIAS_TRIALS // TRIAL_COUNT)]
    )
    bias, error = means.mean() / exact - 1, means.std() / exact / len(means) ** 0.5
    assert abs(bias) < 0.001, f"The mean time is off by {bias:.3%}."
    return f"{bias:+.3%} (standard error {error:.3%})"


def density(rng: np.random.Generator, n: int = TRIAL_COUNT, drift_sd: float = 0.0) -> Case:
    plain = draw_model(rng)
    model: Any = Diffusion(**vars(plain) | {"drift_sd": drift_sd})
    trials = model.simulate(n, rng)
    rt, choice, times = trials.rt.to_numpy(), trials.choice.to_numpy(), sign_times(trials)
    arguments = (
        model.drift,
        drift_sd,
        2 * model.bound,
        (model.start + 1) / 2,
        0,
        model.nondecision,
        0,
    )
    return Case(
        lambda: model.logpdf(rt, choice),
        lambda: wfpt.pdf_array(times, *arguments, 1e-12, 1),
        lambda psylab_result, peer_result: assert_allclose(psylab_result, peer_result, atol=1e-6),
    )


def density_per_trial(rng: np.random.Generator) -> Case:
    drift, bound, start, nondecision = rng.uniform(
        [-2, 0.5, -0.3, 0.1], [2, 1.5, 0.3, 0.6], (TRIAL_COUNT, 4)
    ).T
    model = Diffusion(drift.copy(), bound.copy(), start.copy(), nondecision.copy())
    trials, zeros = model.simulate(TRIAL_COUNT, rng), np.zeros(TRIAL_COUNT)
    rt, choice, times = trials.rt.to_numpy(), trials.choice.to_numpy(), sign_times(trials)
    arguments = drift.copy(), zeros, 2 * bound, (start + 1) / 2, zeros, nondecision.copy(), zeros
    return Case(
        lambda: model.logpdf(rt, choice),
        lambda: wfpt.wiener_logp_array(times, *arguments, 1e-12),
        lambda psylab_result, peer_result: assert_allclose(psylab_result, peer_result, atol=1e-6),
    )


def fitting(rng: np.random.Generator, n: int = 1000, lapses: bool = False) -> Case:
    """Drift, bound, start and nondecision; with `lapses`, the default fit, with their rate."""
    trials = draw_model(rng).simulate(n, rng)
    times, min_rt = sign_times(trials), trials.rt.min()
    # The peer's outliers get the density that psylab gives its uniform lapses.
    assumed = Diffusion.assumptions(trials)
    outlier_density = (1 - assumed["lapse_tail"]) / (2 * assumed["lapse_limit"])

    def compute_loss(p: np.ndarray) -> float:
        mixture = {"p_outlier": p[4], "w_outlier": outlier_density} if lapses else {}
        loglik = wfpt.wiener_like(times, p[0], 0, p[1], p[2], 0, p[3], 0, 1e-8, **mixture)
        return -loglik if np.isfinite(loglik) else 1e10

    def run_peer() -> Any:
        start = [0.5, 1.5, 0.5, min_rt / 2, 0.02][: 4 + lapses]
        limits = [(-5, 5), (0.3, 5), (0.1, 0.9), (0, 2 if lapses else min_rt - 1e-3), (0, 0.5)]
        return minimize(compute_loss, start, method="L-BFGS-B", bounds=limits[: 4 + lapses])

    def check(fits: pd.DataFrame, peer_result: Any) -> str | None:
        drift, separation, position, nondecision, lapse = [*peer_result.x, 0][:5]
        estimates = dict(drift=drift, bound=separation / 2, start=2 * position - 1, lapse=lapse)
        return compare_maxima(fits, trials, estimates | {"nondecision": nondecision})

    fix = {} if lapses else {"lapse": 0}
    return Case(lambda: psylab.fit(Diffusion, trials, fix=fix), run_peer, check)


def fitting_variabilities(rng: np.random.Generator, n: int = 1000) -> Case:
    """Drift, bound, nondecision, drift_sd and nondecision_range, without bias or lapses."""
    names = ["drift", "drift_sd", "bound", "nondecision", "nondecision_range"]
    truth = rng.uniform([1, 0.5, 0.5, 0.3, 0.1], [3, 1.5, 1.2, 0.6, 0.3])
    trials = Diffusion(**dict(zip(names, truth, strict=True))).simulate(n, rng)
    times = sign_times(trials)

    def compute_loss(p: np.ndarray) -> float:
        arguments = p[0], p[1], p[2], 0.5, 0, p[3], p[4]
        loglik = wfpt.wiener_like(times, *arguments, 1e-8, 10, 10, 1, 1e-4)
        return -loglik if np.isfinite(loglik) else 1e10

    def run_peer() -> Any:
        # The peer's adaptive quadrature is not smooth, so it gets a search without gradients.
        start = [1.5, 0.5, 1.5, trials.rt.min(), 0.1]
        limits = [(-8, 8), (0, 4), (0.3, 5), (0.05, 1), (0, 0.6)]
        options = {"fatol": 1e-3, "xatol": 1e-3}
        return minimize(compute_loss, start, method="Nelder-Mead", bounds=limits, options=options)

    def check(fits: pd.DataFrame, peer_result: Any) -> str | None:
        estimates = dict(zip(names, peer_result.x / [1, 1, 2, 1, 1], strict=True))
        return compare_maxima(fits, trials, estimates)

    options: Any = {"fix": {"start": 0, "lapse": 0}, "free": ["drift_sd", "nondecision_range"]}
    return Case(lambda: psylab.fit(Diffusion, trials, **options), run_peer, check)


def compare_maxima(
    fits: pd.DataFrame, trials: pd.DataFrame, estimates: dict[str, float]
) -> str | None:
    """Check that the likelihoods agree at the peer's `estimates`, and that `fits` is no lower."""
    model: Any = replace(Diffusion.from_fit(fits), **estimates)
    if not model.lapse:  # the peer's outlier density has no tail, so only this case is identical
        process = model.drift, model.drift_sd, 2 * model.bound, (model.start + 1) / 2, 0
        timing = model.nondecision, model.nondecision_range
        # The quadrature of the peer's search can be off by over 1, so this one is finer.
        expected = wfpt.wiener_like(sign_times(trials), *process, *timing, 1e-10, 20, 20, 1, 1e-8)
        assert_allclose(model.logpdf(trials.rt, trials.choice).sum(), expected, atol=1e-3)
    lead = fits.loglik[0] - model.loglik(trials).sum()
    assert lead > -1e-4, f"psylab stopped {-lead:.3g} log units short."
    return f"The peer stopped {lead:.3g} log units short." if lead > 0.1 else None
