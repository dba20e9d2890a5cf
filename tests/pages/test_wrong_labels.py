from playwright.sync_api import expect

from browsers import click, expect_notice, press
from mislabelled import WRONG, add_conflict, probabilities, write_mislabelled
from pages.test_finish import serious_findings
from stores import wait_for


def new_labels(served):
    return {path: image["labels"][0] for path, image in served.images(relabelled=True).items()}


def test_labels_are_judged_by_an_import_and_put_right_by_key(page, serve, tmp_path):
    colours = serve(write_mislabelled(tmp_path / "colours"))
    (tmp_path / "p.csv").write_text(probabilities(colours.folder) + "lost.png,1,0,0\n")
    page.goto(f"{colours.url}/wrong-labels")
    expect(page.locator("#deep-offer")).to_contain_text("for 45 images")
    click(page, "Use your own model", "link")
    page.locator("#import-probabilities").set_input_files(tmp_path / "p.csv")
    expect(page.locator("#imported")).to_contain_text("lost.png")
    expect(page.locator("#findings")).to_contain_text("Wrong label: 3 flagged")
    assert serious_findings(page) == []

    click(page, "See them", "link")
    click(page, "red → green 2", "link")
    expect(page.locator("main .compared h3")).to_have_text(["Labelled red", "Looks like green"])
    expect(page.locator("main .compared .peek")).to_have_count(8)
    assert serious_findings(page) == []
    press(page, "ArrowRight", "a")
    expect_notice(page, "Gave red/green1.png the suggested class")
    press(page, "l")
    page.locator("#asking input").fill("b")
    press(page, "Enter")
    expect_notice(page, "Labelled red/green2.png as blue")
    assert new_labels(colours) == {"red/green1.png": "green", "red/green2.png": "blue"}
    press(page, "z", "z")
    expect_notice(page, "Undone: Gave red/green1.png the suggested class")
    expect(page.locator("#total")).to_contain_text("2 flagged")

    click(page, "All flagged 3", "link")
    click(page, "Select all")
    click(page, "Suggested class A")
    expect_notice(page, "Gave 3 images the suggested class")
    assert new_labels(colours) == WRONG


def test_a_queue_shows_both_classes_and_a_conflict_is_settled_by_its_label(page, serve, tmp_path):
    colours = serve(add_conflict(write_mislabelled(tmp_path / "colours")))
    client, url = colours.client, colours.url
    client.put(f"{url}/imports/probabilities", content=probabilities(colours.folder))
    wait_for(lambda: colours.get("/wrong-labels")["confusions"])
    queue = client.post(f"{url}/queues", json={"name": "q", "filter": {"suggested": "red"}}).json()
    page.goto(f"{url}/queues/{queue['id']}/work")
    expect(page.locator("#work .compared h3")).to_have_text(["Labelled blue", "Looks like red"])
    press(page, "a")
    expect(page.locator("#rest")).to_contain_text("This queue is done")

    page.goto(f"{url}/duplicates?tier=conflict")
    assert page.locator(".choices, .role").evaluate_all(
        "rows => rows.every((row) => row.scrollWidth <= row.clientWidth)"
    )
    page.locator('.choices[data-path="green/00.png"]').get_by_text("Use this label").click()
    expect_notice(page, "Labelled 3 images as green")
    assert new_labels(colours) == {"blue/red1.png": "red", "blue/same.png": "green"}
