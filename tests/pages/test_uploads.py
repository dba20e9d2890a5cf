from playwright.sync_api import expect

from browsers import click
from sample_sets import photos, save


def test_the_page_says_that_it_is_trying_again_while_the_connection_is_broken(page, tmp_path):
    save(photos()[0], tmp_path / "broken/a.jpg")
    page.goto("/")
    page.failing.append("/files")
    page.route("**/files", lambda route: route.abort())
    with page.expect_file_chooser() as chooser:
        click(page, "Choose a folder")
    chooser.value.set_files(tmp_path / "broken")
    expect(page.locator("#upload-status")).to_contain_text("Trying again")
    page.unroute("**/files")
    expect(page.locator("#main")).to_contain_text("1 image")
