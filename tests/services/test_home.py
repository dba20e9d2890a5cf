import stat
from types import SimpleNamespace

import psutil
import pytest

from pixsift.errors import UnavailableError
from pixsift.settings import Settings
from pixsift.workspace import open_workspace


def mount(monkeypatch, types):
    found = [SimpleNamespace(mountpoint=str(at), fstype=kind) for at, kind in types.items()]
    monkeypatch.setattr(psutil, "disk_partitions", lambda **_: found)


@pytest.mark.parametrize("exists", [False, True])
def test_the_home_is_private(tmp_path, exists):
    if exists:
        (tmp_path / "home").mkdir(0o755)
    with open_workspace(Settings(tmp_path / "home")):
        assert stat.S_IMODE((tmp_path / "home").stat().st_mode) == 0o700


def test_a_shared_folder_with_other_files_is_not_taken_over(tmp_path):
    (tmp_path / "theirs.txt").touch()
    tmp_path.chmod(0o777)
    with pytest.raises(UnavailableError, match="PIXSIFT_HOME"), open_workspace(Settings(tmp_path)):
        pass
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o777


def test_sqlite_is_refused_on_nfs_with_the_remedy(tmp_path, monkeypatch):
    mount(monkeypatch, {"/": "ext4", tmp_path: "nfs4", tmp_path / "local": "xfs"})
    remedy = "Set PIXSIFT_HOME to a folder on a local disk"
    with pytest.raises(UnavailableError, match=remedy), open_workspace(Settings(tmp_path / "home")):
        pass
    assert not (tmp_path / "home").exists()
    with open_workspace(Settings(tmp_path / "local" / "home")):
        assert (tmp_path / "local" / "home" / "pixsift.db").exists()


def test_a_home_on_nfs_is_fine_with_postgres(tmp_path, monkeypatch, postgres):
    mount(monkeypatch, {"/": "nfs"})
    with open_workspace(Settings(tmp_path / "home", postgres.new_database())) as workspace:
        assert not workspace.database.is_sqlite
