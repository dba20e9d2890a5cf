"""What a first-time user reads: each thing has one plain name, and each number a meaning."""

import re

import pytest
from PIL import ImageEnhance
from playwright.sync_api import expect

from browsers import click, downloaded, press
from sample_sets import photos, save

OUR_OWN_WORDS = re.compile(
    r"\b(gut|gutted|spared?|pile.ups?|piles up|singularity|machine's|fall-back|doubtful|goes)\b",
    re.IGNORECASE,
)


@pytest.fixture(scope="module")
def leaky(serve, tmp_path_factory):
    """A test image is twice in train. The class night is dark, and the class rare is one copy."""
    root = tmp_path_factory.mktemp("leaky")
    for number, photo in enumerate(photos()[:20]):
        save(photo, root / "train" / ("cat", "dog")[number % 2] / f"{number}.jpg")
    for number, photo in enumerate(photos()[20:25]):
        save(ImageEnhance.Brightness(photo).enhance(0.05), root / "train/night" / f"{number}.jpg")
    for path in ("test/rare/a.jpg", "train/rare/b.jpg", "train/rare/c.jpg"):
        save(photos()[26], root / path)
    return serve(root)


def open_report(page, dataset):
    page.goto(f"{dataset.url}/export")
    report = downloaded(page, page.get_by_label("Download report.html")).read_text()
    page.goto("about:blank")
    page.set_content(report)


def test_the_large_view_answers_each_check_in_words(page, sample):
    page.goto(f"{sample.url}/gallery?sort=dark")
    press(page, "Enter")
    answers = page.locator(".scores dt:text-is('Dark?') + dd .answer")
    expect(answers).to_have_text("Yes, severe")
    expect(page.locator("#facts")).to_contain_text("0 (worst) to 1 (best)")
    page.goto(f"{sample.url}/gallery?sort=dark&descending=true")
    expect(page.locator("#direction")).to_have_text("Best first")
    press(page, "Enter")
    expect(answers).to_have_text("No")


def test_rank_by_offers_blur_under_one_name_and_old_links_still_rank(page, sample):
    page.goto(f"{sample.url}/gallery")
    expect(page.locator("#sort option", has_text=re.compile("blur|sharp", re.I))).to_have_text(
        ["Blurry"]
    )
    page.goto(f"{sample.url}/gallery?sort=blur")
    expect(page.locator("#sort")).to_have_value("blur")


def test_a_check_has_its_title_everywhere_and_its_page_gives_the_name_for_programs(page, sample):
    page.goto(f"{sample.url}/checks/light")
    expect(page.locator(".heading")).to_contain_text("Exports and commands call it light.")
    click(page, "Review")
    expect(page.locator("#mode")).to_have_text("Review: Flagged images stay until you decide.")
    page.goto(f"{sample.url}/history")
    expect(page.locator(".list li").first).to_contain_text("Set Overexposed to Review")
    page.goto(f"{sample.url}/export?flagged=light")
    expect(page.locator(".chip.on")).to_have_text("Overexposed")


def test_copies_that_are_already_left_out_are_not_called_undecided(page, sample):
    page.goto(f"{sample.url}/duplicates")
    identical = page.locator("#tier-identical")
    expect(identical).to_contain_text("Already left out, so a review is optional")
    expect(identical).not_to_contain_text("decide")
    expect(page.locator("#tier-doubtful")).to_contain_text("They stay until you decide")
    sample.client.put(f"{sample.url}/modes/duplicates", json={"mode": "review"})
    page.reload()
    expect(identical).to_contain_text("They stay until you decide")
    expect(page.locator("#tiers")).not_to_contain_text("Already left out")


def test_no_image_of_a_gray_set_is_severe_for_being_gray(page, serve, tmp_path):
    for number, photo in enumerate(photos()[:8]):
        save(photo.convert("L"), tmp_path / f"{number}.jpg")
    gray = serve(tmp_path)
    assert len(gray.paths(flagged="grayscale")) == 8
    assert gray.paths(severity="severe") == []
    for address in ("", "/checks/grayscale", "/gallery"):
        page.goto(gray.url + address)
        assert "severe" not in page.locator("#main").inner_text().lower()


def test_no_page_and_no_report_uses_words_of_our_own(page, leaky):
    page.goto(leaky.url)
    expect(page.locator("#gutted")).to_contain_text("1 class would lose at least half")
    expect(page.locator("#fallback-dark_pile_up")).to_contain_text(
        "Dark is unusually common in night (5 of 5 images)"
    )
    addresses = (
        "",
        "/labels",
        "/leaks",
        "/checks/dark",
        "/duplicates",
        "/export?outcome=goes",
        "/queues",
    )
    for address in (*addresses, "/gallery?spared=dark_pile_up&range=singularity:0:1"):
        page.goto(leaky.url + address)
        assert OUR_OWN_WORDS.findall(page.locator("body").inner_text()) == [], address
    press(page, "Enter")
    expect(page.locator("#facts")).to_contain_text("common in its class")
    assert OUR_OWN_WORDS.findall(page.locator("#facts").inner_text()) == []
    open_report(page, leaky)
    assert OUR_OWN_WORDS.findall(page.locator("body").inner_text()) == []
