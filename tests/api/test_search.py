"""Likeness to images, to a file and to a phrase, as a metric like any other."""

import io

import pytest

from pixsift.services.exports import export_of, read_record, repeated
from servers import Scanned
from stores import run_jobs
from subjects import SUBJECTS, VIEWS, paths_of, view_of, write_subjects


@pytest.fixture
def subjects(client, tmp_path):
    return Scanned(client, write_subjects(tmp_path / "subjects"), embeddings=True)


def most_alike(dataset, metric, limit=VIEWS):
    return dataset.images(sort=metric, descending=True, limit=limit)


def like(dataset, *paths):
    return "like:" + ",".join(map(str, dataset.ids(*paths)))


def like_a_file(dataset, subject, name="a: b.png"):
    file = io.BytesIO()
    view_of(subject, VIEWS).save(file, "PNG")
    sent = dataset.call("POST", "/file-likenesses", params={"name": name}, content=file.getvalue())
    return sent.json()["metric"]


def test_an_image_leads_its_own_ranking_and_an_unreadable_one_ends_it(subjects):
    found = most_alike(subjects, like(subjects, "cup/2.jpg"), 100)
    paths = list(found)
    assert (paths[0], set(paths[:VIEWS]), paths[-1]) == (
        "cup/2.jpg",
        paths_of("cup"),
        "cat/empty.jpg",
    )
    values = [found[path]["metrics"]["likeness"] for path in paths[:-1]]
    assert values == sorted(values, reverse=True)
    assert values[0] == pytest.approx(1, abs=0.001)


def test_several_images_all_count(subjects):
    found = most_alike(subjects, like(subjects, "cat/2.jpg", "cat/empty.jpg", "sky/2.jpg"), 10)
    assert set(found) == paths_of("cat") | paths_of("sky")


def test_a_cut_on_a_likeness_serves_for_tags_queues_and_exports(subjects, tmp_path):
    metric = like(subjects, "person/0.jpg")
    *_, last, first_other = (
        each["metrics"]["likeness"] for each in most_alike(subjects, metric, 6).values()
    )
    cut = {"range": f"{metric}:{(last + first_other) / 2}:"}
    assert sum(subjects.get(f"/histograms/{metric}")["counts"]) == len(SUBJECTS) * VIEWS
    assert set(subjects.table("issues-summary", **cut)) == paths_of("person")

    record = tmp_path / "export.json"
    record.write_bytes(subjects.call("GET", "/export-record", params=cut).content)
    export = export_of(subjects.review.workspace, subjects.review.dataset_id, "owner")
    assert repeated(export, read_record(record)).wanted.range == [cut["range"]]

    queue = {"name": "People", "filter": cut, "sort": metric, "descending": True}
    made = subjects.call("POST", "/queues", 201, json=queue).json()
    items = subjects.post(f"/queues/{made['id']}/claims", count=50)["items"]
    assert [item["images"][0]["path"] for item in items] == list(most_alike(subjects, metric))
    subjects.post("/taggings", tag="Reject", filter=cut)
    assert set(subjects.images(tag="Reject")) == paths_of("person")


def test_a_viewer_searches_by_a_file_that_is_not_in_the_dataset(subjects):
    viewer = subjects.member("viewer", "viewer")
    assert set(most_alike(viewer, like_a_file(viewer, "sky"))) == paths_of("sky")
    refused = viewer.call("POST", "/file-likenesses?name=notes.txt", 422, content=b"words")
    assert "notes.txt cannot be read as an image" in refused.json()["detail"]


def test_after_a_deep_pass_its_vectors_rank_and_an_earlier_file_still_does(subjects):
    metric, file = like(subjects, "cat/0.jpg"), like_a_file(subjects, "cup")
    before = subjects.images(sort=metric)["sky/0.jpg"]["metrics"]["likeness"]
    subjects.call("POST", "/deep", 202)
    run_jobs(subjects.review.workspace)
    assert subjects.images(sort=metric)["sky/0.jpg"]["metrics"]["likeness"] < before - 0.1
    assert ":deep:" in (newer := like_a_file(subjects, "cup"))
    assert set(most_alike(subjects, newer)) == set(most_alike(subjects, file)) == paths_of("cup")


def test_phrases_find_their_subjects_once_the_model_has_seen_the_images(subjects):
    assert "phrase model" in subjects.call("GET", "/images?sort=phrase:cat", 409).json()["detail"]
    assert subjects.get("/phrase")["images"] == len(SUBJECTS) * VIEWS
    subjects.call("POST", "/phrase", 202)
    run_jobs(subjects.review.workspace)
    assert subjects.get("/phrase")["is_current"]
    phrases = {"cat": "A kitten!", "cup": "drink: coffee/tea", "person": "a woman", "sky": "rocket"}
    for subject, phrase in phrases.items():
        assert set(most_alike(subjects, f"phrase:{phrase}")) == paths_of(subject)
    assert subjects.get("/images", range="phrase:drink: coffee/tea:-1:1")["total"] == 20
    assert sum(subjects.get("/histograms/phrase:coffee%20or%20tea")["counts"]) == 20

    view_of("cat", VIEWS).save(subjects.folder / "cat" / "new.jpg")
    subjects.rescan()
    assert subjects.get("/phrase")["images"] == 1


@pytest.mark.parametrize(
    ("metric", "status", "words"),
    [
        ("like:", 422, "is not a likeness"),
        ("like:cat.jpg", 422, "is not a likeness"),
        ("like:99999999999999999999", 404, "no image"),
        ("like:" + ",".join("1" * 101), 422, "up to 100"),
        ("file:a.jpg:plain:AQID", 422, "does not fit"),
        ("file:a.jpg:other:AQID", 422, "is not a likeness"),
        ("phrase: ?", 422, "needs a word"),
        ("phrase:" + "a" * 301, 422, "up to 300"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_likeness_that_cannot_be_says_why(subjects, metric, status, words):
    assert (
        words in subjects.call("GET", "/images", status, params={"sort": metric}).json()["detail"]
    )


def test_without_embeddings_a_search_and_a_map_say_what_is_missing(scanned):
    for method, address in (
        ("GET", "/images?sort=like:5"),
        ("POST", "/file-likenesses"),
        ("POST", "/map"),
    ):
        assert "embeddings" in scanned.call(method, address, 409).json()["detail"]
    assert (
        "needs embeddings" in scanned.client.get(scanned.url.removeprefix("/api/v1") + "/map").text
    )
