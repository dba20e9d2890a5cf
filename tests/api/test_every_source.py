"""Every page and route answers for shards and buckets as it does for a folder."""

import re

import pytest
from fastapi.routing import APIRoute, iter_route_contexts

import boxed_sets
from labelled_sets import written
from pixsift.api.routes import router as api
from pixsift.locations import parse_url
from pixsift.pages.routes import router as pages
from pixsift.services.roots import DataRoots
from servers import Scanned, signed_in
from shard_sets import write_hub_dataset, write_webdataset, write_zip

QUARANTINE = "/api/v1/datasets/{dataset_id}/quarantine-script"
READS = [
    route.path
    for router in (api, pages)
    for route in iter_route_contexts(router.routes)
    if isinstance(route.original_route, APIRoute) and "GET" in route.methods
    if "{dataset_id}" in route.path
]


def statuses(scanned):
    """Each request is the first to open the dataset's source."""
    samples = {"dataset_id": scanned.review.dataset_id, "check": "dark", "name": "dark"}
    samples["image_id"] = next(iter(scanned.images().values()))["id"]
    samples["box_id"] = next((box["id"] for box in scanned.get("/boxes")["items"]), 0)
    return {
        path: scanned.client.get(
            re.sub(r"\{(\w+)\}", lambda name: str(samples.get(name[1], 1)), path)
        ).status_code
        for path in READS
    }


def unlike_a_folder(scanned, folder):
    theirs = statuses(Scanned(scanned.client, folder))
    assert list(theirs.values()).count(200) > len(READS) / 2
    return {path: status for path, status in statuses(scanned).items() if status != theirs[path]}


@pytest.fixture
def boxed(tmp_path):
    return written(tmp_path / "boxed", "", boxed_sets.yolo(boxed_sets.THINGS))


@pytest.mark.parametrize("write", [write_webdataset, write_hub_dataset])
def test_shards(client, tmp_path, write):
    found = statuses(Scanned(client, write(tmp_path / "set")))
    assert found["/datasets/{dataset_id}/export"] == 200
    assert max(found.values()) < 500


def test_an_archive(client, tmp_path, boxed):
    files = {str(p.relative_to(boxed)): p.read_bytes() for p in boxed.rglob("*.*")}
    scanned = Scanned(client, write_zip(tmp_path / "set.zip", files))
    assert list(unlike_a_folder(scanned, boxed)) == [QUARANTINE]


def test_a_bucket(workspace, tmp_path, boxed, bucket):
    url = parse_url(bucket.upload(boxed))
    with signed_in(workspace, DataRoots((tmp_path, url), workspace.settings.home, True)) as client:
        assert list(unlike_a_folder(Scanned(client, url), boxed)) == [QUARANTINE]
