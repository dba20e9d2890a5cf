import os
import re

from playwright.sync_api import expect

from browsers import click, drag, expect_notice, held, press
from sample_sets import photos, save


def good(*numbers):
    return [f"good/{number:02}.jpg" for number in numbers]


def tile(page, path):
    return page.locator(f".tile[data-path='{path}']")


def expect_tiles(page, paths):
    expect(page.locator(".tile .caption span")).to_have_text([p.split("/")[-1] for p in paths])


def test_ranking_and_filters_combine_and_live_in_the_url(page, sample):
    page.goto(f"{sample.url}/gallery")
    page.get_by_label("Rank by").select_option("brightness")
    expect(page.locator(".tile").first).to_have_attribute("data-path", "bad/dark.jpg")
    page.get_by_text("Folders").click()
    page.get_by_role("link", name="bad 3").click()
    expect_tiles(page, ["dark.jpg", "blurry.jpg", "empty.jpg"])
    click(page, "Lowest first", "link")
    expect_tiles(page, ["blurry.jpg", "dark.jpg", "empty.jpg"])
    page.get_by_label("Search the paths").fill("DARK")
    expect_tiles(page, ["dark.jpg"])
    page.locator("#filters").get_by_role("link", name="Stays").click()
    expect(page.locator("#listing")).to_contain_text("No image matches")
    page.go_back()
    expect_tiles(page, ["dark.jpg"])
    page.go_back()
    expect_tiles(page, ["blurry.jpg", "dark.jpg", "empty.jpg"])
    expect(page.get_by_label("Search the paths")).to_have_value("")
    page.reload()
    expect_tiles(page, ["blurry.jpg", "dark.jpg", "empty.jpg"])


def test_ranges_are_brushed_on_any_histogram_or_typed(page, sample):
    page.goto(f"{sample.url}/gallery")
    page.locator("summary", has_text="Flags").click()
    page.locator("summary", has_text="Measurements").click()
    drag(page, page.locator(".brush[data-name=area] .plot"), 0.5, 0)
    expect_tiles(page, ["smaller.jpg"])
    page.locator("#terms .chip.on").click()
    expect(page.locator(".tile")).to_have_count(31)
    page.get_by_label("Rank by").select_option("brightness")
    page.locator(".ranked").get_by_label("Brightness to").fill("0.09")
    press(page, "Enter")
    expect_tiles(page, ["dark.jpg"])
    assert "range=brightness::0.09" in page.url


def test_tiles_are_selected_by_click_shift_click_and_keyboard(page, sample):
    page.goto(f"{sample.url}/gallery?folder=good")
    tile(page, "good/01.jpg").click()
    tile(page, "good/04.jpg").click(modifiers=["Shift"])
    tile(page, "good/03.jpg").click()
    press(page, "ArrowRight", "ArrowRight", "ArrowRight", "Space")
    press(page, "ArrowRight", "ArrowRight", "ArrowRight", "Shift+ArrowRight")
    expect(page.locator("#selected")).to_have_text("6 selected")
    press(page, "k")
    expect_notice(page, "Kept 6 images")
    assert sample.paths(tag="Keep") == good(1, 2, 4, 6, 9, 10)
    expect(tile(page, "good/04.jpg")).to_contain_text("Kept")
    click(page, "Undo")
    expect(tile(page, "good/04.jpg")).not_to_contain_text("Kept")
    press(page, "Shift+Z")
    expect(tile(page, "good/04.jpg")).to_contain_text("Kept")


def test_all_that_match_reaches_past_the_tiles_that_are_loaded(page, crowd):
    page.goto(f"{crowd.url}/gallery?folder=13")
    press(page, "Control+a")
    expect(page.locator("#selected")).to_have_text("All 274 that match")
    assert page.locator(".tile").count() < 274
    press(page, "t")
    page.get_by_label("A new tag").fill("crowd")
    press(page, "Enter")
    expect_notice(page, "Tagged 274 images crowd")
    assert crowd.paths(tag="crowd") == [f"13/{number:03}.png" for number in range(274)]


def test_a_bulk_action_is_refused_when_the_matches_have_changed_meanwhile(page, sample):
    page.failing.append("/taggings")
    page.goto(f"{sample.url}/gallery?folder=bad&reviewed=false")
    click(page, "Select all")
    expect(page.locator("#selected")).to_have_text("All 3 that match")
    sample.tag("Reject", "bad/dark.jpg")
    press(page, "k")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was done")
    assert sample.paths(tag="Keep") == []


def test_scrolling_is_endless_and_tiny_images_are_enlarged_crisply(page, crowd):
    page.goto(f"{crowd.url}/gallery")
    first = page.locator(".tile img").first
    expect(first).to_have_css("image-rendering", "pixelated")
    width = first.bounding_box()["width"]
    click(page, "Smaller tiles")
    page.wait_for_function(f"() => document.querySelector('.tile img').width < {width - 10}")
    page.wait_for_function(
        "() => (scrollTo(0, 1e7), document.querySelectorAll('.tile').length === 300)"
    )
    paths = page.locator(".tile").evaluate_all("tiles => tiles.map(tile => tile.dataset.path)")
    assert paths == sorted(str(p.relative_to(crowd.folder)) for p in crowd.folder.rglob("*.png"))
    passed = page.locator(".tile img").nth(150)
    passed.scroll_into_view_if_needed()
    expect(passed).to_have_js_property("naturalWidth", 32)


def test_the_large_view_shows_real_pixels_facts_and_has_the_next_image_ready(page, sample):
    page.goto(f"{sample.url}/gallery")
    following = sample.images()["bad/dark.jpg"]["id"]
    with page.expect_response(f"**/images/{following}/picture*"):
        tile(page, "bad/blurry.jpg").dblclick()
    expect(page.locator("#facts")).to_contain_text(re.compile("Left out.*Blurry.*128 . 128", re.S))
    expect(page.locator("#facts .nearest .peek").first).to_be_visible()
    press(page, "Space")
    expect(page.locator("#viewer [data-zoom-level]")).to_have_text("100%")
    assert round(page.locator("#viewer .frame img").bounding_box()["width"]) == 128
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator("#facts")).to_contain_text("Unreadable")
    press(page, "ArrowLeft", "?")
    expect(page.locator("#keys")).to_contain_text("Reject")
    page.reload()
    expect(page.locator("#viewer-path")).to_have_text("bad/dark.jpg")
    press(page, "Escape")
    expect(page).to_have_url(re.compile("gallery$"))


def test_keys_pressed_faster_than_the_server_answers_are_all_saved_in_order(page, sample):
    page.goto(f"{sample.url}/gallery?search=good/1")
    with held(page, "**/taggings"):
        press(page, "Enter", "k", "x", "x", "ArrowLeft", "k", "ArrowRight", "x", "x", "z", "k")
        expect(page.locator("#viewer-path")).to_have_text("good/16.jpg")
        expect(page.locator(".toast")).to_have_count(0)
    expect_notice(page, "Kept good/15.jpg")
    assert sample.paths(tag="Keep") == good(10, 12, 15)
    assert sample.paths(tag="Reject") == good(11, 14)
    press(page, "Escape")
    expect(tile(page, "good/16.jpg")).to_be_focused()
    expect(tile(page, "good/14.jpg")).to_contain_text("Rejected")


def test_keys_carry_on_past_the_last_loaded_tile(page, crowd):
    with held(page, "**/tiles?*cursor*"):
        page.goto(f"{crowd.url}/gallery?folder=13")
        tile(page, "13/119.png").click()
        press(page, "Escape", "k", "k", "k")
    expect_notice(page, "Kept 13/121.png")
    assert crowd.paths(tag="Keep") == ["13/119.png", "13/120.png", "13/121.png"]


def test_a_failed_save_stays_in_sight_and_can_be_tried_again(page, sample):
    page.failing.append("/taggings")
    page.route("**/taggings", lambda route: route.fulfill(status=500), times=1)
    page.goto(f"{sample.url}/gallery?search=good/1")
    press(page, "Enter", "k", "k")
    expect_notice(page, "Kept good/11.jpg")
    expect(page.get_by_role("alert")).to_contain_text("Not saved: Keep for good/10.jpg")
    expect(tile(page, "good/11.jpg")).to_contain_text("Kept")
    expect(tile(page, "good/10.jpg")).not_to_contain_text("Kept")
    click(page, "Try again")
    expect(tile(page, "good/10.jpg")).to_contain_text("Kept")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_rejecting_a_keeper_asks_whether_the_whole_group_should_go(page, sample):
    page.goto(f"{sample.url}/gallery?folder=good")
    for path, answer in (("07", "Cancel"), ("07", "Only what I chose"), ("00", "The whole group")):
        tile(page, f"good/{path}.jpg").click()
        press(page, "x")
        click(page.locator("#question"), answer)
    expect_notice(page, "Rejected 3 images")
    assert sample.paths(tag="Reject") == [*good(0, 7), "later/same again.jpg", "later/same.jpg"]
    assert sample.images()["later/smaller.jpg"]["stays"]


def test_odd_paths_and_tag_names_stay_text(page, serve, tmp_path):
    name, tag = "<img src=x>\"'&amp; #1.jpg", "<i>\"a\" & 'b'</i>"
    save(photos()[0], tmp_path / os.fsdecode(b"caf\xe9 <b>") / name)
    dataset = serve(tmp_path)
    page.goto(f"{dataset.url}/gallery")
    page.get_by_text("Folders").click()
    page.get_by_role("link", name="caf\\xe9 <b>").click()
    expect(page.locator("#terms")).to_contain_text("Folder: caf\\xe9 <b>")
    page.locator(".tile").dblclick()
    expect(page.locator("#viewer-path")).to_have_text(f"caf\\xe9 <b>/{name}")
    press(page, "t")
    page.get_by_label("A new tag").fill(tag)
    press(page, "Enter")
    expect_notice(page, f"{name} {tag}")
    click(page.locator("#facts"), tag)
    expect_notice(page, f"Took {tag} off")
    page.goto(f"{dataset.url}/tags")
    click(page, f"Delete {tag}")
    expect(page.locator("#tags li")).to_have_count(3)
