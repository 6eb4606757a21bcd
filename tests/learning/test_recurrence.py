"""A linear rule is solved without a loop, any other rule is not, and both match the loop."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from psylab import parameter
from psylab.learning import trial_learner
from psylab.reinforcement import QLearner, TwoRateLearner, WinStayLoseShift


@dataclass(frozen=True)
class InPlaceLearner(QLearner):
    def update(self, values, chosen, reward):
        values += self.alpha * chosen * (reward - values)
        return values


@dataclass(frozen=True)
class RareCeilingLearner(QLearner):
    """Linear at 0 and at huge values, but not in a narrow band between."""

    def update(self, values, chosen, reward):
        values = super().update(values, chosen, reward)
        return np.where((values > 0.95) & (values < 1), 0.95, values)


@dataclass(frozen=True)
class CoupledLearner(QLearner):
    decay: float = parameter(0.1, (0, 1))

    def update(self, values, chosen, reward):
        values = super().update(values, chosen, reward)
        return values + self.decay * (values[..., ::-1] - values)


@dataclass(frozen=True)
class GuardedLearner(QLearner):
    def update(self, values, chosen, reward):
        if np.abs(values).max() > 1e9:
            raise OverflowError("values diverged")
        return super().update(values, chosen, reward)


LINEAR = [QLearner, InPlaceLearner]
NONLINEAR = [RareCeilingLearner, CoupledLearner, GuardedLearner]


def simulate_table(seed, scale=1):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"participant": rng.integers(0, 3, 150), "state": rng.integers(0, 2, 150)})
    table["choice"] = np.where(rng.random(150) < 0.1, np.nan, rng.integers(0, 2, 150))
    return table.assign(reward=scale * (rng.random(150) < 0.8))


def compute_with_loop(model, table):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trial_learner, "MAX_SOLVED_MEMORY_SIZE", 0)
        return model.loglik(table)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from(LINEAR + NONLINEAR), st.integers(0, 1000), st.sampled_from([1e-6, 1, 1e6]))
def test_loglik_equals_that_of_the_loop(learner, seed, scale):
    table, rng = simulate_table(seed, scale), np.random.default_rng(seed)
    alpha = rng.random((2, 2))[:, table.state]
    model = learner(alpha=alpha, beta=3 / scale, initial=scale * table.state.to_numpy() / 2)
    assert_allclose(model.loglik(table), compute_with_loop(model, table), atol=1e-11)


@pytest.mark.parametrize(
    ("model", "is_linear"),
    [
        *[(learner(alpha=0.9), learner in LINEAR) for learner in LINEAR + NONLINEAR],
        (WinStayLoseShift(0.7, 0.1), True),
        (TwoRateLearner(0.5, 0.1, initial=-1), False),
    ],
)
def test_only_a_linear_rule_is_solved(model, is_linear):
    table = simulate_table(0).assign(reward=np.random.default_rng(0).uniform(0.5, 1.1, 150))
    history = model.prepare(table)
    sequences = history.arrange(history.participant_rows)
    model.score_sequences(sequences, np.arange(3))
    assert sequences.may_be_linear == is_linear
