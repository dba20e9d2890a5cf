"""Checking a dataset against another, and preferring a folder."""

import shutil

import pytest
from PIL import Image

from duplicate_cases import COFFEE, ROCKET, matted
from pixsift.accounts import users
from pixsift.analysis.duplicates import hash_index, verification
from pixsift.analysis.embeddings import neighbours
from pixsift.jobs.scans import latest_scan
from pixsift_workers.runner import run_next_job
from sample_sets import photos, save, write_model, write_overlapping
from servers import Scanned
from stores import run_jobs, scan

MATCHES = {
    "same.jpg": ("identical", "theirs-only/0.jpg"),
    "smaller.jpg": ("copy", "theirs-only/1.jpg"),
    "mirrored.jpg": ("changed", "theirs-only/2.jpg"),
    "turned.jpg": ("variant", "theirs-only/astronaut.jpg"),
}


@pytest.fixture
def other(client, tmp_path):
    return Scanned(client, write_overlapping(tmp_path)[0])


@pytest.fixture
def batch(client, other, tmp_path):
    batch = Scanned(client, tmp_path / "batch")
    check(batch, other.review.dataset_id)
    return batch


def check(dataset, against, status=202):
    answer = dataset.client.post(f"{dataset.url}/scan", json={"against": against})
    assert answer.status_code == status, answer.text
    run_jobs(dataset.review.workspace)


def matches(dataset):
    rows = dataset.table("issues-summary").values()
    return {
        r["path"]: (r["reference_match"], r["reference_path"]) for r in rows if r["reference_path"]
    }


def paths(dataset, **query):
    return list(dataset.images(**query))


def test_plain_copies_go_and_other_matches_are_flagged(batch, other):
    assert matches(batch) == MATCHES
    assert paths(batch, reason="reference") == ["same.jpg", "smaller.jpg"]
    assert paths(batch, reference="flagged", outcome="stays") == ["mirrored.jpg", "turned.jpg"]
    counts = {"state": "current", "matches": 4, "copies": 2, "excluded": 2, "waiting": 2}
    assert batch.get("/summary")["reference"] == counts
    first, second = batch.get("/reference-pairs", which="flagged")["items"]
    assert (first["other"]["path"], second["change"]) == ("theirs-only/astronaut.jpg", ["mirrored"])
    assert other.get("/summary")["goes"] == 0
    check(batch, None)
    assert (batch.get("/summary")["reference"], paths(batch, outcome="goes")) == (None, [])


def test_a_copy_is_found_whichever_of_the_two_seems_framed(client, tmp_path):
    for name, photo, ours, theirs in (("a.png", COFFEE, 1, 3), ("b.png", ROCKET, 3, 1)):
        save(matted(photo).reduce(ours), tmp_path / "batch" / name)
        save(matted(photo).reduce(theirs), tmp_path / "other" / name)
    batch = Scanned(client, tmp_path / "batch")
    check(batch, Scanned(client, tmp_path / "other").review.dataset_id)
    assert matches(batch) == {"a.png": ("copy", "a.png"), "b.png": ("copy", "b.png")}


def test_the_other_dataset_is_not_touched_and_no_pair_is_compared_twice(batch, other, monkeypatch):
    before = other.get("")
    monkeypatch.delattr(verification, "compare")
    save(photos()[23], batch.folder / "new23.jpg")
    check(batch, other.review.dataset_id)
    assert (batch.get("")["status"], matches(batch), other.get("")) == ("ready", MATCHES, before)


def test_a_member_of_one_dataset_learns_nothing_of_the_others_files(batch, other, workspace):
    member = batch.member("Ana", "owner")
    page = batch.url.removeprefix("/api/v1")
    addresses = [page, f"{page}/reference", batch.url]
    addresses += [f"{batch.url}/{name}" for name in ("issues-summary", "excluded", "report")]
    addresses += [f"{batch.url}/{name}" for name in ("images", "export-record", "reference-pairs")]
    answers = [member.client.get(address) for address in addresses]
    assert [each.status_code for each in answers] == [200] * 8 + [403]
    for word in ("theirs-only", "exam-set", f"datasets/{other.review.dataset_id}/"):
        assert not any(word in each.text for each in answers)
    assert matches(member)["same.jpg"] == ("identical", "(not shared with you)")
    # A scan of images of her choice would tell her what the other dataset holds.
    assert member.client.post(f"{batch.url}/scan").status_code == 403
    check(member, 999, 403)
    users.grant(workspace, other.review.dataset_id, member.user_id, "viewer")
    assert matches(member) == MATCHES
    check(member, other.review.dataset_id)


def test_results_follow_the_other_datasets_rescans(batch, other, workspace):
    (other.folder / "theirs-only/0.jpg").unlink()
    (other.folder / "theirs-only/1.jpg").rename(other.folder / "one.jpg")
    shutil.copyfile(batch.folder / "new20.jpg", other.folder / "twenty.jpg")
    other.client.post(f"{other.url}/scan")
    while other.get("")["status"] == "scanning":
        run_next_job(workspace, other.review.dataset_id)
    # At once, nothing goes for a picture that is no longer there.
    assert batch.get("/summary")["reference"]["state"] == "outdated"
    assert paths(batch, outcome="goes") == ["smaller.jpg"]
    assert matches(batch)["smaller.jpg"] == ("copy", "one.jpg")
    run_jobs(workspace)
    assert batch.get("/summary")["reference"]["state"] == "current"
    assert paths(batch, outcome="goes") == ["new20.jpg", "smaller.jpg"]


def test_nothing_goes_for_a_dataset_that_was_removed(batch, other):
    assert paths(batch, outcome="goes")
    other.client.delete(other.url)
    assert batch.get("/summary")["reference"]["state"] == "removed"
    assert (paths(batch, outcome="goes"), matches(batch)) == ([], {})
    assert batch.client.post(f"{batch.url}/scan").status_code == 202


def test_a_scan_starts_over_if_the_other_is_rescanned_under_way(client, other, workspace, tmp_path):
    batch = Scanned(client, tmp_path / "batch")
    client.post(f"{batch.url}/scan", json={"against": other.review.dataset_id})
    while not latest_scan(workspace, 2).facts.step_stamps:
        run_next_job(workspace, 2)
    (other.folder / "theirs-only/0.jpg").unlink()
    client.post(f"{other.url}/scan")
    while run_next_job(workspace, other.review.dataset_id):
        pass
    run_jobs(workspace)
    assert batch.get("/summary")["reference"]["state"] == "current"
    assert matches(batch).keys() == MATCHES.keys() - {"same.jpg"}


def test_two_datasets_can_be_checked_against_each_other(batch, other):
    check(other, batch.review.dataset_id)
    assert {path: theirs for path, (_, theirs) in matches(other).items()} == {
        theirs: path for path, (_, theirs) in MATCHES.items()
    }


def test_a_match_whose_file_cannot_be_read_is_flagged_until_it_can(client, other, tmp_path):
    (other.folder / "theirs-only/1.jpg").rename(tmp_path / "away.jpg")
    check(batch := Scanned(client, tmp_path / "batch"), other.review.dataset_id)
    assert matches(batch)["smaller.jpg"] == ("unverified", "theirs-only/1.jpg")
    assert paths(batch, outcome="goes") == ["same.jpg"]
    (tmp_path / "away.jpg").rename(other.folder / "theirs-only/1.jpg")
    check(batch, other.review.dataset_id)
    assert matches(batch) == MATCHES


def test_a_dataset_is_not_checked_against_itself_or_a_part_of_itself(client, other):
    check(other, other.review.dataset_id, 422)
    part = {"path": str(other.folder / "theirs-only"), "against": other.review.dataset_id}
    assert client.post("/api/v1/datasets", json=part).status_code == 422
    assert len(client.get("/api/v1/datasets").json()["items"]) == 1


def test_a_large_reference_is_searched_through_its_indexes(
    client, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 64)
    monkeypatch.setattr(hash_index, "EXACT_UP_TO", 64)
    theirs, ours = write_overlapping(tmp_path)
    for number in range(70):
        noise = Image.effect_noise((8, 8), 60).resize((32, 32))
        save(noise, theirs / f"theirs-only/noise{number}.png")
    model = write_model(tmp_path / "a.onnx", 4)
    other = scan(workspace, theirs, model=model).dataset_id
    batch = Scanned(client, ours)
    scan(workspace, ours, model=model, against=other)
    assert matches(batch) == MATCHES


def test_a_preferred_folder_gives_the_keepers_until_that_is_undone(scanned):
    def prefer(folder):
        return scanned.client.put(f"{scanned.url}/preferred-folder", json={"folder": folder})

    action = prefer("later/").json()["action_id"]
    # Here only good/ is a class, and no label is lost to a preference.
    assert paths(scanned, duplicate="keeper") == ["good/00.jpg", "good/07.jpg"]
    scanned.call("POST", "/scan", 202, json={"folders_are_classes": False})
    run_jobs(scanned.review.workspace)
    assert paths(scanned, duplicate="keeper") == ["later/same.jpg", "later/smaller.jpg"]
    # The larger original is not lost to a preference.
    assert paths(scanned, reason="duplicate") == ["good/00.jpg"]
    (copy,) = scanned.get("/images", search="good/00")["items"]
    assert copy["duplicate"]["keeper_won_by"] == "folder"
    assert prefer("nowhere").status_code == 422
    assert scanned.get("/summary")["preferred_folder"] == "later"
    scanned.client.post(f"{scanned.url}/actions/{action}/undo")
    assert paths(scanned, duplicate="keeper") == ["good/00.jpg", "good/07.jpg"]
