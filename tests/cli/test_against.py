"""`--against` and `--prefer`, by command and from Python."""

import csv

import pytest

import pixsift
from commands import pixsift as run
from pixsift.errors import InvalidInputError
from sample_sets import write_overlapping, write_sample
from servers import environment


def test_the_command_scans_the_other_folder_once_and_works_as_a_gate(tmp_path):
    (other, batch), env = write_overlapping(tmp_path), environment(tmp_path / "home")
    gates = ("--fail-on", "reference>3", "--fail-on", "reference_copies>2")
    options = ("--no-embeddings", "--workers=1")
    done = run(
        env, "scan", batch, "--against", other, "--output-dir", tmp_path / "out", *gates, *options
    )
    assert done.returncode == 3, done.stderr
    assert "In the other dataset: 4 images. Left out as plain copies: 2." in done.stdout
    assert "reference>3 FAILED" in done.stdout and "reference_copies>2 passed" in done.stdout

    def column(name, title):
        with (tmp_path / f"out/{name}.csv").open() as file:
            return {row["path"]: row[title] for row in csv.DictReader(file) if row[title]}

    assert column("issues_summary", "reference_path")["turned.jpg"] == "theirs-only/astronaut.jpg"
    assert column("excluded", "reasons") == {"same.jpg": "reference", "smaller.jpg": "reference"}
    assert "reference" in column("manifest", "flags")["mirrored.jpg"]
    assert "(0 read, 0 removed)" in run(env, "scan", other, *options).stdout


def test_python_checks_against_a_folder_and_prefers_one(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    (other, _), folder = write_overlapping(tmp_path), write_sample(tmp_path / "sample")
    result = pixsift.scan(
        folder, against=other, prefer=folder / "later", embeddings=False, workers=1
    )
    assert (result.summary.reference.copies, result.summary.preferred_folder) == (14, "later")
    assert result.to_pandas().set_index("path").reference_path["good/03.jpg"] == "theirs-only/3.jpg"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"against": "batch"}, "against itself"),
        ({"against": "exam-set", "output_dir": "exam-set/out"}, "only read"),
        ({"prefer": "exam-set"}, "no folder in"),
    ],
)
def test_a_slip_is_refused_before_anything_is_stored(tmp_path, monkeypatch, options, cause):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InvalidInputError, match=cause):
        pixsift.scan(write_overlapping(tmp_path)[1], **options)
    assert not (tmp_path / "home").exists()
