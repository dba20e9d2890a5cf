import re
from dataclasses import fields
from pathlib import Path

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.cli import parser
from pixsift.review.export_columns import excluded_table, manifest_table, summary_table
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from stores import scan

PAGE = "\n".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))


def section(words):
    return "".join(part for part in PAGE.split("\n## ")[1:] if words in part.partition("\n")[0])


def test_every_command_and_option_is_documented_and_no_other():
    (commands,) = (action.choices for action in parser()._actions if action.choices)
    for name, command in commands.items():
        documented = set(re.findall(r"`(--[a-z-]+)", section(f"pixsift {name}")))
        assert documented == set(re.findall(r"--[a-z-]+", command.format_usage()))


def test_every_setting_is_documented_and_no_other():
    documented = set(re.findall(r"^\| `PIXSIFT_(\w+)`", section("Settings"), re.MULTILINE))
    assert documented == {field.name.upper() for field in fields(Settings)}


def test_every_column_is_documented(tmp_path):
    save(photos()[0], tmp_path / "set" / "a.jpg")
    with open_workspace(Settings(tmp_path / "home")) as workspace:
        snapshot = scan(workspace, tmp_path / "set", embeddings=False).snapshot()
    columns = {*manifest_table(snapshot), *excluded_table(snapshot), *summary_table(snapshot)}
    general = {re.sub("|".join(CHECKS), "CHECK", name) for name in columns - set(METRICS)}
    assert [name for name in general if f"`{name}`" not in PAGE] == []
