import io
import pickle
import random
import tarfile
import tracemalloc
import zipfile
from contextlib import suppress
from itertools import count

import pyarrow as pa
import pytest
from pyarrow import parquet

from layouts import picture
from pixsift.errors import InvalidInputError, StorageError, UnavailableError, UnreadableImageError
from pixsift.sources.opening import source_at
from pixsift.sources.source import FolderSource
from pixsift.unreadable import is_damage
from shard_sets import image_table, samples, write_tar, write_zip

ODD_NAMES = {
    "a/" * 70 + "deep.jpg": b"deep",
    "café/é.jpg": b"accents",
    "./dot.jpg": b"",
    "b.txt": b"x" * 513,
}


def images_in(location):
    """The images by path, and what is said of damage."""
    source = source_at(location)
    listing = source.list()
    return {file.path: source.read(file.path) for file in listing.files}, listing.shard_problems


def noise(count, size, seed=0):
    """They start as a JPEG does, and have parts that compress and parts that do not."""
    rng = random.Random(seed)
    return [
        b"\xff\xd8\xff" + b"header" * 40 + rng.randbytes(rng.randrange(size)) for _ in range(count)
    ]


def overwrite(path, at, data):
    whole = path.read_bytes()
    path.write_bytes(whole[:at] + data + whole[at + len(data) :])


@pytest.mark.parametrize(
    "format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT, 0.5]
)
def test_members_are_files_below_their_archive(tmp_path, format):
    if format == 0.5:
        path = write_zip(tmp_path / "set.zip", ODD_NAMES)
    else:
        path = write_tar(tmp_path / "set.tar", ODD_NAMES, format=format)
    (tmp_path / "beside.jpg").write_bytes(b"not part of it")
    wanted = {f"{path.name}/{n.removeprefix('./')}": d for n, d in ODD_NAMES.items() if ".jpg" in n}
    assert images_in(path) == (wanted, [])
    source = pickle.loads(pickle.dumps(source_at(path)))
    assert source.read_range(f"{path.name}/b.txt", 510, 9) == b"xxx"
    assert source.version(f"{path.name}/b.txt").size == 513
    with pytest.raises(FileNotFoundError):
        source.read(f"{path.name}/other.jpg")


@pytest.mark.parametrize("name", ["backup.zip", "backup.tar", "backup-2024.tar", "00000.tar"])
def test_an_archive_beside_loose_images_is_left_alone(tmp_path, name):
    files = {f"{n}.jpg": picture(0) for n in range(21 if name == "00000.tar" else 2)}
    for path, data in files.items():
        (tmp_path / path).write_bytes(data)
    (write_zip if name.endswith("zip") else write_tar)(tmp_path / name, files)
    parquet.write_table(pa.table({"file_name": list(files)}), tmp_path / "metadata.parquet")
    for include in ([], ["*.png"]):
        assert source_at(tmp_path).list(include=include) == FolderSource(tmp_path).list(
            include=include
        )


def test_a_picture_for_the_readme_does_not_hide_the_shards(tmp_path):
    write_tar(tmp_path / "data/train-0000.tar", samples([picture(1)]))
    (tmp_path / "teaser.jpg").write_bytes(picture(0))
    assert list(images_in(tmp_path)[0]) == ["data/train-0000.tar/000000000.jpg", "teaser.jpg"]


@pytest.mark.parametrize(("rows", "found"), [(10, 10), (30, 40)])
def test_parquet_beside_pictures_is_read_unless_it_may_repeat_them(tmp_path, rows, found):
    parquet.write_table(image_table(map(picture, range(rows))), tmp_path / "train.parquet")
    for n in range(10):
        (tmp_path / f"{n}.jpg").write_bytes(picture(n))
    assert len(images_in(tmp_path)[0]) == found


@pytest.mark.parametrize(("name", "loose"), [("train.zip", 1), ("train.tar", 1), ("00000.tar", 25)])
def test_archives_that_dwarf_the_loose_pictures_are_no_backup_of_them(tmp_path, name, loose):
    files = {f"{n}.jpg": random.Random(n).randbytes(2000) for n in range(12 * loose)}
    (write_zip if name.endswith("zip") else write_tar)(tmp_path / name, files)
    for path in [*files][:loose]:
        (tmp_path / path).write_bytes(files[path])
    assert len(images_in(tmp_path)[0]) == 13 * loose


@pytest.mark.parametrize("kind", ["tar", "zip", "parquet"])
def test_an_outage_at_any_read_is_not_taken_for_damage(tmp_path, monkeypatch, kind):
    images, path = noise(6, 300), tmp_path / f"0.{kind}"
    if kind == "parquet":
        parquet.write_table(image_table(images), path, row_group_size=3)
    else:
        (write_tar if kind == "tar" else write_zip)(path, samples(images))
    read_range = FolderSource.read_range

    def failing(self, *arguments, **options):
        if next(reads) == failing_read:
            raise StorageError("read", "it", "an outage")
        return read_range(self, *arguments, **options)

    monkeypatch.setattr(FolderSource, "read_range", failing)
    monkeypatch.setattr("pixsift.sources.shards.window.AHEAD_ON_DISK", 64)
    for turn in count():
        reads, failing_read = count(), turn
        with suppress(StorageError):
            found, problems = images_in(path)
            break
    assert (list(found.values()), problems) == (images, [])
    assert 0 < next(reads) <= turn


def test_a_folder_may_be_called_like_a_shard(tmp_path):
    (tmp_path / "set.tar").mkdir()
    (tmp_path / "set.tar/a.jpg").write_bytes(b"a")
    assert images_in(tmp_path)[0] == {"set.tar/a.jpg": b"a"}
    assert images_in(tmp_path / "set.tar")[0] == {"a.jpg": b"a"}


def test_a_compressed_tar_is_refused_with_what_to_do(tmp_path):
    with tarfile.open(path := tmp_path / "00001.tar.gz", "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.jpg"))
    for refused in (source_at(path).require_readable, source_at(tmp_path).require_images):
        with pytest.raises(
            InvalidInputError, match=r"00001\.tar\.gz: a compressed tar .* Decompress"
        ):
            refused()
    path = path.rename(tmp_path / "00001.tar")
    with pytest.raises(UnavailableError, match="a compressed tar"):
        source_at(path).list_images(None, (), ())


@pytest.mark.parametrize("filler", [b"\0", b"?"])
def test_a_damaged_header_loses_one_member(tmp_path, filler):
    files = {f"{n}.jpg": data for n, data in enumerate(noise(4, 3000))}
    path = write_tar(tmp_path / "0.tar", files, format=tarfile.GNU_FORMAT)
    overwrite(path, path.read_bytes().index(b"2.jpg"), filler * 512)
    found, problems = images_in(tmp_path)
    assert found == {f"0.tar/{name}": data for name, data in files.items() if name != "2.jpg"}
    assert problems == ["0.tar was not read whole: it is damaged after 1.jpg."]


@pytest.mark.parametrize("write", [write_tar, write_zip])
def test_an_archive_that_is_cut_short_gives_what_came_before(tmp_path, write):
    files = {f"{n}.jpg": random.Random(n).randbytes(4000) for n in range(4)}
    path = write(tmp_path / f"0.{write.__name__[-3:]}", files)
    path.write_bytes((data := path.read_bytes())[: data.index(b"3.jpg") + 1000])
    source = source_at(path)
    listing = source.list()
    assert [source.read(file.path) for file in listing.files[:3]] == [*files.values()][:3]
    assert "cut short" in listing.shard_problems[0]


def test_a_member_of_a_zip_that_fails_its_checksum_is_damaged(tmp_path):
    path = write_zip(
        tmp_path / "a.zip", {"a.jpg": b"first", "b.jpg": b"second"}, zipfile.ZIP_STORED
    )
    overwrite(path, path.read_bytes().index(b"first"), b"F")
    assert source_at(path).read("a.zip/b.jpg") == b"second"
    with pytest.raises(UnreadableImageError) as caught:
        source_at(path).read("a.zip/a.jpg")
    assert is_damage(str(caught.value))


def test_links_in_a_tar_lead_nowhere_else(tmp_path):
    with tarfile.open(path := tmp_path / "a.tar", "w") as archive:
        for name, type, target in [
            ("a.jpg", tarfile.REGTYPE, ""),
            ("hard.jpg", tarfile.LNKTYPE, "a.jpg"),
            ("soft.jpg", tarfile.SYMTYPE, "../beside.jpg"),
            ("../up.jpg", tarfile.REGTYPE, ""),
        ]:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.size = type, target, 0 if target else 4
            archive.addfile(info, io.BytesIO(b"data"))
    assert images_in(path)[0] == {"a.tar/a.jpg": b"data", "a.tar/hard.jpg": b"data"}
    assert sum(source_at(path).list().skipped.values()) == 2


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd", "gzip", "lz4", "brotli"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_each_row_of_parquet_gives_its_image(tmp_path, compression, version, use_dictionary):
    images = noise(40, 2000) * 2
    images[3:3] = [None] * 20
    options = {"data_page_size": 9000, "dictionary_pagesize_limit": 20_000, "write_batch_size": 4}
    options |= {"compression": compression, "data_page_version": version, "row_group_size": 70}
    parquet.write_table(
        image_table(images), tmp_path / "a.parquet", use_dictionary=use_dictionary, **options
    )
    found, problems = images_in(tmp_path)
    assert found == {f"a.parquet/{row:06}.jpg": data for row, data in enumerate(images) if data}
    assert not problems
    assert source_at(tmp_path).list().skipped == {"in an archive: row without an image": 20}


@pytest.mark.parametrize(("name", "advice"), [("a.arrow", "to_parquet"), ("a.parquet", "bytes")])
def test_a_table_that_gives_no_images_is_refused_with_what_to_do(tmp_path, name, advice):
    parquet.write_table(pa.table({"image": ["/elsewhere/a.jpg"]}), tmp_path / name)
    with pytest.raises(UnavailableError, match=advice):
        source_at(tmp_path).list_images(None, (), ())


def test_several_images_of_a_row_are_told_apart(tmp_path):
    a, b, c, d = noise(4, 100)
    png = picture(0, "PNG")
    table = pa.table(
        {"views": [[a, b], [], [c]], "mask": [png, png, None], "blob": [b"x", b"y", d]}
    )
    parquet.write_table(table, tmp_path / "a.parquet")
    names = ["000000.jpg", "000000.i1.jpg", "000002.jpg", "000000.c1.png", "000001.c1.png"]
    assert images_in(tmp_path)[0] == {
        f"a.parquet/{n}": d for n, d in zip(names, [a, b, c, png, png], strict=True)
    }


@pytest.mark.parametrize("compression", ["snappy", "zstd"])
def test_a_huge_page_is_never_held_whole(tmp_path, compression):
    images = noise(300, 400_000)
    parquet.write_table(
        image_table(images),
        tmp_path / "a.parquet",
        dictionary_pagesize_limit=2**30,
        compression=compression,
    )
    tracemalloc.start()
    try:
        assert len((source := source_at(tmp_path)).list().files) == len(images)
        assert source.read("a.parquet/000020.jpg") == images[20]
        assert tracemalloc.get_traced_memory()[1] < sum(map(len, images)) / 2
    finally:
        tracemalloc.stop()
    assert list(images_in(tmp_path)[0].values()) == images


def test_damage_in_parquet_loses_a_page_or_without_a_footer_the_file(tmp_path):
    images, path = noise(40, 2000), tmp_path / "a.parquet"
    options = {"use_dictionary": False, "data_page_size": 1, "write_batch_size": 4}
    parquet.write_table(
        image_table(images), path, compression="none", write_statistics=False, **options
    )
    (tmp_path / "b.parquet").write_bytes(path.read_bytes()[:-100])
    overwrite(path, path.read_bytes().index(images[10]) - 4, b"\xff" * 4)
    found, problems = images_in(tmp_path)
    assert found == {
        f"a.parquet/{n:06}.jpg": data for n, data in enumerate(images) if n not in (10, 11)
    }
    assert "a.parquet was not read whole: its column image is damaged; 2 of its 40" in problems[0]
    assert problems[1].startswith("b.parquet was not read whole: it is damaged or cut short")


@pytest.mark.parametrize("kind", ["tar", "zip", "none.parquet", "snappy.parquet"])
def test_no_damage_stops_the_listing(tmp_path, kind):
    images, path, rng = noise(12, 300), tmp_path / f"0.{kind}", random.Random(0)
    if kind.endswith("parquet"):
        parquet.write_table(image_table(images), path, compression=kind[:-8], row_group_size=5)
    else:
        (write_tar if kind == "tar" else write_zip)(path, samples(images))
    whole, read = path.read_bytes(), 0
    for turn in range(60):
        damaged = tmp_path / f"{turn + 1}.{kind}"
        damaged.write_bytes(whole)
        overwrite(damaged, rng.randrange(len(whole)), rng.randbytes(rng.choice([1, 4, 40])))
        for file in (source := source_at(damaged)).list().files:
            with suppress(UnreadableImageError):
                read += source.read(file.path) in images
    assert read > 60 * len(images) / 2
