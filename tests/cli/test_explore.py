"""Search and the map, by command and from Python."""

import csv
import json

import pytest

import pixsift as library
from commands import pixsift
from pixsift.errors import InvalidInputError
from servers import environment
from subjects import VIEWS, paths_of, view_of, write_subjects


def test_the_commands_scan_a_new_folder_and_search_and_map_it(tmp_path):
    env, folder = environment(tmp_path / "home"), write_subjects(tmp_path / "set")
    lines = pixsift(env, "search", folder, "--like", folder / "cat/1.jpg", "--top", VIEWS).stdout
    assert lines.split()[:2] == ["1.000", "cat/1.jpg"]
    assert {line.split()[1] for line in lines.splitlines()} == paths_of("cat")

    run = pixsift(env, "search", folder, "--phrase", "a rocket", "--top", VIEWS, "--json")
    assert "The phrase pass over 20 images should take about" in run.stderr
    assert {each["path"] for each in json.loads(run.stdout)} == paths_of("sky")
    rows = list(csv.DictReader(pixsift(env, "map", folder).stdout.splitlines()))
    assert (len(rows), list(rows[0])[:4]) == (20, ["path", "x", "y", "cluster"])


def test_python_searches_by_an_outside_file_and_maps(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    folder = write_subjects(tmp_path / "set")
    with pytest.raises(InvalidInputError, match="There is no file"):
        library.search(folder, like=tmp_path / "cup.png")
    assert not (tmp_path / "home").exists()

    view_of("cup", VIEWS).save(tmp_path / "cup.png")
    found = library.search(folder, like=tmp_path / "cup.png", top=None, workers=1)
    close = library.search(folder, like=[tmp_path / "cup.png"], at_least=found[VIEWS - 1].likeness)
    assert {match.path for match in close} == {folder / path for path in paths_of("cup")}
    points = library.draw_map(folder, workers=1)
    assert {point.path for point in points} == {match.path for match in found}
    assert len({point.cluster for point in points if point.path.parent.name == "cup"}) == 1
