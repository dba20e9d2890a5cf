import json
import shutil
import zipfile
from importlib.resources import files

from playwright.sync_api import expect

from browsers import click, downloaded
from sample_sets import photos, save

AXE = (files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")


def violations(page):
    page.evaluate(AXE)
    return page.evaluate("axe.run().then(result => result.violations.map(each => each.id))")


def pick(page, button, path):
    with page.expect_file_chooser() as chooser:
        click(page, button)
    chooser.value.set_files(path)


def labelled(folder):
    for number, split in enumerate(("train", "train", "val")):
        save(photos()[number], folder / f"images/{split}/{number}.jpg")
        (folder / "labels" / split).mkdir(parents=True, exist_ok=True)
        (folder / f"labels/{split}/{number}.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    (folder / "data.yaml").write_text("train: images/train\nval: images/val\nnames: [cat]\n")
    return folder


def test_one_split_is_downloaded_as_a_zip_after_a_word_on_broken_labels(page, serve, tmp_path):
    (labelled(tmp_path / "set") / "instances_val.json").write_text('{"images": [')
    page.goto(f"{serve(tmp_path / 'set').url}/export")
    expect(page.locator("#classes")).to_contain_text("cat")
    expect(page.locator("#main .problem").first).to_contain_text("instances_val.json")
    click(page, "Split: val", "link")
    expect(page.locator("#main")).to_contain_text("what stays: 1 image.")
    assert violations(page) == []
    archive = zipfile.ZipFile(downloaded(page, page.get_by_label("Download cleaned.zip")))
    inside = {name.removeprefix("dataset/") for name in archive.namelist()[:-3]}
    assert inside == {"images/val/2.jpg", "labels/val/2.txt", "data.yaml", "instances_val.json"}
    lines = downloaded(page, page.get_by_role("link", name="JSON Lines")).read_text()
    assert json.loads(lines)["path"] == "images/val/2.jpg"


def test_labels_are_uploaded_too_and_only_new_files_are_added_later(page, tmp_path):
    folder, sent = labelled(tmp_path / "pets"), []
    page.goto("/")
    pick(page, "Choose a folder", folder)
    click(page, "Export", "link")
    expect(page.locator("#classes")).to_contain_text("cat")
    click(page, "Add images to this dataset", "link")
    assert violations(page) == []
    save(photos()[3], folder / "images/val/two\nlines.jpg")
    page.route("**/files*", lambda route: (sent.append(route.request.url), route.continue_()))
    pick(page, "Choose a folder", folder)
    expect(page.locator("#main")).to_contain_text("4 images · Uploaded")
    assert ["path=images%2Fval%2Ftwo%0Alines.jpg" in url for url in sent] == [True]


def test_an_archive_that_is_chosen_again_goes_on_where_it_stopped(page, tmp_path):
    (labelled(tmp_path / "big") / "padding.bin").write_bytes(bytes(20 * 2**20))
    archive, offsets = shutil.make_archive(tmp_path / "big", "tar", tmp_path / "big"), []

    def refuse_the_second(route):
        offsets.append(int(route.request.url.rpartition("offset=")[2]))
        if len(offsets) == 2:
            return route.fulfill(status=424, json={"detail": "The disk is gone."})
        return route.continue_()

    page.failing.append("/files")
    page.route("**/files?*", refuse_the_second)
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto("/")
    pick(page, "Choose files", archive)
    expect(page.locator("#upload .problem")).to_contain_text("The disk is gone.")
    page.reload()
    pick(page, "Choose files", archive)
    expect(page.locator("#main")).to_contain_text("3 images · Uploaded")
    expect(page.locator("h1")).to_have_text("big")
    assert offsets == [0, 16 * 2**20, 16 * 2**20]


def test_new_splits_are_previewed_as_they_are_typed_and_then_downloaded(page, serve, tmp_path):
    for number, photo in enumerate(photos()[:12]):
        save(photo, tmp_path / "set" / ("cat", "dog")[number % 2] / f"p{number // 2}_{number}.jpg")
    page.goto(f"{serve(tmp_path / 'set').url}/export#resplit")
    preview = page.locator("#new-splits")
    expect(preview).to_contain_text("All images")
    page.get_by_label("Train / val / test").fill("50/60")
    expect(preview).to_contain_text("add up to 100")
    page.get_by_label("Train / val / test").fill("50/50")
    page.get_by_label("pattern on the path").fill(r"p(\d+)_")
    expect(preview).to_contain_text("stays together has 2 images")
    assert violations(page) == []
    link = page.get_by_role("link", name="Download with these splits")
    names = zipfile.ZipFile(downloaded(page, link)).namelist()[:-3]
    assert sorted(name.split("/")[1] for name in names) == ["train"] * 6 + ["val"] * 6
