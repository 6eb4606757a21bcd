"""The forward and Viterbi passes of a hidden chain.

States are the first axis of every array, and sequences the last. `codes` holds the responses,
with shape (steps, sequences).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from psylab.model import Array

# The logarithm of the smallest belief that the scaled pass may hold; doubles end near -708.
MIN_LOG_BELIEF = -680
# Products of steps are used above this probability, and up to these numbers of matrix elements.
MIN_PROBABILITY = 1e-50
MAX_STEP_SIZE = 1000
MAX_TOTAL_SIZE = 40_000_000


def forward_step(expected: Array, likelihood: Array, transitions: Array) -> tuple[Array, ...]:
    """Weigh the expected states by one response, then look one step ahead."""
    joint = expected * likelihood
    evidence = joint.sum(axis=0)
    belief = joint / np.maximum(evidence, 1e-308)  # An impossible response leaves zeros.
    return belief, evidence, transitions.T @ belief


def iterate_forward(
    start: Array, transitions: Array, responses: Array, codes: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield each step's belief, (states, sequences), and the log-probability of its response."""
    first, move, response = (np.log(p[p > 0].min()) for p in (start, transitions, responses))
    if transitions.all() or first + len(codes) * (move + response) > MIN_LOG_BELIEF:
        expected = start[:, None]
        for step_codes in codes:
            likelihood = responses.take(step_codes, axis=1, mode="wrap")  # the fastest mode
            belief, evidence, expected = forward_step(expected, likelihood, transitions)
            yield belief, np.log(evidence)
        return
    # A state that no transition replenishes could underflow and later be needed: use logarithms.
    expected, moves, log_responses = np.log(start)[:, None], np.log(transitions), np.log(responses)
    for step_codes in codes:
        joint = expected + log_responses.take(step_codes, axis=1)
        evidence = np.logaddexp.reduce(joint)
        belief = joint - np.where(evidence > -np.inf, evidence, 0)
        expected = np.logaddexp.reduce(belief[:, None] + moves[..., None])
        yield np.exp(belief), evidence


def compute_loglik(start: Array, transitions: Array, responses: Array, codes: Array) -> Array:
    """Return the log-probability of each sequence.

    A step is a matrix, so neighboring steps can be multiplied in pairs, and equal pairs only once.
    For a few long sequences, that is far faster than a loop over the steps.
    """
    state_count, sequence_count = len(start), codes.shape[1]
    # With smaller probabilities, a row of a product could underflow and later be needed.
    is_safe = min(transitions.min(), responses[responses > 0].min()) > MIN_PROBABILITY
    step_size = sequence_count * state_count**2
    if not is_safe or step_size > min(MAX_STEP_SIZE, MAX_TOTAL_SIZE / len(codes)):
        steps = iterate_forward(start, transitions, responses, codes)
        return np.asarray(sum(evidence for _, evidence in steps))
    codes = codes.astype(np.intp)
    matrices, log_scales = responses.T[:, :, None] * transitions, np.zeros(responses.shape[1])
    while len(codes) > 1:
        if len(codes) % 2:
            codes = np.vstack([codes, np.full(sequence_count, len(matrices))])
            matrices = np.vstack([matrices, np.eye(state_count)[None]])
            log_scales = np.append(log_scales, 0)
        pair_codes, pairs = pd.factorize((codes[::2] * len(matrices) + codes[1::2]).ravel())
        first, second = np.divmod(pairs, len(matrices))
        codes, matrices = pair_codes.reshape(-1, sequence_count), matrices[first] @ matrices[second]
        scales = matrices.sum(axis=(1, 2))
        matrices /= np.where(scales > 0, scales, 1)[:, None, None]
        log_scales = log_scales[first] + log_scales[second] + np.log(scales)
    return np.log(matrices[codes[0]].sum(axis=2) @ start) + log_scales[codes[0]]


def find_best_paths(start: Array, transitions: Array, responses: Array, codes: Array) -> Array:
    """Return the most probable states, with the shape of `codes`, by Viterbi's algorithm."""
    moves, log_responses = np.log(transitions)[..., None], np.log(responses)
    predecessors = np.empty((len(codes), len(start), codes.shape[1]), dtype=np.int16)
    scores = np.log(start)[:, None] + log_responses.take(codes[0], axis=1)
    for step in range(1, len(codes)):
        routes = scores[:, None] + moves
        predecessors[step] = routes.argmax(axis=0)
        scores = routes.max(axis=0) + log_responses.take(codes[step], axis=1)
    paths, sequences = np.empty(codes.shape, dtype=int), np.arange(codes.shape[1])
    paths[-1] = scores.argmax(axis=0)
    for step in range(len(codes) - 1, 0, -1):
        paths[step - 1] = predecessors[step, paths[step], sequences]
    return paths
