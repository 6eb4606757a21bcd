"""An untidy table gives the clean table's fit, or a refusal that names the cell."""

from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from example_models import Normal, Sticky
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import psylab
from psylab import Model, compare, fit, parameter
from psylab.diffusion import Diffusion
from psylab.reinforcement import QLearner, RandomChoice, TwoRateLearner, WinStayLoseShift

pytestmark = pytest.mark.filterwarnings("error")
TRUE_MODEL = QLearner(0.3, 5)


def simulate_trials(participant_count=30, trial_count=60, seed=1, **task):
    rng = np.random.default_rng(seed)
    trials = TRUE_MODEL.simulate(trial_count, rng, participants=participant_count, **task)
    trials.attrs = {}
    return trials


def assert_same_fit(actual, expected):
    actual = actual.set_index("participant").loc[expected.participant]
    np.testing.assert_allclose(actual.loglik, expected.loglik, atol=1e-4)
    is_determined = (expected.undetermined == "").to_numpy()
    np.testing.assert_allclose(
        actual.alpha[is_determined], expected.alpha[is_determined], atol=0.01
    )


@pytest.fixture(scope="module")
def trials():
    return simulate_trials()


@pytest.fixture(scope="module")
def clean_fits(trials):
    return fit(QLearner, trials)


@pytest.mark.parametrize(
    ("labels", "stray"),
    [
        *[((0, 1), stray) for stray in (-1, 2, 9, 99, -999, "timeout", "1", 0.5)],
        *[((1, 2), stray) for stray in (0, 3)],
        *[(("left", "right"), s) for s in ("Left", "le", "space", "None", "", "no response", 0)],
    ],
)
def test_stray_choice_is_named(trials, labels, stray):
    choices = [labels[choice] for choice in trials.choice]
    choices[77] = stray
    with pytest.raises(ValueError, match="row 77"):
        fit(QLearner, trials.assign(choice=choices))


def test_frequent_code_for_a_miss_is_named(trials):
    is_missed = (trials.trial % 20 == 7).to_numpy()
    with pytest.raises(ValueError, match="holds 0 in row 7"):
        fit(QLearner, trials.assign(choice=np.where(is_missed, 0, trials.choice + 1)))


@pytest.mark.parametrize("option_count", [2, 3, 4, 6])
@pytest.mark.parametrize("participant_count", [1, 25])
def test_clean_tables_are_not_refused(option_count, participant_count):
    for seed in range(8):
        bandit = np.linspace(0.1, 0.9, option_count)
        table = simulate_trials(participant_count, 120, seed, bandit=bandit)
        table["block"] = table.trial // 10
        for choices in (table.choice, table.choice + 1, "door" + table.choice.astype(str)):
            fits = fit(RandomChoice, table.assign(choice=choices))
            assert fits.n_options[0] >= table.choice.nunique()


def test_transfer_trial_changes_nobody_else():
    table = simulate_trials(bandit={"AB": (0.2, 0.8), "CD": (0.7, 0.3)})
    named = table.assign(choice=[s[c] for s, c in zip(table.state, table.choice, strict=True)])
    transfer = pd.DataFrame([[0, 60, "AC", "A", 1]], columns=named.columns)
    fits = fit(QLearner, pd.concat([named, transfer], ignore_index=True))
    expected = fit(QLearner, table)
    expected.loc[0, "loglik"] += np.log(0.5)
    assert_same_fit(fits, expected)


def test_states_may_offer_different_numbers_of_options():
    two, three = simulate_trials(), simulate_trials(bandit=(0.2, 0.5, 0.8))
    joined = pd.concat([two.assign(state="two"), three.assign(state="three")], ignore_index=True)
    expected = np.concatenate([TRUE_MODEL.loglik(two), TRUE_MODEL.loglik(three)])
    np.testing.assert_allclose(TRUE_MODEL.loglik(joined), expected)


def test_unstable_sort_is_undone(trials, clean_fits):
    assert_same_fit(fit(QLearner, trials.sample(frac=1, random_state=1)), clean_fits)


def test_trial_counter_may_restart_in_each_block(trials, clean_fits):
    blocked = trials.assign(trial=trials.trial % 20, block=trials.trial // 20)
    assert_same_fit(fit(QLearner, blocked.sample(frac=1, random_state=1)), clean_fits)
    assert_same_fit(fit(QLearner, blocked.drop(columns="block")), clean_fits)
    with pytest.raises(ValueError, match="order of trials is unknown"):
        fit(QLearner, blocked.drop(columns="block").sample(frac=1, random_state=1))


@pytest.mark.parametrize(("origin", "scale"), [(0, 0.05), (0, 1000), (-1, 2), (1, 1), (-5, 5)])
def test_fit_does_not_depend_on_reward_coding(trials, clean_fits, origin, scale):
    fits = fit(QLearner, trials.assign(reward=origin + scale * trials.reward))
    assert_same_fit(fits, clean_fits)
    assert (fits.beta * scale).median() == pytest.approx(clean_fits.beta.median(), rel=0.01)


@pytest.mark.parametrize(("origin", "scale"), [(0, 1000), (-1, 2), (1, 1), (-5, 5)])
def test_win_stay_does_not_depend_on_reward_coding(trials, origin, scale):
    recoded = trials.assign(reward=origin + scale * trials.reward)
    expected = fit(WinStayLoseShift, trials).loglik
    np.testing.assert_allclose(fit(WinStayLoseShift, recoded).loglik, expected, atol=1e-4)


def test_learner_without_units_is_told_of_other_rewards(trials):
    assert "declares a unit" in fit(Sticky, trials[:60].assign(reward=trials.reward * 1000)).note[0]


def test_new_symbols_without_a_state_column_are_refused():
    bandit = {0: (0.2, 0.8), 1: (0.8, 0.2), 2: (0.2, 0.8), 3: (0.2, 0.8)}
    table = simulate_trials(30, 120, bandit=bandit, states=np.arange(120) // 30)
    symbols = [chr(65 + 2 * s + c) for s, c in zip(table.state, table.choice, strict=True)]
    with pytest.raises(ValueError, match="Add a column 'state'"):
        fit(QLearner, table.assign(choice=symbols).drop(columns="state"))
    with pytest.raises(ValueError, match="whenever 'block' changes"):
        fit(QLearner, table.rename(columns={"state": "block"}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.rename(columns={"participant": "Participant"}), "but 'Participant' has 30"),
        (lambda t: t.rename(columns={"participant": "subject_nr"}), "but 'subject_nr' has 30"),
        (lambda t: t.rename(columns={"trial": "count"}), "like a trial counter"),
        (lambda t: t.assign(State=t.trial % 2), "but 'State' has 2"),
        (lambda t: t.assign(state=[1, "1"] * 900), "both 1 and '1'"),
        (lambda t: t.assign(participant=["P01", "p01"] * 900), "both 'P01' and 'p01'"),
        (lambda t: t.assign(reward=t.reward.mask(t.index == 5, -999)), "-999 in row 5"),
        (lambda t: t.assign(reward=t.reward.mask(t.reward == 0)), "if it means no reward"),
        (lambda t: pd.concat([t, t.choice], axis=1), "2 columns named 'choice'"),
    ],
)
def test_ambiguous_table_is_refused(trials, change, message):
    with pytest.raises(ValueError, match=message):
        fit(QLearner, change(trials))


def test_levels_of_mixed_type_are_refused(trials):
    with pytest.raises(ValueError, match="both 1 and '1'"):
        fit(QLearner, trials.assign(level=[1, "1"] * 900), vary={"beta": "level"})


def test_scored_series_is_aligned(trials):
    mask, shuffled = trials.trial < 30, trials.sample(frac=1, random_state=1)
    assert_same_fit(fit(QLearner, shuffled, scored=mask), fit(QLearner, trials, scored=mask))
    with pytest.raises(ValueError, match="index of scored"):
        fit(QLearner, trials, scored=mask[:100])


def test_missed_rows_are_not_scored_by_a_users_model():
    @dataclass(frozen=True)
    class Coin(Model):
        p: float = parameter(0.5, (0, 1))

        def loglik(self, trials):
            return np.log(np.where(trials["choice"] == 1, self.p, 1 - self.p))

    row = fit(Coin, pd.DataFrame({"choice": [1, 1, 1, 0, None, None]})).iloc[0]
    assert row.p == pytest.approx(0.75, abs=1e-4) and row.n_trials == 4


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.permutations(["left", "right", "b", 0, 1, 2, -1, True, "correct", "wrong"]),
    st.floats(-100, 100),
    st.floats(1e-3, 1e4),
    st.integers(0, 100),
)
def test_relabeled_rescaled_shuffled_table_gives_same_fit_or_refusal(labels, origin, scale, seed):
    table = simulate_trials(3, 80, seed, bandit={"s": (0.2, 0.8), "t": (0.7, 0.3)})
    if labels[0] == labels[1]:
        return
    changed = table.assign(
        choice=[labels[choice] for choice in table.choice],
        reward=origin + scale * table.reward,
        state=table.state.map({"s": 9, "t": 4}),
    )
    try:
        fits = fit(QLearner, changed.sample(frac=1, random_state=seed))
    except ValueError as error:
        assert "Column 'choice'" in str(error)
    else:
        assert_same_fit(fits, fit(QLearner, table))


@pytest.mark.parametrize("stray", ["left.", "[left]", '"left"'])
def test_stray_punctuation_is_named_in_a_tiny_table(stray):
    table = pd.DataFrame({"choice": ["left", "right", stray, "left"], "reward": [0, 1, 1, 0]})
    with pytest.raises(ValueError, match=r"row 2.*damaged 'left'"):
        fit(QLearner, table)


def test_two_choice_codes_with_a_gap_must_be_declared():
    table = simulate_trials(3, 80, 0)[["participant", "choice", "reward"]]
    codes = 2 * table.choice
    with pytest.raises(ValueError, match="holds only 0 and 2"):
        fit(QLearner, table.assign(choice=codes))
    declared = table.assign(choice=pd.Categorical(codes, categories=[0, 2]))
    assert_same_fit(fit(QLearner, declared), fit(QLearner, table))


def test_flat_estimate_is_flagged():
    fits = fit(TwoRateLearner, simulate_trials(5, bandit=(1, 1)))
    assert fits.undetermined.str.contains("alpha_loss").all()
    assert fits.note.str.contains("do not determine").all()
    assert (fit(QLearner, simulate_trials(5, 600)).undetermined == "").all()


def test_interval_that_ends_at_a_limit_is_flagged():
    table = pd.DataFrame({"x": [8.5, 9.5, 10.4]})
    row = fit(Normal, table, interval=0.95).iloc[0]
    assert row.mean_high == 10 and row.open_interval == "mean_high" and "mean_high" in row.note
    assert fit(Normal, table - 9, interval=0.95).open_interval[0] == ""


def test_models_of_different_responses_are_not_compared(trials):
    timed = trials[:60].assign(rt=np.random.default_rng(1).uniform(0.4, 2, 60))

    @dataclass(frozen=True)
    class Timer(Model):
        rate: float = parameter(1.0, (0.1, 10))

        def loglik(self, trials):
            return np.log(self.rate) - self.rate * trials["rt"].to_numpy()

    for rival in (Diffusion, Timer):
        with pytest.raises(ValueError, match="cannot be compared"):
            compare([QLearner, rival], timed)


def test_shrinkage_makes_no_false_condition_effect():
    """One prior for all levels shrinks them alike, so a paired test keeps its p-value."""
    rng = np.random.default_rng(1)
    design = pd.DataFrame({"participant": np.arange(8).repeat(2), "c": np.tile([0, 1], 8)})
    table = design.assign(x=rng.normal(design.c, 2))
    fits = fit(Normal, table, vary={"mean": "c"}, fix={"sd": 2}, priors="group")
    low, center, high = np.quantile(table.x, [0.25, 0.5, 0.75])
    variance = ((high - low) / 1.349) ** 2
    expected = center + (table.x - center) * variance / (variance + 4)
    shrunk = fits[["mean[0]", "mean[1]"]].to_numpy()
    np.testing.assert_allclose(shrunk.ravel(), expected, atol=5e-3)
    raw_test = stats.ttest_rel(*table.x.to_numpy().reshape(-1, 2).T)
    assert stats.ttest_rel(*shrunk.T).pvalue == pytest.approx(raw_test.pvalue, abs=5e-3)


def test_result_records_version_and_options(trials):
    fits = fit(QLearner, trials[:60], fix={"initial": 0}, priors={"beta": stats.gamma(2, scale=3)})
    assert fits.attrs["psylab_version"] == psylab.__version__
    expected = {"fix": {"initial": 0}, "priors": {"beta": "gamma(2, scale=3)"}}
    assert fits.attrs["options"] == expected


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_multiprocessing_backend_gives_same_result():
    table = pd.DataFrame({"participant": [0, 0, 1, 1], "x": [1.0, 2, 3, 5]})
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        fits = fit(Normal, table)
    pd.testing.assert_frame_equal(fits, fit(Normal, table))
