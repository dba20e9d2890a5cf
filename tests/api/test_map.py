"""Drawing the map, and filtering by its clusters and areas."""

import shutil

import pytest

from servers import Scanned
from stores import run_jobs
from subjects import SUBJECTS, VIEWS, paths_of, view_of, write_subjects


def drawn(dataset):
    dataset.call("POST", "/map", 202)
    run_jobs(dataset.review.workspace)
    return {
        path: (int(row["x"]), int(row["y"])) for path, row in dataset.table("map/points").items()
    }


@pytest.fixture
def subjects(client, tmp_path):
    return Scanned(client, write_subjects(tmp_path / "subjects"), embeddings=True)


def test_an_area_around_one_subject_holds_it_and_no_other(subjects):
    places = drawn(subjects.member("viewer", "viewer"))
    assert len(places) == len(SUBJECTS) * VIEWS
    xs, ys = zip(*(places[path] for path in paths_of("cup")), strict=True)
    corners = [min(xs), min(ys), max(xs), min(ys), max(xs), max(ys), min(xs), max(ys)]
    subjects.post("/taggings", tag="Reject", filter={"area": ",".join(map(str, corners))})
    assert set(subjects.images(tag="Reject")) == paths_of("cup")
    for area in ("1,2,3,4", "1,2,3,4,5,4096", "a,b,c,d,e,f"):
        assert "not an area" in subjects.call("GET", f"/images?area={area}", 422).text


def test_the_clusters_share_out_the_readable_images(subjects):
    places, clusters = drawn(subjects), subjects.get("/map")["clusters"]
    members = [subjects.images(cluster=each["number"]) for each in clusters]
    assert sorted(path for each in members for path in each) == sorted(places)
    assert [each["size"] for each in clusters] == sorted(map(len, members), reverse=True)
    for cluster, images in zip(clusters, members, strict=True):
        assert set() < set(cluster["example_ids"]) <= {image["id"] for image in images.values()}
    subjects.call("GET", f"/images?cluster={len(clusters) + 1}", 404)


def test_the_map_outlasts_a_move_and_not_a_new_picture(subjects):
    places = drawn(subjects)
    started = subjects.get("/map")["task"]["started_at"]
    shutil.move(subjects.folder / "sky" / "0.jpg", subjects.folder / "cat" / "moved.jpg")
    subjects.rescan()
    assert drawn(subjects)["cat/moved.jpg"] == places["sky/0.jpg"]
    assert subjects.get("/map")["task"]["started_at"] == started

    view_of("cat", VIEWS).save(subjects.folder / "cat" / "new.jpg")
    subjects.rescan()
    assert "no map yet" in subjects.call("GET", "/images?cluster=1", 409).text
    assert "cat/new.jpg" in drawn(subjects)


def test_imported_vectors_outdate_the_map_and_images_without_one_are_not_on_it(subjects):
    drawn(subjects)
    for paths in (paths_of("cat") | paths_of("cup"), paths_of("sky") | paths_of("cup")):
        rows = [f"{path},{int('cup' in path)},1,0.{path[-5]}" for path in sorted(paths)]
        table = "\n".join(["path,a,b,c", *rows]).encode()
        assert subjects.client.put(f"{subjects.url}/imports/vectors", content=table).is_success
        run_jobs(subjects.review.workspace)
        assert subjects.get("/map")["outdated"]
        assert set(drawn(subjects)) == paths
        metric = f"like:{subjects.ids('cup/0.jpg')[0]}"
        assert set(subjects.images(range=f"{metric}:-1:1")) == paths
