"""The top bar, search by likeness, and the map."""

import re

import pytest
from playwright.sync_api import expect

from browsers import click, drop, expect_notice, press
from pages.test_finish import serious_findings
from subjects import VIEWS, paths_of, view_of, write_subjects

COLOUR_IS = """([x, y, swatch]) => {
  const canvas = document.querySelector("#map canvas"), box = canvas.getBoundingClientRect();
  const [r, g, b] = canvas.getContext("2d").getImageData(x - box.x, y - box.y, 1, 1).data;
  const wanted = getComputedStyle(document.querySelector(swatch)).backgroundColor;
  return wanted === `rgb(${r}, ${g}, ${b})`;
}"""


@pytest.fixture(scope="module")
def subjects(serve, tmp_path_factory):
    return serve(write_subjects(tmp_path_factory.mktemp("subjects")))


def leading(page):
    paths = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.path)")
    return set(paths[:VIEWS])


def open_map(page, dataset):
    """Gives where each image is on the screen."""
    page.goto(f"{dataset.url}/map")
    expect(page.locator("#map canvas")).to_have_attribute("data-points", "20")
    box = page.locator("#map canvas").bounding_box()
    scale = (min(box["width"], box["height"]) - 48) / 4096
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    rows = dataset.client.get(f"{dataset.url}/map/points").text.split()[1:]
    return {
        path: (middle[0] + scale * (int(x) - 2048), middle[1] + scale * (int(y) - 2048))
        for path, x, y, *_ in (row.split(",") for row in rows)
    }


def test_five_sections_lead_to_every_view(page, subjects):
    page.goto(subjects.url)
    sections, views = page.locator(".sections a"), page.locator(".views a")
    expect(sections).to_have_text(["Overview", "Explore", "Clean", "Labels", "Review"])
    for place in range(1, 5):
        click(page.locator(".sections"), sections.nth(place).inner_text(), "link")
        for name in views.all_inner_texts():
            click(page.locator(".views"), name, "link")
            expect(page.locator(".views [aria-current]")).to_have_text(name)
            expect(sections.nth(place)).to_have_attribute("aria-current", "true")


def test_one_image_leads_to_those_like_it_and_a_cut_takes_them_all(page, subjects):
    page.goto(f"{subjects.url}/gallery?search=cup/3")
    press(page, "Enter")
    expect(page.locator("#viewer")).to_be_visible()
    press(page, "m")
    expect(page.locator("#searched")).to_contain_text("Likeness to 1 image")
    page.wait_for_load_state()
    assert leading(page) == paths_of("cup")
    assert serious_findings(page) == []
    values = [float(text) for text in page.locator(".tile .caption b").all_inner_texts()]
    page.get_by_label("Likeness to 1 image from").fill(f"{values[VIEWS] + 0.001:.3f}")
    press(page, "Enter")
    expect(page.locator("#total")).to_have_text("5 images")
    click(page, "Select all")
    expect(page.locator("#selected")).to_have_text("All 5 that match")
    click(page, "Reject X")
    expect_notice(page, "Rejected 5 images")
    assert set(subjects.paths(tag="Reject")) == paths_of("cup")
    click(page, "End the search")
    expect(page.locator("#total")).to_have_text("21 images")


def test_a_selection_and_a_dropped_file_rank_the_gallery(page, subjects, tmp_path):
    page.goto(f"{subjects.url}/gallery?folder=sky")
    press(page, "ArrowRight", "Space", "ArrowRight", "Space", "m")
    expect(page.locator("#searched .peek")).to_have_count(2)
    page.wait_for_load_state()
    assert leading(page) == paths_of("sky")

    view_of("person", VIEWS).save(tmp_path / "<b>her.png")
    drop(page, tmp_path / "<b>her.png")
    expect(page.locator(".tile").first).to_have_attribute("title", re.compile("^person/"))
    page.reload()
    expect(page.locator("#searched h2")).to_have_text("Likeness to <b>her.png")
    assert leading(page) == paths_of("person")


def test_the_first_phrase_offers_its_pass_and_is_answered_when_that_ends(page, subjects):
    page.goto(f"{subjects.url}/gallery")
    press(page, "f", *"rocket", "Enter")
    expect(page.locator("#phrase-pass")).to_contain_text("must first look at 20 images")
    assert serious_findings(page) == []
    click(page, "Start")
    expect(page.locator("#searched h2")).to_have_text("Likeness to “rocket”")
    expect(page.locator(".tile").first).to_have_attribute("title", re.compile("^sky/"))
    assert leading(page) == paths_of("sky")


def test_the_map_shows_what_is_under_the_pointer_and_a_lasso_filters(page, subjects):
    places = open_map(page, subjects)
    assert serious_findings(page) == []
    page.mouse.move(*places["cat/0.jpg"])
    expect(page.locator("#preview img")).to_have_attribute(
        "src", re.compile(f"/images/{subjects.images()['cat/0.jpg']['id']}/thumbnail")
    )
    page.mouse.click(*places["cat/0.jpg"])
    expect(page.locator("#viewer-path")).to_have_text("cat/0.jpg")
    press(page, "Escape")

    xs, ys = zip(*(places[path] for path in paths_of("cup")), strict=True)
    left, top, right, bottom = min(xs) - 8, min(ys) - 8, max(xs) + 8, max(ys) + 8
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in ((right, top), (right, bottom), (left, bottom)):
        page.mouse.move(*corner, steps=3)
    page.mouse.up()
    expect(page.locator(".tile")).to_have_count(VIEWS)
    click(page, "Open in the gallery", "link")
    expect(page.locator("#terms")).to_contain_text("An area of the map")
    assert leading(page) == paths_of("cup")


def test_a_cluster_is_reached_and_decided_by_keyboard_and_the_map_follows(page, subjects):
    places = open_map(page, subjects)
    click(page, "Outcome", "link")
    expect(page.locator("#legend")).to_contain_text("Left out")
    page.locator("#clusters a").first.focus()
    press(page, "Enter")
    first = page.locator(".tile").first.get_attribute("data-path")
    press(page, "ArrowRight", "k")
    expect_notice(page, f"Kept {first}")
    page.wait_for_function(COLOUR_IS, arg=[*places[first], "#legend .stays"])
    other = next(path for path in places if path not in subjects.paths(cluster=1))
    page.wait_for_function(COLOUR_IS, arg=[*places[other], "#faded"])
