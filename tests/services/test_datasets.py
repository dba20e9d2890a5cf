from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from commands import checksums
from pixsift.db import tables
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.jobs.scans import start_scan
from pixsift.services.datasets import (
    dataset_state,
    finish_removals,
    list_datasets,
    register,
    remove,
    rename,
)
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job
from sample_sets import write_sample
from stores import scan, summary_csv


def test_a_folder_has_one_dataset_however_many_register_it_at_once(workspace, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "link").symlink_to("set")
    with ThreadPoolExecutor(8) as pool:
        made = pool.map(lambda n: register(workspace, tmp_path / n, "server"), ["set", "link"] * 4)
    assert len({dataset.id for dataset in made}) == len(list_datasets(workspace)) == 1


def test_removing_a_dataset_in_mid_scan_ends_its_jobs_and_spares_its_folder(workspace, tmp_path):
    before = checksums(write_sample(tmp_path / "set"))
    dataset = register(workspace, tmp_path / "set", "server")
    start_scan(workspace, dataset.id)
    run_next_job(workspace)
    remove(workspace, dataset.id)
    assert not run_next_job(workspace)
    assert checksums(tmp_path / "set") == before
    with pytest.raises(NotFoundError):
        dataset_state(workspace, dataset.id)


def rows_of(workspace, dataset_id, table):
    with workspace.database.read() as connection:
        return connection.scalar(select(func.count()).where(table.c.dataset_id == dataset_id))


def test_others_write_while_a_dataset_is_deleted_from_sqlite(embedded, tmp_path, monkeypatch):
    def write_meanwhile(_seconds):
        rename(workspace, other.id, "Written meanwhile")
        left.append(rows_of(workspace, going, tables.blocks))

    with open_workspace(embedded) as workspace:
        going = scan(workspace, write_sample(tmp_path / "set"), embeddings=False).dataset_id
        other, left = register(workspace, tmp_path / "set" / "good", "command"), []
        monkeypatch.setattr("pixsift.db.removal.TURN_SECONDS", 0)
        monkeypatch.setattr("time.sleep", write_meanwhile)
        remove(workspace, going)
    assert left[0] > left[1] > left[-1] == 0


def test_a_removal_that_was_cut_short_hides_the_dataset_and_is_finished_later(
    workspace, tmp_path, monkeypatch
):
    old = scan(workspace, write_sample(tmp_path / "set"), embeddings=False).dataset_id
    before = summary_csv(workspace, old)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("pixsift.db.removal.erase", lambda *_: 1 / 0)
        remove(workspace, old)
    new = scan(workspace, tmp_path / "set", embeddings=False).dataset_id
    assert [state.dataset.id for state in list_datasets(workspace)] == [new] != [old]
    finish_removals(workspace)
    assert (rows_of(workspace, old, tables.images), summary_csv(workspace, new)) == (0, before)


@pytest.mark.parametrize("name", [" ", "two\nlines", "nul\0", "x" * 201, "\udce9"])
def test_a_name_is_one_short_line_of_text(workspace, tmp_path, name):
    (tmp_path / "set").mkdir()
    with pytest.raises(InvalidInputError):
        rename(workspace, register(workspace, tmp_path / "set", "server").id, name)
