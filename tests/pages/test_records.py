from playwright.sync_api import expect

from browsers import click, downloaded, expect_notice, press


def test_a_tag_of_one_s_own_excludes_keeps_or_only_labels(page, sample):
    page.goto(f"{sample.url}/tags")
    page.get_by_label("Name of a new tag").fill("Wrong class")
    page.get_by_label("What it does").select_option("exclude")
    click(page, "Make tag")
    expect(page.locator("#tags")).to_contain_text("Wrong class")

    page.goto(f"{sample.url}/gallery?search=good/03")
    press(page, "t")
    click(page, "Put Wrong class on")
    expect(page.locator("#tally")).to_have_text("24 stay 7 left out")

    click(page, "Review", "link")
    click(page, "Tags", "link")
    expect(page.locator("#tags li").last).to_contain_text("1 image")
    click(page, "Only labels")
    expect(page.locator("#tally")).to_have_text("25 stay 6 left out")


def test_any_action_in_the_history_is_undone_and_redone_while_later_ones_stand(page, sample):
    sample.tag("Reject", "good/01.jpg", "good/02.jpg")
    sample.tag("Reject", "good/03.jpg")
    page.goto(f"{sample.url}/history")
    entry = page.locator(f"#{page.locator('#main li').nth(1).get_attribute('id')}")
    click(entry, "Undo")
    expect(entry).to_contain_text("Undone")
    assert sample.paths(tag="Reject") == ["good/03.jpg"]
    click(entry, "Redo")
    expect_notice(page, "Redid: Tagged 2 images Reject")
    assert len(sample.paths(tag="Reject")) == 3


def test_the_report_needs_no_server(page, sample):
    page.goto(f"{sample.url}/export")
    report = downloaded(page, page.get_by_label("Download report.html")).read_text()
    page.goto("about:blank")
    page.context.set_offline(True)
    page.set_content(report)
    expect(page.locator("#dark")).to_contain_text("bad/dark.jpg")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_going_back_shows_what_was_decided_meanwhile(page, sample):
    page.goto(f"{sample.url}/tags")
    click(page, "History", "link")
    sample.tag("Reject", "good/03.jpg")
    page.go_back()
    expect(page.locator("#tags li", has_text="Reject")).to_contain_text("1 image")


def test_a_change_that_met_a_full_disk_can_be_tried_again(page, sample):
    page.failing.append("/taggings")
    full = {"status": 424, "json": {"detail": "Its disk is full."}}
    page.route("**/taggings", lambda route: route.fulfill(**full), times=1)
    page.goto(f"{sample.url}/gallery?folder=good")
    page.locator(".tile").first.focus()
    press(page, "k")
    click(page, "Try again")
    expect_notice(page, "Kept good/00.jpg")
