"""A decision lands on what the person saw, once, and the page then says what is so."""

import pytest
from PIL import ImageEnhance
from playwright.sync_api import expect

from browsers import click, downloaded, expect_notice, held, press
from sample_sets import photos, save


@pytest.fixture(scope="module")
def splits(serve, tmp_path_factory):
    root = tmp_path_factory.mktemp("splits")
    middle, corner = "0 0.5 0.5 0.5 0.5", "0 0.2 0.2 0.2 0.2"
    images = {f"train/{n}": (photos()[n], middle) for n in range(8)} | {
        "train/other box": (photos()[1], corner),
        "train/twin": (photos()[2], middle),
        "train/twin smaller": (photos()[2].resize((100, 100)), middle),
        "test/leak": (photos()[0], middle),
        "test/a": (photos()[8], middle),
        "test/b": (photos()[8], middle),
        "train/black": (ImageEnhance.Brightness(photos()[9]).enhance(0.02), middle),
        "train/black too": (ImageEnhance.Brightness(photos()[9]).enhance(0.02), middle),
    }
    (root / "data.yaml").write_text("names: [cat]\ntrain: train\ntest: test\n")
    for name, (photo, boxes) in images.items():
        save(photo, root / f"{name}.jpg")
        (root / f"{name}.txt").write_text(boxes)
    return serve(root)


def post(dataset, address, **body):
    return dataset.client.post(dataset.url + address, json=body).json()


def work(page, dataset, **members):
    queue = post(dataset, "/queues", name="Mine", **members)["id"]
    page.goto(f"{dataset.url}/queues/{queue}/work")
    expect(page.locator("#work figure").first).to_be_visible()
    return f"/queues/{queue}"


def expect_shown(page, path):
    expect(page.locator("#work img").first).to_have_attribute("alt", path)


def slow_double_click(page, control, until):
    """The second click comes when the page has changed under the pointer."""
    control.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        until()
    expect(page.locator("body.saving")).to_have_count(0)


def test_an_existing_name_never_changes_a_tag_unasked_and_is_never_ignored(page, sample):
    page.failing.append("/tags")
    post(sample, "/tags", name="Bad", effect="exclude")
    sample.tag("Bad", "good/03.jpg")
    sample.tag("Odd", "good/04.jpg")
    page.goto(f"{sample.url}/tags")
    page.get_by_label("Name of a new tag").fill("bad")
    click(page, "Make tag")
    expect(page.get_by_role("alert")).to_contain_text("already a tag Bad, and it excludes")

    page.goto(f"{sample.url}/gallery?search=good/05")
    press(page, "t")
    page.get_by_label("What the new tag does").select_option("exclude")
    page.get_by_label("A new tag", exact=True).fill("odd")
    press(page, "Enter")
    click(page, "Change it, so it excludes")
    expect_notice(page, "Tagged good/05.jpg Odd")
    assert sample.paths(folder="good", outcome="goes") == [f"good/0{n}.jpg" for n in (3, 4, 5)]


def test_a_conflict_shows_its_boxes_takes_a_choice_and_is_then_closed(page, splits):
    page.goto(f"{splits.url}/duplicates")
    expect(page.locator(".group").first.locator(".box")).to_have_count(2)
    press(page, "c")
    expect(page.locator("#comparer .box")).to_have_count(2)
    expect(page.locator("#comparer").get_by_text("Accept keeper")).to_be_hidden()
    press(page, "a")
    expect_notice(page, "Choose “Keep only”")
    expect(page.locator("#comparer")).to_contain_text("other box.jpg")

    work(page, splits, groups="conflict")
    expect(page.locator("#work .box")).to_have_count(2)
    press(page, "a", "2")
    expect_notice(page, "Kept only train/other box.jpg")
    page.goto(splits.url)
    expect(page.locator("#label-conflicts")).to_have_count(0)
    assert splits.paths(label_conflict=True) == []


def test_keep_on_an_unreadable_file_says_that_it_still_goes(page, sample):
    page.goto(f"{sample.url}/gallery?search=empty")
    press(page, "Enter", "k")
    expect_notice(page, "bad/empty.jpg cannot be read and will still be left out")


def test_the_unsure_page_asks_about_copies_and_an_answered_question_stays_answered(page, sample):
    sample.tag("Unsure", "good/00.jpg")
    page.goto(f"{sample.url}/questions")
    click(page.locator("main"), "Reject")
    expect(page.locator("#question")).to_contain_text("It is left out now")
    click(page, "The whole group")
    expect(page.locator("main")).to_contain_text("No open question")
    assert sample.paths(search="same", outcome="stays") == []
    sample.tag("Unsure", "good/00.jpg")
    page.reload()
    expect(page.locator(".question")).to_have_count(1)


def test_not_duplicates_leaves_identical_files_copies_of_each_other(page, splits):
    post(splits, "/duplicate-acceptances", tier="near")
    page.goto(f"{splits.url}/duplicates?show=all")
    page.locator(".group", has_text="twin smaller").get_by_text("Not duplicates").click()
    expect_notice(page, "Identical files still count as copies")
    assert splits.paths(search="twin", outcome="stays") == ["train/twin smaller.jpg"]
    assert splits.paths(tag="Duplicate") == ["train/twin.jpg"]


def test_accept_all_leaves_the_test_split_whole_unless_asked(page, splits):
    page.goto(f"{splits.url}/duplicates")
    tier = page.locator("#tier-identical")
    expect(tier).to_contain_text("Staying in val and test: 1 copy")
    tier.get_by_role("button", name="Accept all").click()
    expect_notice(page, "Duplicate")
    assert splits.paths(split="test", outcome="goes") == []
    expect(tier).not_to_contain_text("Accept all")
    click(tier, "Leave those out too…")
    click(page, "Go ahead")
    expect(tier).not_to_contain_text("Staying in val")
    assert splits.paths(split="test", outcome="goes") == ["test/b.jpg"]


def test_a_double_click_undoes_or_deletes_one_row(page, sample):
    for name, path in (("One", "good/01.jpg"), ("Two", "good/02.jpg")):
        sample.tag(name, path)
    page.goto(f"{sample.url}/tags")
    rows = page.locator("#tags li")
    slow_double_click(page, page.get_by_label("Delete One"), lambda: expect(rows).to_have_count(4))
    page.goto(f"{sample.url}/history")
    before = sample.get("/actions")["total"]
    newest, undo = page.locator("#main li").first, page.get_by_role("button", name="Undo").nth(1)
    slow_double_click(page, undo, lambda: expect(newest).to_contain_text("Undid"))
    assert sample.get("/actions")["total"] == before + 1


def test_a_double_click_accepts_one_group_makes_one_queue_and_rejects_one_image(page, sample):
    page.goto(f"{sample.url}/duplicates")
    press(page, "c")
    accept = page.locator("#comparer").get_by_text("Accept keeper")
    slow_double_click(page, accept, lambda: expect_notice(page, "Duplicate"))
    assert len(sample.paths(tag="Duplicate")) == 1

    page.goto(f"{sample.url}/queues")
    before = len(sample.get("/queues")["items"])
    with held(page, "**/api/**/queues"):
        page.get_by_text("Make queue").dblclick()
        press(page, "Enter")
    expect(page.locator("#done")).to_be_visible()
    assert len(sample.get("/queues")["items"]) == before + 1

    work(page, sample, filter={"search": "good/1"})
    reject = page.locator("#steps").get_by_text("Reject")
    slow_double_click(page, reject, lambda: expect_notice(page, "Rejected"))
    assert sample.paths(tag="Reject") == ["good/10.jpg"]


def test_a_held_key_decides_one_image_and_a_held_arrow_goes_on_moving(page, sample):
    page.goto(f"{sample.url}/gallery?search=good/1")
    press(page, "Enter")
    for key in ("k", "ArrowRight"):
        for _ in range(4):
            page.keyboard.down(key)
        page.keyboard.up(key)
    expect(page.locator("#viewer-path")).to_have_text("good/15.jpg")
    expect_notice(page, "Kept")
    assert sample.paths(tag="Keep") == ["good/10.jpg"]


@pytest.mark.parametrize(("order", "step"), [("", 1), ("&descending=true", -1)])
def test_the_large_view_steps_on_from_an_image_whose_tile_is_not_loaded(page, crowd, order, step):
    start = crowd.images()["13/140.png"]["id"]
    page.goto(f"{crowd.url}/gallery?folder=13{order}#image={start}")
    expect(page.locator("#viewer-path")).to_have_text("13/140.png")
    press(page, "x", "k", "x", "ArrowLeft")
    first, second, third = (f"13/{140 + n * step}.png" for n in range(3))
    expect_notice(page, f"Rejected {third}")
    expect(page.locator("#viewer-path")).to_have_text(third)
    assert (set(crowd.paths(tag="Reject")), crowd.paths(tag="Keep")) == ({first, third}, [second])


def test_the_question_about_copies_stands_over_its_own_picture(page, sample):
    page.goto(f"{sample.url}/gallery?folder=good")
    shown, question = page.locator("#viewer-path"), page.locator("#question")
    press(page, "Enter")
    for answer, then in (("Cancel", "good/00.jpg"), ("Only what I chose", "good/01.jpg")):
        press(page, "x")
        expect(question).to_be_visible()
        expect(shown).to_have_text("good/00.jpg")
        expect(question.locator("img")).to_have_count(2)
        click(question, answer)
        expect(shown).to_have_text(then)


def test_nothing_is_asked_about_a_copy_that_would_be_left_out_anyway(page, splits):
    page.goto(f"{splits.url}/gallery?search=black&duplicate=keeper")
    press(page, "Enter", "x")
    expect_notice(page, "Rejected train/black")


def test_a_queue_says_that_an_image_is_a_leaked_copy_and_keeps_that_true(page, splits):
    work(page, splits, filter={"leaked": True}, descending=True)
    expect(page.locator("#work")).to_contain_text("It is an identical copy of test/leak.jpg")
    expect(page.locator("#work")).to_contain_text("Keep would bring that leak back")

    work(page, splits, filter={"leaked": True})
    press(page, "x")
    expect(page.locator("#question")).to_be_visible()
    expect_shown(page, "test/leak.jpg")
    click(page, "Only what I chose")
    expect_shown(page, "train/0.jpg")
    expect(page.locator("#work")).to_contain_text("is the best of them")


def test_a_spot_check_of_size_shows_the_size(page, sample):
    queue = post(sample, "/spot-checks", check="odd_size", size=50)["id"]
    page.goto(f"{sample.url}/queues/{queue}/work")
    expect(page.locator("#work")).to_contain_text("pixels A typical image here has 128")


def test_a_lapsed_hold_is_told_and_no_key_decides_until_the_person_carries_on(page, sample):
    page.clock.install()
    work(page, sample, filter={"search": "good/1"})
    page.clock.fast_forward("06:00")
    expect(page.locator("#rest")).to_contain_text("went back to the queue")
    sample.tag("Reject", "good/10.jpg")
    press(page, "k")
    click(page, "Carry on")
    expect_shown(page, "good/11.jpg")
    assert sample.paths(tag="Keep") == []


def test_select_all_less_one_tile_is_all_the_others(page, crowd):
    page.goto(f"{crowd.url}/gallery?folder=13")
    click(page, "Select all")
    expect(page.locator("#selected")).to_have_text("All 274 that match")
    page.locator(".tile").nth(3).click()
    expect(page.locator("#selected")).to_have_text("273 selected")
    press(page, "k")
    expect_notice(page, "Kept 273 images")
    assert crowd.paths(folder="13", reviewed=False) == ["13/003.png"]


def test_the_gallery_offers_the_list_that_holds_what_it_shows(page, sample):
    page.goto(f"{sample.url}/gallery?outcome=goes")
    expect(page.get_by_text("Manifest of")).to_have_count(0)
    listed = downloaded(page, page.get_by_text("List of these")).read_text().splitlines()
    assert [line.split(",")[0] for line in listed[1:]] == sample.paths(outcome="goes")


def test_the_history_names_each_image_and_leads_to_it(page, sample):
    sample.tag("Keep", "good/01.jpg", "good/02.jpg")
    sample.tag("Reject", "good/03.jpg")
    page.goto(f"{sample.url}/history")
    expect(page.locator("#main li").first.get_by_alt_text("good/03.jpg")).to_be_visible()
    page.get_by_role("link", name="Tagged good/03.jpg Reject").first.click()
    expect(page.locator("#viewer-path")).to_have_text("good/03.jpg")
    page.goto(f"{sample.url}/history")
    page.get_by_role("link", name="Tagged 2 images Keep").first.click()
    expect(page.locator(".tile .caption")).to_have_text(["01.jpg", "02.jpg"])


def test_z_returns_to_the_image_and_gets_past_what_was_undone_elsewhere(page, sample):
    page.failing.append("/undo")
    page.goto(f"{sample.url}/gallery?search=good/1")
    press(page, "Enter", "k", "x")
    expect_notice(page, "Rejected good/11.jpg")
    post(sample, f"/actions/{sample.get('/actions')['items'][0]['id']}/undo")
    press(page, "z")
    expect_notice(page, "Already undone elsewhere")
    press(page, "z")
    expect_notice(page, "Undone: Kept good/10.jpg")
    expect(page.locator("#viewer-path")).to_have_text("good/10.jpg")
    assert sample.paths(reviewed=True) == []


def test_without_a_connection_no_key_decides_a_picture_that_has_not_arrived(page, sample):
    page.failing.append("/")
    page.route(f"**/images/{sample.images()['good/11.jpg']['id']}/picture*", lambda r: r.abort())
    page.goto(f"{sample.url}/gallery?search=good/1")
    press(page, "Enter")
    expect(page.locator("#facts")).to_contain_text("good/10.jpg")
    page.wait_for_function(
        """() => {
            const images = [...document.querySelectorAll('#viewer img[src]')];
            return images.some(image => image.naturalWidth) && images.every(each => each.complete);
        }"""
    )
    with held(page, "**/facts*"):
        page.context.set_offline(True)
        press(page, "k")
        expect(page.locator("#outage")).to_be_visible()
        press(page, "x")
        expect_notice(page, "Nothing was decided")
    # One more request has now failed, which must not take the explanation away.
    page.wait_for_event("requestfailed", lambda request: request.url.endswith("/me"))
    expect_notice(page, "Nothing was decided")
    page.context.set_offline(False)
    expect_notice(page, "Kept good/10.jpg")
    assert sample.paths(reviewed=True) == ["good/10.jpg"]


@pytest.mark.parametrize("cause", ["no connection", "signed out"])
def test_a_queue_keeps_its_decisions_through_an_outage_and_carries_on(page, sample, cause):
    page.failing.append("/")
    work(page, sample, filter={"search": "good/1"})
    page.wait_for_load_state("networkidle")
    if cause == "signed out":
        page.route("**/datasets/**", lambda route: route.fulfill(status=401))
    else:
        page.context.set_offline(True)
    press(page, *"kxkxkxkx")
    expect(page.locator(".toast")).to_have_count(1)
    expect(page.locator(".toast")).to_contain_text(cause)
    expect(page.locator(".toast")).to_contain_text("8 decisions are not saved yet")
    page.unroute("**/datasets/**")
    page.context.set_offline(False)
    expect_shown(page, "good/18.jpg")
    expect(page.get_by_role("alert")).to_have_count(0)
    assert sample.paths(tag="Reject") == [f"good/1{n}.jpg" for n in (1, 3, 5, 7)]
    assert sample.paths(tag="Keep") == [f"good/1{n}.jpg" for n in (0, 2, 4, 6)]


def test_rejected_identical_files_stay_out_when_both_are_renamed(page, serve, tmp_path):
    for name, number in (("a", 0), ("b", 0), ("other", 1)):
        save(photos()[number], tmp_path / f"{name}.jpg")
    page.goto(f"{serve(tmp_path).url}/gallery")
    press(page, "Enter", "x")
    click(page, "The whole group")
    expect_notice(page, "Rejected 2 images")
    for old, new in ("ac", "bd"):
        (tmp_path / f"{old}.jpg").rename(tmp_path / f"{new}.jpg")
    page.goto(f"{serve(tmp_path).url}/gallery?outcome=stays")
    expect(page.locator(".tile .caption")).to_have_text(["other.jpg"])
