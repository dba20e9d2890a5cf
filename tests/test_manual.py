"""The guides run as they are written, and the manual's links lead somewhere."""

import csv
import json
import os
import re
import shlex
import subprocess
import zipfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from pixsift.library.demo_labels import WRONG_LABELS
from servers import PIXSIFT, environment, running_server
from stores import wait_for

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]


def without_figures(text):
    return re.sub(r"[\d. ]+", " ", text)


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Runs a guide's commands, and finds the output that it shows in theirs."""
    monkeypatch.chdir(tmp_path)
    home, printed = tmp_path / "home", []

    def run(line):
        if line.startswith("pixsift serve"):
            server = servers.enter_context(running_server(home, *shlex.split(line)[2:]))
            headers = {"Authorization": f"Bearer {server.token}"}
            url = f"{server.url}/api/v1/datasets/1"
            with httpx.Client(headers=headers, timeout=60, trust_env=False) as client:
                wait_for(lambda: client.get(url).json()["has_results"])
            return
        script = f'pixsift() {{ {shlex.join(PIXSIFT)} "$@"; }}; {line}'
        printed.append(subprocess.check_output(["sh", "-c", script], env=environment(home)))

    def follow(name):
        guide = (ROOT / "docs" / "guides" / f"{name}.md").read_text()
        for language, block in re.findall(r"```(sh|text)\n(.*?)```", guide, re.DOTALL):
            for line in block.replace("\\\n", "").splitlines():
                if language == "sh":
                    run(line)
                else:
                    assert without_figures(line) in without_figures(os.fsdecode(printed[-1]))
        return os.fsdecode(b"".join(printed))

    with ExitStack() as servers:
        yield follow


def column(table, name):
    with Path(table).open() as file:
        return {row["path"]: row[name] for row in csv.DictReader(file)}


@pytest.mark.slow
def test_cleaning_a_folder_ends_without_its_bad_images(follow):
    follow("clean-a-folder")
    names = {path.stem for path in Path("cleaned/dataset").rglob("*.jpg")}
    assert names >= {"cat_02", "tissue_04"}
    assert not names & {"cat_02 (1)", "cat_07", "tissue_03", "photographer_02"}


@pytest.mark.slow
def test_both_remedies_end_the_leak(follow):
    follow("mend-a-leaking-split")
    mended, trimmed = (column(f"{name}/manifest.csv", "split") for name in ("mended", "trimmed"))
    original, variant = "test/coffee_06.jpg", "train/coffee_06_augmented.jpg"
    assert mended[original] == mended[variant]
    assert original in trimmed and variant not in trimmed


@pytest.mark.slow
def test_fixing_labels_ends_with_the_true_classes(follow):
    follow("fix-labels")
    labels = column("fixed/manifest.csv", "label")
    assert {f"train/{name}.jpg" for name in WRONG_LABELS} <= set(labels)
    assert labels == {path: Path(path).name.partition("_")[0] for path in labels}


@pytest.mark.slow
def test_a_batch_that_repeats_old_data_fails_only_that_gate(follow):
    follow("check-new-data-in-ci")
    gates = json.loads(Path("summary.json").read_text())["gates"]
    assert [gate["passed"] for gate in gates] == [True, True, False]
    assert Path("out/report.html").is_file()


@pytest.mark.slow
def test_a_team_gets_an_invite_and_an_export(follow):
    assert re.search(r"Dataset 1 is demo\nhttp://\S+/join", follow("review-as-a-team"))
    assert "dataset/annotations.xml" in zipfile.ZipFile("reviewed.zip").namelist()


def test_every_link_leads_to_a_file_and_a_heading_and_every_page_has_one():
    reached = set()
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page.name} links to {name}"
            reached.add(target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
                assert anchor in anchors, f"{page.name} links to {name}#{anchor}"
    assert {path for path in (ROOT / "docs").rglob("*") if path.is_file()} <= reached
