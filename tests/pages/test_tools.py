import zipfile

import pytest
from playwright.sync_api import expect

import boxed_sets
from browsers import click, downloaded, expect_notice, press
from labelled_sets import written
from pages.test_finish import serious_findings


@pytest.fixture(scope="module")
def boxed(serve, tmp_path_factory):
    return serve(written(tmp_path_factory.mktemp("set"), "", boxed_sets.yolo(boxed_sets.THINGS)))


def choose(page, data):
    file = {"name": "back.xml", "mimeType": "text/xml", "buffer": data}
    page.locator("#corrected").set_input_files(file)


def test_a_filter_goes_out_as_a_task_and_comes_back_as_a_decision(page, boxed):
    page.goto(f"{boxed.url}/gallery?fault=any")
    click(page, "Send to a tool", "link")
    task = downloaded(page, page.get_by_label("Download the task for CVAT"))
    xml = zipfile.ZipFile(task).read("annotations.xml")
    choose(page, xml.replace(b'"120.00"', b'"84.00"'))
    expect(page.locator("#corrections")).to_contain_text("The file has 1 image from CVAT")
    expect(page.locator(".changes small")).to_have_text("dog gets new corners")
    expect(page.locator(".changes small")).to_be_in_viewport()
    assert (serious_findings(page), boxed.get("/actions")["total"]) == ([], 0)
    click(page, "Take the corrections")
    expect_notice(page, "Took the corrections of 1 image")
    assert boxed.get("/boxes", reviewed=True)["total"] == 1
    press(page, "z")
    expect(page.locator(".toast")).to_contain_text("Undone")
    assert boxed.get("/boxes", reviewed=True)["total"] == 0


def test_boxes_are_sent_only_where_the_same_filter_finds_their_images(page, boxed):
    page.goto(f"{boxed.url}/boxes?fault=repeated&label=cat")
    expect(page.locator("#terms")).not_to_contain_text("to a tool")
    page.goto(f"{boxed.url}/boxes?fault=repeated")
    click(page, "Send their images to a tool", "link")
    expect(page.locator("#task p")).to_contain_text("1 image,")
