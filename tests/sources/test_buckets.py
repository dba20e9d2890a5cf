"""The source of a bucket, against a real S3 server."""

import hashlib
import json
import os
import pickle
import sys
import traceback
from itertools import count

import botocore.session
import pytest

from buckets import KEY, PUBLIC, SECRET, Prefix, gateway, point_providers_at, s3_error
from hub import Hub
from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.locations import parse_url
from pixsift.settings import Settings
from pixsift.sources.buckets.storage import use_settings
from pixsift.sources.opening import files_at

MB = 2**20


@pytest.fixture(autouse=True)
def quick_settings(tmp_path):
    use_settings(Settings(tmp_path / "home", storage_seconds=2))


def source_of(url):
    return files_at(parse_url(url))


def paths(listing):
    groups = (listing.files, listing.videos, listing.others)
    return [[(file.path, file.size) for file in files] for files in groups], listing.skipped


def failure(action):
    """All that a log could show of it."""
    with pytest.raises(UnavailableError) as caught:
        action()
    shown = "".join(traceback.format_exception(caught.value))
    assert KEY not in shown and SECRET not in shown
    return str(pickle.loads(pickle.dumps(caught.value)))


def first(times, fault, among=lambda request: True):
    calls = count()
    return lambda request: fault if among(request) and next(calls) < times else None


@pytest.mark.parametrize(
    ("include", "exclude"), [((), ()), (["a"], ()), ((), ["b", "*.txt"]), (["*.png"], ["a/b"])]
)
def test_objects_are_listed_and_read_as_the_same_files_in_a_folder(
    bucket, tmp_path, include, exclude
):
    names = ["a/1.jpg", "a/b/2.PNG", "a/1.txt", "c/film.mp4", "README", ".git/x.png", "a/._1.jpg"]
    names += [
        "odd/sp ace+plus.png",
        "odd/100%25 #1?.png",
        "odd/ü日本&=;@~[x].png",
        "odd/%2E%2E.png",
    ]
    files = {name: name.encode() for name in names} | {"empty.jpg": b"", "out/own.jpg": b"1"}
    files |= {"out/.pixsift-output": b'{"files": {"own.jpg": ""}}', "out/users.jpg": b"2"}
    for name, data in files.items():
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "set" / name).write_bytes(data)
    (bucket / "data2").put({"other.jpg": b"3"})
    source = source_of((bucket / "data").put(files))

    expected = paths(files_at(tmp_path / "set").list(None, include, exclude))
    assert paths(source.list(None, include, exclude)) == expected
    assert {name: source_of(source.root).read(name) for name in files} == files


def test_a_listing_has_every_page_whichever_way_one_breaks_off(bucket):
    names = [f"{number:04}.jpg" for number in range(1100)]
    source = source_of(bucket.put(dict.fromkeys(names, b"")))

    def is_later(request):
        return "continuation-token" in request.path or "start-after" in request.path

    for fault in (None, "cut", s3_error(500, "InternalError"), s3_error(200, "Oops"), (200, "<a")):
        bucket.gateway.fault = first(2, fault, is_later)
        assert [file.path for file in source.list().files] == names
        if fault:
            bucket.gateway.fault = first(10**6, fault, is_later)
            assert "Nothing has been lost" in failure(source.list)


def test_a_key_that_leads_out_of_the_prefix_stops_the_listing(bucket):
    for name in ("../a.jpg", "a//b.jpg", "a\tb.jpg"):
        entry = f"<Key>{bucket.key}/{name}</Key><Size>1</Size>"
        entry += "<LastModified>2020-01-01T00:00:00Z</LastModified>"
        page = f"<ListBucketResult><Contents>{entry}</Contents></ListBucketResult>"
        bucket.gateway.fault = first(1, (200, page))
        assert repr(f"{bucket.key}/{name}") in failure(source_of(bucket.url).list)


def test_the_objects_that_stand_for_folders_are_no_files(bucket):
    client = botocore.session.get_session().create_client("s3")
    for key in ("", "a/", "a/1.jpg", "empty/", "b/c/", "_SUCCESS"):
        client.put_object(Bucket=bucket.bucket, Key=f"{bucket.key}/{key}")
    assert paths(source_of(bucket.url).list())[0] == [[("a/1.jpg", 0)], [], [("_SUCCESS", 0)]]


def test_a_folders_object_that_does_not_list_itself_is_no_file_either(bucket):
    """As on Azure."""
    client = botocore.session.get_session().create_client("s3")
    for key in ("a.jpg", "empty/"):
        client.put_object(Bucket=bucket.bucket, Key=f"{bucket.key}/{key}")
    answers = {"GET": (200, "<ListBucketResult></ListBucketResult>"), "HEAD": (404, "")}
    bucket.gateway.fault = lambda request: "/empty" in request.path and answers[request.method]
    assert paths(source_of(bucket.url).list())[0] == [[("a.jpg", 0)], [], []]


def test_once_a_request_has_given_up_the_next_do_so_sooner_until_one_works(bucket, tmp_path):
    use_settings(Settings(tmp_path / "home", storage_seconds=4))
    source, outage = source_of(bucket.put({"a.jpg": b"a"})), s3_error(500, "InternalError")
    bucket.gateway.fault = lambda request: outage
    failure(lambda: source.read("a.jpg"))
    assert len(bucket.fetched()) > 2
    assert "kept failing" in failure(lambda: source.read("a.jpg"))
    assert len(bucket.fetched()) == 2
    for faults in (0, 2):
        bucket.gateway.fault = first(faults, outage)
        assert source.read("a.jpg") == b"a"


FAULTS = {
    "throttling requests (503 SlowDown)": s3_error(503, "SlowDown"),
    "throttling requests (429)": (429, ""),
    "kept failing (500 InternalError)": s3_error(500, "InternalError"),
    "kept failing (400 RequestTimeout)": s3_error(400, "RequestTimeout"),
    "have expired (400 ExpiredToken)": s3_error(400, "ExpiredToken"),
    "refused the credentials (403 InvalidAccessKeyId)": s3_error(403, "InvalidAccessKeyId"),
    "broke off": "cut",
    "timed out": "hang",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_fault_is_waited_out_or_named_and_is_never_the_files_own(bucket, tmp_path, cause):
    use_settings(Settings(tmp_path / "home", storage_seconds=1))
    url = bucket.put({"a.jpg": b"a" * 1000})
    bucket.gateway.fault = first(1, FAULTS[cause])
    assert source_of(url).read("a.jpg") == b"a" * 1000
    bucket.gateway.fault = lambda request: None if request.is_listing else FAULTS[cause]
    assert cause in failure(lambda: source_of(url).read("a.jpg"))


def test_only_an_object_that_is_gone_or_archived_is_at_fault_itself(bucket):
    source = source_of(bucket.put({"a.jpg": b"a"}))
    with pytest.raises(FileNotFoundError):
        source.read("b.jpg")
    bucket.gateway.fault = first(1, s3_error(403, "InvalidObjectState"))
    with pytest.raises(OSError, match="archived"):
        source.read("a.jpg")
    bucket.store.delete("a.jpg")
    assert "holds no objects" in failure(lambda: source.read("a.jpg"))
    assert "nothing under" in failure(source.require_readable)
    assert "NoSuchBucket" in failure(source_of("s3://no-such-bucket/a").require_readable)


def test_an_endpoint_of_the_wrong_region_is_named_at_once(bucket):
    bucket.gateway.fault = first(1, s3_error(301, "PermanentRedirect"))
    assert "another region" in failure(source_of(bucket.url).require_readable)


def test_keys_that_were_renewed_in_a_profile_are_taken_up(bucket, tmp_path, monkeypatch):
    def sign_in(secret):
        keys = f"aws_access_key_id={KEY}\naws_secret_access_key={secret}"
        config.write_text(f"[profile work]\nendpoint_url={bucket.gateway.url}\n{keys}")

    config, url = tmp_path / "config", bucket.put({"a.jpg": b"a"})
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("AWS_PROFILE", "work")
    sign_in("an old one")
    assert "SignatureDoesNotMatch" in failure(lambda: source_of(url).read("a.jpg"))
    sign_in(SECRET)
    assert source_of(url).read("a.jpg") == b"a"
    monkeypatch.setenv("AWS_PROFILE", "another")
    assert "ProfileNotFound" in failure(lambda: source_of(url).read("a.jpg"))


def test_without_credentials_only_a_public_bucket_is_read(bucket, monkeypatch):
    public = Prefix(bucket.port, bucket.gateway, PUBLIC).put({"a.jpg": b"a"})
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert source_of(public).read("a.jpg") == b"a"
    assert "no credentials were found" in failure(source_of(bucket.url).require_readable)


def test_googles_default_credentials_are_used(bucket, tmp_path, monkeypatch):
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode()
    account = {"type": "service_account", "client_email": "a@pixsift.test", "private_key": pem}
    account |= {
        "private_key_id": "1",
        "project_id": "p",
        "token_uri": f"{bucket.gateway.url}/token",
    }
    (tmp_path / "key.json").write_text(json.dumps(account))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "key.json"))
    granted = 200, '{"access_token": "granted", "expires_in": 3600}'
    bucket.gateway.fault = lambda request: granted if request.path == "/token" else None
    url = Prefix(bucket.port, bucket.gateway, PUBLIC).put({"a/b.jpg": b"b"})

    source = source_of(url.replace("s3:", "gs:"))
    assert [source.read(file.path) for file in source.list().files] == [b"b"]
    assert bucket.fetched()[0].headers["authorization"] == "Bearer granted"


def test_a_missing_library_is_named_by_its_extra(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    assert "pip install '.[s3]'" in failure(source_of(bucket.url).require_readable)


def test_azure_needs_an_account(bucket, monkeypatch):
    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING")
    with pytest.raises(InvalidInputError, match="AZURE_STORAGE_ACCOUNT"):
        source_of("az://container/data").require_readable()


def test_the_cache_serves_only_the_version_that_is_asked_for(bucket):
    url = bucket.put({"a.txt": b"old"})
    assert source_of(url).read("a.txt") == b"old"
    bucket.put({"a.txt": b"new"})
    bucket.fetched()
    assert source_of(url).read_content("a.txt", hashlib.sha256(b"old").digest()) == b"old"
    assert not bucket.fetched()
    for requests in (1, 0):
        (source := source_of(url)).list()
        assert source.read("a.txt") == b"new"
        assert len(bucket.fetched()) == requests


def test_the_cache_keeps_to_its_limit_and_passes_over_what_is_damaged(bucket, tmp_path):
    use_settings(Settings(tmp_path / "home", cache_megabytes=1))
    files = {f"{number:02}.jpg": os.urandom(50_000) for number in range(60)}
    (source := source_of(bucket.put(files))).list()
    assert {path: source.read(path) for path in files} == files
    kept = list((tmp_path / "home" / "fetched").glob("*/*"))
    assert 600_000 < sum(path.stat().st_blocks * 512 for path in kept) <= 10**6
    for path in kept:
        path.write_bytes(path.read_bytes()[:-1])
    assert {path: source.read(path) for path in files} == files


def test_small_files_that_are_read_in_order_are_fetched_together_and_once(bucket):
    files = {f"labels/{number:03}.txt": b"%d" % number for number in range(200)}
    (source := source_of(bucket.put(files | {"a.jpg": b"a"}))).list()
    bucket.gateway.delay = 0.05
    assert {path: source.read(path) for path in files} == files
    assert len(bucket.fetched()) == 200
    assert bucket.gateway.most_at_once > 8


def test_a_large_object_is_read_in_ranges_of_one_version(bucket):
    data = os.urandom(13 * MB)
    source = source_of(bucket.put({"a.tar": data}))
    assert source.read_range("a.tar", 5 * MB, 10) == data[5 * MB :][:10]
    assert [request.sent for request in bucket.fetched()] == [10]
    assert source.read_range("a.tar", 4 * MB - 1, 2, keep=True) == data[4 * MB - 1 :][:2]
    assert source.read_range("a.tar", 7, 6 * MB) == data[7:][: 6 * MB]
    assert [request.sent for request in bucket.fetched()] == [4 * MB, 4 * MB]
    assert source.read_range("a.tar", 13 * MB - 3, 100) == data[-3:]
    with source_of(bucket.url).open("a.tar") as file:
        file.seek(3)
        assert file.read(9 * MB) == data[3:][: 9 * MB]

    other = source_of((bucket / "other").put({"a.tar": data}))
    other.version("a.tar")
    (bucket / "other").put({"a.tar": data[::-1]})
    assert "changed while it was read" in failure(lambda: other.read_range("a.tar", 0, 10))


@pytest.fixture
def hub(monkeypatch):
    files = {f"train/{number:02} ü%#.jpg": b"%d" % number for number in range(20)}
    files |= {"train/labels.txt": b"cat", "big.tar": os.urandom(5 * MB)}
    state = {"files": {"main": files, "refs/pr/1": {"a.jpg": b"proposed"}}}
    with gateway(None, Hub) as server, gateway(None, Hub) as storage:
        point_providers_at(monkeypatch, server.url)
        vars(storage).update(state)
        vars(server).update(state, token=os.environ["HF_TOKEN"], storage=storage.url, cdn=storage)
        server.modified = "2020-01-02T00:00:00.000Z"
        yield server


def test_the_hub_is_read_by_folder_and_revision_and_its_token_goes_nowhere_else(hub):
    files, top = hub.files["main"], "hf://datasets/owner/name"
    listing = (source := source_of(top)).list()
    listed = {file.path: file for file in (*listing.files, *listing.others)}
    assert {path: source.read(path) for path in listed} == files
    for path in ("big.tar", "train/labels.txt"):
        assert source_of(top).version(path).inode == listed[path].inode
    assert source_of(top).read_range("big.tar", 4 * MB, 9) == files["big.tar"][4 * MB :][:9]
    assert len(source_of(f"{top}/train").list().files) == 20
    assert source_of(f"{top}@refs/pr/1").read("a.jpg") == b"proposed"
    assert hub.cdn.log and not any(
        "authorization" in map(str.lower, r.headers) for r in hub.cdn.log
    )

    files["train/labels.txt"] = b"dog"
    assert source.list().others[1].inode != listed["train/labels.txt"].inode
    assert source.read("train/labels.txt") == b"dog"
    assert next(source.versions(["big.tar"])).linked_ns == 1577923200 * 10**9


def test_the_hubs_faults_are_waited_out_or_named(hub, monkeypatch):
    top = "hf://datasets/owner/name"
    for fault in ("cut", "hang", (502, "")):
        hub.fault = first(1, fault, lambda request: "cursor" in request.path)
        assert len(source_of(top).list().files) == 20
    hub.fault = first(2, (429, ""))
    assert source_of(top).read("train/labels.txt") == b"cat"
    with pytest.raises(FileNotFoundError):
        source_of(top).read("gone.jpg")
    hub.cdn.fault = lambda request: (403, "")
    assert "Signature" not in failure(lambda: source_of(top).read("big.tar"))
    assert "RepoNotFound" in failure(source_of(f"{top}2").require_readable)
    assert "does not exist" in failure(source_of(f"{top}/nowhere").require_readable)
    monkeypatch.setenv("HF_TOKEN", "hf_another")
    assert "refused the credentials (401)" in failure(source_of(top).require_readable)
    with pytest.raises(InvalidInputError, match="OWNER/NAME"):
        source_of("hf://datasets/owner").require_readable()
