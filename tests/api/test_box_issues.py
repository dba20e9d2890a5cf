import numpy as np
import pytest

import pixsift
from commands import environment_of
from commands import pixsift as command
from labelled_sets import png, written
from pixsift.settings import Settings
from sample_sets import photos
from servers import Scanned

LINES = "0 .3 .3 .2 .2\n0 .3 .3 .2 .2\n1 .99 .5 .4 .01\n"
CSV = "path,box,label,issue\na.png,1,cat,repeated\na.png,2,'=dog,outside\na.png,2,'=dog,too_small\n"


@pytest.fixture
def folder(tmp_path):
    files = {f"{name}.png": png(np.asarray(photos()[at])) for at, name in enumerate("ab")}
    files |= {"a.txt": LINES, "b.txt": "0 .5 .5 .5 .5", "classes.txt": "cat\n=dog"}
    return written(tmp_path / "set", "", files)


def test_the_api_lists_the_faults_and_judges_gates_on_them(client, folder):
    scanned = Scanned(client, folder)
    assert scanned.call("GET", "/box-issues").text == CSV
    assert scanned.call("GET", "/box-issues", params={"search": "b.png"}).text.count("\n") == 1
    summary = scanned.get("/summary")
    assert (summary["stays"], summary["boxes"]["faulty"], summary["boxes"]["images"]) == (2, 2, 1)
    assert summary["boxes"]["faults"] == {"outside": 1, "too_small": 1, "repeated": 1}
    assert "2 of 4 boxes (50%) have a fault" in scanned.call("GET", "/report").text

    gates = ["box_issues>49%", "box_issues>50%", "box_outside", "box_empty", "box_wrong_class"]
    judged = scanned.get("/gates", fail_on=[*gates, "annotation_problems"])
    outcomes = [(gate["passed"], gate["count"]) for gate in judged["gates"]]
    assert outcomes == [(False, 2), (True, 2), (False, 1), (True, 0), (False, None), (True, 0)]
    assert not judged["passed"]
    scanned.call("GET", "/gates", 422, params={"fail_on": "box_ugly"})


def test_a_gate_on_boxes_fails_where_there_are_none(scanned):
    (gate,) = scanned.get("/gates", fail_on="box_issues>99%")["gates"]
    assert (gate["passed"], "needs boxes" in gate["message"]) == (False, True)


@pytest.mark.slow
def test_the_command_and_python_give_the_same_table(folder, tmp_path, monkeypatch):
    env, out = environment_of(Settings(tmp_path / "home")), tmp_path / "out"
    done = command(
        env, "scan", folder, "--no-embeddings", "--output-dir", out, "--fail-on", "box_issues"
    )
    assert (done.returncode, (out / "box_issues.csv").read_text()) == (3, CSV)
    assert "outside the image (1), too small (1), repeated (1)" in done.stdout
    assert command(env, "export", folder, "-", "--table", "box_issues").stdout == CSV

    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    result = pixsift.scan(folder, embeddings=False)
    assert result.box_issues().values.tolist()[-1] == ["a.png", 2, "=dog", "too_small"]
    assert [gate.passed for gate in result.gates("box_repeated", "box_repeated>1")] == [False, True]
