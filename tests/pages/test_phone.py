"""Every page can be read and used at the width of a phone."""

import pytest
from playwright.sync_api import expect

from browsers import downloaded, press, tab

PHONE = {"width": 390, "height": 844}
FAULTS = """() => {
  const top = document.querySelector("dialog[open]") ?? document.body;
  const all = (selector) => [...top.querySelectorAll(selector)].filter(
    (each) => each.checkVisibility() && !each.closest(".scrolls, .skip"));
  const box = (each) => each.getBoundingClientRect();
  const faults = document.documentElement.scrollWidth > innerWidth ? ["too wide"] : [];
  const note = (fault, each) => faults.push(`${fault}: ${each.textContent.trim().slice(0, 40)}`);
  const controls = all("button, .button, select, nav a");
  for (const [place, each] of controls.entries()) {
    const a = box(each);
    if (a.right > innerWidth) note("off the screen", each);
    const covers = (b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
      Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
    if (controls.slice(place + 1).map(box).some(covers)) note("covered", each);
  }
  for (const each of all(".grow, select")) if (box(each).width < 64 && each.parentNode.matches(
    ".row, li, header")) note("squeezed", each);
  for (const each of all("dt, .badge, .boundary .caption span")) {
    if (each.scrollWidth > each.clientWidth + 1) note("cut off", each);
  }
  return faults;
}"""
# A page, the keys to press on it, and what they bring up.
SCENES = [
    *(
        (address, [], "#main")
        for address in (
            *("", "/checks/blurry", "/checks/duplicates", "/gallery?sort=blurry", "/duplicates"),
            *(
                "/source-groups",
                "/leaks",
                "/labels",
                "/validation",
                "/repairs",
                "/queues",
                "/questions",
            ),
            *("/map", "/tags", "/history", "/export"),
        )
    ),
    ("/duplicates", ["c"], "#comparer .sides"),
    ("/gallery?folder=bad", ["Enter"], "#facts .scores"),
]


@pytest.fixture
def phone(browser, server):
    with tab(browser, server, viewport=PHONE, has_touch=True) as opened:
        yield opened


@pytest.mark.parametrize(("address", "keys", "shown"), SCENES)
def test_nothing_is_covered_squeezed_or_cut_off(phone, sample, address, keys, shown):
    sample.client.post(f"{sample.url}/tags", json={"name": "Wrong class", "effect": "exclude"})
    sample.tag("Unsure", "bad/dark.jpg", "later/smaller.jpg")
    phone.goto(sample.url + address)
    press(phone, *keys)
    expect(phone.locator(shown)).to_be_visible()
    assert phone.evaluate(FAULTS) == []


def test_the_report_fits(phone, sample):
    phone.goto(f"{sample.url}/export")
    report = downloaded(phone, phone.get_by_label("Download report.html")).read_text()
    phone.goto("about:blank")
    phone.set_content(report)
    assert phone.evaluate(FAULTS) == []
