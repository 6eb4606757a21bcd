"""Hidden chains against hmmlearn, and against a sum over every path."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from psylab.markov import HiddenChain

PEER = json.loads((Path(__file__).parents[1] / "fixtures" / "hidden_chain.json").read_text())
MODEL = HiddenChain(PEER["start"], PEER["transitions"], PEER["responses"])
STUCK = HiddenChain([0.5, 0.5], np.eye(2), [[0.8, 0.2, 0], [0.2, 0.7, 0.1]])


def parse_digits(rows):
    return np.array([list(map(int, row)) for row in rows])


@np.errstate(divide="ignore")
def compute_path_logprob(model, paths, sequence):
    moves = np.log(model.transitions[paths[..., :-1], paths[..., 1:]]).sum(axis=-1)
    responses = np.log(model.responses[paths, sequence]).sum(axis=-1)
    return np.log(model.start[paths[..., 0]]) + moves + responses


def make_random_model(rng, size):
    def table(rows, columns):
        weights = rng.random((rows, columns)) * (rng.random((rows, columns)) < 0.7)
        weights[np.arange(rows), rng.integers(columns, size=rows)] += 0.1
        return weights / weights.sum(axis=1, keepdims=True)

    return HiddenChain(table(1, size)[0], table(size, size), table(size, 3))


@pytest.mark.parametrize("copies", [1, 100], ids=["few", "many"])
def test_agrees_with_hmmlearn(copies):
    sequences = np.tile(parse_digits(PEER["sequences"]), (copies, 1))
    assert MODEL.loglik(sequences)[-4:] == pytest.approx(PEER["loglik"], abs=1e-10)
    assert MODEL.filter(sequences)[-4:, -1] == pytest.approx(np.array(PEER["last_belief"]))
    assert (MODEL.decode(sequences)[-4:] == parse_digits(PEER["paths"])).all()


@pytest.mark.slow
def test_agrees_with_hmmlearn_over_100_000_steps():
    steps = np.arange(100_000)
    sequence = (steps**2 // 7 + steps // 11) % 4
    assert MODEL.loglik(sequence) == pytest.approx(PEER["long_loglik"], rel=1e-12)
    assert MODEL.filter(sequence)[-1] == pytest.approx(PEER["long_last_belief"], abs=1e-10)
    best = compute_path_logprob(MODEL, MODEL.decode(sequence), sequence)
    assert best == pytest.approx(PEER["long_best_path_logprob"], rel=1e-11)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 3), st.integers(1, 6), st.integers(0, 10**6))
def test_agrees_with_enumeration(size, steps, seed):
    rng = np.random.default_rng(seed)
    model = make_random_model(rng, size)
    [sequence] = model.simulate(steps, rng)[1]
    paths = np.array(list(itertools.product(range(size), repeat=steps)))
    weights = np.exp(compute_path_logprob(model, paths, sequence))
    assert np.exp(model.loglik(sequence)) == pytest.approx(weights.sum())
    last = np.bincount(paths[:, -1], weights) / weights.sum()
    assert model.filter(sequence)[-1] == pytest.approx(last)
    best = compute_path_logprob(model, model.decode(sequence), sequence)
    assert np.exp(best) == pytest.approx(weights.max())


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(2, 4), st.integers(22, 90), st.integers(0, 10**6))
def test_a_sequence_scores_the_same_alone_and_in_a_batch(size, steps, seed):
    rng = np.random.default_rng(seed)
    model = make_random_model(rng, size)
    _, batch = model.simulate(steps, rng, runs=500)
    assert model.loglik(batch[:2]) == pytest.approx(model.loglik(batch)[:2])
    assert model.filter(batch[:2]) == pytest.approx(model.filter(batch)[:2])
    alone, together = model.decode(batch[:2]), model.decode(batch)[:2]
    scores = [compute_path_logprob(model, paths, batch[:2]) for paths in (alone, together)]
    assert scores[0] == pytest.approx(scores[1])


@pytest.mark.parametrize("steps", [1, 2, 7, 300])
def test_products_of_steps_equal_the_forward_pass(steps):
    sequences = MODEL.simulate(steps, np.random.default_rng(0), runs=2000)[1]
    # So many sequences go through the forward pass.
    np.testing.assert_allclose(MODEL.loglik(sequences[:5]), MODEL.loglik(sequences)[:5], rtol=1e-12)


def test_a_response_that_no_state_gives_is_impossible():
    model = HiddenChain([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.8, 0.2, 0], [0.3, 0.7, 0]])
    assert np.isneginf(model.loglik([[0, 1, 2, 1], [0, 1, 1, 1]])).tolist() == [True, False]


def test_a_state_that_was_all_but_ruled_out_can_come_back():
    sequence = [0] * 4_999 + [2]
    assert STUCK.loglik(sequence) == pytest.approx(np.log(0.5 * 0.1) + 4_999 * np.log(0.2))
    assert STUCK.filter(sequence)[-2:] == pytest.approx(np.eye(2))
    assert STUCK.decode(sequence).all()


def test_simulated_sequences_are_as_frequent_as_their_likelihood_says():
    _, responses = MODEL.simulate(2, np.random.default_rng(1), runs=50_000)
    shares = np.bincount(responses @ [4, 1]) / 50_000
    every = list(itertools.product(range(4), repeat=2))
    assert shares == pytest.approx(np.exp(MODEL.loglik(every)), abs=0.01)


def test_impossible_sequences():
    model = HiddenChain(0, np.eye(2), np.eye(2))
    sequences = [[0] * 60, [0] * 45 + [1] * 15]
    assert model.loglik(sequences).tolist() == [0, -np.inf]
    for method in (model.filter, model.decode):
        with pytest.raises(ValueError, match="Response 45 of sequence 1"):
            method(sequences)


def test_responses_by_name_or_position():
    model = HiddenChain(MODEL.start, MODEL.transitions, MODEL.responses, response_names="abcd")
    for sequence in (["d", "a"], [3, 0], [3.0, 0.0]):
        assert model.loglik(sequence) == MODEL.loglik([3, 0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MODEL.loglik([[0, 4]]), "no response 4"),
        (lambda: MODEL.loglik([[0, -1]]), "no response -1"),
        (lambda: MODEL.loglik([[0, 0.5]]), "no response 0.5"),
        (lambda: MODEL.loglik([[0, np.nan]]), "no response nan"),
        (lambda: MODEL.loglik([[0, 1], [0]]), "differ in length"),
        (lambda: MODEL.loglik([]), "shape"),
        (lambda: HiddenChain(0, np.eye(2), [[1, 0]]), "responses has 1 rows"),
        (lambda: HiddenChain(0, np.eye(2), [[1, 0], [0.5, 0.6]]), "responses, row 1 sums to 1.1"),
        (lambda: HiddenChain([1, 0, 0], np.eye(2), np.eye(2)), "start has 3 entries"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
