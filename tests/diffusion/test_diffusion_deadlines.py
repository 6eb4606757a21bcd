"""Misses as censored trials, and tables from which the misses were removed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import simpson

import psylab
from psylab.diffusion import Diffusion
from psylab.diffusion.responses import (
    MIN_TRUNCATION_EVIDENCE,
    compute_truncation_evidence,
    count_timeouts,
)

TRUTH = {"drift": 1.0, "bound": 1.0, "start": 0.0, "nondecision": 0.3}
MISS = pd.DataFrame({"choice": [np.nan], "rt": [np.nan]})


def simulate_trials(trial_count=10_000, deadline=1.5):
    return Diffusion(**TRUTH, deadline=deadline).simulate(trial_count, np.random.default_rng(3))


def assert_recovers_truth(fits):
    # With 10,000 trials the standard error of drift is 0.025, and ignoring the deadline adds 0.4.
    assert fits[list(TRUTH)].mean().to_dict() == pytest.approx(TRUTH, abs=0.08)
    assert fits.converged.all()


@pytest.mark.parametrize("deadline", [0.2, 0.5, 1.5, 20])
def test_miss_probability_matches_the_eigenfunction_series(deadline):
    drift, odd = 0.7, 2 * np.arange(400) + 1
    rates = drift**2 / 2 + (np.pi * odd) ** 2 / 8
    terms = (-1) ** (odd // 2) * odd * np.exp(-rates * abs(deadline - 0.3)) / rates
    expected = np.pi / 2 * np.cosh(drift) * terms.sum() if deadline > 0.3 else 1
    model = Diffusion(drift, nondecision=0.3, deadline=deadline)
    assert_allclose(np.exp(model.loglik(MISS)), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "parameters",
    [
        dict(drift=-2, start=0.4, drift_sd=1.5),
        dict(start_range=0.8, nondecision_range=0.3, drift_sd=1),
        dict(lapse=0.2, lapse_limit=3, lapse_tail=0.2, lapse_fast=0.3),
        dict(lapse=0.2, lapse_limit=0.6, lapse_tail=0.2),
    ],
)
def test_responses_and_misses_sum_to_one(parameters):
    model = Diffusion(**TRUTH | parameters, deadline=1.2)
    rt = np.linspace(1e-6, 1.2 - 1e-6, 2001)
    responses = pd.DataFrame({"rt": np.tile(rt, 2), "choice": np.repeat([0, 1], rt.size)})
    censored = np.exp(model.loglik(pd.concat([responses, MISS])))
    truncated = np.exp(model.loglik(responses))
    response_probability = simpson(censored[:-1].reshape(2, -1), x=rt).sum()
    assert response_probability + censored[-1] == pytest.approx(1, abs=1e-4)
    assert simpson(truncated.reshape(2, -1), x=rt).sum() == pytest.approx(1, abs=1e-4)
    simulated = model.simulate(40_000, np.random.default_rng(1))
    assert simulated.rt.isna().mean() == pytest.approx(censored[-1], abs=0.01)


def test_each_miss_uses_its_own_parameters():
    drift, deadline = np.array([1, 2, 1, 2, 0.5]), np.array([1, 1, 1, 2, 2])
    misses = pd.concat([MISS] * 5)
    expected = [
        Diffusion(v, deadline=d).loglik(MISS)[0] for v, d in zip(drift, deadline, strict=True)
    ]
    assert_allclose(Diffusion(drift, deadline=deadline).loglik(misses), expected)
    assert_allclose(Diffusion(drift).loglik(misses.assign(deadline=deadline)), expected)


@pytest.mark.parametrize("fix", [{}, {"deadline": 1.5, "lapse": 0}])
@pytest.mark.parametrize("misses", ["empty", "removed", "saved as errors"])
def test_deadline_does_not_bias_the_fit(misses, fix):
    trials = simulate_trials()
    if misses == "removed":
        trials = trials.dropna()
    elif misses == "saved as errors":
        trials = trials.fillna({"rt": 1.5, "choice": 0})
    fits = psylab.fit(Diffusion, trials, fix=fix)
    assert_recovers_truth(fits)
    assert fits.deadline[0] == pytest.approx(1.5, abs=0.025)
    assert fits.n_trials[0] == len(trials)
    assert (fits.note[0] == "") == (misses == "empty")


def test_a_cutoff_in_a_small_sample_is_mostly_modeled_or_noted():
    trials = simulate_trials(30 * 200, np.inf).assign(participant=np.arange(30 * 200) // 200)
    # Each participant has a separate cutoff, which removes about 20 trials.
    cutoffs = trials.groupby("participant").rt.transform("quantile", 0.9)
    fits = psylab.fit(Diffusion, trials[trials.rt < cutoffs])
    assert (np.isfinite(fits.deadline) | fits.note.str.contains("slower than")).mean() >= 0.8
    assert not psylab.fit(Diffusion, trials).note.str.contains("slower than").any()


def test_small_samples_share_the_evidence_of_a_removed_tail():
    trials = simulate_trials(1200).assign(participant=np.arange(1200) // 100).dropna()
    assert_allclose(psylab.fit(Diffusion, trials, fix={"start": 0}).deadline, 1.5, atol=0.1)


@pytest.mark.parametrize("keep_misses", [True, False])
def test_deadline_column_gives_each_trial_its_deadline(keep_misses):
    design = pd.DataFrame({"deadline": np.tile([1.0, 2.5], 5000)})
    trials = Diffusion(**TRUTH).simulate_trials(design, np.random.default_rng(3))
    assert not (trials.rt >= trials.deadline).any()
    assert_recovers_truth(psylab.fit(Diffusion, trials if keep_misses else trials.dropna()))


def test_different_deadlines_without_their_column_are_refused():
    design = pd.DataFrame({"deadline": np.tile([0.9, 2.5], 1000)})
    trials = Diffusion(**TRUTH).simulate_trials(design, np.random.default_rng(3))
    trials["instruction"] = trials.pop("deadline").map({0.9: "speed", 2.5: "accuracy"})
    with pytest.raises(ValueError, match="column 'deadline'"):
        psylab.fit(Diffusion, trials, vary={"bound": "instruction"})


def test_partly_removed_misses_are_refused():
    trials = pd.concat([simulate_trials(2000).dropna(), MISS.assign(participant=0)])
    with pytest.raises(ValueError, match="Keep every missed trial"):
        psylab.fit(Diffusion, trials)


@pytest.mark.parametrize("fix", [{}, {"deadline": 3}])
def test_omissions_in_a_fast_task_are_lapses(fix):
    rng = np.random.default_rng(2)
    trials = Diffusion(2.5, 0.6, 0, 0.3).simulate(10_000, rng)
    trials = trials.mask(np.outer(rng.random(10_000) < 0.03, [False, True, True]))
    assert psylab.fit(Diffusion, trials, fix=fix).drift[0] == pytest.approx(2.5, rel=0.06)


def test_complete_samples_rarely_show_a_deadline():
    rng = np.random.default_rng(4)
    false_alarm_count = 0
    for _ in range(300):
        model = Diffusion(*rng.uniform([-4, 0.4, -0.3, 0.2], [4, 1.5, 0.3, 0.6]))
        rt = np.sort(model.simulate(rng.choice([40, 200, 1000]), rng).rt.round(rng.choice([2, 3])))
        is_truncated = compute_truncation_evidence(rt) > MIN_TRUNCATION_EVIDENCE
        false_alarm_count += is_truncated or count_timeouts(rt) > 0
    assert false_alarm_count <= 2


def test_bundled_data_are_not_taken_to_be_truncated():
    fits = psylab.fit(Diffusion, psylab.datasets.cavanagh2011(), fix={"start": 0})
    assert np.isinf(fits.deadline).all() and fits.converged.all()


def test_real_misses_are_fitted():
    trials = psylab.datasets.bissett2024_stroop()
    miss_counts = trials.rt.isna().groupby(trials.participant).sum()
    trials = trials[trials.participant.isin(miss_counts.nlargest(4).index)]
    fits = psylab.fit(Diffusion, trials, fix={"start": 0})
    assert fits.n_trials.sum() == len(trials)
    assert np.isfinite(fits[["deadline", "loglik"]].to_numpy()).all()


def test_simulate_trials_fills_a_copy_of_the_design():
    design = pd.DataFrame({"stim": list("ab") * 100, "rt": 9.0}, index=np.arange(200)[::-1])
    model = Diffusion(drift=np.tile([9, -9], 100), nondecision=0.3, deadline=0.42)
    trials = model.simulate_trials(design, np.random.default_rng(0))
    assert (design.rt == 9).all() and trials.index.equals(design.index)
    assert trials.choice.isna().equals(trials.rt.isna()) and 0 < trials.rt.isna().sum() < 200
    assert trials.groupby("stim").choice.mean().to_dict() == {"a": 1, "b": 0}


def test_stepped_trials_time_out_at_the_deadline():
    model = Diffusion(nondecision=0.3, nondecision_range=0.2)
    complete = model.simulate_steps(200, np.random.default_rng(0))
    censored = replace(model, deadline=1).simulate_steps(200, np.random.default_rng(0))
    assert (censored.outcome == "timeout").equals(complete.rt >= 1)
