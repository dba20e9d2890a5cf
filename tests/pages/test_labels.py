import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import ImageEnhance
from playwright.sync_api import expect

import layouts
from browsers import click, press
from labelled_sets import written
from sample_sets import photos, save


@pytest.fixture(scope="module")
def labelled(serve, tmp_path_factory):
    root = tmp_path_factory.mktemp("labelled")
    dark = ImageEnhance.Brightness(photos()[9]).enhance(0.03)
    images = {f"train/{n}": (photos()[n], "0 0.5 0.5 0.5 0.5") for n in range(8)} | {
        "train/other": (photos()[1], "1 0.5 0.5 0.5 0.5"),
        "train/bare": (photos()[8], None),
        "test/leak": (photos()[0], "0 0.5 0.5 0.5 0.5"),
        "test/dark": (dark, "2 0.75 0.25 0.5 0.5"),
    }
    (root / "data.yaml").write_text("names: [cat, dog, <b>owl]\ntrain: train\ntest: test\n")
    for name, (photo, text) in images.items():
        save(photo, root / f"{name}.jpg")
        if text:
            (root / f"{name}.txt").write_text(text)
    (root / "train/lost.txt").write_text("0 0.5 0.5 0.5 0.5")
    return serve(root)


def test_the_overview_gives_the_leaked_share_and_it_opens_those_images(page, labelled):
    page.goto(labelled.url)
    expect(page.locator("#leaked-test")).to_contain_text("50%")
    page.locator("#leaked-test").click()
    expect(page.locator(".leak-pairs li")).to_have_count(1)
    expect(page.locator(".leak-pairs li")).to_contain_text("leak.jpg")


def test_the_labels_page_reports_and_an_owner_can_clean_the_test_split(page, labelled):
    page.goto(f"{labelled.url}/labels")
    expect(page.locator("#recognised")).to_contain_text("YOLO: 11 of 12")
    expect(page.locator("#orphans")).to_contain_text("lost.txt")
    click(page, "Clean them too")
    expect(page.locator("#classes tr", has_text="<b>owl")).to_contain_text("Loses half or more")
    assert labelled.paths(outcome="goes", split="test") == ["test/dark.jpg"]
    assert labelled.get("/classes")["gutted_count"] == 1
    assert Axe().run(page).violations_count == 0


def test_an_owner_corrects_the_format(page, labelled):
    page.goto(f"{labelled.url}/labels")
    formats = page.get_by_role("group", name="Format")
    click(formats, "None")
    expect(page.locator("#recognised")).to_contain_text("No labels")
    click(formats, "Automatic")
    expect(page.locator("#recognised")).to_contain_text("YOLO")
    assert labelled.get("/labels")["splits"] == {"train": 10, "test": 2}


def test_a_label_conflict_has_its_own_tier_and_cannot_just_be_accepted(page, labelled):
    page.goto(f"{labelled.url}/duplicates?tier=conflict")
    expect(page.locator(".group")).to_contain_text("dog")
    expect(page.locator("#tier-conflict button, .group [data-accept]")).to_have_count(0)
    assert Axe().run(page).violations_count == 0


def test_a_box_lies_where_its_label_file_says_and_can_be_hidden(page, labelled):
    page.goto(f"{labelled.url}/gallery")
    page.locator("summary", has_text="Labels").click()
    page.locator(".option", has_text="<b>owl").click()
    expect(page.locator(".tile")).to_have_count(1)
    page.locator(".tile").dblclick()
    expect(page.locator(".box")).to_have_text("<b>owl")
    box, frame = (page.locator(each).bounding_box() for each in (".box", "#viewer .frame"))
    right_upper = frame | {"x": frame["x"] + frame["width"] / 2}
    assert box == pytest.approx(
        right_upper | {"width": frame["width"] / 2, "height": frame["height"] / 2}, abs=1
    )
    assert Axe().run(page).violations_count == 0
    press(page, "b")
    expect(page.locator(".box")).to_be_hidden()


def test_a_check_can_exclude_only_the_severe(page, labelled):
    page.goto(f"{labelled.url}/checks/dark")
    click(page, "Only severe")
    expect(page.locator("#mode-severe")).to_have_attribute("aria-pressed", "true")
    page.locator("#severities a", has_text="Severe").click()
    expect(page.locator(".tile")).to_contain_text("Dark · severe")


def test_an_owner_sees_how_the_layout_was_read_and_settles_a_doubt(page, serve, tmp_path_factory):
    rows = "".join(f"{n:04}.jpg,{'AB'[n == 7]}\n" for n in layouts.NUMBERS)
    files = layouts.beside(layouts.NUMBERS) | {"x.csv": f"file,split\n{rows}"}
    served = serve(written(tmp_path_factory.mktemp("doubted"), "", files))
    page.goto(served.url)
    click(page.locator("#doubts"), "See how the dataset was read, and correct it", "link")
    expect(page.locator("#doubts")).to_contain_text("which split 'A', 'B'")
    expect(page.locator("#layout tr", has_text="8 masks")).to_contain_text("of 0000.jpg")
    assert Axe().run(page).violations_count == 0
    for value, split in (("A", "train"), ("B", "test")):
        page.get_by_label("Folder, pattern or value").fill(value)
        page.locator("#layout select[name=split]").select_option(split)
        click(page, "Correct")
        expect(page.locator("#recognised")).to_contain_text(split)
    expect(page.locator("#doubts")).to_have_count(0)
    assert served.get("/labels")["splits"] == {"train": 7, "test": 1}
    click(page.locator("#corrections li").last, "Remove")
    expect(page.locator("#doubts")).to_contain_text("'B'")
