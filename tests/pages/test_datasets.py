import csv
import os
import re
import shutil

from playwright.sync_api import expect

from browsers import click, downloaded, drag, drop, expect_notice, held, server_without_workers, tab
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job
from sample_sets import photos, save, write_sample
from stores import run_jobs


def register(page, folder):
    page.goto("/")
    page.get_by_label("Path of the folder").fill(str(folder))
    click(page, "Scan")


def few(folder, count=3):
    for number, photo in enumerate(photos()[:count]):
        save(photo, folder / "inner" / f"{number}.jpg")
    return folder


def test_a_folder_goes_from_its_path_to_a_cleaned_manifest(page, tmp_path):
    register(page, write_sample(tmp_path / "walk"))
    expect(page.locator("#main")).to_contain_text("29 images")
    expect(page.locator("#scan")).to_have_count(0)

    click(page.locator("#check-dark"), "Dark", "link")
    drag(page, page.locator("#threshold .plot"), 0.4, 0)
    expect_notice(page, "Dark threshold set to 0.000")
    expect(page.locator("#listing")).to_contain_text("Nothing is flagged")

    click(page, "Explore", "link")
    page.get_by_role("link", name="Extra copies").click()
    expect(page.locator("#total")).to_have_text("2 images")
    click(page, "Select all")
    page.get_by_role("button", name="Duplicate").click()
    expect_notice(page, "Tagged 2 images Duplicate")

    click(page, "Export", "link")
    tables = {}
    for name in ("manifest", "excluded"):
        with downloaded(page, page.get_by_label(f"Download {name}.csv")).open() as file:
            tables[name] = {row["path"]: row for row in csv.DictReader(file)}
    assert {f"good/{number:02}.jpg" for number in range(24)} <= set(tables["manifest"])
    assert {"bad/blurry.jpg", "bad/empty.jpg"} <= set(tables["excluded"])
    assert len(tables["manifest"]) + len(tables["excluded"]) == 29
    by_person = {p for p, row in tables["excluded"].items() if row["decided_by_person"] == "true"}
    assert by_person == {"later/same.jpg", "later/smaller.jpg"}
    assert all("dark" not in row["reasons"] for row in tables["excluded"].values())


def test_the_overview_says_what_stays_what_goes_and_why(page, sample):
    sample.tag("Reject", "good/03.jpg")
    page.goto(sample.url)
    # The two defects, the empty file, three copies and the rejected one. The turned copy is held.
    expect(page.locator("#goes")).to_have_text("7")
    expect(page.locator("#stays")).to_have_text("24")
    expect(page.locator("#unseen")).to_have_text("5")
    expect(page.locator("#unreadable")).to_contain_text(re.compile(r"bad/empty\.jpg.*empty"))
    expect(page.locator("#check-dark .peek").first).to_have_attribute("data-path", "bad/dark.jpg")
    expect(page.locator(".steps li").first).to_contain_text("1 possible copy")
    expect(page.locator(".steps li").nth(1)).to_contain_text("Duplicates: 4 to review")
    page.get_by_role("link", name="Tagged Reject 1").click()
    expect(page.locator(".tile")).to_have_attribute("data-path", "good/03.jpg")


def test_a_refused_folder_is_explained_beside_the_field(page, tmp_path):
    page.failing.append("/datasets")
    register(page, tmp_path / "nowhere")
    expect(page.locator("form .problem")).to_contain_text("nowhere")


def test_a_scan_is_watched_cancelled_and_resumed(browser, tmp_path):
    with (
        open_workspace(Settings(tmp_path / "home")) as workspace,
        server_without_workers(workspace, tmp_path) as server,
        tab(browser, server) as page,
    ):
        register(page, few(tmp_path / "slow"))
        expect(page.locator("#scan")).to_contain_text("Listing files")
        run_next_job(workspace)
        expect(page.locator("#scan")).to_contain_text("0 of 3")
        page.goto(f"{page.url}/gallery")
        click(page, "Cancel")
        expect(page.locator("#scan")).to_contain_text("was cancelled")
        click(page, "Resume")
        expect(page.locator("#scan")).to_contain_text("Scanning")
        run_jobs(workspace)
        expect(page.locator("#main")).to_contain_text("3 images")
        expect(page.get_by_role("link", name="Explore")).to_be_visible()


def test_a_scan_that_ends_before_the_page_has_its_scripts_is_shown(browser, tmp_path):
    with (
        open_workspace(Settings(tmp_path / "home")) as workspace,
        server_without_workers(workspace, tmp_path) as server,
        tab(browser, server) as page,
    ):
        new = {"path": str(few(tmp_path / "quick")), "embeddings": False}
        headers = {"Authorization": f"Bearer {server.token}"}
        page.request.post("/api/v1/datasets", data=new, headers=headers)
        with held(page, "**/dataset.js"):
            page.goto("/datasets/1", wait_until="commit")
            run_jobs(workspace)
            # Time for the progress to be asked for, with nothing there yet to hear of its end.
            page.wait_for_timeout(1500)
        expect(page.locator("#main")).to_contain_text("3 images")


def test_a_failed_rescan_says_why_and_keeps_the_results(page, serve, tmp_path):
    dataset = serve(few(tmp_path / "mounted"))
    page.goto(dataset.url)
    page.failing.append("/thumbnail")
    dataset.folder.rename(tmp_path / "away")
    click(page, "Scan again")
    expect(page.locator("#scan")).to_contain_text(re.compile("failed.*mounted", re.S))
    expect(page.locator("#main")).to_contain_text("3 images")


def test_decisions_follow_a_move_and_a_changed_file_asks_for_another_look(page, serve, tmp_path):
    dataset = serve(few(tmp_path / "moving"))
    dataset.tag("Reject", "inner/0.jpg", "inner/1.jpg")
    page.goto(dataset.url)
    page.failing.append("/thumbnail")
    shutil.move(dataset.folder / "inner/0.jpg", dataset.folder / "moved.jpg")
    save(photos()[9], dataset.folder / "inner/1.jpg")
    click(page, "Scan again")
    page.get_by_role("link", name="1 changed file").click()
    expect(page.locator(".tile")).to_contain_text(re.compile(r"File changed\s*1\.jpg"))
    page.goto(f"{dataset.url}/gallery?search=moved")
    expect(page.locator(".tile")).to_contain_text("Rejected")


def test_a_dataset_is_renamed_and_removed_and_its_folder_stays(page, serve, tmp_path):
    dataset = serve(few(tmp_path / "brief"))
    page.goto(dataset.url)
    click(page, "Rename")
    page.get_by_label("Name", exact=True).fill("<b>Mine</b>")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("<b>Mine</b>")
    click(page, "Remove")
    expect(page.locator("#remove")).to_contain_text("are not touched")
    click(page, "Remove dataset")
    expect(page.get_by_label("Path of the folder")).to_be_visible()
    expect(page.locator(f"a[href='{dataset.url}']")).to_have_count(0)
    assert len(list(dataset.folder.rglob("*.jpg"))) == 3


def test_a_dropped_folder_is_uploaded_in_batches_despite_a_lost_request(page, tmp_path):
    folder = few(tmp_path / "holiday")
    (folder / "notes.txt").touch()
    for number in range(107):
        os.link(folder / "inner/0.jpg", folder / f"copy {number}.jpg")
    sent = []
    page.failing.append("/files")
    page.route("**/files", lambda r: (sent.append(r), r.continue_() if sent[1:] else r.abort()))
    page.goto("/")
    drop(page, folder)
    expect(page.locator("#main")).to_contain_text("110 images · Uploaded")
    expect(page.locator("h1")).to_have_text("holiday")
    assert len(sent) == 3
    click(page, "Remove")
    expect(page.locator("#remove")).to_contain_text("uploaded files are deleted")


def test_a_picked_folder_keeps_its_inner_paths_and_a_refused_upload_can_go_on(page, tmp_path):
    page.failing.append("/files")
    full = {"status": 424, "json": {"detail": "The disk is full."}}
    page.route("**/files", lambda route: route.fulfill(**full), times=1)
    page.goto("/")
    with page.expect_file_chooser() as chooser:
        click(page, "Choose a folder")
    chooser.value.set_files(few(tmp_path / "picked"))
    expect(page.locator("#upload .problem")).to_contain_text("The disk is full.")
    click(page, "Try again")
    click(page, "Explore", "link")
    expect(page.locator(".tile").first).to_have_attribute("data-path", "inner/0.jpg")


def test_a_pasted_link_signs_in_and_a_wrong_token_does_not(browser, server, sample):
    with tab(browser, server, signed_in=False) as page:
        page.failing.append("/gallery")
        page.goto(f"{sample.url}/gallery?folder=bad")
        page.get_by_label("Token").fill("not it")
        click(page, "Sign in")
        expect(page.get_by_role("alert")).to_be_visible()
        page.get_by_label("Token").fill(server.link)
        click(page, "Sign in")
        expect(page.locator("#total")).to_have_text("3 images")
        assert server.token not in page.url


def test_the_api_documentation_works_offline(page):
    page.goto("/")
    click(page, "REST API", "link")
    page.get_by_text("/healthz").click()
    click(page, "Try it out")
    click(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')
