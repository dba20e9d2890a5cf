import json
import shutil
import zipfile

import pytest

from commands import checksums, one_line, pixsift, rows
from sample_sets import write_sample
from servers import environment

QUICK = ("--no-embeddings", "--workers", 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The sample as a training split, with good/05.jpg in the test split too."""
    top = tmp_path_factory.mktemp("set")
    (top / "test/good").mkdir(parents=True)
    shutil.copyfile(write_sample(top / "train") / "good/05.jpg", top / "test/good/a.jpg")
    return top


@pytest.fixture(scope="module")
def env(folder, tmp_path_factory):
    made = environment(tmp_path_factory.mktemp("home"))
    assert pixsift(made, "scan", folder, *QUICK).returncode == 0
    return made


def test_gates_have_their_own_exit_code_and_json_is_all_that_is_printed(env, folder):
    gates = ["unreadable>1", "unreadable>3%", "unreadable>3.4%", "leakage", "outlier>50%", "light"]
    done = pixsift(env, "scan", folder, *QUICK, "--json", *(f"--fail-on={gate}" for gate in gates))
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["images"], summary["passed"]) == (3, 30, False)
    assert [gate["passed"] for gate in summary["gates"]] == [True, False, True, False, False, True]


def test_the_table_shows_labels_and_leakage_and_a_gate_that_holds_exits_with_0(env, folder):
    done = pixsift(env, "scan", folder, *QUICK, "--fail-on", "leakage>2", "--check", "dark=severe")
    assert done.returncode == 0
    leak = "100% of test has its source in training (1 of 1), and 0% after cleaning (0 of 1)."
    for text in ("train 29, test 1", f"{'dark':21}severe", "light (overexposed)", leak, "passed"):
        assert text in done.stdout


def test_a_wrong_gate_is_refused_before_the_scan(folder, tmp_path):
    done = pixsift(environment(tmp_path / "home"), "scan", folder, "--fail-on", "blury>2%")
    assert "blurry" in one_line(done)
    assert not (tmp_path / "home").exists()


def test_an_export_is_as_its_name_says_and_overwrites_nothing(env, folder, tmp_path):
    before = checksums(folder)
    assert pixsift(env, "export", folder, tmp_path / "a.zip", "--filter=split=test").returncode == 0
    assert zipfile.ZipFile(tmp_path / "a.zip").namelist()[:-3] == ["dataset/test/good/a.jpg"]
    again = pixsift(env, "export", folder, tmp_path / "a.zip")
    warning, refusal = again.stderr.splitlines()
    assert (again.returncode, "exists already" in refusal) == (1, True)
    assert warning.startswith("Classes that would lose at least half")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]
    assert "the dataset itself" in pixsift(env, "export", folder, folder).stderr
    listed = pixsift(env, "export", 1, "-", "--format", "txt", "--table", "excluded").stdout
    assert "train/good/05.jpg" in listed.splitlines()
    assert checksums(folder) == before


def test_a_record_alone_makes_the_export_again_on_another_machine(env, folder, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    pixsift(env, "export", folder, first, "--format", "copies")
    other = environment(tmp_path / "home")
    assert "has not been scanned" in one_line(pixsift(other, "export", folder, second))
    assert (
        pixsift(other, "export", folder, second, "--again", first / "export.json").returncode == 0
    )
    assert rows(second / "manifest.csv") == rows(first / "manifest.csv") != {}
    assert not (second / "dataset/test/good/a.jpg").is_symlink()
