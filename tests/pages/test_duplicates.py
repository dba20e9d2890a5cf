import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from playwright.sync_api import expect
from skimage import data

from browsers import click, expect_notice, held, press
from sample_sets import photos, save

TRIO = ["good/00.jpg", "later/same again.jpg", "later/same.jpg"]


def group(page, name):
    return page.locator(".group", has_text=name)


def member(page, name):
    return page.locator(".member", has=page.get_by_text(name, exact=True))


def test_groups_show_what_differs_and_identical_files_come_last(page, sample):
    page.goto(f"{sample.url}/duplicates")
    expect(page.locator(".group")).to_have_count(3)
    expect(page.locator(".group").last).to_contain_text("Identical files")
    expect(member(page, "smaller.jpg").locator(".change")).to_contain_text("resized")
    expect(member(page, "smaller.jpg").locator(".differs").first).to_have_text("later")
    expect(member(page, "smaller.jpg").locator(".differs").nth(2)).to_contain_text("96")
    expect(group(page, "turned.jpg").locator(".change")).to_contain_text("mirrored, turned")


def test_one_key_accepts_each_keeper_and_moves_on_across_pages(page, crowd):
    with held(page, "**/duplicates/more*"):
        page.goto(f"{crowd.url}/duplicates")
        press(page, *"a" * 10, "ArrowDown", "a", "2")
    expect_notice(page, "Kept only 12/001.png")
    copies = [f"{number:02}/001.png" for number in (*range(10), 11)]
    assert crowd.paths(tag="Duplicate") == [*copies, "12/000.png"]
    expect(page.locator("#tier-identical")).to_contain_text("2 of 14 groups not reviewed")
    expect(page.locator(".group").nth(12)).to_contain_text("Reviewed")


def test_another_keeper_is_picked_or_several_are_kept(page, sample):
    page.goto(f"{sample.url}/duplicates?tier=identical")
    click(member(page, "same.jpg"), "Keep only")
    expect(page.locator(".member").first).to_contain_text("same.jpg")
    assert [path for path in TRIO if sample.images()[path]["stays"]] == ["later/same.jpg"]
    click(member(page, "same again.jpg"), "Keep too")
    expect_notice(page, "Kept later/same again.jpg")
    assert [path for path in TRIO if sample.images()[path]["stays"]] == TRIO[1:]


def test_not_duplicates_holds_for_some_or_all_and_through_a_rescan(page, sample, serve):
    page.goto(f"{sample.url}/duplicates")
    click(member(page, "same.jpg"), "Not a copy")
    expect(page.locator(".group").last.locator(".member")).to_have_count(2)
    group(page, "smaller.jpg").focus()
    press(page, "n")
    expect(group(page, "smaller.jpg")).to_contain_text("will not group these again")
    serve(sample.folder)
    page.reload()
    expect(page.locator(".group")).to_have_count(2)
    assert {"later/same.jpg", "later/smaller.jpg"} <= set(sample.paths(outcome="stays"))


def test_a_whole_tier_is_accepted_and_undone(page, sample):
    page.goto(f"{sample.url}/duplicates?tier=identical")
    page.locator("#tier-identical").get_by_role("button", name="Accept all 2 copies").click()
    expect(page.locator("#listing")).to_contain_text("Nothing left to review")
    assert sample.paths(tag="Duplicate") == TRIO[1:]
    press(page, "z")
    expect(page.locator(".group")).to_have_count(1)
    assert sample.paths(tag="Duplicate") == []


def test_a_turned_copy_is_laid_over_its_keeper_and_zooms_with_it(page, sample):
    page.goto(f"{sample.url}/duplicates")
    group(page, "turned.jpg").focus()
    with held(page, "**/comparison"):
        press(page, "c", "Space", "+")
    frames = page.locator("#comparer .frame")
    expect(page.locator("#comparer [data-zoom-level]")).to_have_text("150%")
    assert [round(frame.bounding_box()["width"]) for frame in frames.all()] == [192, 192]
    frames.locator("img").evaluate_all("all => Promise.all(all.map(image => image.decode()))")

    def mean_tone():
        shot = page.screenshot(clip=frames.first.bounding_box())
        return np.asarray(Image.open(io.BytesIO(shot)).convert("L")).mean()

    plain = mean_tone()
    press(page, "d")
    assert mean_tone() < plain / 4
    press(page, "f")
    expect(page.locator("#comparer .pane").last).to_have_css("animation-name", "flicker")
    press(page, "a")
    expect_notice(page, "Tagged 1 image Duplicate")
    expect(page.locator("#comparer")).not_to_contain_text("turned.jpg")


def test_a_large_group_is_a_small_card_that_leads_to_every_member(page, crowd):
    page.goto(f"{crowd.url}/duplicates")
    press(page, *["ArrowDown"] * 13)
    expect(group(page, "274 images").locator(".member")).to_have_count(5)
    press(page, "c")
    expect(page.locator("#comparer h2")).to_contain_text("copy 1 of 273")
    press(page, "ArrowLeft")
    expect(page.locator("#comparer")).to_contain_text("273.png")
    press(page, "Escape")
    click(page, "and 269 more: see all 274", "link")
    for place in (7, 9):
        page.locator(".tile").nth(place).click()
    click(page, "Keep only these")
    expect_notice(page, "Kept only 2 images")
    assert crowd.paths(folder="13", tag="Keep") == ["13/007.png", "13/009.png"]
    assert len(crowd.paths(tag="Duplicate")) == 272


def test_source_groups_have_a_tab_of_their_own_and_all_stay(page, serve, tmp_path):
    for number, photo in enumerate(photos()):
        save(photo.resize((200, 200)), tmp_path / f"{number}.jpg")
    for number, x in enumerate((0, 70, 140)):
        frame = Image.fromarray(data.chelsea()).crop((x, 0, x + 300, 300))
        save(frame, tmp_path / f"burst{number}.jpg")
    dataset = serve(tmp_path)
    page.goto(f"{dataset.url}/source-groups")
    burst = page.locator(".scene", has_text="burst1.jpg").locator(".tile")
    expect(burst.nth(1)).to_contain_text("burst")
    assert len(dataset.paths(search="burst", outcome="stays")) == 3
    burst.filter(has_text="burst1").click()
    press(page, "x")
    expect(burst.filter(has_text="burst1")).to_contain_text("Rejected")


def test_flicker_lays_a_cropped_copy_where_it_was_cut_from(page, serve, tmp_path):
    whole = photos()[3]
    width, height = whole.size
    part = whole.crop((0.15 * width, 0.05 * height, width, 0.9 * height))
    save(whole, tmp_path / "cut" / "whole.jpg")
    save(ImageOps.mirror(part), tmp_path / "cut" / "part.jpg")
    dataset = serve(tmp_path / "cut")
    page.goto(f"{dataset.url}/duplicates")
    press(page, "c", "f")
    expect(page.locator("#comparer")).to_have_attribute("data-mode", "flicker")
    outer, inner = (
        page.locator(f"#comparer img[alt='{name}.jpg']").bounding_box()
        for name in ("whole", "part")
    )
    for start, side, share in (("x", "width", 0.15), ("y", "height", 0.05)):
        assert (inner[start] - outer[start]) / outer[side] == pytest.approx(share, abs=0.01)
        assert inner[side] / outer[side] == pytest.approx(0.85, abs=0.01)
