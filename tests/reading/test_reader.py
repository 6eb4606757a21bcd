import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import psylab
from psylab.diffusion import Diffusion
from psylab.reinforcement import QLearner


@pytest.fixture
def read(tmp_path):
    def read_content(content, **options):
        path = tmp_path / "p1.csv"
        path.write_bytes(content.encode())
        return psylab.read_trials(path, **{"keep_missed": False} | options)

    return read_content


def get_counts(trials):
    return [trials.attrs["reading"][key] for key in ("trials", "missed", "not_trials", "excluded")]


def test_psychopy(read, capsys):
    trials = read(
        "\ufeffcongruent,key.keys,key.rt,participant,\n,,,007,\n1,['left'],[0.5],007,\n"
        "0,None,,007,\n0,[],[],007,\n0,['right'],[0.75],007,\n,,,,\n",
        choice=" KEY.keys",
        rt="key.rt",
    )
    assert trials.to_dict("list") == {
        "participant": ["007", "007"],
        "choice": [0, 1],
        "rt": [0.5, 0.75],
        "congruent": [1, 0],
    }
    assert trials["congruent"].dtype == int
    assert get_counts(trials) == [2, 2, 2, 0]
    assert "Left out: 2 missed responses, 2 rows without a trial." in capsys.readouterr().out


def test_eprime(read, capsys):
    trials = read(
        "STRING\tSTRING\tSTRING\tSTRING\r1\t1\t1\t1\rSubject\tP.Onset\tP.RESP\tP.RT\r"
        "1\tNULL\tNULL\tNULL\r1\t10\t7\t900\r1\t20\t\t0\r1\t30\t3\t1100\r",
        choice="P.RESP",
        rt="P.RT",
        rt_unit="ms",
        quiet=True,
    )
    assert trials[["choice", "rt"]].to_numpy().tolist() == [[1, 0.9], [0, 1.1]]
    assert get_counts(trials) == [2, 1, 1, 0]
    assert not capsys.readouterr().out


def test_jspsych_and_its_space_bar(read):
    rows = [
        {"rt": 5000, "response": "x"},
        {"rt": None, "response": None, "task": "fixation"},
        {"rt": 400, "response": " ", "task": "go", "correct": True},
        {"rt": None, "response": None, "task": "go", "correct": False},
        {"rt": 500, "response": "f", "task": "go", "correct": False},
    ]
    trials = read(json.dumps(rows), choice="response", rt_unit="ms", where={"task": "go"})
    assert trials.attrs["reading"]["choices"] == {"f": 0, "space": 1}
    assert trials["correct"].tolist() == [True, False]
    assert get_counts(trials) == [2, 1, 0, 2]


@pytest.mark.parametrize("footer", ["END OF FILE", "Total,4,1.1"])
def test_a_footer_is_not_a_trial(read, footer):
    trials = read(f"event,choice,rt\n1,0,.5\n2,1,.6\n{footer}\n")
    assert get_counts(trials) == [2, 0, 1, 0]
    assert trials["event"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("written", "options", "expected"),
    [
        ("1 1", {}, [1, 1]),
        ("0 0.0", {}, [0, 0]),
        ("2 1", {}, [1, 0]),
        ("1 -1", {}, [1, 0]),
        ("10 9", {}, [1, 0]),
        ("0 3 1", {}, [0, 3, 1]),
        ("TRUE true", {}, [1, 1]),
        ("correct error", {}, [1, 0]),
        ("Correct", {}, [1]),
        ("j F f", {}, [1, 0, 0]),
        ("0 1", {"choices": [1, 0]}, [1, 0]),
        ("right", {"choices": ["left", "Right"]}, [1]),
        ("none some", {"choices": ["some", "none"]}, [1, 0]),
        ("a s k", {"choices": {"a": 0, "s": 0, "k": 1}}, [0, 0, 1]),
        ("0 -1 1 late", {"missing": [-1, "late"]}, [0, 1]),
        ("\"['a','b']\" a", {"several": "last"}, [1, 0]),
    ],
)
def test_numbering_of_choices(read, written, options, expected):
    content = "choice\n" + written.replace(" ", "\n")
    assert read(content, **options)["choice"].tolist() == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("choice\nleft\nleft", {}, "Every response is 'left'"),
        ("choice\n0\n1\nl", {}, "row 4, column 'choice': 'l'"),
        ("choice\n0\n-1\n1", {}, "row 3, column 'choice': '-1'"),
        ("choice\n1\n2\n99", {}, "row 4, column 'choice': '99'"),
        ("choice\na\nc", {"choices": ["a", "b"]}, "row 3.*'c' is not among"),
        ("choice\na", {"choices": "ab"}, "choices is 'ab'"),
        ("choice,x\n\"['a', 'b']\",1", {}, "several='first'"),
        ("choice,rt\n1,512\n0,5l2", {"rt_unit": "ms"}, "p1.csv, row 3, column 'rt': '5l2'"),
        ("choice,rt\n1,512\n0,640", {}, "row 2, column 'rt': '512'.*rt_unit='ms'"),
        ("choice,rt\n1,0.5\n0,0.6", {"rt_unit": "ms"}, "rt_unit='s'"),
        ("choice,rt\n1,0.5\n0,-1", {}, "row 3.*negative"),
        ("choice,rt\n1,0.5", {"rt_unit": "min"}, "rt_unit is 'min'"),
        ("participant,choice,rt\n" + "a,1,.5\n" * 9 + "b,1,500\n" * 5, {}, "row 11.*one unit"),
        ("participant,choice\na,1\n,0", {}, "row 3.*participant=False"),
        ("choice,points\n1,1\n0,", {"reward": "points"}, "row 3.*no reward"),
        ("choice,time\n1,1", {"rt": "tine"}, "no column 'tine'. Did you mean 'time'"),
        ("choice,x\n1,test", {"where": {"x": ["test", "tset"]}}, "no value 'tset'"),
        ("choice,x\n1,test", {"where": "x == 1"}, "dictionary"),
        ("choice,rt\nNA,NA", {}, "no answered trial"),
        ("choice,rt\n", {}, "no answered trial"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refusals(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_an_outlier_is_kept_and_mentioned(read):
    trials = read("choice,rt\n1,0.005\n0,0.5\n1,0.6\n1,300\n0,-1\n0,late", missing=[-1, "Late"])
    assert trials["rt"].tolist() == [0.005, 0.5, 0.6, 300]
    assert "1 response time under 0.1 s" in trials.attrs["reading"]["report"]


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"Phase": "TEST"}, [2, 3]),
        ({"coh": 0.5}, [1, 3]),
        ({"n": ["1", 2.0]}, [1, 2]),
        ({"ok": True}, [1, 2]),
        ({"ok": None}, [3]),
        ({"participant": "007"}, [1]),
        ({"participant": 7, "coh": lambda coh: coh > 0.3}, [3]),
    ],
)
def test_where(read, where, expected):
    content = (
        "participant;choice;n;phase;coh;ok\n007;1;1;warm-up;0,5;TRUE\n"
        "7;0;2;test;0,25;TRUE\n7;1;3;test ;0,5;\n"
    )
    assert read(content, where=where)["n"].tolist() == expected


def test_other_columns_keep_their_meaning(read):
    trials = read("key,choice,count,cue,item\n1,free,5,None,01\n0,forced,6,double,02", choice="key")
    assert trials.drop(columns="participant").to_dict("list") == {
        "choice": [1, 0],
        "choice_original": ["free", "forced"],
        "count_original": [5, 6],
        "cue": ["None", "double"],
        "item": ["01", "02"],
    }
    assert read("choice,n\n1,5", count="n")["count"].tolist() == [5]


def test_many_files_share_one_numbering(tmp_path):
    (tmp_path / "01.csv").write_text("choice,Cond\n2,a\n1,b\n")
    (tmp_path / "02.csv").write_text("cond;Choice\nc;1\n")
    (tmp_path / "03.csv").write_text("choice,cond\n")
    (tmp_path / "._01.csv").write_bytes(b"\0\5")
    (tmp_path / "01.log").write_text("started")
    for path in (tmp_path, tmp_path / "0*.csv", [tmp_path / "01.csv", str(tmp_path)]):
        trials = psylab.read_trials(path)
        assert trials.to_dict("list") == {
            "participant": ["01", "01", "02"],
            "choice": [1, 0, 0],
            "Cond": ["a", "b", "c"],
            "file": ["01.csv", "01.csv", "02.csv"],
        }
        assert "No trials in 03.csv" in trials.attrs["reading"]["report"]
    with pytest.raises(ValueError, match="no data files"):
        psylab.read_trials(tmp_path / "*.tsv")


def test_files_with_one_name_or_one_id(tmp_path):
    for person in "ab":
        (tmp_path / person).mkdir()
        (tmp_path / person / "data.csv").write_text("participant,choice\n0,1\n")
    pattern = tmp_path / "**" / "*.csv"
    assert psylab.read_trials(pattern).attrs["reading"]["in_several_files"] == ["0"]
    apart = psylab.read_trials(pattern, participant=False)
    assert apart["participant"].tolist() == ["a/data", "b/data"]


def test_too_much_data_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr("psylab.reading.files.MAX_FILES", 1)
    with pytest.raises(ValueError, match="Give from 1 to 1"):
        psylab.read_trials([tmp_path / "a.csv", tmp_path / "b.csv"])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    rows=st.lists(
        st.tuples(st.sampled_from(["f", "j", "", "NA"]), st.sampled_from([0, 250.5, 1234]))
    ),
    marks=st.sampled_from([",.", ";,", "\t,", "\t."]),
    keep=st.booleans(),
)
def test_every_row_is_accounted_for(tmp_path_factory, rows, marks, keep):
    rows = [("f", 300.5), ("j", 400), *rows]
    lines = [
        f"{key}{marks[0]}{str(rt).replace('.', marks[1])}" for key, rt in [("choice", "rt"), *rows]
    ]
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text("\n".join(lines))
    trials = psylab.read_trials(path, rt_unit="ms", keep_missed=keep)
    answered = [[key == "j", rt / 1000] for key, rt in rows if key in ("f", "j") and rt]
    assert trials.dropna()[["choice", "rt"]].to_numpy().tolist() == answered
    assert get_counts(trials) == [len(answered), len(rows) - len(answered), 0, 0]
    assert len(trials) == len(rows if keep else answered)


def test_saved_simulations_fit_like_the_originals(read):
    rng = np.random.default_rng(1)
    for model, trials in (
        (Diffusion, Diffusion(drift=1, nondecision=0.3).simulate(150, rng)),
        (QLearner, QLearner().simulate(100, rng)),
    ):
        saved = trials.assign(choice=trials["choice"].map({0: "left", 1: "right"}))
        again = read(saved.to_csv(sep=";", decimal=",") + "999;0\n")
        assert len(again) == len(trials)
        expected = psylab.fit(model, trials)["loglik"][0]
        assert psylab.fit(model, again)["loglik"][0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("ids", [["007", "7"], ["1", "1.10", "1e3"], ["NA", "true"]])
def test_ids_stay_as_written(read, ids):
    content = "participant,choice\n" + "".join(f"{ids[-1]},1\n" for _ in range(400))
    trials = read(content + "".join(f"{identifier},0\n" for identifier in ids))
    assert trials["participant"].tolist()[400:] == ids


@pytest.mark.parametrize(
    ("header", "kind"),
    [("Event Index,Zone Type", "Zone Type"), ("time_elapsed,trial_type", "trial_type")],
)
def test_other_screens_of_gorilla_and_jspsych_are_not_taken_for_errors(read, header, kind):
    content = f"{header},choice,rt\n1,fixation,0,0.5\n2,keys,1,0.6\n3,keys,0,0.7\n"
    with pytest.raises(ValueError, match=f"several kinds.*where={{'{kind}': \\['keys'"):
        read(content)
    assert get_counts(read(content, where={kind: "keys"})) == [2, 0, 0, 1]
    assert get_counts(read(content, where={kind: ["keys", "fixation"]})) == [3, 0, 0, 0]


def test_a_period_with_a_time_is_a_key_among_keys(read):
    trials = read("choice,rt\nz,0.5\nx,0.5\n.,0.6\n.,.\n")
    assert (trials["choice"].tolist(), get_counts(trials)) == ([2, 1, 0], [3, 1, 0, 0])
    assert get_counts(read("choice,rt\nleft,0.5\nright,0.5\n.,2\n")) == [2, 1, 0, 0]


@pytest.mark.parametrize("n_before", [1, 400])
def test_long_times_in_lists(read, n_before):
    start = "choice,rt\n" + "0,[0.51234567]\n" * n_before + "1,[]\n1,\n"
    two = start + '1,"[0.61234567, 0.71234567]"\n'
    for several, time in [("first", 0.61234567), ("last", 0.71234567)]:
        trials = read(two, several=several)
        assert trials["rt"].tolist() == [0.51234567] * n_before + [time]
        assert get_counts(trials) == [n_before + 1, 2, 0, 0]
    assert read(start + "1,0.75\n")["rt"].iloc[-1] == 0.75
    for content, message in [(two, "several responses"), (start + "1,[0.5l2]\n", "not a number")]:
        with pytest.raises(ValueError, match=f"row {n_before + 4}, column 'rt'.*{message}"):
            read(content)


def test_many_distinct_times_in_lists(read):
    times = np.random.default_rng(1).uniform(0.2, 2, 12_000)
    start = "choice,rt\n1,[]\n0,None\n" + "".join(f"0,[{time}]\n" for time in times)
    assert read(start)["rt"].to_numpy() == pytest.approx(times, rel=1e-14)
    with pytest.raises(ValueError, match=r"row 12004, column 'rt'.*not a number"):
        read(start + "1,[0.5l2]\n")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_spelling_that_depends_on_the_code_page_is_reported(tmp_path, capsys, encoding):
    (path := tmp_path / "p.csv").write_text("participant,choice\nMuñoz,1\n", encoding)
    assert psylab.read_trials(path)["participant"].tolist() == ["Muñoz"]
    assert ("Western European" in capsys.readouterr().out) == (encoding == "cp1252")
