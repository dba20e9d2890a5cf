import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from browsers import click, downloaded
from sample_sets import photos, save


@pytest.fixture(scope="module")
def augmented(serve, tmp_path_factory):
    """Of three test images, one has a turned variant in training, and one an identical file."""
    root = tmp_path_factory.mktemp("augmented")
    for number, photo in enumerate(photos()[1:21]):
        save(photo, root / "train" / ("cat", "dog")[number % 2] / f"{number}.jpg")
    picture = Image.fromarray(data.astronaut())
    save(picture, root / "test/cat/upright.jpg")
    save(picture.rotate(30, Image.Resampling.BILINEAR), root / "train/cat/turned.jpg")
    save(photos()[2], root / "test/dog/same.jpg")
    save(photos()[25], root / "test/dog/new.jpg")
    return serve(root)


def test_every_page_and_the_report_give_the_same_figure(page, augmented):
    for address in ("", "/labels", "/leaks"):
        page.goto(augmented.url + address)
        expect(page.locator("#leaked-test")).to_contain_text("66.7%")
        expect(page.locator("#leaked-test")).to_contain_text("33.3% after cleaning: 1 of 3")
    assert augmented.get("/leaks")["splits"] == augmented.get("/summary")["leaks"]
    page.goto(f"{augmented.url}/export")
    report = downloaded(page, page.get_by_label("Download report.html")).read_text()
    page.goto("about:blank")
    page.set_content(report)
    first = page.locator(".finding").first
    expect(first).to_contain_text("66.7% of test has leaked")
    expect(first).to_contain_text("train/cat/turned.jpg")


def test_an_owner_leaves_the_training_side_out_with_one_click(page, augmented):
    page.goto(f"{augmented.url}/leaks")
    expect(page.locator("#training-side tbody tr")).to_contain_text(["cat"])
    assert Axe().run(page).violations_count == 0
    click(page, "Leave out 1 training image")
    expect(page.locator("#leaked-test")).to_contain_text("0% after cleaning: 0 of 3")
    assert augmented.paths(main_reason="leakage") == ["train/cat/turned.jpg", "train/dog/1.jpg"]
    click(page, "Undo")
    expect(page.locator("#leaked-test")).to_contain_text("33.3% after cleaning")


def test_a_person_says_that_a_pair_is_not_of_one_source(page, augmented):
    page.goto(f"{augmented.url}/leaks")
    pairs = page.locator(".leak-pairs li")
    expect(pairs).to_contain_text(["turned.jpg", "Identical files"])
    click(pairs.first, "Not one source")
    expect(pairs).to_have_count(1)
    assert augmented.get("/leak-pairs")["total"] == 1
    assert augmented.get("/source-groups", across_splits=True)["total"] == 1
