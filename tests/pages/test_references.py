from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from browsers import click
from sample_sets import photos, save, write_overlapping


def test_an_owner_checks_against_another_dataset_and_decides_on_a_pair(
    page, serve, tmp_path_factory
):
    other, batch = map(serve, write_overlapping(tmp_path_factory.mktemp("overlapping")))
    page.goto(f"{batch.url}/reference")
    page.get_by_role("combobox", name="The other dataset").select_option(other.url.split("/")[-1])
    click(page, "Check")
    pairs = page.locator(".leak-pairs li")
    expect(pairs).to_contain_text(["astronaut.jpg", "mirrored", "A plain copy", "Identical files"])
    expect(pairs.first.locator("img").last).to_have_js_property("naturalWidth", 256)
    assert Axe().run(page).violations_count == 0
    click(pairs.first, "Reject")
    expect(page.locator("#matches-waiting")).to_have_text("1")
    click(page, "Stop checking")
    expect(pairs).to_have_count(0)


def test_an_owner_prefers_a_folder(page, serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("preferred")
    for name in ("batch1", "batch2"):
        save(photos()[0], folder / name / "a.jpg")
    page.goto(f"{serve(folder).url}/duplicates")
    click(page, "Prefer a folder")
    page.get_by_role("combobox", name="Folder").fill("batch2")
    click(page, "Save")
    expect(page.locator(".why").first).to_have_text("The keeper is in the preferred folder.")
