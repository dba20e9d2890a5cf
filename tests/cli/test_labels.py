"""Doubts about a layout, and its correction by command, Python and REST."""

import pytest

import pixsift as library
from commands import environment_of, one_line, pixsift
from labelled_sets import written
from layouts import picture
from pixsift.errors import InvalidInputError
from servers import Scanned
from stores import run_jobs


@pytest.fixture
def unclear(tmp_path):
    """t.jpg is a copy of a.jpg, and m/b.jpg is a mask that does not look like one."""
    files = {"a.jpg": picture(0), "b.jpg": picture(1), "t.jpg": picture(0), "m/b.jpg": picture(2)}
    text = "file,split\na.jpg,A\nb.jpg,A\nt.jpg,B\n"
    return written(tmp_path / "set", "", files | {"x.csv": text})


def test_the_command_says_its_doubts_first_and_takes_corrections(embedded, unclear):
    def scan(*options):
        quick = ("--no-embeddings", "--workers", 1)
        return pixsift(environment_of(embedded), "scan", unclear, *quick, *options)

    doubted = scan().stdout
    assert doubted.startswith("All copies stay for now") and "4 stay and 0" in doubted
    said = ("--split", "A=train", "--split", "B=test", "--role", "m=mask", "--class-name", "b.*=x")
    settled = scan(*said).stdout
    assert "1 class, 1 mask; train 2, test 1." in settled and "2 stay and 1" in settled
    assert "A=later is not a pattern with train or" in one_line(scan("--split", "A=later"))


def test_python_takes_corrections_and_the_next_scan_keeps_them(unclear, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    options = {"splits": {"A": "train", "B": "test"}, "roles": {"m": "mask"}}
    result = library.scan(unclear, embeddings=False, workers=1, **options)
    assert [path.name for path in result.kept_paths] == ["b.jpg", "t.jpg"]
    assert library.scan(unclear, embeddings=False, workers=1).kept_paths == result.kept_paths
    with pytest.raises(InvalidInputError, match="mask or image"):
        library.scan(unclear, roles={"m": "depth"})


def test_the_api_adds_corrections_and_takes_them_back(client, unclear):
    scanned = Scanned(client, unclear)

    def after(**said):
        scanned.call("POST", "/labels/corrections", 202, json=said)
        run_jobs(client.app.state.site.workspace)
        return scanned.get("/labels")

    assert len(scanned.get("/labels")["doubts"]) == 1
    after(pattern="A", split="train")
    assert after(pattern="B", split="test")["doubts"] == []
    found = after(pattern="m", role="mask")
    assert [(each["folder"], each["role"]) for each in found["folders"]] == [
        (".", "image"),
        ("m", "mask"),
    ]
    assert after(pattern="m")["mask_count"] == 0
    scanned.call("POST", "/labels/corrections", 422, json={"pattern": "m", "role": "depth"})
