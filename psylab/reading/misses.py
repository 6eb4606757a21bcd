"""Tell missed trials from other rows without a response, by comparison with the answered trials.

Each cue adds its weight to a row's score: a row is a miss from MISS_SCORE up, is no trial from
OTHER_SCORE down, and is undecided in between. A column's name can only count for a miss.
"""

import collections
import re
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from psylab.tables import Table
from psylab.tables.cells import factorize_cells, get_filled_mask

MISS_SCORE, OTHER_SCORE = 0, -4
# Fewer answered trials do not show that a column counts, or which values it can take.
MIN_TRIALS_FOR_COUNTER, MIN_TRIALS_FOR_VALUES = 4, 10
MAX_SAMPLE_ROWS = 1000
INSTRUCTION = re.compile(r"\b(press|welcome|instructions?|continue|thanks?)\b.* ", re.I | re.S)
SCREEN_LABEL = re.compile(
    r"(<[^>]*>)*(\+|(instr|intro|fixat)\w*|(welcome|fix|break|pause|rest|feedback|iti|end|skipped)"
    r"([ _-]?\d*|_\w+))(<[^>]*>)*",
    re.IGNORECASE,
)
# At most 40 characters, because instructions also speak of being too slow.
MISS_LABEL = re.compile(
    r"^(?=.{,40}$).*\b(timed?.?out|miss(ed)?|slow|late|early|no.?resp\w*)\b", re.IGNORECASE
)
# A miss may leave such a column empty, or give it a value of its own, wherever it stands.
OUTCOME_NAME = re.compile(
    r"(?<![a-z])(rt|acc|keys?|won|win|gain|loss)(?![a-z])|resp|react|latency|choice|chose|button"
    r"|corr|accura|error|reward|outcome|feedback|points|pay|score|confiden|rating|duration",
    re.IGNORECASE,
)
RESEMBLANCES = ("varying", "design", "zero", "continues")

# For each cue, a mask of shape (candidates, columns).
Cues = collections.defaultdict[str, np.ndarray]


class RowIndices(NamedTuple):
    """`neighbors` has the participant's answered row before and after each candidate, or -1."""

    answered: np.ndarray
    candidates: np.ndarray
    neighbors: np.ndarray


def find_misses(
    table: Table,
    design: pd.DataFrame,
    answered: np.ndarray,
    candidates: np.ndarray,
    roles: dict[str, str],
    where_labels: Collection[str],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the masks of missed and undecided `candidates`, and the column that each differs in.

    `design` holds the columns of `table` other than the response. A value that `where` has
    accepted, in one of `where_labels`, is no difference.
    """
    groups = np.zeros(len(design), dtype=int)
    if table.segments is not None:
        groups = table.segments[design.index].to_numpy()
    if (label := roles.get("participant")) in design:
        has_participant = get_filled_mask(design[label], {""})
        if has_participant[answered].all():
            groups, candidates = factorize_cells(design[label])[0], candidates & has_participant
            design = design.drop(columns=label)
    # A column without a name holds the row numbers that R and pandas write.
    named = table.cells.columns[[bool(name.strip()) for name in table.header]]
    design = design[design.columns.intersection(named)]
    # A column before the choice more often describes the stimulus than the response.
    is_leading = design.columns.isin(named[: named.get_loc(roles["choice"])])

    missed, undecided = candidates.copy(), np.zeros(len(design), dtype=bool)
    labels = np.empty(len(design), dtype=object)
    if not answered.any():
        for label in design.columns[is_leading] if is_leading.any() else design:
            missed &= get_filled_mask(design[label])
    # In a survey, each participant has one row, which is that participant's trial.
    elif candidates.any() and np.bincount(groups).max() > 1:
        rows = _locate_rows(np.flatnonzero(answered), np.flatnonzero(candidates), groups)
        cues = Cues(lambda: np.zeros((candidates.sum(), len(design.columns)), dtype=bool))
        for index, (label, column) in enumerate(design.items()):
            for name, mask in _compare_column(column, rows).items():
                cues[name][:, index] = mask & (label not in where_labels or name in RESEMBLANCES)
            if OUTCOME_NAME.search(label):
                cues["lacks"][:, index] = cues["novel"][:, index] = False
        missed[candidates], undecided[candidates] = _weigh_cues(cues, rows, is_leading)
        differences = np.c_[cues["lacks"] | cues["foreign"] | cues["novel"], undecided[candidates]]
        labels[candidates] = np.append(design.columns, roles["choice"])[differences.argmax(axis=1)]
    return missed, undecided, labels


def _locate_rows(answered: np.ndarray, candidates: np.ndarray, groups: np.ndarray) -> RowIndices:
    gaps = np.searchsorted(answered, candidates)
    neighbors = np.r_[-1, answered, -1][np.stack([gaps, gaps + 1])]
    neighbors[groups[neighbors] != groups[candidates]] = -1
    return RowIndices(answered, candidates, neighbors)


def _weigh_cues(
    cues: Cues, rows: RowIndices, is_leading: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of missed and of undecided candidates."""

    def has_cue(name: str, columns: np.ndarray | bool = True) -> np.ndarray:
        return (cues[name] & columns).any(axis=1)

    # Rows that differ from the trials in the same cells are of one kind.
    pattern = np.hstack([cues["lacks"], cues["foreign"], cues["novel"]])
    keys = [np.zeros(len(pattern)), *np.packbits(pattern, axis=1).T]
    is_between = pd.Series((rows.neighbors >= 0).all(axis=0)).groupby(keys).transform("any")
    accompanies = _get_companion_mask(rows, keys)

    lacks_leading, novel_leading = has_cue("lacks", is_leading), has_cue("novel", is_leading)
    # After the choice, a 0 may only be a default, such as `correct` on every row.
    has_design = has_cue("design", is_leading | ~cues["zero"]) & ~(lacks_leading & novel_leading)
    is_suspect = has_cue("foreign") | lacks_leading | novel_leading
    is_other_task = cues["foreign"].sum(axis=1) > 1  # Such as a rating and its time
    weighted_cues = [
        (2, has_design),
        (1, has_cue("continues")),
        (-1, ~has_cue("varying")),
        (-1, has_cue("foreign") | (has_cue("novel") & ~novel_leading)),
        (-2, lacks_leading | novel_leading),
        (-2, has_cue("stalls") & ~has_cue("continues")),
        (-2, ~is_between.to_numpy() & is_suspect & (is_other_task | ~has_design)),
        (-1, is_other_task),
        (-4, has_cue("lacks_counter")),
    ]
    scores = sum(weight * mask for weight, mask in weighted_cues)

    is_other = has_cue("screen_label") | (accompanies & (has_cue("foreign") | has_cue("novel")))
    is_other = (is_other | (scores <= OTHER_SCORE)) & ~has_cue("miss_label")
    missed = ((scores >= MISS_SCORE) & ~is_other_task) | ~pattern.any(axis=1)
    missed |= has_cue("miss_label") & (scores > OTHER_SCORE) & ~has_cue("stalls")
    missed &= ~is_other & ~accompanies
    if missed.any():  # The misses show which columns do not depend on the response.
        is_other |= ~has_design & has_cue("lacks", ~cues["lacks"][missed].any(axis=0))
    return missed, ~missed & ~is_other


def _get_companion_mask(rows: RowIndices, keys: list[np.ndarray]) -> np.ndarray:
    """Return the mask of candidates whose kind accompanies every trial, as a fixation cross does.

    Frequent misses also fill most gaps between answered trials, but in irregular numbers.
    """
    gaps = pd.Series(rows.neighbors.sum(axis=0))
    gap_counts = gaps.groupby(keys).transform("nunique")
    sizes = gaps.groupby([*keys, gaps]).transform("size")
    regular_shares = (sizes == sizes.groupby(keys).transform("min")).groupby(keys).transform("mean")
    is_everywhere = gap_counts >= max(0.9 * len(rows.answered), MIN_TRIALS_FOR_VALUES)
    return (is_everywhere & (regular_shares > 0.3)).to_numpy()


def _compare_column(column: pd.Series, rows: RowIndices) -> dict[str, np.ndarray]:
    """Return the mask of the candidates that show each cue in `column`.

    lacks, foreign: the cell is empty though all trials fill it, or filled though none does.
    novel: it holds a value that trials do not take, such as a screen_label or a miss_label.
    varying: it is filled, and differs between trials. design: nor is it novel, a clock or a count.
    continues, stalls, lacks_counter: it fills a gap in a counter, does not, or is empty.
    """
    answered, candidates, neighbors = rows
    if is_numeric := column.dtype.kind in "iuf":
        codes, values = pd.factorize(column.to_numpy(float), use_na_sentinel=False)
    else:
        codes, texts = factorize_cells(column)
        values = np.array(texts, dtype=object)
    numbers, filled = pd.to_numeric(values, errors="coerce").astype(float), get_filled_mask(column)
    is_filled, own_codes = filled[candidates], codes[candidates]
    counts = np.bincount(codes[answered], minlength=len(numbers))
    is_unseen = is_filled & (counts[own_codes] == 0)

    def match_unseen(search: Callable[[str], object]) -> np.ndarray:
        unseen_codes = np.unique(own_codes[is_unseen & (not is_numeric)])
        return np.isin(own_codes, [code for code in unseen_codes if search(values[code])])

    is_instruction = match_unseen(
        lambda text: INSTRUCTION.search(text) or SCREEN_LABEL.fullmatch(text)
    )
    cues = {"miss_label": match_unseen(MISS_LABEL.search), "screen_label": is_instruction}
    if not filled[answered].any():
        return cues | {"foreign": is_filled}
    if not filled[answered].all():
        return {}

    cues["novel"] = is_instruction
    if len(answered) >= MIN_TRIALS_FOR_VALUES:
        # The share of values seen once estimates the probability of an unseen one (Good-Turing).
        is_closed = (counts == 1).sum() < 0.05 * len(answered)
        is_repeated = np.isnan(numbers[own_codes]) & (np.bincount(own_codes)[own_codes] > 2)
        is_label = is_unseen & (is_closed | is_repeated)
        # Among stimuli that never repeat, "break" may be one more stimulus.
        cues |= {"novel": is_label | is_instruction, "screen_label": is_label & is_instruction}

    sample = codes[answered[:MAX_SAMPLE_ROWS]]
    ordered = values[sample] if np.isnan(numbers[sample]).any() else numbers[sample]
    change_count = (sample[1:] != sample[:-1]).sum()
    is_clock = (ordered[1:] > ordered[:-1]).sum() >= 0.75 * change_count
    is_varying = change_count > 0.2 * (len(sample) - 1)
    steps = np.diff(numbers[codes[filled][: 10 * MAX_SAMPLE_ROWS]])
    is_counter = change_count >= 0.95 * (len(sample) - 1)
    is_counter &= (steps == 1).sum() > 0.7 * np.count_nonzero(steps)
    cues |= {
        "lacks": ~is_filled,
        "zero": numbers[own_codes] == 0,
        "varying": is_filled & (is_varying or is_counter),
        "design": is_filled & ~cues["novel"] & (is_varying and not is_clock and not is_counter),
    }
    if is_counter:
        own_numbers = numbers[own_codes]
        before, after = np.where(neighbors < 0, np.nan, numbers[codes[neighbors]])
        # At a restart of the counter, or beside only one trial, either side is enough.
        is_above, is_below = own_numbers > before, own_numbers < after
        cues["continues"] = np.where(before < after, is_above & is_below, is_above | is_below)
        if len(answered) >= MIN_TRIALS_FOR_COUNTER:
            cues["stalls"] = is_filled & ~cues["continues"] & (neighbors >= 0).any(axis=0)
            cues["lacks_counter"] = ~is_filled
    return cues
