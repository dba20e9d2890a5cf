from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from browsers import server_without_workers, tab
from films import scenes, write_film
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job
from sample_sets import write_sample
from stores import run_jobs


def test_a_large_scan_shows_provisional_results_and_then_the_final_ones(
    browser, tmp_path, monkeypatch
):
    monkeypatch.setattr("pixsift.pipeline.sampling.PREVIEW_IMAGES", 5)
    monkeypatch.setattr("pixsift.pipeline.sampling.FEWEST_PREVIEWED", 5)
    new = {"path": str(write_sample(tmp_path / "set")), "embeddings": False}
    with (
        open_workspace(Settings(tmp_path / "home")) as workspace,
        server_without_workers(workspace, tmp_path) as server,
        tab(browser, server) as page,
    ):
        api = {"headers": {"Authorization": f"Bearer {server.token}"}}
        page.request.post("/api/v1/datasets", data=new, **api)
        page.goto("/datasets/1")
        expect(page.locator("#scan.first")).to_be_visible()
        while not page.request.get("/api/v1/datasets/1", **api).json()["has_results"]:
            assert run_next_job(workspace)
        expect(page.locator("#provisional")).to_contain_text("sample of 5 of 29 images")
        expect(page.locator("#stays")).to_be_visible()
        expect(page.locator("#scan")).to_contain_text("Scanning")
        assert Axe().run(page).violations_count == 0
        page.get_by_role("button", name="Estimate for all").click()
        expect(page.locator("#estimate")).to_contain_text("Estimated from 5 of 29 images")
        assert Axe().run(page).violations_count == 0
        page.get_by_role("button", name="Close").click()
        run_jobs(workspace)
        expect(page.locator("#provisional")).to_have_count(0)
        expect(page.locator("#main")).to_contain_text("29 images")


def test_the_overview_of_a_video_takes_another_rate(page, serve, tmp_path):
    films = serve(write_film(tmp_path / "films" / "a.mp4", scenes(0, 1, 2)).parent)
    page.goto(films.url)
    expect(page.locator("#main")).to_contain_text("3 images")
    assert Axe().run(page).violations_count == 0
    page.get_by_label("Frames a second").fill("2.5")
    page.get_by_role("button", name="Scan at this rate").click()
    expect(page.locator("#main")).to_contain_text("8 images")
    expect(page.get_by_label("Frames a second")).to_have_value("2.5")


def test_the_first_page_takes_the_size_of_a_sample(page, tmp_path):
    page.goto("/")
    page.get_by_label("Path of the folder").fill(str(write_sample(tmp_path / "sampled")))
    page.get_by_label("Only a sample first").fill("6")
    page.get_by_role("button", name="Scan", exact=True).click()
    expect(page.locator("#provisional")).to_contain_text("sample of 6 of 29 images")
    page.get_by_role("button", name="Scan everything").click()
    expect(page.locator("#provisional")).to_have_count(0)
