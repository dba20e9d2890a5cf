from playwright.sync_api import expect

from browsers import click
from dim_sets import dimmed
from drawn_classes import CLASSES, write_classes
from pages.test_finish import serious_findings
from sample_sets import photos, save


def test_a_model_check_is_run_charted_and_marked_when_out_of_date(page, serve, tmp_path):
    drawn = serve(write_classes(tmp_path / "drawn", 12))
    page.goto(f"{drawn.url}/validation")
    click(page, "Run the check")
    expect(page.locator("#verdict h2")).to_have_text("No measurable difference")
    accuracy = drawn.get("/validation")["result"]["accuracy"]
    expect(page.locator("#verdict tbody b")).to_have_text([f"{a:.1%}" for a in accuracy.values()])
    expect(page.locator("#by-class").get_by_role("img")).to_have_count(len(CLASSES))
    expect(page.locator("#outdated")).to_be_hidden()

    drawn.tag("Reject", "train/red/00.jpg")
    page.reload()
    expect(page.locator("#outdated")).to_be_visible()
    assert serious_findings(page) == []


def test_without_labels_the_page_says_what_is_needed(page, serve, tmp_path):
    plain = serve(write_classes(tmp_path / "drawn", 2) / "train" / "red")
    page.goto(f"{plain.url}/validation")
    expect(page.locator("#main")).to_contain_text("needs class labels")
    expect(page.locator("#start")).to_be_hidden()


def test_a_model_near_chance_gives_no_verdict_and_repairs_are_said_to_be_untested(
    page, serve, tmp_path
):
    for number, photo in enumerate(photos()[:28]):
        save(photo, tmp_path / "random" / "ab"[number % 2] / f"{number}.jpg")
    save(dimmed(photos()[28]), tmp_path / "random" / "a" / "dim.jpg")
    random = serve(tmp_path / "random")
    page.goto(f"{random.url}/repairs")
    click(page, "Find repairs")
    click(page, "Accept")
    click(page, "Labels", "link")
    click(page, "Model check", "link")
    click(page, "Run the check")
    expect(page.locator("#verdict h2")).to_have_text("The model learnt too little to tell")
    expect(page.locator("#verdict")).to_contain_text("Repairs are not tested")
