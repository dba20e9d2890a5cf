import json

from commands import pixsift
from drawn_classes import CLASSES, write_classes
from sample_sets import photos, save
from servers import environment


def test_it_scans_a_new_folder_and_prints_json_alone_or_a_table(tmp_path):
    env, folder = environment(tmp_path / "home"), write_classes(tmp_path / "set", 12)
    accuracy = json.loads(pixsift(env, "validate", folder, "--json").stdout)["accuracy"]
    assert list(accuracy) == ["all", "cleaned", "random_subset"]
    assert all(1 / len(CLASSES) < value <= 1 for value in accuracy.values())
    table = pixsift(env, "validate", folder).stdout
    assert all(word in table for word in (*CLASSES, f"{accuracy['cleaned']:.1%}", "No leakage"))


def test_without_labels_it_says_what_is_needed(tmp_path):
    save(photos()[0], tmp_path / "set" / "one.jpg")
    run = pixsift(environment(tmp_path / "home"), "validate", tmp_path / "set", "--json")
    assert (run.returncode, run.stdout) == (1, "")
    assert "needs class labels" in run.stderr
