"""Look-alikes of each program's export, and files as they are joined, copied and resaved."""

import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import psylab
from psylab.trials import sort_choice_labels

TRIALS = "choice,rt\nleft,0.5\nright,0.75\nleft,0.6\n"


@pytest.fixture
def read(tmp_path):
    """Write one file, or a dictionary of files, and read it."""

    def read_files(files, **options):
        for name, content in (files if isinstance(files, dict) else {"p1.csv": files}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return psylab.read_trials(tmp_path, quiet=True, **options)

    return read_files


def get_counts(trials):
    return [trials.attrs["reading"][key] for key in ("trials", "missed", "not_trials", "excluded")]


def get_report(trials):
    return trials.attrs["reading"]["report"]


def get_choices(trials):
    return [None if np.isnan(choice) else choice for choice in trials["choice"]]


def save_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)
    return workbook


def make_screens(*screens):
    defaults = {"trial_type": "html-keyboard-response", "time_elapsed": 1}
    return {"p1.json": json.dumps([defaults | screen for screen in screens])}


def test_misses_are_kept_by_default(read):
    trials = read(TRIALS + "left,0\n")
    assert trials[["choice", "rt"]].isna().sum(axis=1).tolist() == [0, 0, 0, 2]
    assert read(TRIALS + "left,0\n", keep_missed=False)["choice"].tolist() == [0, 1, 0]


def test_files_are_joined_in_natural_order(read):
    files = {f"p0_block{n}.csv": f"participant,choice,block\np0,1,{n}\n" for n in range(1, 13)}
    trials = read(files)
    assert trials["block"].tolist() == list(range(1, 13))
    assert "Order of files: p0_block1.csv, p0_block2.csv, p0_block3.csv" in get_report(trials)


def test_each_jatos_line_is_a_participant(read):
    lines = [
        [{"answers": {"id": name}}, *({"key": {"name": key}, "rt": 0.5} for key in "fj")]
        for name in ("ann", "bo")
    ]
    files = {"results.txt": "\n".join(map(json.dumps, lines))}
    trials = read(files, choice="key.name")
    assert trials["participant"].tolist() == ["results/1"] * 2 + ["results/2"] * 2
    named = read(files, choice="key.name", participant="answers.id")
    assert named["participant"].tolist() == ["ann", "ann", "bo", "bo"]


def test_json_lines_with_nested_lists_are_rows(read):
    rows = [{"choice": choice, "mouse": [{"x": 1}, {"x": 2}]} for choice in (0, 1)]
    trials = read({"p1.jsonl": "\n".join(map(json.dumps, rows))})
    assert trials[["participant", "choice"]].to_numpy().tolist() == [["p1", 0], ["p1", 1]]


def test_jatos_archive(read):
    data = json.dumps([{"choice": 1}, {"choice": 0}])
    files = {f"study_result_{n}/comp-result_{n + 5}/data.txt": data for n in (2, 10)}
    trials = read(files | {"metadata.json": '{"data": [{"studyId": 1}]}'})
    assert trials["participant"].tolist() == ["study_result_2"] * 2 + ["study_result_10"] * 2
    assert "Not read (no column 'choice'): metadata.json" in get_report(trials)


def test_bids_names_give_participant_and_run(read):
    header = "onset\tresponse_time\tkey\n"
    files = {
        f"sub-0{person}/func/sub-0{person}_task-x_run-{run}_events.tsv": (
            f"{header}1\t0.5\tf\n2\tn/a\tn/a\n3\t0.6\tj\n"
        )
        for person in (1, 2)
        for run in (1, 2)
    }
    files["participants.tsv"] = "participant_id\tage\nsub-01\t20\n"
    trials = read(files, choice="key", rt="response_time")
    sizes = trials.groupby(["participant", "run"]).size().to_dict()
    assert sizes == {("sub-01", 1): 3, ("sub-01", 2): 3, ("sub-02", 1): 3, ("sub-02", 2): 3}
    assert get_counts(trials) == [8, 4, 0, 0]


@pytest.mark.parametrize(("tag", "column"), [({"task": "go"}, "task"), ({}, "stimulus")])
def test_jspsych_instructions_in_the_trial_plugin_require_where(read, tag, column):
    files = make_screens(
        {"stimulus": "Press any key to begin", "response": "f", "rt": 4000},
        {"stimulus": "<<<", "response": "f", "rt": 400} | tag,
        {"stimulus": ">>>", "response": "j", "rt": 500} | tag,
    )
    with pytest.raises(ValueError, match=f"where={{'{column}'") as error:
        read(files, choice="response", rt_unit="ms")
    suggestion = eval(str(error.value).split("where=")[1].removesuffix("."))
    assert read(files, choice="response", rt_unit="ms", where=suggestion)["rt"].tolist() == [
        0.4,
        0.5,
    ]


def test_jspsych_fixation_is_not_a_miss(read):
    silence = {"response": None, "rt": None}
    fixation = {"stimulus": "+"} | silence
    files = make_screens(
        *(fixation, {"stimulus": "<<<", "response": "f", "rt": 400, "correct": True}),
        *(fixation, {"stimulus": ">>>", "response": "j", "rt": 400, "correct": True}),
        *(fixation, {"stimulus": "<><", "correct": False} | silence),
    )
    for choice in ("response", "correct"):
        assert get_counts(read(files, choice=choice, rt_unit="ms")) == [2, 1, 3, 0]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        pytest.param(
            "id,word,choice,rt\n1,NA,NA,NA\n1,red,1,0.5\n1,red,NA,NA\n1,blue,0,0.6\n",
            {},
            [2, 1, 1, 0],
            id="R",
        ),
        pytest.param(
            "trial,choice,rt,reward,p_left\n1,1,0.5,1,0.25\n2,,,,0.25\n3,0,0.6,0,0.25\n",
            {},
            [2, 1, 0, 0],
            id="bandit",
        ),
        pytest.param(
            "response,correct,response_time\nz,1,500\nNone,0,2000\nm,0,600\n",
            {"choice": "correct", "rt": "response_time", "rt_unit": "ms"},
            [2, 1, 0, 0],
            id="OpenSesame",
        ),
        pytest.param(
            "word,k.keys,k.corr\nred,a,1\nred,None,0\nblue,b,0\n",
            {"choice": "k.corr"},
            [2, 1, 0, 0],
            id="PsychoPy",
        ),
        pytest.param(
            "Trial\tS.ACC\tS.RESP\n1\t1\tf\n2\t0\t\n3\t0\tj\n",
            {"choice": "S.ACC"},
            [2, 1, 0, 0],
            id="E-Prime",
        ),
        pytest.param(
            # On a timeout, lab.js writes neither `correctResponse` nor `correct`.
            "sender,sender_id,response,correctResponse,correct,ended_on,duration\n"
            "Fixation,0_0_0,,,,timeout,500\nStimulus,0_0_1,r,r,true,response,600\n"
            "Stimulus,0_1_1,,,,timeout,1500\nStimulus,0_2_1,g,r,false,response,700\n"
            "Stimulus,0_3_1,,,,skipped,\nLoop,0,,,,completion,9000\n",
            {"choice": "correct", "rt": "duration", "rt_unit": "ms"},
            [2, 1, 3, 0],
            id="lab.js",
        ),
        pytest.param(
            "Event Index,Trial Number,Zone Type,Reaction Time,Response,Attempt,Correct,Timed Out\n"
            "1,BEGIN TASK,,,,,0,\n2,1,fixation,250,,,0,\n3,1,response_keyboard,600,a,1,1,\n"
            "4,2,timelimit_screen,2000,,,0,1\n5,3,response_keyboard,700,b,1,0,\n"
            "6,3,timelimit_screen,300,,,0,\n7,END TASK,,9000,,,0,\nEND OF FILE\n",
            {"choice": "Correct", "rt": "Reaction Time", "rt_unit": "ms"}
            | {"where": {"Zone Type": ["response_keyboard", "timelimit_screen"]}},
            [2, 1, 1, 4],
            id="Gorilla",
        ),
        pytest.param(
            "Event.Index,Zone.Type,Correct,Timed.Out\n1,keys,1,NA\n2,keys,0,1\n3,keys,0,NA\n",
            {"choice": "Correct"},
            [2, 1, 0, 0],
            id="Gorilla through R",
        ),
        pytest.param(
            "onset\tgain\trespcat\tresponse_time\n0\t12\t1\t1.5\n4\t30\t-1\t0.000\n8\t9\t0\t1.2\n",
            {"choice": "respcat", "rt": "response_time"},
            [2, 1, 0, 0],
            id="BIDS with a time of 0",
        ),
        pytest.param(
            "Trial\tProcedure\tB.RESP\tB.RT\tS.ACC\tS.RESP\tS.RT\n1\tGo\t\t\t1\tf\t500\n"
            "2\tRate\t4\t900\t\t\t\n3\tGo\t\t\t0\t\t0\n4\tGo\t\t\t0\tj\t600\n",
            {"choice": "S.ACC", "rt": "S.RT", "rt_unit": "ms"},
            [2, 1, 1, 0],
            id="E-Prime with two procedures",
        ),
        pytest.param("choice,rt\n1,0.5\n,\n0,0.6\n,\n", {}, [2, 1, 1, 0], id="pandas"),
        pytest.param(
            'test "red ink" 1 500\ntest "red ink" 3 2000\ntest "blue ink" 2 600\n',
            {"column_names": ["block", "ink", "STATUS", "rt"], "choice": "status", "rt_unit": "ms"},
            [2, 1, 0, 0],
            id="PsyToolkit",
        ),
    ],
)
def test_each_programs_timeout_is_a_miss(read, content, options, expected):
    trials = read(content, **options)
    assert get_counts(trials) == expected
    assert get_choices(trials) == [1, None, 0]


def test_timeouts_that_where_excludes_are_reported(read):
    content = "Event Index,Zone Type,choice,Timed Out\n1,keys,1,\n2,timelimit_screen,0,1\n"
    assert "p1.csv: where= excludes 1 row that timed out" in get_report(
        read(content, where={"Zone Type": "keys"})
    )


@pytest.mark.parametrize("name", ["p1_1.csv", "p1 (1).csv", "Copy of p1.csv", "p1.xlsx"])
def test_a_copy_is_read_once(read, tmp_path, name):
    if name.endswith("xlsx"):
        rows = [["choice", "rt"], ["left", 0.5], ["right", 0.75], ["left", 0.6]]
        save_workbook(tmp_path / name, rows)
    else:
        (tmp_path / name).write_text(TRIALS)
    trials = read({"p1.csv": TRIALS, "p2.csv": TRIALS})
    assert trials["participant"].tolist() == ["p1"] * 3 + ["p2"] * 3
    assert trials.attrs["reading"]["skipped_files"] == {name: "repeats the trials of p1.csv"}


def test_an_unfinished_download_gives_way_to_the_complete_one(read):
    start = "participant,choice,rt\nann,1,0.5\n"
    trials = read({"run.csv": start, "run (1).csv": start + "ann,0,0.6\n"})
    assert trials["rt"].tolist() == [0.5, 0.6]


def test_a_merged_file_beside_its_parts_is_read_once(read):
    header = "participant,choice,rt\n"
    rows = {name: "".join(f"{name},{n % 2},0.{name}{n}\n" for n in range(10)) for name in "45"}
    files = {f"{name}.csv": header + rows[name] for name in rows}
    trials = read(files | {"all.csv": header + "".join(rows.values())})
    assert trials["participant"].tolist() == ["4"] * 10 + ["5"] * 10
    assert set(trials.attrs["reading"]["skipped_files"]) == set(files)


def test_a_column_has_one_type_in_all_files(read):
    header = "choice,item,ok\n"
    trials = read({"a.csv": header + "1,1,True\n0,,False\n", "b.csv": header + "1,1,True\n0,A,\n"})
    assert trials["item"].dropna().tolist() == ["1", "1", "A"]
    assert trials["ok"].dropna().tolist() == [1, 0, 1]


def test_an_id_of_stimuli_is_not_a_participant(read):
    assert read("id,choice\n1,1\n2,0\n1,0\n2,1\n")["id"].tolist() == [1, 2, 1, 2]


def test_blank_lines_are_not_misses(read):
    assert get_counts(read("choice,rt\n1,0.5\n\n0,0.6\n")) == [2, 0, 1, 0]


def test_a_file_without_responses_keeps_only_rows_with_a_stimulus(read):
    header = "word,choice,rt,gewinn,intro\n"
    trials = read({"a.csv": header + "red,1,0.5,1,\n", "b.csv": header + ",,,,go\nred,,,,\n"})
    assert get_counts(trials) == [1, 1, 1, 0]


def test_errors_at_the_deadline_are_reported(read):
    content = "choice,rt\n" + "".join(f"{n % 2},{0.4 + n / 50}\n" for n in range(40))
    assert "slowest" not in get_report(read(content))
    assert "3 slowest responses" in get_report(read(content + "0,2\n" * 3))
    assert get_counts(read(content + "0,2\n" * 3, missing=[2])) == [40, 3, 0, 0]


def test_gorillas_later_attempts_are_reported(read):
    content = "Event Index,choice,Attempt,Timed Out\n1,0,1,\n2,1,2,\n3,0,,1\n4,1,1,\n"
    assert "1 later attempt" in get_report(read(content))
    assert get_counts(read(content, where={"Attempt": [1, None]})) == [2, 1, 0, 1]


def test_two_versions_of_one_file_are_refused(read):
    with pytest.raises(ValueError, match=r"p1\.csv and p1\.txt hold different trials"):
        read({"p1.csv": TRIALS, "p1.txt": TRIALS.replace("0.5", "0.9")})


def test_every_file_in_a_directory_is_read_or_named(read, tmp_path):
    save_workbook(tmp_path / "p2.xlsm", [["choice", "rt"], ["left", 0.4]])
    files = {"p1.csv": TRIALS, "p3.xls": b"\xd0\xcf\0", "p4.csv": "intro.keys,date\nspace,1\n"}
    trials = read(files | {"p5.csv": "", "pilot/p0.csv": TRIALS})
    assert set(trials["participant"]) == {"p1", "p2"}
    skipped = trials.attrs["reading"]["skipped_files"]
    assert set(skipped) == {"p3.xls", "p4.csv", "p5.csv", "pilot"}
    assert all(name in get_report(trials) for name in skipped)


def test_a_damaged_file_in_a_directory_is_not_passed_over(read):
    with pytest.raises(ValueError, match=r"p2\.json.*not valid JSON"):
        read({"p1.csv": TRIALS, "p2.json": '[{"choice": "left"'})


def test_osweb(read):
    result = {"data": [{"response": "z"}, {"response": "m"}], "context": {"query": {"pid": "007"}}}
    trials = read(
        {"r.json": json.dumps(result)}, choice="response", participant="context.query.pid"
    )
    assert trials[["participant", "choice"]].to_numpy().tolist() == [["007", 1], ["007", 0]]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [(r'"say \"no\", twice"', 'say "no", twice'), ('"C:\\data\\"', "C:\\data\\")],
)
def test_backslashes_in_quoted_cells(read, cell, expected):
    trials = read(f'"text","choice"\n{cell},"1"\n"b","0"\n')
    assert trials[["text", "choice"]].to_numpy().tolist() == [[expected, 1], ["b", 0]]


@pytest.mark.parametrize("labels", [("right", "wrong"), ("hit", "miss"), ("Correct", "wrong")])
def test_a_named_accuracy_is_1_when_correct(read, labels):
    assert read("choice\n{0}\n{1}\n{0}\n".format(*labels))["choice"].tolist() == [1, 0, 1]


@pytest.mark.parametrize("states", [("1.1", "1.10"), ('"1,2"', '"1,20"'), ("01", "1")])
@pytest.mark.parametrize("column", ["state", "item"])
def test_labels_stay_text(read, column, states):
    content = f"choice,{column}\n1,{states[0]}\n0,{states[1]}\n"
    labels = [state.strip('"') for state in states]
    assert read(content)[column].tolist() == labels
    if labels[0] != "01":
        assert read(content, where={column: labels[1]})["choice"].tolist() == [0]


def test_a_repeated_header_is_not_a_trial(read):
    trials = read("participant,choice\na,1\n\ufeffParticipant,choice\nb,0\n")
    assert (trials["participant"].tolist(), get_counts(trials)) == (["a", "b"], [2, 0, 1, 0])


def test_qualtrics_header_rows(read):
    content = (
        "StartDate,ResponseId,Q1\nStart Date,Response ID,Which do you prefer?\n"
        '"{""ImportId"":""startDate""}","{""ImportId"":""_recordId""}","{""ImportId"":""QID1""}"\n'
        "2024-01-01,R_1,sooner\n2024-01-01,R_2,later\n"
    )
    trials = read(content, choice="Q1", participant="ResponseId")
    assert trials[["participant", "choice"]].to_numpy().tolist() == [["R_1", 1], ["R_2", 0]]
    assert get_counts(trials) == [2, 0, 2, 0]


@pytest.mark.parametrize("labels", ["Response ID,Progress,Which?", "ResponseID,Progress,Which?"])
def test_qualtrics_respondent_without_an_answer_is_a_miss(read, labels):
    rows = "".join(f"R_{n},100,{'ab'[n % 2]}\n" for n in range(12))
    trials = read(f"V1,Progress,Q1\n{labels}\n{rows}R_x,20,\n", choice="Q1", participant="V1")
    assert get_counts(trials) == [12, 1, 1, 0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("*** Header Start ***\nLevelName: Session\n".encode("utf-16"), {}, "E-DataAid"),
        ("choice\n1\n".encode("utf-16-le"), {}, "encoding='utf-16-le'"),
        ("test 1 500\ntest 2 600\n", {}, "column_names="),
        ("title\n" * 101 + TRIALS, {}, "At most 100 rows"),
        ("participant,choice\na,1\nchoice,participant\n0,b\n", {}, "Row 3 repeats the header"),
        ('choice,word\n1,"Come\n0,back\n1,to us\n0,soon"\n1,a\n', {}, "quotation mark in row 2"),
        ("participant,choice\n2.02611E+11,1\n2.02611E+11,0\n", {}, r"'2.02611E\+11'.*rounded"),
        ("participant,choice\nP01,1\np01,0\n", {}, "'P01' and 'p01'"),
        ("Subject,choice\n1,1\n2,0\n", {}, "participant='Subject'"),
        ("ID,choice\n1,1\n1,0\n2,0\n2,1\n", {}, "participant='ID'"),
        ("jatosStudyResultId,choice\n5,1\n6,0\n", {}, "participant='jatosStudyResultId'"),
        ("choice\n" + "f\nj\n" * 20 + "escape\n", {}, "row 42.*'escape' is rare"),
        ("choice\nleft\nright\nright.\n", {}, "row 4.*damaged 'right'"),
        ("isCorrect\nja\nnee\n", {"choice": "isCorrect"}, "nothing shows which is correct"),
        ("choice;reward\n1;50\n0;1.000\n1;0\n", {}, "row 3, column 'reward': '1.000'.*thousands"),
        ("choice\n" + "1\n2\n" * 20 + "0\n", {}, "row 42, column 'choice': '0' is rare"),
        ("choice\n" + "left\nright\n" * 20 + "le", {}, "row 42.*'le' looks like a damaged 'left'"),
        ("choice\nleft\nTimeout\nright\n", {}, r"row 3.*'Timeout' looks like a code.*missing=\["),
        ("acc\nja\nnee\n", {"choice": "acc"}, "nothing shows which is correct"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_an_ambiguous_file_is_refused(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_stated_choices_admit_a_rare_option(read):
    trials = read("choice\n" + "1\n2\n" * 20 + "0\n", choices=[0, 1, 2])
    assert trials["choice"].value_counts().to_dict() == {1: 20, 2: 20, 0: 1}


@pytest.mark.parametrize(
    "labels", [("right", "left"), ("right", "wrong"), ("hit", "miss"), ("j", "f", "k"), (10, 9)]
)
def test_numbering_agrees_with_the_learners(read, labels):
    trials = read("choice\n" + "".join(f"{label}\n" for label in labels))
    assert trials["choice"].tolist() == list(map(sort_choice_labels(labels).index, labels))


def test_a_bandit_file_with_more_misses_than_responses(read):
    content = "trial,choice,rt,reward,status,early_rt\n1,1,0.5,1,answered,\n2,,,,timeout,\n"
    assert get_counts(read(content + "3,,,,early,0.1\n4,,,,stalled,\n")) == [1, 3, 0, 0]


def test_a_stated_decimal_mark_settles_thousands(read):
    trials = read("choice;reward\n1;50\n0;1.000\n1;0\n", decimal=",")
    assert trials["reward"].tolist() == [50, 1000, 0]


def test_reward_is_recognized_in_any_case(read):
    assert read("title\n" * 100 + "Choice,Reward\n1,5\n0,0\n")["reward"].tolist() == [5, 0]
    assert read("choice,reward\n1,high\n0,low\n")["reward"].tolist() == ["high", "low"]


def test_a_mistyped_path_suggests_plain_names(read, tmp_path):
    read(TRIALS)
    with pytest.raises(ValueError, match=r"Did you mean 'p1\.csv'\?"):
        psylab.read_trials(tmp_path / "p1.cvs")


def test_a_formatted_empty_cell_adds_no_columns(tmp_path, monkeypatch):
    workbook = save_workbook(path := tmp_path / "p1.xlsx", [["choice"], [1], [0]])
    workbook.active.cell(5000, 4096).number_format = "0.00"
    workbook.save(path)
    monkeypatch.setattr("psylab.tables.header.MAX_COLUMNS", 1)
    assert get_counts(psylab.read_trials(path)) == [2, 0, 0, 0]


def test_a_huge_cell_leaves_the_csv_limit_unchanged(read):
    limit = csv.field_size_limit()
    assert read(f"choice,image\n1,{'x' * 200_000}\n0,y\n")["choice"].tolist() == [1, 0]
    assert csv.field_size_limit() == limit


def test_the_documented_join_to_a_questionnaire(read, tmp_path):
    trials = read("participant,choice\n007,1\n12,0\n")
    (path := tmp_path / "questionnaire.txt").write_text("ID,score\n12,30\n007,21\n")
    questionnaire = psylab.tables.read_table(path, ["ID"], labels=["ID"]).cells
    joined = trials.merge(questionnaire, left_on="participant", right_on="ID", validate="m:1")
    assert joined["score"].tolist() == [21, 30]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    seed=st.integers(0, 1000),
    row_count=st.sampled_from([12, 400]),
    marks=st.sampled_from([",.", ";,", "\t,", "|."]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    missing=st.sampled_from(["", "NA", "None", "n/a"]),
    title=st.sampled_from(["", "Étude 1\n\n"]),
    order=st.permutations(["participant", "choice", "rt", "word"]),
)
def test_any_way_of_saving_gives_the_same_trials(
    tmp_path_factory, seed, row_count, marks, encoding, newline, missing, title, order
):
    rng = np.random.default_rng(seed)
    # The first two rows are answered, the third is missed, and the fourth is an instruction.
    kinds = np.r_[0, 1, 2, 3, rng.integers(0, 4, row_count)]
    saved = pd.DataFrame(
        {
            "participant": rng.choice(["007", "7", "Zoë"], len(kinds)),
            "choice": np.array(["left", "right", None, None])[kinds],
            "rt": np.where(kinds < 2, rng.uniform(0.2, 2, len(kinds)), np.nan),
            "word": np.where(kinds < 3, rng.choice(["a, b", 'say "x"', "c;d"], len(kinds)), None),
        }
    )
    options = {"sep": marks[0], "decimal": marks[1], "na_rep": missing, "lineterminator": "\n"}
    content = title + saved[order].to_csv(index=False, **options)
    path = tmp_path_factory.getbasetemp() / "saved.csv"
    path.write_text(content, encoding, newline=newline)
    trials = psylab.read_trials(path, quiet=True)
    expected = saved.assign(choice=np.where(kinds < 2, kinds, np.nan))[kinds < 3]
    pd.testing.assert_frame_equal(trials, expected.reset_index(drop=True), check_dtype=False)
    assert get_counts(trials) == [(kinds < 2).sum(), (kinds == 2).sum(), (kinds == 3).sum(), 0]
