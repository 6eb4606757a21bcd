"""Default fits to data with lapses, fast guesses and extreme times."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import psylab
from psylab.diffusion import Diffusion

TRUTH = {"drift": 1.0, "bound": 1.0, "start": 0.0, "nondecision": 0.35}


def simulate_contaminated(trial_count, rate, low, high, seed=0):
    rng = np.random.default_rng(seed)
    trials = Diffusion(**TRUTH).simulate(trial_count, rng)
    is_lapse = rng.random(trial_count) < rate
    trials.loc[is_lapse, "rt"] = rng.uniform(low, high, is_lapse.sum())
    trials.loc[is_lapse, "choice"] = rng.integers(0, 2, is_lapse.sum())
    return trials


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0, 0.03, 0.06])
def test_drift_is_unbiased_and_intervals_cover(rate):
    trials = simulate_contaminated(150 * 2000, rate, 0, 5)
    fits = psylab.fit(Diffusion, trials.assign(participant=trials.index // 2000), interval=0.95)
    assert abs(fits.drift.mean() - 1) < 0.02
    assert ((fits.drift_low < 1) & (fits.drift_high > 1)).mean() >= 0.9
    assert fits.lapse.mean() == pytest.approx(rate, abs=0.007)


@pytest.mark.parametrize(("rate", "low", "high"), [(0, 0, 5), (0.05, 0, 5), (0.05, 0.05, 0.25)])
def test_large_sample_recovers_the_truth(rate, low, high):
    row = psylab.fit(Diffusion, simulate_contaminated(20_000, rate, low, high)).iloc[0]
    assert row[list(TRUTH)].to_dict() == pytest.approx(TRUTH, abs=0.03)
    assert row.lapse == pytest.approx(rate, abs=0.012)
    assert row.converged and not row.at_bound and row.n_free == 5


@pytest.mark.parametrize("extreme_rt", [7, 30, 300])
def test_one_extreme_time_does_not_move_the_fit(extreme_rt):
    trials = simulate_contaminated(1000, 0.03, 0.1, 0.3)
    extreme = pd.concat([trials, trials.head(1).assign(rt=extreme_rt)], ignore_index=True)
    before, after = (psylab.fit(Diffusion, table).iloc[0] for table in (trials, extreme))
    assert after.nondecision == pytest.approx(0.35, abs=0.02)
    assert after[list(TRUTH)].to_dict() == pytest.approx(before[list(TRUTH)].to_dict(), abs=0.02)
    assert after.lapse_limit == pytest.approx(before.lapse_limit, rel=0.1)


def test_zero_lapse_is_the_plain_likelihood():
    trials = simulate_contaminated(500, 0.03, 0.1, 0.3)
    row = psylab.fit(Diffusion, trials, fix={"lapse": 0}).iloc[0]
    plain = Diffusion(**row[list(TRUTH)].astype(float))
    assert_allclose(row.loglik, plain.logpdf(trials.rt, trials.choice).sum())
    assert row.n_free == 4


def test_fitted_row_reproduces_its_likelihood():
    trials = simulate_contaminated(500, 0.05, 0.1, 0.3)
    row = psylab.fit(Diffusion, trials).iloc[0]
    assert row.lapse_fast > 0.5
    assert_allclose(Diffusion.from_fit(row).loglik(trials).sum(), row.loglik)
