from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import checksums
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.services.datasets import dataset_state, list_datasets, register, remove, rename
from pixsift.services.scanning.runner import run_next_job
from pixsift.services.scans import start_scan
from sample_sets import write_sample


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


@pytest.mark.parametrize("name", [" ", "two\nlines", "nul\0", "x" * 201, "\udce9"])
def test_a_name_is_one_short_line_of_text(workspace, tmp_path, name):
    (tmp_path / "set").mkdir()
    with pytest.raises(InvalidInputError):
        rename(workspace, register(workspace, tmp_path / "set", "server").id, name)
