import re
import shutil
import subprocess
from pathlib import Path

import pytest

from commands import environment_of
from pixsift.jobs.scans import latest_scan
from pixsift.services.datasets import remove
from pixsift.services.thresholds import CheckSettings, apply_settings
from pixsift.workspace import open_workspace
from sample_sets import write_sample
from stores import scan, summary_csv

PAGE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text()


def test_the_documented_backup_restores_results_and_decisions(settings, tmp_path):
    heading, program = ("Postgres", "pg_dump") if settings.database_url else ("SQLite", "sqlite3")
    if not shutil.which(program):
        pytest.skip(f"needs {program}: apt install sqlite3 postgresql")
    back_up, restore = re.findall(r"```sh\n(.*?)```", PAGE.split(f"### {heading}")[1], re.S)[:2]
    shell = {"cwd": tmp_path, "env": environment_of(settings), "check": True}
    with open_workspace(settings) as workspace:
        review = scan(workspace, write_sample(tmp_path / "set"), embeddings=False)
        apply_settings(review, CheckSettings(thresholds={"dark": 0.99}))
        before = summary_csv(workspace, 1)
        subprocess.run(["sh", "-ec", back_up], **shell)
        remove(workspace, 1)
    subprocess.run(["sh", "-ec", restore], **shell)
    with open_workspace(settings) as workspace:
        assert workspace.snapshot(1).decisions.thresholds == {"dark": 0.99}
        scan(workspace, tmp_path / "set", embeddings=False)
        assert (summary_csv(workspace, 1), latest_scan(workspace, 1).facts.read) == (before, 0)
        if workspace.database.is_sqlite:
            with workspace.database.read() as connection:
                assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"
