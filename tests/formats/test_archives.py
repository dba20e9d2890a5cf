import io
import os
import tarfile
import zipfile

import pytest

from pixsift.errors import InvalidInputError, LimitError
from pixsift.formats.archives import ArchiveLimits, unpack

FILES = {"set/cats/é 猫.jpg": os.urandom(3000), "set/b.txt": b"", "c.jpg": os.urandom(3 * 2**19)}


def packed(folder, kind, files=FILES):
    path = folder / f"data.{kind}"
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    with tarfile.open(path, "w:" + kind[4:]) as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_an_archive_keeps_its_structure_and_reports_progress(tmp_path, kind):
    shares = []
    result = unpack(packed(tmp_path, kind), tmp_path / "out", shares.append)
    assert (contents(tmp_path / "out"), result.files, result.skipped) == (FILES, 3, {})
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_no_entry_lands_outside(tmp_path, kind):
    out = tmp_path / "deep" / "out"
    out.mkdir(parents=True)
    (out / "linked").symlink_to(tmp_path)
    names = ["../x", "a/../../x", f"{tmp_path}/x", "..\\x", "C:\\x", "linked/x"]
    result = unpack(packed(tmp_path, kind, dict.fromkeys(names, b"1")), out)
    assert (result.files, result.skipped) == (0, {"path outside the folder": 6})
    assert list(tmp_path.rglob("x")) == []


def test_links_and_devices_are_counted_and_not_made(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
            info = tarfile.TarInfo(kind.decode())
            info.type, info.linkname = kind, "../a.tar"
            archive.addfile(info)
    assert unpack(tmp_path / "a.tar", tmp_path / "out").skipped == {"link or device": 4}
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("stored", ["caféX".encode("cp437"), "café".encode()])
def test_names_from_windows_and_macos_are_read(tmp_path, stored):
    path = packed(tmp_path, "zip", {"set\\": b"", "set\\#####.jpg": b"1"})
    path.write_bytes(path.read_bytes().replace(b"#####", stored))
    unpack(path, tmp_path / "out")
    assert [name.replace("X", "") for name in contents(tmp_path / "out")] == ["set/café.jpg"]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_an_interrupted_unpack_leaves_whole_files_and_runs_again(tmp_path, kind):
    def stop(share):
        if share > 0.5:
            raise KeyboardInterrupt

    archive, out = packed(tmp_path, kind), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        unpack(archive, out, stop)
    assert contents(out) == {name: data for name, data in FILES.items() if name != "c.jpg"}
    assert (unpack(archive, out).files, contents(out)) == (3, FILES)


def test_a_file_that_is_there_is_never_overwritten(tmp_path):
    unpack(packed(tmp_path, "zip", {"a": b"old"}), tmp_path / "out")
    result = unpack(packed(tmp_path, "zip", {"a": b"new", "a/b": b"1"}), tmp_path / "out")
    assert result.skipped == {"another file has its name": 2}
    assert contents(tmp_path / "out") == {"a": b"old"}


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize(
    ("limits", "message"),
    [
        (ArchiveLimits(entries=0), "over 0 entries"),
        (ArchiveLimits(always_allowed_bytes=1000), "expands more than 200 times"),
        (ArchiveLimits(free_bytes=10**18), "Free some space"),
    ],
)
def test_an_archive_past_a_limit_is_refused_before_it_is_written(tmp_path, kind, limits, message):
    with pytest.raises(LimitError, match=f"data.{kind}.*{message}"):
        unpack(packed(tmp_path, kind, {"a": bytes(10**6)}), tmp_path / "out", limits=limits)
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.xz"])
@pytest.mark.parametrize("length", [0, 4608, 100_000])
def test_an_archive_that_was_cut_short_is_refused(tmp_path, kind, length):
    path = packed(tmp_path, kind)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InvalidInputError, match="damaged, cut short"):
        unpack(path, tmp_path / "out")
    assert contents(tmp_path / "out").items() <= FILES.items()


def test_a_file_that_tar_stored_as_a_hard_link_is_unpacked_under_both_names(tmp_path):
    (source := tmp_path / "set").mkdir()
    (source / "a.jpg").write_bytes(b"picture")
    os.link(source / "a.jpg", source / "b.jpg")
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(source, ".")
    assert unpack(tmp_path / "a.tgz", tmp_path / "out").skipped == {}
    assert contents(tmp_path / "out") == {"a.jpg": b"picture", "b.jpg": b"picture"}
    with pytest.raises(LimitError, match="expands"):
        unpack(tmp_path / "a.tgz", tmp_path / "small", limits=ArchiveLimits(9, 0, 10))
