"""Diffusion fits against hddm-wfpt's, and on awkward data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import psylab
from psylab.diffusion import Diffusion

REFERENCE = json.loads((Path(__file__).parents[1] / "fixtures" / "diffusion.json").read_text())
FREE = ["drift", "bound", "start", "nondecision"]


def simulate_trials(n=300, **parameters):
    model = Diffusion(**{"drift": 1.2, "bound": 0.8, "nondecision": 0.3} | parameters)
    return model.simulate(n, np.random.default_rng(7))


def test_fits_to_people_match_hddm():
    expected = pd.DataFrame(REFERENCE["hddm_fits"])
    fits = psylab.fit(Diffusion, psylab.datasets.cavanagh2011(), fix={"lapse": 0})
    assert_allclose(fits[FREE], expected[FREE], atol=2e-3)
    assert_allclose(fits.loglik, expected.loglik, atol=1e-3)
    assert fits.converged.all() and not fits.at_bound.any()


@pytest.mark.parametrize("choice", [0, 1])
def test_one_fast_outlier_determines_nondecision_only_without_lapses(choice):
    clean = simulate_trials()
    contaminated = pd.concat(
        [clean, pd.DataFrame({"participant": [0], "choice": choice, "rt": 0.05})]
    )
    before, after = (psylab.fit(Diffusion, trials)[FREE] for trials in (clean, contaminated))
    assert_allclose(after, before, rtol=0.07, atol=0.02)
    assert psylab.fit(Diffusion, contaminated, fix={"lapse": 0}).nondecision[0] < 0.05


def test_a_participant_without_errors_is_described_well():
    trials = simulate_trials(drift=5, bound=1.5)
    assert trials.choice.all()
    model = Diffusion.from_fit(psylab.fit(Diffusion, trials, fix={"lapse": 0}).iloc[0])
    assert model.p_upper() > 0.99
    assert model.nondecision + model.mean_time() == pytest.approx(trials.rt.mean(), rel=0.01)


@pytest.mark.parametrize(
    "trials",
    [simulate_trials(1), simulate_trials().assign(rt=0.5), simulate_trials(drift=0.1, bound=8)],
)
def test_data_beyond_the_limits_are_reported(trials):
    row = psylab.fit(Diffusion, trials).iloc[0]
    assert row.at_bound and np.isfinite(row[[*FREE, "loglik"]].astype(float)).all()


@pytest.mark.parametrize(
    "truth", [{"drift_sd": 1.5}, {"start_range": 1.2}, {"nondecision_range": 0.2}]
)
def test_variability_is_recovered(truth):
    row = psylab.fit(Diffusion, simulate_trials(1500, **truth), free=list(truth), fix={"lapse": 0})
    assert row.iloc[0][list(truth)].to_dict() == pytest.approx(truth, rel=0.35)


def test_nondecision_range_wins_by_bic_only_when_it_is_present():
    for width in (0, 0.2):
        trials = simulate_trials(1000, drift=3, bound=0.6, nondecision=0.4, nondecision_range=width)
        plain = psylab.fit(Diffusion, trials).iloc[0]
        full = psylab.fit(Diffusion, trials, free="nondecision_range").iloc[0]
        assert (full.bic < plain.bic) == (width > 0)
        assert full.nondecision_range == pytest.approx(width, abs=0.06)


def test_every_inflated_bound_at_99_percent_accuracy_is_flagged():
    trials = simulate_trials(3000, drift=2.3, bound=1).assign(participant=np.arange(3000) // 200)
    fits = psylab.fit(Diffusion, trials)
    is_inflated = fits.bound > 1.5
    assert is_inflated.any() and fits.note[is_inflated].str.contains("not determined").all()


def test_ordinary_accuracy_is_not_flagged():
    assert psylab.fit(Diffusion, simulate_trials()).note[0] == ""


def test_start_range_on_few_trials_avoids_the_spike_at_a_bound():
    rng = np.random.default_rng(0)
    trials = Diffusion(1, 1, 0, 0.3).simulate(200, rng).assign(participant=np.arange(200) // 50)
    fits = psylab.fit(Diffusion, trials, free="start_range")
    extent = fits.start.abs() + fits.start_range / 2
    assert fits.converged.all() and (extent < 0.98).all()
    assert fits.note.str.contains("limits start_range").equals(extent > 0.95)


def test_one_search_leaves_a_drift_sd_of_zero():
    trials = psylab.datasets.cavanagh2011()
    trials = trials[trials.participant.isin(trials.participant.unique()[7:10])]
    single, several = (psylab.fit(Diffusion, trials, free="drift_sd", starts=n) for n in (1, 8))
    assert (several.drift_sd > 0.2).all()
    assert_allclose(single.loglik, several.loglik, atol=1e-3)


def test_a_guess_suffices_for_few_trials_without_lapses():
    rng = np.random.default_rng(0)
    parameters = rng.uniform([-3, 0.4, -0.5, 0.15], [3, 1.8, 0.5, 0.6], (12, 4)).repeat(20, axis=0)
    trials = Diffusion(*parameters.T).simulate(240, rng).assign(participant=np.arange(240) // 20)
    default, thorough = (
        psylab.fit(Diffusion, trials, fix={"lapse": 0}, starts=starts) for starts in (None, 12)
    )
    assert_allclose(default.loglik, thorough.loglik, atol=1e-3)


def test_milliseconds_are_refused():
    trials = simulate_trials()
    with pytest.raises(ValueError, match="milliseconds"):
        psylab.fit(Diffusion, trials.assign(rt=1000 * trials.rt))


@pytest.mark.parametrize("seed", range(8))
def test_fast_guesses_do_not_hide_the_global_maximum(seed):
    rng = np.random.default_rng(seed)
    truth = rng.uniform([-3, 0.4, -0.4, 0.3], [3, 1.6, 0.4, 0.6])
    trials = Diffusion(*truth).simulate(500, rng)
    guessed = rng.random(500) < [0.05, 0.15][seed % 2]
    trials.loc[guessed, "rt"] = rng.uniform(0.1, 0.3, guessed.sum())
    trials.loc[guessed, "choice"] = rng.integers(0, 2, guessed.sum())

    class WithoutRivals(Diffusion):
        def rivals(self, prepared):
            return {}

    max_loglik = psylab.fit(WithoutRivals, trials, starts=30).loglik[0]
    assert psylab.fit(Diffusion, trials).loglik[0] > max_loglik - 1e-3


# In these samples, a lower maximum treats the guesses as decisions and fits almost as well.
@pytest.mark.parametrize("seed", [64, 530])
def test_a_few_guesses_just_before_the_first_decisions(seed):
    rng = np.random.default_rng(seed)
    trials = Diffusion(2, 1.4, 0, 0.4).simulate(400, rng)
    trials.loc[:7, "rt"] = rng.uniform(0.3, 0.5, 8)
    trials.loc[:7, "choice"] = rng.integers(0, 2, 8)
    max_loglik = psylab.fit(Diffusion, trials, starts=30).loglik[0]
    assert psylab.fit(Diffusion, trials).loglik[0] > max_loglik - 1e-3
