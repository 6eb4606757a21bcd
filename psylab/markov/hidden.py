"""A Markov chain that is seen only through its responses."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from psylab.errors import require_count, unknown_name
from psylab.markov import tables
from psylab.markov.chain import MAX_DRAWS, Chain
from psylab.markov.passes import compute_loglik, find_best_paths, iterate_forward
from psylab.model import Array

MAX_CELLS = 100_000_000


class HiddenChain:
    """A chain whose state i gives response k with probability `responses[i][k]`.

    `start` is the state, or the probability of each, at the first response. `sequences` is a table
    with a row of responses for each sequence, or a single sequence. A response is its column in
    `responses`, counted from 0, or its name in `response_names`. One call takes up to 100 million
    responses times states.

    >>> mood = HiddenChain([0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]], [[0.8, 0.2], [0.2, 0.8]])
    >>> mood.loglik([[0, 0, 0], [0, 1, 0]]).round(3)
    array([-1.488, -2.503])
    >>> mood.filter([0, 1]).round(2)
    array([[0.8 , 0.2 ],
           [0.42, 0.58]])
    >>> mood.decode([0, 0, 1, 0, 0])
    array([0, 0, 0, 0, 0])
    """

    def __init__(
        self,
        start: ArrayLike,
        transitions: ArrayLike,
        responses: ArrayLike,
        states: Iterable[Hashable] | None = None,
        response_names: Iterable[Hashable] | None = None,
    ) -> None:
        self.chain = Chain(transitions, states)
        self.states, self.transitions = self.chain.states, self.chain.matrix
        self.start = self.chain.after(start, 0)
        if isinstance(responses, pd.DataFrame):
            response_names = responses.columns if response_names is None else response_names
            if set(responses.index) == set(self.states):
                responses = responses.loc[list(self.states)]
        rows = tables.split_rows("responses", responses)
        if len(rows) != len(self.states):
            raise ValueError(
                f"responses has {len(rows)} rows. Give one for each of the {len(self.states)} "
                "states, with a column for each response."
            )
        self.response_names = tables.validate_names("response_names", response_names, len(rows[0]))
        why = "Give every state a probability for each response."
        self.responses = tables.validate_probability_table(
            "responses", rows, self.states, len(rows[0]), why
        )

    def simulate(self, steps: int, rng: np.random.Generator, runs: int = 1) -> tuple[Array, Array]:
        """The hidden states and the responses, as positions, each shaped (runs, steps)."""
        require_count("steps", steps, MAX_DRAWS)
        states = self.chain.simulate(self.start, steps - 1, rng, runs)
        uniform, responses = rng.random(states.shape), np.empty_like(states)
        for state, totals in enumerate(tables.compute_cumulative_probabilities(self.responses)):
            is_state = states == state
            responses[is_state] = np.searchsorted(totals, uniform[is_state], side="right")
        return states, responses

    @np.errstate(divide="ignore")
    def loglik(self, sequences: ArrayLike) -> Array:
        """The log-probability of each sequence, summed over all paths; -inf if impossible."""
        codes, shape = self._read_sequences(sequences)
        logs = compute_loglik(self.start, self.transitions, self.responses, codes)
        return logs.reshape(shape[:-1])[()]

    @np.errstate(divide="ignore", invalid="ignore")
    def filter(self, sequences: ArrayLike) -> Array:
        """The probability of each state (the last axis), given the responses up to each step."""
        codes, shape = self._read_sequences(sequences)
        steps = iterate_forward(self.start, self.transitions, self.responses, codes)
        beliefs = np.array([belief for belief, _ in steps]).transpose(2, 0, 1)
        if not (is_possible := beliefs.any(axis=2)).all():
            row, step = np.argwhere(~is_possible)[0]
            raise ValueError(
                f"Response {step} of sequence {row} (both counted from 0) is impossible under "
                "this chain. Check the coding, or give the responses some noise."
            )
        return beliefs.reshape(*shape, -1)

    @np.errstate(divide="ignore")
    def decode(self, sequences: ArrayLike) -> Array:
        """The most probable path of states, given each whole sequence (Viterbi's algorithm)."""
        if np.isneginf(self.loglik(sequences)).any():
            self.filter(sequences)  # Raises, naming the impossible response.
        codes, shape = self._read_sequences(sequences)
        return find_best_paths(self.start, self.transitions, self.responses, codes).T.reshape(shape)

    def _read_sequences(self, sequences: ArrayLike) -> tuple[Array, tuple[int, ...]]:
        """Return the responses' indices, (steps, sequences), and the shape of `sequences`."""
        try:
            observed = np.asarray(sequences)
        except ValueError:
            raise ValueError("The sequences differ in length. Pass them one at a time.") from None
        if observed.ndim not in (1, 2) or not observed.size:
            raise ValueError(
                f"sequences has shape {observed.shape}. Give a list of responses, or a table with "
                "one such list in each row."
            )
        require_count("The number of responses", observed.size, MAX_CELLS // len(self.states))
        codes = self._encode_responses(observed).reshape(-1, observed.shape[-1])
        return np.ascontiguousarray(codes.T), observed.shape

    def _encode_responses(self, observed: Array) -> Array:
        names = self.response_names
        if observed.dtype.kind in "biuf" and all(isinstance(name, str) for name in names):
            names = tuple(range(len(names)))
        numbered = observed.dtype.kind in "biu" and names == tuple(range(len(names)))
        if numbered and observed.min() >= 0 and observed.max() < len(names):
            return observed
        codes = pd.Index(names).get_indexer(observed.ravel())
        if codes.min() < 0:
            raise unknown_name("response", observed.item(int(codes.argmin())), names)
        return codes
