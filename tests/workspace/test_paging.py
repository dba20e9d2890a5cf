import errno
import os

import numpy as np
import pytest

from pixsift.workspace import paging
from pixsift.workspace.paging import Pager
from servers import Scanned
from subjects import write_subjects

ARRAYS = {
    "odd length": np.arange(7, dtype=np.int8),
    "by columns": np.arange(12.0).reshape(3, 4).T,
    "texts": np.array([b"JPEG", b"PNG"]),
    "records": np.rec.fromarrays([[1, 2], [0.5, 0.25]], names="id,value"),
    "empty": np.zeros((0, 3)),
}


@pytest.fixture
def all_paged(monkeypatch):
    monkeypatch.setattr(paging, "PAGED_FROM_BYTES", 1)


def test_paged_arrays_keep_their_values_and_leave_no_file(tmp_path, all_paged):
    pager = Pager(tmp_path)
    moved, filled = pager.moved(ARRAYS), pager.zeros((5,), np.dtype(np.float16))
    filled[3] = 2
    pager.release()
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(moved[name], array, strict=True)
        assert not moved[name].flags.writeable
    assert (filled.tolist(), filled.flags.owndata) == ([0, 0, 0, 2, 0], False)
    assert not list(tmp_path.iterdir())


def test_on_a_full_disk_they_stay_in_memory(tmp_path, all_paged, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    assert Pager(tmp_path).moved(ARRAYS) is ARRAYS
    assert Pager(tmp_path).zeros((5,), np.dtype(np.float16)).flags.owndata


def test_a_paged_dataset_answers_as_one_in_memory(client, workspace, tmp_path, request):
    scanned = Scanned(client, write_subjects(tmp_path / "set"), embeddings=True)
    like = f"like:{scanned.ids('cat/0.jpg')[0]}"

    def answers():
        lists = [scanned.get("/images", sort=sort) for sort in ("blurry", like)]
        return lists, scanned.get("/histograms/dark"), scanned.table("issues-summary")

    expected = answers()
    request.getfixturevalue("all_paged")
    workspace.snapshots.forget(scanned.review.dataset_id)
    assert answers() == expected
    (results := scanned.review.snapshot().results).page_out(workspace.snapshots.pager.moved)
    assert not results.column("dark").flags.writeable
    assert answers() == expected
