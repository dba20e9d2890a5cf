"""Accessibility, themes and widths, on every page and dialog."""

from importlib.resources import files

import pytest
from playwright.sync_api import expect

from browsers import click, downloaded, press, tab
from servers import Scanned

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
VIOLATIONS = "options => axe.run(options).then(result => result.violations)"
QUICK = {"resultTypes": ["violations"], "preload": False}
# Only colours differ between the themes, so the second run has one rule to check.
RUNS = {"light": {}, "dark": {"runOnly": ["color-contrast"]}}
TABLET = {"width": 768, "height": 1024}

# A page, the keys to press on it, and what they bring up.
SCENES = [
    ("", [], "#main"),
    ("/checks/blurry", [], "#threshold"),
    ("/checks/duplicates", [], "#threshold"),
    ("/gallery?sort=blurry&outcome=goes", ["ArrowRight", "k", "x", "Space"], "#selection"),
    ("/gallery?folder=bad", ["Enter"], "#facts .scores"),
    ("/gallery?folder=bad", ["t"], "#tagger"),
    ("/gallery?folder=good", ["ArrowRight", "x"], "#question"),
    ("/duplicates", ["a"], ".toast"),
    ("/duplicates", ["c"], "#comparer"),
    ("/source-groups", [], "#main"),
    ("/tags", [], "#main"),
    ("/history", [], "#main"),
    ("/export", [], "#main"),
    ("/export", ["?"], "#keys"),
]


def serious_findings(page):
    page.evaluate(AXE)
    found = []
    for theme, options in RUNS.items():
        page.emulate_media(color_scheme=theme)
        result = page.evaluate(VIOLATIONS, options | QUICK)
        serious = [each for each in result if each["impact"] in ("serious", "critical")]
        found += [(theme, each["id"], each["nodes"][0]["html"]) for each in serious]
    return found


@pytest.mark.parametrize(("address", "keys", "shown"), SCENES)
def test_a_page_is_accessible_in_both_themes_and_fits_a_tablet(page, sample, address, keys, shown):
    page.goto(sample.url + address)
    press(page, *keys)
    expect(page.locator(shown)).to_be_visible()
    assert serious_findings(page) == []
    page.set_viewport_size(TABLET)
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")


def test_the_first_page_the_error_page_and_the_dataset_s_dialogs_are_accessible(page, sample):
    page.failing.append("/nowhere")
    for address in ("/", "/nowhere"):
        page.goto(address)
        assert serious_findings(page) == []
    page.goto(sample.url)
    for name in ("Rename", "Remove"):
        click(page, name)
        assert serious_findings(page) == []
        press(page, "Escape")


def test_the_sign_in_page_is_accessible(browser, server):
    with tab(browser, server, signed_in=False) as page:
        page.failing.append(server.url)
        page.goto("/")
        assert serious_findings(page) == []


def test_the_report_is_accessible(page, sample):
    page.goto(f"{sample.url}/export")
    report = downloaded(page, page.get_by_label("Download report.html")).read_text()
    page.goto("about:blank")
    page.set_content(report)
    assert serious_findings(page) == []


def test_the_theme_follows_the_system_until_it_is_switched(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/")
    dark = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
    page.locator("#theme").click()
    page.reload()
    expect(page.locator("html")).not_to_have_css("background-color", dark)
    page.locator("#theme").click()
    expect(page.locator("html")).to_have_css("background-color", dark)
    page.emulate_media(color_scheme="light")
    expect(page.locator("html")).not_to_have_css("background-color", dark)


def test_a_check_that_did_not_run_says_so_and_never_shows_zero(scanned):
    base = scanned.url.removeprefix("/api/v1")
    card = scanned.client.get(base).text.partition('id="check-outlier"')[2].partition("</sec")[0]
    assert "Did not run" in card
    assert "0" not in card
    for address in ("/checks/outlier", "/source-groups", "/gallery"):
        assert "did not run" in scanned.client.get(base + address).text


def test_every_page_opens_when_no_image_could_be_read(client, tmp_path):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "empty.jpg").touch()
    base = Scanned(client, tmp_path / "broken").url.removeprefix("/api/v1")
    for address in {address.partition("?")[0] for address, _, _ in SCENES}:
        assert client.get(base + address).status_code == 200, address
    assert "empty.jpg" in client.get(base).text


@pytest.mark.parametrize(
    ("address", "status", "words"),
    [
        ("/checks/foggy", 404, "There is no check"),
        ("/gallery?range=brightness", 422, "is not a range"),
        ("/gallery?flaged=dark", 422, "flaged"),
    ],
)
def test_a_mistyped_address_gets_a_page_that_explains(page, sample, address, status, words):
    page.failing.append(address)
    assert page.goto(sample.url + address).status == status
    expect(page.locator("#main")).to_contain_text(words)
