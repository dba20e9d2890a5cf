from playwright.sync_api import expect

from browsers import drop
from layouts import picture
from shard_sets import write_webdataset


def test_dropped_shards_are_shown_and_a_damaged_one_is_named(page, tmp_path):
    path = write_webdataset(tmp_path / "shards") / "train/00001.tar"
    path.write_bytes((data := path.read_bytes())[: data.index(picture(5)) + 100])
    page.goto("/")
    drop(page, tmp_path / "shards")
    expect(page.locator("#shard-problems")).to_contain_text("train/00001.tar was not read whole")
    base = page.url.split("?")[0].rstrip("/")
    page.goto(f"{base}/gallery")
    page.wait_for_function("[...document.images].filter((each) => each.naturalWidth).length >= 7")
    page.goto(f"{base}/export")
    expect(page.locator("#main")).to_contain_text("The images in their own shards")
