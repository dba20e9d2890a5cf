import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pixsift.db.database import OutageError
from pixsift.errors import NotFoundError
from pixsift.services.deciding import Review, undo
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.warming import kept_warm
from pixsift.workspace import open_workspace
from pixsift.workspace.snapshots import Snapshots
from sample_sets import photos, save
from servers import Scanned


def test_thresholds_keepers_and_separations_survive_a_rescan(scanned):
    scanned.call("PUT", "/thresholds/blurry", json={"value": 0})
    scanned.post("/duplicate-keepers", image_ids=scanned.ids("later/smaller.jpg"))
    scanned.post("/duplicate-separations", image_ids=scanned.ids("later/same.jpg"))
    shutil.copyfile(scanned.folder / "good/07.jpg", scanned.folder / "again.jpg")
    scanned.rescan()
    going = {"bad/dark.jpg", "bad/empty.jpg", "good/07.jpg", "again.jpg"}
    assert set(scanned.images(outcome="goes")) == going


def test_decisions_follow_renamed_and_moved_files(scanned):
    scanned.post("/taggings", tag="Reject", image_ids=scanned.ids("good/03.jpg"))
    scanned.post("/duplicate-keepers", image_ids=scanned.ids("later/same.jpg"))
    (scanned.folder / "good/03.jpg").rename(scanned.folder / "renamed.jpg")
    (scanned.folder / "good").rename(scanned.folder / "moved")
    (scanned.folder / "later").rename(scanned.folder / "zz")
    scanned.rescan()
    tags = {path: image["tags"] for path, image in scanned.images(reviewed=True).items()}
    assert tags == {
        "renamed.jpg": ["Reject"],
        "moved/00.jpg": ["Duplicate"],
        "zz/same.jpg": ["Keep"],
    }


def test_changed_content_is_marked_for_another_look_until_it_gets_one(scanned):
    ids = scanned.ids("good/03.jpg", "good/04.jpg")
    scanned.post("/taggings", tag="Reject", image_ids=ids)
    save(photos()[28], scanned.folder / "good/03.jpg")
    (scanned.folder / "good/04.jpg").touch()
    scanned.rescan()
    assert set(scanned.images(outdated=True, reviewed=False, tag="Reject")) == {"good/03.jpg"}
    scanned.post("/taggings", tag="Keep", image_ids=ids)
    assert not scanned.images(outdated=True)


def test_files_that_are_missing_for_a_while_lose_nothing(scanned, tmp_path):
    scanned.post("/taggings", tag="Reject", image_ids=scanned.ids("good/03.jpg"))
    scanned.post("/duplicate-acceptances", tier="near")
    before = scanned.table("excluded")
    (scanned.folder / "good").rename(tmp_path / "away")
    scanned.rescan()
    # Four images are too few to confirm a flag.
    waiting = {"bad/blurry.jpg", "bad/dark.jpg"}
    assert set(scanned.table("manifest")) == {"later/same.jpg", "later/smaller.jpg", *waiting}
    (tmp_path / "away").rename(scanned.folder / "good")
    scanned.rescan()
    assert scanned.table("excluded") == before


def test_taggers_in_two_servers_lose_nothing(scanned, settings):
    ids, ours = [image["id"] for image in scanned.images().values()], scanned.review
    with open_workspace(settings) as second, ThreadPoolExecutor(8) as pool:
        reviews = [ours, Review(second, ours.dataset_id, ours.user_id)]
        list(pool.map(lambda id_: tag_images(reviews[id_ % 2], "new", Selection([id_])), ids))
        for review in reviews:
            assert review.snapshot().decisions.tagged("new").all()
            assert len(review.snapshot().log) == len(ids)


def test_a_reader_is_not_held_up_by_a_decision_that_is_being_made(scanned):
    counts = []
    with ThreadPoolExecutor(1) as pool:
        scanned.review.record(lambda _: counts.append(len(pool.submit(scanned.images).result(20))))
    assert counts == [29]


def test_an_action_of_another_dataset_cannot_be_undone(scanned, tmp_path):
    save(photos()[0], tmp_path / "other" / "a.jpg")
    other = Scanned(scanned.client, tmp_path / "other")
    theirs = other.post("/taggings", tag="Keep", filter={})
    scanned.post("/taggings", tag="Keep", filter={})
    with pytest.raises(NotFoundError):
        undo(scanned.review, theirs["action_id"])


def test_the_latest_scan_is_loaded_before_anyone_asks_even_after_an_outage(scanned, workspace):
    loaded, outages = [], [OutageError("The database is restarting.")]

    class Watched(Snapshots):
        def of(self, connection, dataset):
            if outages:
                raise outages.pop()
            loaded.append(dataset.id)
            return super().of(connection, dataset)

    with kept_warm(workspace.database, Watched(workspace.database)):
        for _ in range(2000):
            time.sleep(0 if loaded else 0.01)
    assert loaded == [scanned.review.dataset_id]


def test_each_undo_of_the_last_action_gives_the_state_before_it(scanned):
    def tags():
        return scanned.images()["good/07.jpg"]["tags"]

    ids = scanned.ids("good/07.jpg")
    first = scanned.post("/taggings", tag="Keep", image_ids=ids)
    last = scanned.post("/taggings", tag="Reject", image_ids=ids)
    for expected in (["Keep"], ["Reject"], ["Keep"]):
        last = scanned.post(f"/actions/{last['action_id']}/undo")
        assert tags() == expected
    scanned.post(f"/actions/{first['action_id']}/undo")
    assert tags() == []
