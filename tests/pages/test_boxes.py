import pytest
from playwright.sync_api import expect

from browsers import click, expect_notice, press
from faulty_boxes import write_boxed
from pages.test_finish import serious_findings
from pages.test_phone import FAULTS, PHONE


@pytest.fixture(scope="module")
def boxed(serve, tmp_path_factory):
    return serve(write_boxed(tmp_path_factory.mktemp("boxed")))


def decided(dataset):
    found = dataset.get("/boxes", reviewed=True)["items"]
    return [(box["label"], *box["decisions"]) for box in found]


def test_keys_decide_about_one_box_after_another_and_undo(page, boxed):
    page.goto(f"{boxed.url}/gallery")
    expect(page.locator(".tile .outlines")).to_have_count(3)
    press(page, "b")
    expect(page.locator(".tile .outlines").first).to_be_hidden()
    click(page, "Labels", "link")
    click(page, "Boxes", "link")
    expect(page.locator(".tile .outlines").first).to_be_visible()
    press(page, "ArrowRight", "c", "x", "k", "l")
    page.locator("#asking input").fill("bi")
    press(page, "Enter")
    expect(page.locator(".tile .badge.solid")).to_have_text(["Clipped", "Removed", "Kept", "Was 7"])
    press(page, "z", "ArrowLeft", "r")
    expect_notice(page, "Restored “cat” in train/a.png")
    assert decided(boxed) == [("dog", "clipped"), ("dog", "removed")]
    assert boxed.paths(reviewed=True) == []


def test_the_large_view_marks_the_box_and_decides_about_it_alone(page, boxed):
    page.goto(f"{boxed.url}/boxes?fault=two_classes")
    press(page, "Enter")
    expect(page.locator("#viewer .box")).to_have_count(4)
    expect(page.locator("#viewer .box.marked")).to_have_text("cat")
    press(page, "ArrowRight")
    page.reload()
    expect(page.locator("#viewer .box.marked")).to_have_text("dog")
    page.locator("#viewer [data-decide=reject]").click()
    expect(page.locator("#viewer .box.marked.removed")).to_have_text("dog")
    press(page, "Escape")
    expect(page.locator(".tile.lapsed")).to_have_count(2)
    assert decided(boxed) == [("dog", "removed")]


def test_a_link_opens_a_box_whose_tile_is_not_loaded(page, boxed):
    (speck,) = boxed.get("/boxes", size="small")["items"]
    page.goto(f"{boxed.url}/boxes?label=dog#box={speck['id']}")
    expect(page.locator("#viewer .box.marked")).to_have_text("cat")
    press(page, "ArrowRight")
    expect(page.locator("#viewer-path")).to_have_text("train/b.png")


def test_all_that_a_count_opens_are_decided_at_once_and_found_in_the_history(page, boxed):
    page.goto(f"{boxed.url}/box-counts")
    page.locator(".by-class tr", has_text="cat").get_by_role("link").first.click()
    expect(page.locator("#total")).to_have_text("5 boxes")
    page.wait_for_load_state()
    press(page, "Control+a")
    expect(page.locator("#selected")).to_have_text("All 5 that match")
    page.locator(".tile").last.click()
    press(page, "x")
    expect_notice(page, "Removed 4 boxes")
    page.goto(f"{boxed.url}/history")
    click(page, "Removed 4 boxes in 2 images", "link")
    expect(page.locator(".tile .badge.solid")).to_have_text(["Removed"] * 4)


@pytest.mark.parametrize(
    ("address", "keys", "shown"),
    [
        ("/boxes?sort=box_size&split=train", ["ArrowRight", "k", "x", "Space"], "#selection"),
        ("/boxes", ["Enter"], "#facts .about-box"),
        ("/box-counts", [], ".by-class"),
    ],
)
def test_a_page_of_boxes_is_accessible_and_fits_a_phone(page, boxed, address, keys, shown):
    page.goto(boxed.url + address)
    press(page, *keys)
    expect(page.locator(shown)).to_be_visible()
    assert serious_findings(page) == []
    page.set_viewport_size(PHONE)
    page.wait_for_function(f"() => ({FAULTS})().length === 0")


def test_a_dataset_without_boxes_says_so(page, sample):
    for address in ("/boxes", "/box-counts"):
        page.goto(sample.url + address)
        expect(page.locator("#main")).to_contain_text("This dataset has no boxes")
