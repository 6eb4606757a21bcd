"""Which rows without a response are missed trials, whatever the columns are called."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import psylab

ROLES = ("participant", "choice", "rt")
DESIGNS = [(), ("trial",), ("word",), ("level",), ("onset",), ("trial", "level", "onset")]
OUTCOMES = [(), ("gewinn",), ("side_clicked", "mouse.x", "force"), ("gewinn", "status"), ("late",)]
SCREENS = [(), ("intro",), ("break",), ("fixation",), ("intro", "break", "fixation")]


def simulate_log(seed, design, outcomes, screens, is_labelled=False, miss_rate=0.15):
    """Return two participants' rows, and the kind of each: answered, missed or a screen."""
    rng = np.random.default_rng(seed)
    rows = []
    for participant in ("ann", "bo"):
        for trial in range(1, 31):
            is_due = {"intro": trial == 1, "break": trial == 16, "fixation": True}
            rows += [{"participant": participant, "kind": kind} for kind in screens if is_due[kind]]
            row = {"participant": participant, "trial": trial, "word": f"w{rng.integers(10**6)}"}
            row["level"] = rng.choice(["easy", "hard"])
            if rng.random() < miss_rate:
                row |= {"kind": "missed", "status": "verpasst", "late": 1}
            else:
                choice = rng.integers(2)
                row |= {"kind": "answered", "choice": choice, "rt": rng.uniform(0.3, 1)}
                row |= {"gewinn": rng.integers(2), "side_clicked": "LR"[choice], "status": "ok"}
                row |= {"mouse.x": rng.normal(), "force": rng.integers(100)}
            rows.append(row)
    log = pd.DataFrame(rows)
    log["onset"] = rng.uniform(1, 3, len(log)).cumsum()
    log["screen"] = log["kind"].replace({"answered": "aufgabe", "missed": "aufgabe"})
    log["screen"] = log["screen"].replace({"intro": "hallo", "break": "ruhe", "fixation": "kreuz"})
    labels = ["screen"] if is_labelled else []
    return log.reindex(columns=["participant", *labels, *design, "choice", "rt", *outcomes]), log[
        "kind"
    ]


def read_kinds(path, log, na_rep="", **options):
    log.to_csv(path, index=False, na_rep=na_rep)
    trials = psylab.read_trials(path, quiet=True, **options)
    return np.where(trials["choice"].isna(), "missed", "answered").tolist()


def get_trial_kinds(kinds):
    return kinds[kinds.isin(["answered", "missed"])].tolist()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 1000),
    layout=st.tuples(*map(st.sampled_from, (DESIGNS, OUTCOMES, SCREENS)), st.booleans()),
    na_rep=st.sampled_from(["", "NA"]),
    names=st.lists(
        st.sampled_from(["condition", "stimulus", "cue", "block", "item"])
        | st.from_regex(r"x[a-zä_.]{1,8}", fullmatch=True),
        min_size=7,
        max_size=7,
        unique=True,
    ),
)
def test_renaming_columns_changes_neither_trials_nor_misses(
    tmp_path_factory, seed, layout, na_rep, names
):
    design, _, screens, is_labelled = layout
    # Otherwise a screen's row is the very row that a miss would have.
    assume(is_labelled or not screens or set(design) - {"onset"})
    log, kinds = simulate_log(seed, *layout)
    renamed = log.rename(columns=dict(zip(log.columns.drop(list(ROLES)), names, strict=False)))
    results = []
    for saved in (log, renamed):
        try:
            results.append(read_kinds(tmp_path_factory.getbasetemp() / "log.csv", saved, na_rep))
        except ValueError as error:
            assert "where={" in str(error)
            results.append("refused")
    assert results[0] == results[1]
    assert results[0] in (get_trial_kinds(kinds), "refused")


@pytest.mark.parametrize("design", [("trial",), ("trial", "level", "onset")])
@pytest.mark.parametrize("outcomes", OUTCOMES)
@pytest.mark.parametrize("screens", SCREENS)
def test_a_table_with_a_trial_counter_is_not_refused(tmp_path, design, outcomes, screens):
    log, kinds = simulate_log(1, design, outcomes, screens)
    assert read_kinds(tmp_path / "log.csv", log) == get_trial_kinds(kinds)


@pytest.mark.parametrize("design", [(), ("trial",), ("level",), ("onset",)])
@pytest.mark.parametrize("name", ["correct", "key", "ACC", "points"])
def test_an_outcome_column_may_precede_the_choice(tmp_path, design, name):
    log, kinds = simulate_log(4, design, ("gewinn",), ())
    log.insert(1, name, log.pop("gewinn"))
    assert read_kinds(tmp_path / "log.csv", log) == kinds.tolist()


@pytest.mark.parametrize("design", [("word",), ("level",)])
@pytest.mark.parametrize("outcomes", OUTCOMES[:3])
def test_a_stimulus_identifies_a_miss_in_any_order_of_columns(tmp_path, design, outcomes):
    log, kinds = simulate_log(2, design, outcomes, ())
    for saved in (log, log.iloc[:, ::-1]):
        assert read_kinds(tmp_path / "log.csv", saved) == get_trial_kinds(kinds)


def test_frequent_misses_are_not_taken_for_fixation_crosses(tmp_path):
    parts = [simulate_log(seed, ("trial",), ("status",), (), miss_rate=0.9) for seed in range(5)]
    log, kinds = (pd.concat(frames, ignore_index=True) for frames in zip(*parts, strict=True))
    assert read_kinds(tmp_path / "log.csv", log) == kinds.tolist()


@pytest.mark.parametrize("na_rep", ["", "NA"])
@pytest.mark.parametrize("outcome", ["gewinn", "side_clicked", "status"])
def test_both_remedies_settle_an_undecided_row(tmp_path, outcome, na_rep):
    log, kinds = simulate_log(3, (), (outcome,), ())
    row = kinds.eq("missed").argmax() + 2
    with pytest.raises(ValueError, match=f"row {row}, column '{outcome}'") as error:
        read_kinds(path := tmp_path / "log.csv", log, na_rep)
    assert read_kinds(path, log, na_rep, missing=[""]) == kinds.tolist()
    where = eval(str(error.value).split("where=")[1].removesuffix("."))
    assert read_kinds(path, log, na_rep, where=where) == ["answered"] * kinds.eq("answered").sum()
