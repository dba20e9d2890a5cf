"""Joining, working through queues, and meeting another person's decision."""

from dataclasses import replace
from importlib.resources import files

import pytest
from playwright.sync_api import expect

from browsers import click, expect_notice, press, server_without_workers, tab
from pixsift.services.roots import DataRoots
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import write_sample
from servers import Scanned, signed_in

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
PASSWORD = "a long enough password"


@pytest.fixture
def team(tmp_path):
    """A server of its own, since accounts change what every page shows."""
    with (
        open_workspace(Settings(tmp_path / "home")) as workspace,
        server_without_workers(workspace, tmp_path) as server,
    ):
        client = signed_in(workspace, DataRoots((tmp_path,), workspace.settings.home, True))
        scanned = Scanned(client, write_sample(tmp_path / "sample"))
        scanned.server, scanned.pages = server, scanned.url.removeprefix("/api/v1")
        yield scanned


def expect_sound(page):
    page.evaluate(AXE)
    found = page.evaluate("axe.run({preload: false}).then(result => result.violations)")
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def expect_shown(page, path):
    expect(page.locator("#work img").first).to_have_attribute("alt", path)


def test_an_invited_reviewer_works_a_queue_and_the_owner_answers_their_question(browser, team):
    with tab(browser, team.server) as owner, tab(browser, team.server, signed_in=False) as page:
        owner.goto(f"{team.pages}/gallery?folder=good")
        click(owner, "Select all")
        click(owner, "Make a queue")
        owner.get_by_label("Its name").fill("Good ones")
        press(owner, "Enter")
        expect(owner.locator("#done")).to_contain_text("0 of 24 images")
        click(owner, "Queues", "link")
        expect_sound(owner)
        click(owner, "Invite people", "link")
        click(owner, "Make a link")
        expect(owner.get_by_label("The link")).to_be_visible()
        expect_sound(owner)

        page.goto(owner.get_by_label("The link").input_value())
        expect_sound(page)
        page.get_by_label("Name", exact=True).fill("first")
        page.get_by_label("Password", exact=True).fill(PASSWORD)
        click(page, "Join")
        expect(page.locator("#queues")).to_be_visible()
        expect(page.locator("#new-queue")).to_be_hidden()
        click(page.locator("main"), "Review", "link")
        expect_shown(page, "good/00.jpg")
        expect_sound(page)
        press(page, "k", "x", "z")
        expect_notice(page, "Undone")
        expect_shown(page, "good/01.jpg")
        press(page, "u")
        page.get_by_label("A note for the owner").fill("Is it <b>blurred</b>?")
        press(page, "Enter")
        expect_shown(page, "good/02.jpg")
        for number in range(2, 24):
            expect_shown(page, f"good/{number:02}.jpg")
            press(page, "k")
        expect(page.locator("#rest")).to_contain_text("This queue is done")
        expect(page.locator("#rest")).to_be_visible()
        assert len(team.images(tag="Keep")) == 23

        owner.goto(f"{team.pages}/queues/1")
        expect(owner.locator("#reviewers")).to_contain_text("24 done")
        expect_sound(owner)
        click(owner, "1 of them unsure", "link")
        expect(owner.locator(".note")).to_have_text("Is it <b>blurred</b>?")
        expect_sound(owner)
        click(owner, "Reject")
        expect(owner.locator("main")).to_contain_text("No open question")

        click(page, "first", "link")
        page.get_by_label("What the token is for").fill("A script")
        click(page, "Make a token")
        expect(page.locator("#tokens")).to_contain_text("A script")
        expect_sound(page)
        page.failing.append(team.server.url)
        click(page, "Sign out")
        page.get_by_label("Your name").fill("first")
        page.get_by_label("Your password").fill(PASSWORD)
        page.wait_for_load_state()
        expect_sound(page)
        press(page, "Enter")
        expect(page.locator("#datasets")).to_contain_text("sample")
        owner.goto("/workers")
        expect_sound(owner)


def test_a_password_stays_out_of_the_address_when_the_scripts_have_not_loaded(browser, team):
    with tab(browser, team.server) as page:
        page.failing.append(team.server.url)
        page.route("**/htmx.min.js", lambda route: route.fulfill(content_type="text/javascript"))
        page.route("**/actions.js", lambda route: route.fulfill(content_type="text/javascript"))
        page.goto("/account")
        page.get_by_label("New password").fill(PASSWORD)
        with page.expect_request("**/account*") as sent:
            press(page, "Enter")
        assert sent.value.url == f"{team.server.url}/account"


def test_a_page_asks_before_it_overturns_a_colleagues_decision(browser, team):
    with tab(browser, team.server) as page:
        page.failing.append("/taggings")
        page.goto(f"{team.pages}/gallery?search=dark")
        colleague = team.member("first", "reviewer")
        colleague.post("/taggings", tag="Reject", image_ids=team.ids("bad/dark.jpg"))
        for choice, notice, tags in [
            ("Leave it", "Their decision stands", ["Reject"]),
            ("Overrule them", "Kept", ["Keep"]),
        ]:
            page.locator(".tile").focus()
            press(page, "k")
            expect(page.locator("#question")).to_contain_text(
                "first has bad/dark.jpg tagged Reject"
            )
            click(page, choice)
            expect_notice(page, notice)
            assert team.images()["bad/dark.jpg"]["tags"] == tags


def test_one_person_works_through_groups_and_a_spot_check(browser, team):
    with tab(browser, team.server) as page:
        page.goto(f"{team.pages}/queues")
        page.get_by_label("What to review").select_option(label="Duplicate groups")
        click(page, "Make queue")
        click(page.locator("main"), "Review", "link")
        expect_shown(page, "good/07.jpg")
        expect_sound(page)
        press(page, "2", "a")
        expect(page.locator("#rest")).to_be_visible()
        assert list(team.images(tag="Duplicate")) == ["good/07.jpg", "later/same.jpg"]

        click(page, "Queues", "link")
        page.get_by_label("Check", exact=True).select_option("dark")
        page.get_by_label("Size of the sample").select_option("15")
        click(page, "Start a spot check")
        expect(page.locator("#work img")).to_be_visible()
        expect(page.locator("#work")).to_have_text("")
        for _ in range(16):
            expect(page.locator("#work img")).to_be_visible()
            press(page, "n")
        click(page, "See the result", "link")
        expect(page.locator("#wrong-flags")).to_contain_text("1 of 1 judged were fine")
        expect(page.locator("#misses")).to_contain_text("0 of 15 judged were bad")
        expect_sound(page)


def test_a_reviewer_is_shown_no_server_path_and_no_button_that_would_be_refused(browser, team):
    link = f"{team.server.url}/?token={team.member('first', 'reviewer').token}"
    with tab(browser, replace(team.server, link=link)) as page:
        for address in ("/", team.pages):
            page.goto(address)
            expect(page.locator("main")).to_contain_text("29 images")
            assert str(team.folder) not in page.content()
        page.goto(f"{team.pages}/duplicates")
        expect(page.get_by_role("button", name="Accept keeper")).to_have_count(2)
        expect(page.get_by_role("button", name="Accept all")).to_have_count(0)


def test_u_marks_a_tile_or_the_large_view_unsure_and_moves_on(page, sample):
    page.goto(f"{sample.url}/gallery?folder=good")
    page.locator(".tile").first.focus()
    for note, following, then in (
        ("One", ".tile:focus", "Enter"),
        ("Two", "#viewer-path", "Escape"),
    ):
        press(page, "u")
        page.get_by_label("A note for the owner").fill(note)
        press(page, "Enter")
        expect(page.locator(following)).to_contain_text("01.jpg" if note == "One" else "02.jpg")
        press(page, then)
    expect_notice(page, "Marked good/01.jpg Unsure")
    asked = [
        (q["images"][0]["path"], q["action"]["note"]) for q in sample.get("/questions")["items"]
    ]
    assert asked == [("good/01.jpg", "Two"), ("good/00.jpg", "One")]
