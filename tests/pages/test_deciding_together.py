"""Decisions that meet a colleague's, another tab, a repair or another scan."""

import shutil
from dataclasses import replace

from playwright.sync_api import expect

from browsers import click, expect_notice, press, tab
from dim_sets import dimmed
from pages.test_team import expect_shown, team  # noqa: F401
from sample_sets import photos, save
from stores import run_jobs, scan

# ruff: noqa: F811


def make(team, address="/queues", **body):
    return f"/queues/{team.call('POST', address, 201, json=body).json()['id']}"


def test_overruling_is_asked_over_its_own_picture_and_a_redo_asks_too(browser, team):
    colleague = team.member("first", "reviewer")
    with tab(browser, team.server) as page:
        page.failing += ["/taggings", "/undo"]
        page.goto(f"{team.pages}/gallery?search=good/1")
        shown, question = page.locator("#viewer-path"), page.locator("#question")
        press(page, "Enter", "x", "z")
        expect_notice(page, "Undone")
        colleague.post("/taggings", tag="Keep", image_ids=team.ids("good/10.jpg", "good/11.jpg"))
        press(page, "Shift+Z")
        expect(question).to_contain_text("first has good/10.jpg tagged Keep")
        click(question, "Overrule them")
        expect_notice(page, "Redone")
        assert list(team.images(tag="Reject")) == ["good/10.jpg"]

        press(page, "ArrowRight", "x")
        expect(question).to_contain_text("first has good/11.jpg tagged Keep")
        expect(shown).to_have_text("good/11.jpg")
        click(question, "Leave it")
        expect(shown).to_have_text("good/12.jpg")


def test_holds_outlast_a_second_tab_and_credit_outlasts_a_second_opinion(browser, team):
    groups, images = (
        make(team, name="A", groups="all"),
        make(team, name="B", filter={"search": "later"}),
    )
    link = f"{team.server.url}/?token={team.member('first', 'reviewer').token}"
    with tab(browser, team.server) as owner, tab(browser, replace(team.server, link=link)) as page:
        second = owner.context.new_page()
        for each in (owner, second):
            each.goto(f"{team.pages}{groups}/work")
            expect_shown(each, "good/07.jpg")
        second.goto(team.pages)
        page.goto(f"{team.pages}{images}/work")
        expect(page.locator("#rest")).to_contain_text("Others hold the last 2")

        team.call("DELETE", groups, 204)
        click(page, "Look again")
        expect_shown(page, "later/same.jpg")
        press(page, "x", "x")
        expect(page.locator("#rest")).to_contain_text("This queue is done")
        team.post("/taggings", tag="Reject", filter={"search": "later"})
        owner.goto(f"{team.pages}{images}")
        expect(owner.locator("#reviewers li")).to_have_text(["first2 doneAll their actions"])


def test_an_image_that_is_decided_elsewhere_leaves_the_queue_with_a_word(browser, team):
    queue = make(team, name="A", filter={"search": "good/1"})
    with tab(browser, team.server) as page:
        page.goto(f"{team.pages}{queue}/work")
        expect_shown(page, "good/10.jpg")
        team.post("/taggings", tag="Reject", image_ids=team.ids("good/11.jpg"))
        press(page, "k")
        expect_shown(page, "good/12.jpg")
        expect(page.locator("#replaced")).to_be_visible()


def test_a_queue_shows_a_repair_and_export_counts_only_those_in_use(browser, team):
    save(dimmed(photos()[26]), team.folder / "dim.jpg")
    team.rescan()
    team.call("POST", "/repairs", 202)
    run_jobs(team.review.workspace)
    assert team.post("/repairs/acceptances", image_ids=team.ids("dim.jpg"))["image_count"] == 1
    with tab(browser, team.server) as page:
        page.goto(f"{team.pages}{make(team, name='A', filter={'search': 'dim'})}/work")
        expect(page.locator("#work")).to_contain_text("Reject leaves out the repaired one too")
        press(page, "x")
        expect_notice(page, "Rejected")
        page.goto(f"{team.pages}/export")
        expect(page.locator("main")).not_to_contain_text("accepted repair")


def test_a_spot_check_of_a_sample_is_never_exact_about_the_whole(browser, team, tmp_path):
    workspace, folder = team.review.workspace, shutil.copytree(team.folder / "good", tmp_path / "b")
    team.url = (
        f"/api/v1/datasets/{scan(workspace, folder, embeddings=False, sample='5').dataset_id}"
    )
    queue = make(team, "/spot-checks", check="dark", size=15)
    for item in team.post(f"{queue}/claims", count=50)["items"]:
        team.post(f"{queue}/answers", image_id=item["id"], yes=False)
    with tab(browser, team.server) as page:
        page.goto(team.url.removeprefix("/api/v1") + queue)
        expect(page.locator("#misses")).to_contain_text("Among about 24")
        scan(workspace, folder, embeddings=False)
        page.reload()
        expect(page.locator("#misses")).to_contain_text("0 of 5 judged were bad. Among all 24")


def test_a_decision_made_while_signed_out_is_saved_after_signing_in_beside_it(browser, team):
    queue = make(team, name="A", filter={"search": "good/1"})
    with tab(browser, team.server) as page:
        page.failing.append("/")
        page.goto(f"{team.pages}{queue}/work")
        expect_shown(page, "good/10.jpg")
        page.evaluate("fetch('/api/v1/sessions', {method: 'DELETE'}).then(() => null)")
        press(page, "x")
        expect(page.locator(".toast")).to_contain_text("You are signed out. 1 decision is not")
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Sign in").click()
        opened.value.locator("#sign-in [name=token]").fill(team.server.token)
        opened.value.wait_for_load_state()
        press(opened.value, "Enter")
        expect_notice(page, "Rejected good/10.jpg")
        expect(page.get_by_role("alert")).to_have_count(0)
