"""Every route of the application, as each role and as a stranger."""

import re
import shutil

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from pixsift.accounts import users
from pixsift.db.tables import scans
from pixsift.jobs.tasks import start_task
from pixsift.services.uploads import begin_upload
from sample_sets import write_sample
from servers import Scanned
from stores import run_jobs

# Each may do all that those before it may. `account` owns another dataset, and not this one.
LADDER = ["anyone", "account", "viewer", "reviewer", "owner", "admin"]
# API is /api/v1/datasets/{dataset_id}, and PAGE is /datasets/{dataset_id}.
LOWEST = {
    "anyone": """
        GET /healthz, GET /readyz, GET /static, GET /join, GET /sign-in, POST /sign-in,
        POST /api/v1/sessions, POST /api/v1/joins
    """,
    "account": """
        GET /, GET /account, GET /api/v1/docs, GET /api/v1/openapi.json, GET /api/v1/datasets,
        GET /api/v1/me, PUT /api/v1/me/password, GET /api/v1/me/tokens, POST /api/v1/me/tokens,
        DELETE /api/v1/me/tokens/{token_id}, DELETE /api/v1/sessions
    """,
    "viewer": """
        GET API, GET API/summary, GET API/estimate, GET API/images, GET API/images/{image_id},
        GET API/images/{image_id}/nearest, GET API/images/{image_id}/thumbnail,
        GET API/images/{image_id}/picture, GET API/images/{image_id}/boxes,
        GET API/thresholds, GET API/thresholds/{check}, GET API/thresholds/{check}/boundary,
        GET API/histograms/{name}, GET API/tags, POST API/selections, GET API/duplicate-groups,
        GET API/duplicate-groups/{image_id}, GET API/duplicate-tiers, GET API/similar-groups,
        GET API/actions, GET API/labels, GET API/classes, GET API/manifest, GET API/excluded,
        GET API/box-issues, GET API/gates,
        GET API/issues-summary, GET API/zip, GET API/export-record, GET API/resplit,
        GET PAGE/parts/resplit, GET PAGE/tools, GET API/annotation-task,
        GET API/report, GET API/validation, GET API/queues, GET API/queues/{queue_id},
        GET API/deep, GET API/wrong-labels, GET API/class-names, GET API/typical-images,
        GET API/imports, GET API/vectors, GET PAGE/deep, GET PAGE/deep/started,
        GET PAGE/deep/progress, GET PAGE/wrong-labels,
        GET API/questions, GET API/repairs, GET API/repairs/{image_id}/{side},
        GET PAGE, GET PAGE/scan, GET PAGE/checks/{name}, GET PAGE/checks/{name}/boundary,
        GET PAGE/images/{image_id}/next,
        GET PAGE/gallery, GET PAGE/tiles, GET PAGE/histograms/{name},
        GET PAGE/images/{image_id}/facts, GET PAGE/images/{image_id}/comparison,
        GET PAGE/duplicates, GET PAGE/duplicates/more, GET PAGE/duplicates/{image_id}/card,
        GET PAGE/source-groups, GET PAGE/source-groups/more, GET PAGE/leaks,
        GET API/source-groups, GET API/leaks, GET API/leak-pairs,
        GET API/reference-pairs, GET PAGE/reference,
        GET PAGE/labels, GET PAGE/export, GET PAGE/tags,
        GET PAGE/history, GET PAGE/validation, GET PAGE/validation/progress, GET PAGE/queues,
        GET PAGE/queues/{queue_id}, GET PAGE/questions, GET PAGE/repairs, GET PAGE/repairs/progress,
        POST API/file-likenesses, GET API/phrase, GET PAGE/phrase/progress, GET API/map,
        POST API/map, GET API/map/points, GET PAGE/map, GET PAGE/map/progress,
        GET API/boxes, GET API/boxes/{box_id}, GET API/boxes/{box_id}/crop, GET API/box-counts,
        GET API/box-histograms/{metric}, POST API/box-selections, GET PAGE/boxes,
        GET PAGE/boxes/tiles, GET PAGE/boxes/{box_id}/next, GET PAGE/box-counts,
        GET PAGE/map/points, GET PAGE/map/colours
    """,
    "reviewer": """
        POST API/relabellings, POST API/box-decisions,
        POST API/taggings, POST API/duplicate-acceptances, POST API/duplicate-keepers,
        POST API/duplicate-separations, POST API/actions/{action_id}/undo,
        POST API/queues/{queue_id}/claims, DELETE API/queues/{queue_id}/claims,
        POST API/queues/{queue_id}/answers, GET PAGE/queues/{queue_id}/work,
        POST API/repairs/acceptances, POST API/source-separations, POST PAGE/queues/{queue_id}/items
    """,
    "owner": """
        POST API/corrections, POST API/corrections/preview, POST PAGE/parts/corrections,
        POST API/phrase, DELETE API/phrase, DELETE API/map,
        POST API/deep, DELETE API/deep, PUT API/imports/{kind}, DELETE API/imports,
        PATCH API, DELETE API, POST API/scan, DELETE API/scan, GET API/upload-rules,
        POST API/folder-changes, POST API/archive-changes, POST API/file-removals,
        POST API/nesting, DELETE API/archive-problems,
        POST API/file-offsets, POST API/files, PUT API/files, PUT API/thresholds,
        PUT API/thresholds/{check}, PUT API/modes/{check}, PUT API/fallbacks/{name},
        POST API/tags, DELETE API/tags, POST API/validation, DELETE API/validation,
        POST API/queues, POST API/spot-checks, DELETE API/queues/{queue_id}, GET API/members,
        PUT API/members/{user_id}, DELETE API/members/{user_id}, GET API/invites,
        POST API/invites, DELETE API/invites/{invite_id}, GET PAGE/people, GET PAGE/upload,
        POST API/labels/corrections, POST API/repairs, DELETE API/repairs,
        PUT API/preferred-folder, GET API/quarantine-script
    """,
    "admin": """
        POST /api/v1/datasets, POST /api/v1/uploads, GET /api/v1/upload-rules,
        GET /api/v1/uploads, GET /api/v1/operations, GET /workers
    """,
}
TABLE = {route.strip(): who for who, routes in LOWEST.items() for route in routes.split(",")}
# Of what exists, so that a read really happens. Any other id is one that nothing has.
SAMPLES = {"check": "blurry", "name": "blurry"}
NOT_SHARED = "not shared with you"


def routes_of(app):
    return {
        f"{method} {route.path}".replace("/api/v1/datasets/{dataset_id}", "API").replace(
            "/datasets/{dataset_id}", "PAGE"
        )
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
        if method != "HEAD"
    }


def ask(client, route, values, **options):
    method, path = route.split()
    path = path.replace("API", "/api/v1PAGE").replace("PAGE", "/datasets/{dataset_id}")
    known = values if method == "GET" else {"dataset_id": values["dataset_id"]}
    address = re.sub(r"{(.*?)}", lambda name: str(known.get(name[1], 999)), path)
    answer = client.request(method, address.replace("/static", "/static/icon.svg"), **options)
    assert answer.status_code < 500, (route, answer.text)
    return answer


def refusal(client, route, values):
    """The status if the guard turned the request away, and otherwise None."""
    answer = ask(client, route, values)
    is_hidden = answer.status_code == 404 and NOT_SHARED in answer.text
    return answer.status_code if is_hidden or answer.status_code in (401, 403) else None


def expected(who, lowest):
    if LADDER.index(who) >= LADDER.index(lowest):
        return None
    return 401 if who == "anyone" else 404 if who == "account" and lowest != "admin" else 403


def test_every_route_lets_in_exactly_the_roles_that_the_table_names(scanned, workspace):
    assert routes_of(scanned.client.app) == set(TABLE), "classify each new route in LOWEST"
    outsider = scanned.member("outsider", None)
    users.grant(workspace, begin_upload(workspace, "theirs").id, outsider.user_id, "owner")
    clients = {
        "anyone": TestClient(scanned.client.app, "http://localhost"),
        "account": outsider.client,
        **{role: scanned.member(f"a-{role}", role).client for role in LADDER[2:-1]},
        "admin": scanned.client,
    }
    queue = scanned.call("POST", "/queues", 201, json={"name": "all", "filter": {}}).json()
    values = SAMPLES | {"dataset_id": scanned.review.dataset_id, "queue_id": queue["id"]}
    values["image_id"] = scanned.ids("later/same.jpg")[0]
    # The reads come first, and the dataset's removal last.
    order = sorted(TABLE, key=lambda route: (route == "DELETE API", not route.startswith("GET")))
    for route in order:
        found = {who: refusal(client, route, values) for who, client in clients.items()}
        assert found == {who: expected(who, TABLE[route]) for who in LADDER}, route


@pytest.mark.parametrize("work", ["failed", "running"])
def test_no_route_shows_a_viewer_a_path_when_the_folder_is_gone(client, workspace, tmp_path, work):
    scanned = Scanned(client, write_sample(tmp_path / "private place" / "the set"))
    viewer, dataset_id = scanned.member("viewer", "viewer"), scanned.review.dataset_id
    queue = scanned.call("POST", "/queues", 201, json={"name": "all", "filter": {}}).json()
    values = SAMPLES | {"dataset_id": dataset_id, "queue_id": queue["id"], "side": "before"}
    values["image_id"] = scanned.ids("later/same.jpg")[0]
    shutil.rmtree(scanned.folder)
    shutil.rmtree(workspace.thumbnails_of(dataset_id), ignore_errors=True)
    scanned.call("POST", "/scan", 202)
    for kind in ("repairs", "validation"):
        start_task(workspace, dataset_id, kind, "Starting")
    run_jobs(workspace)
    cause = scanned.get("")["scan"]["error"]
    assert str(scanned.folder) in cause
    # As if all the work had ended so, or were waiting so, and had been given a model.
    with workspace.database.write() as connection:
        options = connection.scalar(select(scans.c.options).order_by(scans.c.id))
        options["model"] = str(scanned.folder.parent / "own.onnx")
        connection.execute(update(scans).values(options=options))
        stopped = update(scans).where(scans.c.id > 1)
        connection.execute(stopped.values(status=work, error=f"{cause} ({options['model']})"))

    statuses = set()
    for route in routes_of(client.app):
        answer = ask(viewer.client, route, values)
        assert not re.search(f"private place|{tmp_path.name}", answer.text), route
        statuses.add(answer.status_code)
    assert {200, 403, 424} <= statuses
    assert viewer.get("")["scan"]["error"].startswith("The folder the set ")


@pytest.mark.parametrize(
    ("ending", "status"), [("/members", 403), ("/member%73", 403), ("/members%0A", 404)]
)
def test_another_spelling_of_a_path_gets_a_viewer_no_further(scanned, ending, status):
    viewer = scanned.member("viewer", "viewer")
    for method in ("GET", "HEAD"):
        assert viewer.client.request(method, viewer.url + ending).status_code == status


def test_a_person_is_shown_only_their_own_datasets(scanned, workspace):
    begin_upload(workspace, "A private one")
    viewer = scanned.member("viewer", "viewer").client
    assert [each["name"] for each in viewer.get("/api/v1/datasets").json()["items"]] == ["sample"]
    assert "A private one" in scanned.client.get("/").text
    assert "A private one" not in viewer.get("/").text
    assert "A folder on the server" not in viewer.get("/").text


def test_a_reviewer_decides_about_images_but_never_in_bulk(scanned):
    reviewer, ids = scanned.member("reviewer", "reviewer"), scanned.ids("good/03.jpg")
    for address, body in [
        ("/taggings", {"tag": "Reject", "filter": {}}),
        ("/taggings", {"tag": "Keep", "filter": {}, "remove": True}),
        ("/taggings", {"tag": "A new tag", "image_ids": ids}),
        ("/duplicate-acceptances", {"tier": "identical"}),
    ]:
        reviewer.call("POST", address, 403, json=body)
    assert scanned.get("/actions")["total"] == 0
    assert reviewer.post("/taggings", tag="Reject", image_ids=ids)["image_count"] == 1
