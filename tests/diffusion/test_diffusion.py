"""The diffusion model's closed forms, density and input checks."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad

from psylab.diffusion import Diffusion

FIXTURES = Path(__file__).parents[1] / "fixtures"
REFERENCE = json.loads((FIXTURES / "diffusion.json").read_text())
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("case", REFERENCE["cases"])
def test_closed_forms_match_exact_values(case):
    model = Diffusion(drift=case["drift"], noise=case["noise"])
    assert model.p_upper() == pytest.approx(case["exact"]["p_upper"], rel=1e-10)
    assert model.mean_time() == pytest.approx(case["exact"]["mean_time"], rel=1e-10)
    assert isinstance(model.p_upper(), float)


def test_closed_forms_hold_from_tiny_to_huge_drift():
    drift = np.outer([-1, 1], 10.0 ** np.arange(-300, 9, 0.5)).ravel()
    model = Diffusion(drift=drift)
    assert_allclose(model.mean_time(), np.tanh(drift) / drift, rtol=1e-11)
    assert_allclose(model.p_upper(), (1 + np.tanh(drift)) / 2, atol=1e-14)
    assert Diffusion(drift=0, start=0.5).p_upper() == pytest.approx(0.75)
    assert Diffusion(drift=-1e6, start=0.5).mean_time() == pytest.approx(1.5e-6)


@pytest.mark.parametrize("case", REFERENCE["hddm_densities"])
def test_density_matches_hddm(case):
    logpdf = Diffusion(**case["parameters"]).logpdf(case["rt"], case["choice"])
    assert_allclose(np.exp(logpdf), np.exp(case["logpdf"]), rtol=1e-8, atol=1e-11)


def test_density_with_all_variabilities_matches_hddm():
    """The fixture is hddm-wfpt 0.1.7's pdf_array, whose tolerance is absolute."""
    table = pd.read_csv(FIXTURES / "diffusion_variabilities.csv")
    model = Diffusion(**table.drop(columns=["rt", "choice", "logpdf"]))
    density = np.exp(model.logpdf(table.rt, table.choice))
    assert_allclose(density, np.exp(table.logpdf), rtol=1e-4, atol=1e-7)


@pytest.mark.parametrize(
    ("parameters", "rt"),
    [
        (dict(drift=2.45, bound=1.18, start=0.33, start_range=0.58), 0.455),
        (dict(drift=-1, bound=0.3, start=-0.9), 0.5),
        (dict(drift=-9, bound=4), 0.9),
        (dict(drift=3, bound=0.5, drift_sd=2), 0.41),
        (dict(drift=0, bound=0.4), 30),
    ],
)
def test_nondecision_range_matches_adaptive_quadrature(parameters, rt):
    logpdf = Diffusion(**parameters, nondecision=0.5, nondecision_range=0.2).logpdf(rt, 0)

    def compute_ratio(nondecision):
        return np.exp(Diffusion(**parameters, nondecision=nondecision).logpdf(rt, 0) - logpdf)

    assert quad(compute_ratio, 0.4, min(rt, 0.6), epsabs=1e-9)[0] / 0.2 == pytest.approx(1, 1e-5)


def test_tiny_nondecision_range_equals_none():
    rt, widths = np.array([0.2, 0.31, 0.6, 4]), np.array([[0], [1e-300], [1e-9]])
    actual = Diffusion(nondecision=0.3, nondecision_range=widths).logpdf(rt, 1)
    assert_allclose(actual, np.tile(Diffusion(nondecision=0.3).logpdf(rt, 1), (3, 1)), atol=1e-6)


def test_released_fields_keep_their_positions():
    names = ["drift", "bound", "start", "nondecision", "noise", "drift_sd", "start_range", "lapse"]
    assert list(Diffusion.declarations())[:9] == [*names, "lapse_limit"]


def test_density_matches_the_series_summed_in_high_precision():
    """The fixture sums 29 short-time or 11 long-time terms with mpmath, to 25 digits or more."""
    table = pd.read_csv(FIXTURES / "diffusion_series.csv")
    for _, rows in table.groupby(table.start_range > 0):
        model = Diffusion(**rows.drop(columns=["rt", "choice", "logpdf"]))
        assert_allclose(model.logpdf(rows.rt, rows.choice), rows.logpdf, rtol=1e-14, atol=1e-9)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    drift=st.floats(-6, 6),
    bound=st.floats(0.3, 2),
    start=st.floats(-0.6, 0.6),
    noise=st.floats(0.7, 2),
    drift_sd=st.sampled_from([0, 0.01, 1, 8]),
    start_range=st.sampled_from([0, 0.7]),
)
def test_density_integrates_to_the_closed_forms(**parameters):
    model = Diffusion(**parameters)
    log_time, width = np.linspace(np.log(1e-7), np.log(300), 800, retstep=True)
    time = np.exp(log_time)
    mass = np.exp(model.logpdf(time, [[0], [1]])) * time * width
    assert mass.sum() == pytest.approx(1, abs=1e-8)
    assert mass[1].sum() == pytest.approx(model.p_upper(), abs=1e-8)
    assert (mass * time).sum() == pytest.approx(model.mean_time(), rel=1e-7)


@settings(derandomize=True, deadline=None)
@given(
    rt=st.floats(-1, 100),
    drift=st.floats(-1e6, 1e6),
    bound=st.floats(1e-4, 1e4),
    start=st.floats(-1, 1, exclude_min=True, exclude_max=True),
    drift_sd=st.floats(0, 1e3),
    spread=st.sampled_from([0, 1e-12, 0.4]),
    width=st.sampled_from([0, 1e-12, 0.3]),
)
def test_density_is_never_nan_and_mirrors(rt, drift, bound, start, drift_sd, spread, width):
    rest = dict(bound=bound, drift_sd=drift_sd, start_range=spread * (1 - abs(start)))
    rest["nondecision_range"] = width
    logs = Diffusion(drift=drift, start=start, **rest).logpdf(rt, [0, 1])
    assert (logs < np.inf).all()
    assert_allclose(logs, Diffusion(drift=-drift, start=-start, **rest).logpdf(rt, [1, 0]))


def test_only_a_lapse_explains_a_response_before_the_nondecision_time():
    rt = np.array([0.1, 0.3, 1.0, 9.0])
    plain = Diffusion(nondecision=0.3).logpdf(rt, 1)
    assert np.isneginf(plain[:2]).all()
    mixed = Diffusion(nondecision=0.3, lapse=0.1, lapse_limit=4).logpdf(rt, 1)
    assert_allclose(np.exp(mixed), 0.9 * np.exp(plain) + 0.1 / 8 * (rt <= 4))


@pytest.mark.parametrize("name", Diffusion.declarations())
@pytest.mark.parametrize("columns", [1, 300])
def test_candidates_score_as_they_do_alone(name, columns):
    trials = Diffusion(nondecision=0.2).simulate(300, np.random.default_rng(0))
    values = np.array([0.1, 0.3, 0.5])
    together = Diffusion(**{"lapse": 0.02, name: np.tile(values[:, None], columns)})
    alone = [Diffusion(**{"lapse": 0.02, name: value}).loglik(trials) for value in values]
    assert_allclose(together.loglik(trials), alone, atol=1e-10)


@pytest.mark.parametrize("lapse", [0.0, 0.05])
def test_gradient_matches_central_differences(lapse):
    names = ["drift", "bound", "start", "nondecision", "drift_sd", "lapse"][: 6 if lapse else 5]
    model = Diffusion(-0.7, 0.9, 0.3, 0.3, noise=1.3, drift_sd=0.8, lapse=lapse)
    prepared = Diffusion.prepare(model.simulate(300, np.random.default_rng(0)))
    logs, partials = model.evaluate_gradient(prepared, names)
    assert_allclose(logs, model.evaluate(prepared))
    for name in names:
        above, below = (
            replace(model, **{name: getattr(model, name) + step}).evaluate(prepared)
            for step in (1e-6, -1e-6)
        )
        assert_allclose(partials[name], (above - below) / 2e-6, rtol=1e-4, atol=1e-5)
    assert replace(model, deadline=2).evaluate_gradient(prepared, names) is None


@pytest.mark.parametrize("rt", [0.31, 2.0, 40.0])
def test_gradient_holds_from_the_leading_edge_to_the_far_tail(rt):
    model, names = Diffusion(0.5, 0.25, -0.4, 0.3), ["drift", "bound", "start", "nondecision"]
    prepared = Diffusion.prepare(pd.DataFrame({"rt": [rt, rt], "choice": [0, 1]}))
    _, partials = model.evaluate_gradient(prepared, names)
    for name in names:
        above, below = (
            replace(model, **{name: getattr(model, name) + step}).evaluate(prepared)
            for step in (1e-6, -1e-6)
        )
        assert_allclose(partials[name], (above - below) / 2e-6, rtol=1e-4, atol=1e-5)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.sampled_from([0, 0.05]))
def test_interpolated_density_equals_the_series(seed, has_drift_sd, has_start_range, lapse):
    rng = np.random.default_rng(seed)
    drift, bound, start, nondecision = rng.uniform([-6, 0.2, -0.9, 0.1], [6, 3, 0.9, 1])
    variabilities = dict(drift_sd=2 * has_drift_sd, start_range=has_start_range * (1 - abs(start)))
    model = Diffusion(drift, bound, start, nondecision, lapse=lapse, **variabilities)
    trials = model.simulate(40_000, rng)
    trials.loc[:19, "rt"] = np.geomspace(0.01, 30, 20)
    # Too few trials for a table, and from either side of `nondecision`.
    expected = model.logpdf(trials.rt[:2000], trials.choice[:2000])
    actual = model.logpdf(trials.rt, trials.choice)[:2000]
    assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)
    assert not np.array_equal(actual, expected), "The table was not used."


def test_a_candidate_whose_start_range_reaches_a_bound_is_impossible():
    logs = Diffusion(start=np.array([[0], [0.8]]), start_range=1).logpdf([0.5, 1], [0, 1])
    assert np.isfinite(logs[0]).all() and np.isneginf(logs[1]).all()


def test_result_has_the_shape_of_the_input():
    for shape in [(), (0,), (1,), (2, 3), (20_000, 1), (2, 20_000)]:
        assert Diffusion().logpdf(np.ones(shape), 1).shape == shape
    assert Diffusion().logpdf(np.ones(20_000), [[0], [1]]).shape == (2, 20_000)


def test_guess_is_near_the_truth():
    truth = dict(drift=-1.2, bound=0.8, start=0, nondecision=0.35)
    trials = Diffusion(**truth).simulate(20_000, np.random.default_rng(1))
    guess = Diffusion.guess(trials)
    assert {name: guess[name] for name in truth} == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Diffusion(bound=0), "bound is 0"),
        (lambda: Diffusion(start=1), "start is 1"),
        (lambda: Diffusion(noise=1e-200), "noise is 1e-200"),
        (lambda: Diffusion(drift=[1, np.nan]), "drift is nan"),
        (lambda: Diffusion(drfit=1), "Did you mean 'drift'"),
        (lambda: Diffusion(start=0.5, start_range=1.2), "start_range below 1"),
        (lambda: Diffusion().logpdf([np.nan], [1]), "rt is nan"),
        (lambda: Diffusion().logpdf([1, 1], [1, -1]), "choice holds -1"),
        (lambda: Diffusion().logpdf([1], ["left"]), "choice holds 'left'"),
        (lambda: Diffusion().logpdf([1, 1], pd.array([True, None])), "choice holds"),
        (lambda: Diffusion().logpdf([1, 1, 1], [1, 0]), "rt has 3 values"),
        (lambda: Diffusion().logpdf([50, 520, 610], 1), "milliseconds"),
        (lambda: Diffusion(drift=[1, 2]).logpdf([1, 1, 1], 1), "drift has 2 values"),
        (lambda: Diffusion().loglik(pd.DataFrame({"rt": [-1], "choice": [1]})), "rt is -1"),
        (lambda: Diffusion().loglik(pd.DataFrame({"rt": [1]})), "no column 'choice'"),
        (lambda: Diffusion().loglik(pd.DataFrame({"rt": [np.nan], "choice": 1})), "both empty"),
        (lambda: Diffusion().loglik(pd.DataFrame({"rt": [2], "choice": np.nan})), "both empty"),
        (lambda: Diffusion(nondecision_range=-0.1), "nondecision_range is -0.1"),
        (lambda: Diffusion(deadline=0), "deadline is 0"),
        (lambda: Diffusion(drift=[1, 2]).simulate(3, np.random.default_rng(0)), "for 3 trials"),
        (lambda: Diffusion().simulate(10, 1), "Pass a generator"),
        (lambda: Diffusion().simulate(10**10, np.random.default_rng(0)), "whole number"),
        (lambda: Diffusion(lapse=0.1).paths(1, np.random.default_rng(0)), "has no path"),
        (lambda: Diffusion().paths(1, np.random.default_rng(0), dt=0), "dt is 0"),
        (lambda: Diffusion().paths(1, np.random.default_rng(0), dt=1e-9), "Raise dt"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
