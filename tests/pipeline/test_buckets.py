"""Scans and exports of a bucket, against the same files in a folder."""

import io
import zipfile

import numpy as np
import pytest

import layouts
import pixsift
from buckets import KEY, SECRET, s3_error
from commands import one_line, rows
from commands import pixsift as command
from films import held, scenes, view, write_film
from labelled_sets import written
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.jobs.scans import latest_scan
from pixsift.locations import parse_url
from pixsift.services.exports import export_of, write_folder, zip_chunks
from pixsift.services.roots import DataRoots
from pixsift.settings import Settings
from sample_sets import write_overlapping, write_sample
from servers import Scanned, environment, signed_in
from stores import run_jobs, scan, summary_csv


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home", storage_seconds=1)


def scanned(workspace, place, **options):
    place = parse_url(place) if isinstance(place, str) else place
    return scan(workspace, place, **{"embeddings": False} | options).dataset_id


def files_in(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def without_records(files):
    return {k: v for k, v in files.items() if k not in (".pixsift-output", "export.json")}


def with_films(folder):
    write_film(folder / "films" / "short.mp4", scenes(0, 1))
    film = write_film(folder / "films" / "long.mp4", held(view(2), 2) + held(view(3), 2))
    with film.open("ab") as file:  # A box that players pass over, for a size of several blocks.
        file.write((9 * 2**20).to_bytes(4) + b"free" + bytes(9 * 2**20 - 8))
    return folder


def laid_out(layout):
    return lambda folder: written(folder, "", layout(layouts.NUMBERS))


SETS = {"sample": write_sample, "films": with_films}
SETS |= {name: laid_out(getattr(layouts, name)) for name in ("yolo", "voc", "coco", "camvid")}


@pytest.mark.parametrize("name", SETS)
def test_results_and_exports_equal_those_of_the_folder(workspace, bucket, tmp_path, name):
    url = (bucket / "data").upload(folder := SETS[name](tmp_path / "set"))
    here, there = scanned(workspace, folder), scanned(workspace, url)
    assert summary_csv(workspace, there) == summary_csv(workspace, here)

    write_folder(export_of(workspace, here, "me"), tmp_path / "expected")
    expected = without_records(files_in(tmp_path / "expected"))
    write_folder(export_of(workspace, there, "me"), tmp_path / "out")
    assert without_records(files_in(tmp_path / "out")) == expected
    archive = zipfile.ZipFile(io.BytesIO(b"".join(zip_chunks(export_of(workspace, there, "me")))))
    assert without_records({name: archive.read(name) for name in archive.namelist()}) == expected
    for dataset_id in (here, there):
        write_folder(export_of(workspace, dataset_id, "me"), parse_url((bucket / "out").url))
        assert without_records((bucket / "out").files()) == expected
    fetched = [request for request in bucket.fetched() if "/data/" in request.path]
    assert sum(request.sent for request in fetched) == sum(map(len, files_in(folder).values()))


def test_a_rescan_fetches_only_what_has_changed(workspace, bucket, tmp_path):
    url = bucket.upload(folder := write_sample(tmp_path / "set"))
    bucket.gateway.gathers = 9
    dataset_id = scanned(workspace, url)
    assert len(bucket.fetched()) == 28  # One of the 29 is empty.
    assert bucket.gateway.most_at_once > 8
    scanned(workspace, url)
    assert all(request.is_listing for request in bucket.gateway.log)

    bucket.put({"good/01.jpg": folder / "good/02.jpg", "good/03.jpg": folder / "good/03.jpg"})
    bucket.store.delete("good/04.jpg")
    with pytest.raises(ConflictError, match="has changed or gone"):
        write_folder(export_of(workspace, dataset_id, "me"), tmp_path / "out")
    scanned(workspace, url)
    assert [request.path.rpartition("/")[2] for request in bucket.fetched()] == ["01.jpg"]
    found = rows(summary_csv(workspace, dataset_id))
    assert found["good/01.jpg"]["blurry_score"] == found["good/02.jpg"]["blurry_score"]
    assert "good/04.jpg" not in found


def test_an_outage_stops_the_scan_and_leaves_no_mark_on_any_image(workspace, bucket, tmp_path):
    url = bucket.upload(folder := laid_out(layouts.yolo)(with_films(tmp_path / "set")))
    for part in ("list-type", "0003.txt", "long.mp4", "0005.jpg"):
        fault = s3_error(400, "ExpiredToken")
        bucket.gateway.fault = lambda request, part=part, fault=fault: (
            part in request.path and fault
        )
        if part == "list-type":
            bucket.gateway.fault = lambda request, fault=fault: (
                request.is_listing
                and (sum(each.is_listing for each in bucket.gateway.log) > 0 and fault)
            )
        stopped = latest_scan(workspace, scanned(workspace, url))
        assert stopped.status == "failed" and "the credentials have expired" in stopped.error
    chance = np.random.default_rng(0)
    faults = [None, None, None, "cut", s3_error(503, "SlowDown")]
    bucket.gateway.fault = lambda request: (
        faults[chance.integers(len(faults))]
        if not any(each.path == request.path for each in bucket.gateway.log)
        else None
    )
    bucket.gateway.log = []
    expected = summary_csv(workspace, scanned(workspace, folder))
    assert summary_csv(workspace, scanned(workspace, url)) == expected
    stored = b"".join(files_in(workspace.settings.home).values())
    assert KEY.encode() not in stored and SECRET.encode() not in stored


def test_an_archived_object_is_not_read_until_it_is_restored(workspace, bucket, tmp_path):
    url, archived = (
        bucket.upload(write_sample(tmp_path / "set")),
        s3_error(403, "InvalidObjectState"),
    )
    bucket.gateway.fault = lambda request: "good/03.jpg" in request.path and archived
    for kind in ("not_read", ""):
        found = rows(summary_csv(workspace, scanned(workspace, url)))
        assert found["good/03.jpg"]["unreadable"] == kind
        bucket.gateway.fault = lambda request: None


@pytest.mark.parametrize("separate", [False, True])
def test_waiting_for_a_video_is_not_the_decoders_time(bucket, tmp_path, separate):
    from pixsift.decoding.isolation import open_decoder
    from pixsift.sources.buckets.storage import use_settings
    from pixsift.sources.opening import files_at
    from pixsift.sources.source import SourceFile

    use_settings(settings := Settings(tmp_path / "home", decode_seconds=2))
    film = SourceFile(
        files_at(parse_url(bucket.upload(with_films(tmp_path / "set")))), "films/long.mp4"
    )
    bucket.gateway.delay = 1.2
    with open_decoder(settings, separate) as decoder:
        assert decoder.duration_ms(film) == 4000


def test_an_export_replaces_only_its_own_objects_and_never_its_source(workspace, bucket, tmp_path):
    data, out = bucket / "top" / "dataset", bucket / "out"
    dataset_id = scanned(workspace, data.upload(write_sample(tmp_path / "set")))

    def export_to(url):
        write_folder(export_of(workspace, dataset_id, "me"), parse_url(url))

    before = bucket.files()
    for url in (data.url, f"{data.url}/cleaned", (bucket / "top").url, "hf://datasets/a/b"):
        with pytest.raises(InvalidInputError, match=r"itself|only read|being read"):
            export_to(url)
    assert bucket.files() == before

    out.put({"notes.txt": b"mine"})
    export_to(out.url)
    data.store.delete("good/05.jpg")
    scanned(workspace, data.url)
    refusal = s3_error(403, "AccessDenied")
    bucket.gateway.fault = lambda r: r.method == "PUT" and "09.jpg" in r.path and refusal
    with pytest.raises(pixsift.errors.UnavailableError, match="Cannot write to"):
        export_to(out.url)
    assert "manifest.csv" not in out.files()
    bucket.gateway.fault = lambda request: None
    export_to(out.url)
    files = out.files()
    assert files["notes.txt"] == b"mine" and "dataset/good/05.jpg" not in files
    assert {f"dataset/{path}" for path in rows(files["manifest.csv"])} <= files.keys()
    assert set(rows(summary_csv(workspace, scanned(workspace, bucket.url)))) == {
        path for path in bucket.files() if path.startswith("top/")
    }
    for name, why in (("dataset/good/06.jpg", "has changed"), ("dataset/0.jpg", "not written by")):
        out.put({name: b"mine"})
        with pytest.raises(InvalidInputError, match=why):
            export_to(out.url)


def test_a_server_reads_only_the_prefixes_that_it_was_given(workspace, bucket, tmp_path):
    url = (bucket / "data").upload(write_sample(tmp_path / "set"))
    (bucket / "data2").upload(tmp_path / "set")
    settings = Settings.from_environment(
        {"PIXSIFT_HOME": str(tmp_path / "home"), "PIXSIFT_DATA_ROOTS": f"/a:{url}/:gs://b:/c"}
    )
    assert list(map(str, settings.data_roots)) == ["/a", url, "gs://b", "/c"]
    with signed_in(workspace, DataRoots.of(settings)) as client:
        outside = [f"{url}2", bucket.url, url.replace("s3:", "gs:"), str(tmp_path / "set")]
        wrong = [f"{url}/../data2", f"{url}?endpoint_url={SECRET}", f"{bucket.gateway.url}/private"]
        wrong += [url.replace("//", f"//{KEY}:{SECRET}@")]
        for status, paths in ((403, outside), (422, wrong)):
            for path in paths:
                answer = client.post("/api/v1/datasets", json={"path": path})
                assert answer.status_code == status and SECRET not in answer.text
        assert not bucket.gateway.log

        made = client.post("/api/v1/datasets", json={"path": f"{url}/", "embeddings": False}).json()
        assert (made["name"], made["path"]) == ("data", url)
        run_jobs(workspace)
        dataset = Scanned(client, parse_url(url))
        (image_id,) = dataset.ids("good/03.jpg")
        assert dataset.call("GET", f"/images/{image_id}/thumbnail").content[:2] == b"\xff\xd8"
        assert f"{url}/good/03.jpg" in dataset.table("manifest", full_paths=True)
        dataset.member("ann", "reviewer").call("GET", "/manifest?full_paths=true", 403)
        page = client.get(f"/datasets/{made['id']}/export").text
        assert "full_paths" in page and "quarantine" not in page
        dataset.call("DELETE", "", 204)
        assert not (tmp_path / "home" / "fetched").exists()


def test_the_command_and_python_take_urls(bucket, tmp_path, monkeypatch):
    other, batch = write_overlapping(tmp_path)
    against, url = (bucket / "other").upload(other), (bucket / "batch").upload(batch)
    env, out = environment(tmp_path / "home"), bucket / "out"
    done = command(env, "scan", url, "--against", against, "--output-dir", out.url, "--workers", 1)
    assert done.returncode == 0, done.stderr
    summary = rows(out.files()["issues_summary.csv"])
    assert summary["smaller.jpg"]["reference_path"] == "theirs-only/1.jpg"
    assert command(env, "export", url, f"{out.url}/list.txt", "--full-paths").returncode == 0
    listed = out.files()["list.txt"].decode().split()
    assert f"{url}/new20.jpg" in listed
    assert "exists already" in one_line(command(env, "export", url, f"{out.url}/list.txt"))

    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    result = pixsift.scan(url, against=against, workers=1)
    assert result.kept_paths == listed
    result.export((bucket / "cleaned").url)
    assert (bucket / "cleaned").files()["dataset/new20.jpg"] == (batch / "new20.jpg").read_bytes()


def test_a_large_file_is_sent_in_parts_and_whole_or_not_at_all(bucket):
    from pixsift.output.places import write_new

    def chunks(fails):
        yield from (bytes([number]) * 2**20 for number in range(40))
        if fails:
            raise ConflictError("changed")

    place, source = parse_url(f"{bucket.url}/a.zip"), parse_url(f"{bucket.url}/data")
    with pytest.raises(ConflictError):
        write_new(place, chunks(fails=True), source)
    assert not bucket.files()
    write_new(place, chunks(fails=False), source)
    assert bucket.files() == {"a.zip": b"".join(chunks(fails=False))}
