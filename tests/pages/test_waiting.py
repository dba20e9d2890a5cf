import pytest
from PIL import ImageEnhance
from playwright.sync_api import expect

from browsers import click
from sample_sets import photos, save


@pytest.fixture(scope="module")
def dusk(serve, tmp_path_factory):
    """A third of its thirty images are dark."""
    folder = tmp_path_factory.mktemp("dusk")
    for number, photo in enumerate(photos()):
        gain = 0.25 if number % 3 == 0 else 1
        save(ImageEnhance.Brightness(photo).enhance(gain), folder / f"{number:02}.jpg")
    return serve(folder)


def test_the_overview_asks_once_whether_a_common_defect_is_the_subject(page, dusk):
    page.goto(dusk.url)
    expect(page.locator("#stays")).to_have_text("30")
    expect(page.locator("#waiting-dark")).to_contain_text("until you answer: 10 images")
    expect(page.locator("#waiting-dark .peek")).to_have_count(4)
    page.locator("#waiting-dark").get_by_role("button", name="Yes, stop flagging").click()
    expect(page.locator("#waiting-dark")).to_have_count(0)
    assert dusk.get("/summary")["stays"] == 30


def test_one_click_leaves_out_all_that_a_check_flags(page, dusk):
    page.goto(f"{dusk.url}/checks/dark")
    expect(page.locator("#effect")).to_have_text("0 images left out, 10 staying until you decide")
    expect(page.locator(".tile .badge").first).to_have_text("Dark · severe · stays")
    click(page, "No, leave out all that are flagged")
    expect(page.locator("#effect")).to_have_text("10 images left out")
    assert dusk.get("/summary")["stays"] == 20
