import json
import re

import pytest
from playwright.sync_api import expect

from browsers import click, downloaded, drag, expect_notice, held, press, tab


def scores(sample, check):
    return {path: each["scores"][check] for path, each in sample.images(status="ok").items()}


def threshold(sample, check):
    return sample.get(f"/thresholds/{check}")["check"]["threshold"]


def test_the_count_follows_a_drag_unaided_and_the_value_is_saved_on_release(page, sample):
    page.goto(f"{sample.url}/checks/blurry")
    with held(page, "**/datasets/**"):
        drag(page, page.locator("#threshold .plot"), 0.5, 0.8, release=False)
        value = float(page.locator("#typed").input_value())
        below = {path: at for path, at in scores(sample, "blurry").items() if at < value}
        assert value == pytest.approx(0.8, abs=0.003)
        expect(page.locator("#count")).to_have_text(str(len(below)))
    nearest = page.locator("#boundary .below .peek").last
    expect(nearest).to_contain_text(f"{max(below.values()):.3f}")
    assert threshold(sample, "blurry")["automatic"]
    page.mouse.up()
    expect(page.locator("#reason")).to_contain_text("Set by a person")
    expect(page.locator(".tile")).to_have_count(len(below))
    assert threshold(sample, "blurry")["value"] == value


def test_the_line_moves_by_a_typed_value_and_by_arrow_keys_and_z_takes_it_back(page, sample):
    page.goto(f"{sample.url}/checks/dark")
    page.locator("#typed").fill("0.25")
    press(page, "Enter")
    expect_notice(page, "set to 0.250")
    page.locator("#line").focus()
    press(page, "ArrowRight", "ArrowRight", "Shift+ArrowRight")
    expect_notice(page, "set to 0.262")
    assert threshold(sample, "dark")["value"] == 0.262
    press(page, "z")
    expect(page.locator("#line")).to_have_value("0.252")
    expect(page.locator("#typed")).to_have_value("0.252")


def test_a_page_from_before_the_last_move_does_not_pull_the_line_back(page, sample):
    page.goto(f"{sample.url}/checks/dark")
    waiting = []
    page.route(page.url, lambda route: waiting.append(route))
    page.locator("#typed").fill("0.25")
    press(page, "Enter")
    expect_notice(page, "set to 0.250")
    older = sample.client.get(page.url).text
    page.locator("#line").press("ArrowRight")
    expect_notice(page, "set to 0.251")
    # The next is asked for once this one has been drawn.
    with page.expect_request(page.url):
        waiting[0].fulfill(content_type="text/html", body=older)
    press(page, "ArrowRight")
    expect_notice(page, "set to 0.252")


def test_the_line_and_the_tiles_answer_to_touch(browser, server, sample):
    with tab(browser, server, has_touch=True, viewport={"width": 820, "height": 1180}) as page:
        page.goto(f"{sample.url}/checks/dark")
        box = page.locator("#threshold .plot").bounding_box()
        start = float(page.locator("#line").input_value())
        session = page.context.new_cdp_session(page)
        for kind, share in (("Start", start), ("Move", 0.6), ("Move", 0.7), ("End", None)):
            points = [{"x": box["x"] + share * box["width"], "y": box["y"] + 40}] if share else []
            session.send(
                "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
            )
        expect(page.locator("#reason")).to_contain_text("Set by a person")
        assert threshold(sample, "dark")["value"] == pytest.approx(0.7, abs=0.003)
        page.goto(f"{sample.url}/gallery?search=dark")
        page.locator(".tile").tap()
        page.locator("#selection").get_by_role("button", name="Keep").tap()
        expect(page.locator(".tile")).to_contain_text("Kept")


def test_one_click_takes_a_method_s_cut_and_another_returns_to_automatic(page, sample):
    cuts = sample.get("/thresholds/blurry")["methods"]
    page.goto(f"{sample.url}/checks/blurry")
    page.locator(".marks").get_by_text("Otsu").click()
    expect(page.locator("#method-otsu")).to_have_attribute("aria-pressed", "true")
    assert threshold(sample, "blurry")["value"] == cuts["otsu"]
    click(page, "Automatic")
    expect(page.locator("#method-auto")).to_have_attribute("aria-pressed", "true")
    expect(page.locator("#typed")).to_have_value(f"{cuts['auto']:.3f}")
    expect(page.locator("#reason")).to_contain_text(threshold(sample, "blurry")["reason"])


def test_a_mode_changes_the_manifest_at_once(page, sample):
    page.goto(f"{sample.url}/checks/duplicates")
    expect(page.locator("#tally")).to_have_text("25 stay 6 left out")
    click(page, "Review")
    expect(page.locator("#tally")).to_have_text("28 stay 3 left out")
    click(page, "Off")
    expect_notice(page, "set to Off")
    page.goto(sample.url)
    expect(page.locator("#check-duplicates header")).to_have_text(re.compile(r"Duplicates\s*Off"))


def test_the_strictest_match_leaves_only_identical_files_as_copies(page, sample):
    page.goto(f"{sample.url}/checks/duplicates")
    expect(page.locator("#boundary .above .item").first.locator(".peek")).to_have_count(2)
    page.locator("#line").focus()
    press(page, "End")
    expect(page.locator(".tile")).to_contain_text(["same again.jpg", "same.jpg"])
    expect(page.locator(".tile")).to_have_count(2)


def test_a_threshold_that_was_not_saved_goes_back_and_says_so(page, sample):
    page.goto(f"{sample.url}/checks/dark")
    before = page.locator("#typed").input_value()
    page.failing.append("/thresholds/")
    page.route("**/thresholds/dark", lambda route: route.abort(), times=1)
    drag(page, page.locator("#threshold .plot"), 0.4, 1)
    expect(page.get_by_role("alert")).to_contain_text("Not saved: the Dark threshold")
    expect(page.locator("#typed")).to_have_value(before)
    expect(page.locator("#count")).to_have_text("1")
    expect(page.locator(".toast.success")).to_have_count(0)
    click(page, "Try again")
    expect(page.locator("#typed")).to_have_value("1.000")


def test_thresholds_travel_to_another_dataset_as_a_file(page, rest, sample, crowd):
    rest.put(f"{sample.url}/thresholds/dark", json={"value": 0.123})
    page.goto(f"{sample.url}/export")
    file = downloaded(page, page.get_by_label("Download thresholds.json"))
    assert json.loads(file.read_text())["dark"]["threshold"] == 0.123
    page.goto(f"{crowd.url}/export")
    with page.expect_file_chooser() as chooser:
        click(page, "Choose a file")
    chooser.value.set_files(file)
    expect_notice(page, "Applied")
    assert threshold(crowd, "dark")["value"] == 0.123
