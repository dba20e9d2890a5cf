import os
import shutil
import time

import pytest
from PIL import Image, ImageOps

from browsers import PATIENCE_MS, browser, page, rest, server  # noqa: F401
from sample_sets import photos, save, write_sample


class Served:
    """A dataset on the shared server."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder
        made = client.post("/datasets", json={"path": str(folder)}).json()
        self.url = f"/datasets/{made['id']}"
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while (status := self.get("")["status"]) == "scanning" and time.monotonic() < deadline:
            time.sleep(0.05)
        assert status == "ready"

    def get(self, address, **query):
        return self.client.get(self.url + address, params=query).json()

    def images(self, **query):
        return {each["path"]: each for each in self.get("/images", limit=1000, **query)["items"]}

    def paths(self, **query):
        return list(self.images(**query))

    def tag(self, tag, *paths):
        ids = [self.images()[path]["id"] for path in paths]
        self.client.post(f"{self.url}/taggings", json={"tag": tag, "image_ids": ids})

    def reset(self):
        # A closed tab may still hold items, which the next queue would then hand out first.
        for queue in self.get("/queues")["items"]:
            self.client.delete(f"{self.url}/queues/{queue['id']}")
        for action in self.get("/actions", limit=1000)["items"]:
            if action["kind"] != "undo" and not action["undone_by"]:
                self.client.post(f"{self.url}/actions/{action['id']}/undo")


@pytest.fixture(autouse=True)
def _reset_datasets(request):
    """Datasets outlive a test, so what it did in those that it asked for is undone."""
    yield
    for served in request.node.funcargs.values():
        if isinstance(served, Served):
            served.reset()


@pytest.fixture(scope="package")
def serve(rest):  # noqa: F811
    return lambda folder: Served(rest, folder)


@pytest.fixture(scope="package")
def sample(serve, tmp_path_factory):
    """`write_sample`, with good/08.jpg as later/turned.jpg and good/00.jpg once more."""
    folder = write_sample(tmp_path_factory.mktemp("sample"))
    turned = ImageOps.mirror(photos()[8]).transpose(Image.Transpose.ROTATE_90)
    save(turned, folder / "later" / "turned.jpg")
    shutil.copyfile(folder / "good" / "00.jpg", folder / "later" / "same again.jpg")
    return serve(folder)


@pytest.fixture(scope="package")
def crowd(serve, tmp_path_factory):
    """300 files of 32 px: an identical pair in each of the folders 00 to 12, and 274 in 13."""
    folder = tmp_path_factory.mktemp("crowd")
    for number, photo in enumerate(photos()[:14]):
        first = folder / f"{number:02}" / "000.png"
        save(photo.resize((32, 32)), first)
        for copy in range(1, 274 if number == 13 else 2):
            os.link(first, first.with_name(f"{copy:03}.png"))
    return serve(folder)
