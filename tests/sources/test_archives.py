import io
import os
import random
import tarfile
import zipfile
from collections import Counter

import pytest

from pixsift.errors import InvalidInputError, LimitError
from pixsift.output.sinks import Pipe
from pixsift.sources.archives import INCOMPLETE, UNCHECKED, ArchiveLimits, unpack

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


def skipped(result):
    return Counter(result.left_out.values())


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.bz2", "tar.xz"])
def test_an_archive_keeps_its_structure_and_reports_progress(tmp_path, kind):
    shares = []
    result = unpack(packed(tmp_path, kind), tmp_path / "out", shares.append)
    assert (contents(tmp_path / "out"), result.files, skipped(result)) == (FILES, 3, {})
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_no_entry_lands_outside(tmp_path, kind):
    out = tmp_path / "deep" / "out"
    out.mkdir(parents=True)
    (out / "linked").symlink_to(tmp_path)
    names = ["../x", "a/../../x", f"{tmp_path}/x", "..\\x", "C:\\x", "linked/x"]
    result = unpack(packed(tmp_path, kind, dict.fromkeys(names, b"1")), out)
    assert (result.files, skipped(result)) == (0, {"path outside the folder": 6})
    assert list(tmp_path.rglob("x")) == []


def test_links_and_devices_are_counted_and_not_made(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.CHRTYPE, tarfile.FIFOTYPE):
            info = tarfile.TarInfo(kind.decode())
            info.type, info.linkname = kind, "../a.tar"
            archive.addfile(info)
    assert skipped(unpack(tmp_path / "a.tar", tmp_path / "out")) == {"link or device": 4}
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
    assert skipped(result) == {"another file has its name": 2}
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
def test_an_archive_past_a_limit_is_refused_before_it_is_written(
    tmp_path, monkeypatch, kind, limits, message
):
    monkeypatch.setattr("pixsift.sources.archives.LIMITS", limits)
    with pytest.raises(LimitError, match=f"data.{kind}.*{message}"):
        unpack(packed(tmp_path, kind, {"a": bytes(10**6)}), tmp_path / "out")
    assert contents(tmp_path / "out") == {}


@pytest.mark.parametrize("kind", ["zip", "tar", "tar.gz", "tar.xz"])
def test_an_archive_that_was_cut_short_gives_what_came_before(tmp_path, kind):
    path = packed(tmp_path, kind)
    os.truncate(path, 100_000)
    result = unpack(path, tmp_path / "out")
    assert (result.left_out, result.flaw) == ({"c.jpg": "damaged"}, INCOMPLETE)
    assert contents(tmp_path / "out") | {"c.jpg": FILES["c.jpg"]} == FILES
    os.truncate(path, 20)
    with pytest.raises(InvalidInputError, match="damaged, cut short"):
        unpack(path, tmp_path / "out")


SMALL = {f"{name}.jpg": random.Random(name).randbytes(40) * 2 for name in "abc"}


@pytest.mark.parametrize("is_streamed", [False, True])
def test_no_flipped_bit_in_a_zip_gives_a_wrong_file_or_loses_one_unsaid(tmp_path, is_streamed):
    file = Pipe() if is_streamed else io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in SMALL.items():
            archive.writestr(name, data)
    whole = file.take() if is_streamed else file.getvalue()
    for at in range(4, len(whole)):
        flipped = bytearray(whole)
        flipped[at] ^= 1 << at % 8
        (tmp_path / "a.zip").write_bytes(flipped)
        result = unpack(tmp_path / "a.zip", tmp_path / str(at))
        found = contents(tmp_path / str(at))
        assert found.items() <= SMALL.items() and len(found) >= 2, at
        assert found == SMALL or result.left_out, at


def test_a_tar_is_read_on_past_a_damaged_header(tmp_path):
    path = packed(tmp_path, "tar", SMALL)
    path.write_bytes(path.read_bytes().replace(b"b.jpg", b"B.jpg"))
    assert unpack(path, tmp_path / "out").flaw == INCOMPLETE
    assert set(contents(tmp_path / "out")) == {"a.jpg", "c.jpg"}


def test_a_compressed_tar_with_a_wrong_checksum_vouches_for_none_of_its_files(tmp_path):
    data = bytearray(packed(tmp_path, "tar.gz").read_bytes())
    data[len(data) // 2] ^= 1
    (tmp_path / "data.tar.gz").write_bytes(data)
    assert unpack(tmp_path / "data.tar.gz", tmp_path / "out").flaw == UNCHECKED


def test_the_version_that_was_appended_to_a_tar_wins(tmp_path):
    with tarfile.open(packed(tmp_path, "tar", {"a.txt": b"old"}), "a") as archive:
        archive.addfile(tarfile.TarInfo("a.txt"))
    assert unpack(tmp_path / "data.tar", tmp_path / "out").left_out == {}
    assert contents(tmp_path / "out") == {"a.txt": b""}


def test_a_file_that_tar_stored_as_a_hard_link_is_unpacked_under_both_names(tmp_path, monkeypatch):
    (source := tmp_path / "set").mkdir()
    (source / "a.jpg").write_bytes(b"picture")
    os.link(source / "a.jpg", source / "b.jpg")
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        archive.add(source, ".")
    assert unpack(tmp_path / "a.tgz", tmp_path / "out").left_out == {}
    assert contents(tmp_path / "out") == {"a.jpg": b"picture", "b.jpg": b"picture"}
    monkeypatch.setattr("pixsift.sources.archives.LIMITS", ArchiveLimits(9, 0, 10))
    with pytest.raises(LimitError, match="expands"):
        unpack(tmp_path / "a.tgz", tmp_path / "small")
