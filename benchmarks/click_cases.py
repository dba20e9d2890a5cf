"""What the benchmark of clicks asks of a server: every read, and each write with what follows."""

import io
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx
from fastapi.routing import APIRoute, iter_route_contexts
from PIL import Image
from skimage import data

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.api.routes import router as api
from pixsift.pages.routes import router as pages
from pixsift.review.box_filters import BOX_METRICS, WORST
from pixsift.review.filters import ImageFilter
from pixsift.review.group_lists import TIERS
from records import FILES

# Makes one timed request, given a row of the table, a method, an address and httpx's options.
Ask = Callable[..., httpx.Response]

API = "/api/v1/datasets"
# A download of the whole set takes seconds, so it is read to its end only once.
DOWNLOADS = ("/manifest", "/excluded", "/issues-summary", "/quarantine-script", "/export-record")
DOWNLOADS += ("/map/points", "/box-issues")
# These need an uploaded dataset, a sample or every file, so `other_dataset` asks for them.
NOT_ON_RECORDS = ("{dataset_id}/upload", "{dataset_id}/upload-rules", "/estimate", "/zip")
NOT_ON_RECORDS += ("/join", "/{side}", "/vectors", "/annotation-task")
NOT_ON_RECORDS += ("/{box_id}", "/crop", "/{box_id}/next", "/{metric}")  # `boxes` asks for these.
PASSWORD = "only-for-this-benchmark"


def routes() -> list[tuple[str, Any]]:
    """The method and route of all of the API, and of every page that only reads."""
    return [
        (method, route)
        for router in (api, pages)
        for route in iter_route_contexts(router.routes)
        if isinstance(route.original_route, APIRoute)
        for method in route.methods or ()
        if router is api or method == "GET"
    ]


def reads(ask: Ask, dataset: int, files: list[int], turn: int) -> None:
    """Every GET in the route table. A parameter with no sample here stops the benchmark."""
    check = [*CHECKS, "duplicates"][turn % (len(CHECKS) + 1)]
    samples = {"dataset_id": dataset, "check": check, "name": check, "value": 0.4 + turn / 100}
    samples |= {"label": "class003", "id": files[1], "cursor": f"0.{files[1]}"}
    samples |= {"fail_on": "box_issues"}
    everything = {"name": "all", "filter": {}, "sort": "blurry"}
    queue = ask("make a queue of all", "POST", f"{API}/{dataset}/queues", json=everything).json()
    samples |= {"queue_id": queue["id"]}
    for method, route in routes():
        if method == "GET" and not route.path.endswith(NOT_ON_RECORDS):
            is_pixels = route.path.endswith(("/thumbnail", "/picture"))
            samples["image_id"] = files[turn % FILES if is_pixels else 1]
            needed = [p.name for p in route.dependant.query_params if p.field_info.is_required()]
            query = {name: samples[name] for name in needed if name in samples}
            title = "GET " + route.path.replace("/datasets/{dataset_id}", "/…")
            whole = turn == 0 or not route.path.endswith(DOWNLOADS)
            ask(title, method, route.path.format_map(samples), whole, params=query)
    claims = f"{API}/{dataset}/queues/{queue['id']}/claims"
    held = ask("claim or give back items", "POST", claims, json={"count": 8}).json()["items"]
    items = f"/datasets/{dataset}/queues/{queue['id']}/items"
    ask("draw the items held", "POST", items, json={"first": [each["id"] for each in held]})
    ask("claim or give back items", "DELETE", claims)
    ask("delete a queue", "DELETE", claims.removesuffix("/claims"))


def lists(ask: Ask, dataset: int, files: list[int], turn: int) -> None:
    base = f"{API}/{dataset}"
    sorts = ["path", *METRICS, *CHECKS]
    for sort in sorts[turn % 4 :: 4]:
        query = {"sort": sort, "descending": turn % 8 > 3}
        cursor = ask(f"sort by {sort}", "GET", f"{base}/images", params=query).json()["next_cursor"]
    ask("next page", "GET", f"{base}/images", params=query | {"cursor": cursor})
    for wanted in list(_filters(files, turn))[turn % 3 :: 3]:
        title = f"filter by {'several' if len(wanted) > 1 else next(iter(wanted))}"
        ask(title, "GET", f"{base}/images", params=wanted | {"sort": "blurry"})
    ask(
        "a gallery, sorted and filtered",
        "GET",
        f"/datasets/{dataset}/gallery",
        params=query | wanted,
    )
    tier = {"tier": TIERS[turn % len(TIERS)], "reviewed": False}
    ask("each tier of groups", "GET", f"{base}/duplicate-groups", params=tier)
    ask("the group of identical files", "GET", f"{base}/duplicate-groups/{files[0]}")
    ask("count all that match", "POST", f"{base}/selections", json={"filter": {}})
    keepers = {"filter": {"group": files[1], "duplicate": "keeper"}, "rejecting": True}
    ask("the copies that would stay after a Reject", "POST", f"{base}/selections", json=keepers)


def _filters(files: list[int], turn: int) -> Iterator[dict[str, Any]]:
    parts = {
        "flagged": "any",
        "tag": "checked",
        "range": "singularity:0:0",
        "outcome": "stays",
        "reason": "blurry",
        "main_reason": "blurry",
        "severity": "mild",
        "label": "class003",
        "suggested": "class003",
        "relabelled": True,
        "split": "train",
        "annotated": True,
        "empty": False,
        "fault": "none",
        "leaked": True,
        "label_conflict": True,
        "spared": "evaluation_splits",
        "reviewed": False,
        "outdated": False,
        "status": "ok",
        "duplicate": "copy",
        "reference": "none",
        "group": files[0],
        "similar": files[3],
        "source": files[3],
        "area": f"0,0,{2000 + turn},100,3000,3000,100,2000",
        "cluster": 1,
        "action": 1,
        "folder": "part3",
        "search": f"img_00{turn}",
    }
    yield from ({name: parts[name]} for name in ImageFilter.model_fields)
    yield {name: parts[name] for name in ("flagged", "tag", "outcome", "reviewed", "folder")}


def draw_map(ask: Ask, dataset: int) -> None:
    ask("", "POST", f"{API}/{dataset}/map")
    while (task := ask("", "GET", f"{API}/{dataset}/map").json()["task"])["status"] == "running":
        time.sleep(0.5)
    assert task["status"] == "done", task


def searches(ask: Ask, dataset: int, files: list[int], turn: int) -> None:
    """Each is new, so none is answered from memory."""
    base, gallery = f"{API}/{dataset}", f"/datasets/{dataset}/gallery"
    photo = ask("", "GET", f"{base}/images/{files[turn % FILES]}/picture").content
    file = ask("send a file to search by", "POST", f"{base}/file-likenesses", content=photo)
    for title, metric in {
        "one image": f"like:{files[turn % FILES]}",
        "ten images": "like:" + ",".join(map(str, files[turn % 30 :][:10])),
        "a file": file.json()["metric"],
        "a phrase": f"phrase:{turn} logos",
    }.items():
        query = {"sort": metric, "descending": True}
        ask(f"a gallery by likeness to {title}", "GET", gallery, params=query)
    ask("a cut on a likeness", "GET", gallery, params=query | {"range": f"{metric}:0:"})
    lasso = {"area": f"0,0,{2000 + turn},100,3000,3000,100,2000", "colour": "class"}
    for address in ("map", "map/colours"):
        ask(f"a lasso: {address}", "GET", f"/datasets/{dataset}/{address}", params=lasso)


def decisions(ask: Ask, dataset: int, files: list[int], turn: int) -> None:
    """A write is timed with the first read after it, since a person waits for both."""
    base = f"{API}/{dataset}"

    def write(title: str, method: str, address: str, **options: Any) -> Any:
        answer = ask(title, method, base + address, then=f"{base}/summary", **options)
        return answer.json()["action_id"]

    def undo(action: int, title: str = "undo the last action") -> Any:
        return write(title, "POST", f"/actions/{action}/undo")

    pair, tag = {"image_ids": [files[1]]}, {"name": f"own {turn}", "effect": "exclude"}
    write("tag one image", "POST", "/taggings", json={"tag": "Reject", "image_ids": [files[5]]})
    undo(write("accept a keeper", "POST", "/duplicate-acceptances", json=pair))
    undo(write("choose a keeper", "POST", "/duplicate-keepers", json=pair))
    top = ask("sort by path", "GET", f"{API}/{dataset}/images", params={"limit": 1}).json()["items"]
    folder = {"folder": top[0]["path"].rpartition("/")[0]}
    undo(write("prefer a folder", "PUT", "/preferred-folder", json=folder))
    undo(write("not duplicates", "POST", "/duplicate-separations", json=pair))
    undo(write("relabel one image", "POST", "/relabellings", json=pair | {"label": "class003"}))
    frames = {"image_id": files[3], "other_id": files[4]}
    undo(write("not of one source", "POST", "/source-separations", json=frames))
    undo(
        write("leave the training side out", "PUT", "/fallbacks/leakage", json={"mode": "exclude"})
    )
    write("define or delete a tag", "POST", "/tags", json=tag)
    write("define or delete a tag", "DELETE", "/tags", params={"name": tag["name"]})
    write("move a threshold", "PUT", "/thresholds/blurry", json={"value": 0.3 + turn / 100})
    strength = {"value": 0.51 + turn / 1000}
    write("move the duplicates' threshold", "PUT", "/thresholds/duplicates", json=strength)
    write("set a mode", "PUT", "/modes/dark", json={"mode": ("review", "exclude")[turn % 2]})
    write("apply a thresholds file", "PUT", "/thresholds", json={"light": {"threshold": turn / 99}})
    fallback = {"mode": ("exclude", "review")[turn % 2]}
    write("set a mode", "PUT", "/fallbacks/evaluation_splits", json=fallback)
    spot = ask("make a spot check", "POST", f"{base}/spot-checks", json={"check": "blurry"})
    queue = f"/queues/{spot.json()['id']}"
    item = ask("", "POST", f"{base}{queue}/claims", json={}).json()["items"][0]
    answer = {"image_id": item["id"], "yes": True}
    write("answer in a spot check", "POST", f"{queue}/answers", json=answer)
    ask("a spot check's result", "GET", base + queue)
    ask("", "DELETE", base + queue)
    old = ask("", "GET", f"{base}/actions", params={"cursor": 100 + 10 * turn, "limit": 1})
    undo(old.json()["items"][0]["id"], "undo an old action")
    if turn % 5 == 0:
        tier = {"tier": "near"}
        undo(write("accept a whole tier", "POST", "/duplicate-acceptances", json=tier))
        flagged = {"tag": "Reject", "filter": {"flagged": "any"}}
        undo(write("tag all that are flagged", "POST", "/taggings", json=flagged), "undo that")


def boxes(ask: Ask, dataset: int, files: list[int], turn: int) -> None:
    """In a dataset that has them. A decision is timed with the page that is then drawn again."""
    base, pages = f"{API}/{dataset}", f"/datasets/{dataset}"
    own = ask("boxes: of one image", "GET", f"{base}/images/{files[turn % FILES]}/boxes").json()
    box = (own["items"] or ask("", "GET", f"{base}/boxes?image={files[0]}").json()["items"])[0][
        "id"
    ]
    ask("boxes: a crop, the first time", "GET", f"{base}/boxes/{box}/crop")
    ask("boxes: one box", "GET", f"{base}/boxes/{box}")
    ask("boxes: the large view", "GET", f"{pages}/images/{files[0]}/facts", params={"box": box})
    sorts = ["path", WORST, *BOX_METRICS]
    filters: list[dict[str, Any]] = [{"fault": "any"}, {"label": "class001"}, {"size": "small"}]
    filters += [{"outcome": "stays"}, {"decision": "removed"}, {"range": "box_size:20:200"}]
    filters += [{"flagged": "any"}, {"suggested": "class002"}, {"search": f"img_00{turn}"}]
    several = filters[1] | filters[2] | filters[3] | {"split": "train", "fault": "none"}
    wanted = [*filters, several][turn % (len(filters) + 1)]
    view = wanted | {"sort": sorts[turn % len(sorts)]}
    cursor = ask("boxes: a list", "GET", f"{base}/boxes", params=view).json()["next_cursor"]
    ask("boxes: the gallery", "GET", f"{pages}/boxes")
    ask("boxes: the gallery, sorted and filtered", "GET", f"{pages}/boxes", params=view)
    ask("boxes: more tiles", "GET", f"{pages}/boxes/tiles", params=view | {"cursor": cursor})
    ask("boxes: the next box", "GET", f"{pages}/boxes/{box}/next", params=view)
    ask("boxes: counts", "GET", f"{base}/box-counts", params=wanted)
    ask("boxes: the page of counts", "GET", f"{pages}/box-counts")
    ask("boxes: a histogram", "GET", f"{base}/box-histograms/box_size", params=wanted)
    ask("boxes: count all that match", "POST", f"{base}/box-selections", json={"filter": {}})
    ask("boxes: drawn on the images' gallery", "GET", f"{pages}/gallery", params={"fault": "any"})
    ask("boxes: the overview", "GET", pages)

    def write(title: str, address: str, **body: Any) -> str:
        answer = ask(f"boxes: {title}", "POST", base + address, then=f"{pages}/boxes", json=body)
        return f"/actions/{answer.json()['action_id']}/undo"

    def decide(title: str, decision: str, **body: Any) -> str:
        return write(title, "/box-decisions", decision=decision, **body)

    outside = ask("", "GET", f"{base}/boxes?fault=outside&limit=3").json()["items"]
    first, second, third = ([each["id"]] for each in outside)
    decide("clip, relabel or remove one", "clip", box_ids=first)
    decide("clip, relabel or remove one", "relabel", box_ids=second, label="class009")
    write("undo the last action", decide("clip, relabel or remove one", "remove", box_ids=third))
    write("tag one image", "/taggings", tag="Reject", image_ids=[files[5]])
    old = ask("", "GET", f"{base}/actions", params={"cursor": 30_000 + turn, "limit": 1}).json()
    write("undo an old action", f"/actions/{old['items'][0]['id']}/undo")
    if turn % 5 == 0:
        write("undo that", decide("remove all with a fault", "remove", filter={"fault": "any"}))
        merge = {"filter": {"label": "class001"}, "label": "class002"}
        write("undo that", decide("relabel the commonest class", "relabel", **merge))


def other_dataset(ask: Ask, folder: Path, turn: int) -> None:
    """The life of a small dataset beside the large one."""
    photo = next(folder.rglob("*.jpg"))
    made = ask("begin an upload", "POST", "/api/v1/uploads", json={"name": f"upload {turn}"})
    base = f"{API}/{made.json()['id']}"
    ask("upload a file", "POST", f"{base}/files", files={"files": (photo.name, photo.read_bytes())})
    second = {"path": "second.jpg", "size": photo.stat().st_size}
    ask("upload a file", "POST", f"{base}/file-offsets", json={"files": [second]})
    ask("upload a file", "PUT", f"{base}/files", params=second, content=photo.read_bytes())
    ask("the upload page", "GET", f"{base}/upload-rules")
    ask("the upload page", "GET", f"{base.removeprefix('/api/v1')}/upload")
    ask("compare an upload", "GET", "/api/v1/uploads", params={"name": f"upload {turn}"})
    ask("compare an upload", "POST", f"{base}/folder-changes", json={"files": [second]})
    archive = {"name": "set.zip", "size": 0}
    ask("compare an upload", "POST", f"{base}/archive-changes", params=archive)
    ask("rearrange an upload", "DELETE", f"{base}/archive-problems")
    ask("rearrange an upload", "POST", f"{base}/file-removals", json={"paths": ["gone.jpg"]})
    ask("rearrange an upload", "POST", f"{base}/nesting")
    if turn == 0:
        _scan_small_set(ask, base)
    correction = {"pattern": "*", "split": "train"}
    ask("correct the layout", "POST", f"{base}/labels/corrections", json=correction)
    ask("rename", "PATCH", base, json={"name": "renamed"})
    ask("start or cancel a scan", "POST", f"{base}/scan")
    ask("start or cancel a scan", "DELETE", f"{base}/scan")
    ask("remove a dataset", "DELETE", base)
    made = ask("register a folder", "POST", API, json={"path": str(photo.parent)})
    ask("remove a dataset", "DELETE", f"{API}/{made.json()['id']}")


def _scan_small_set(ask: Ask, base: str) -> None:
    dim = io.BytesIO()
    Image.fromarray(data.astronaut() // 3).save(dim, "JPEG")
    ask("", "POST", f"{base}/files", files={"files": ("dim.jpg", dim.getvalue())})
    for sample, address in (("1", "/estimate"), (None, "/zip")):
        ask("", "POST", f"{base}/scan", json={"sample": sample, "embeddings": False})
        while ask("", "GET", base).json()["status"] == "scanning":
            time.sleep(0.1)
        ask(f"GET /…{address}, of a small set", "GET", base + address)
    ask(
        "import or remove a metric",
        "PUT",
        f"{base}/imports/metrics",
        content="path,loss\ndim.jpg,1",
    )
    ask("import or remove a metric", "DELETE", f"{base}/imports", params={"name": "loss"})
    ask("", "PUT", f"{base}/imports/vectors", content="path,x,y\ndim.jpg,1,0")
    ask("GET /…/vectors, of a small set", "GET", f"{base}/vectors")
    task = ask("GET /…/annotation-task, of a small set", "GET", f"{base}/annotation-task").content
    for address in ("/corrections/preview", "/corrections"):
        ask("corrections, of a small set", "POST", base + address, content=task)
    ask("", "POST", f"{base}/repairs")
    while (repairs := ask("", "GET", f"{base}/repairs").json())["tried"] is None:
        time.sleep(0.1)
    ask("a repair's preview", "GET", f"{base}/repairs/{repairs['items'][0]['image']['id']}/after")
    ask(
        "accept repairs, in a small set", "POST", f"{base}/repairs/acceptances", json={"filter": {}}
    )


def people(ask: Ask, dataset: int, turn: int) -> None:
    """A colleague comes and goes. Hashing a password is slow by design."""
    base, hashing = f"{API}/{dataset}", "join, sign in or set a password"
    role = {"role": "viewer"}
    spare = ask("invites and members", "POST", f"{base}/invites", json=role).json()
    ask("invites and members", "DELETE", f"{base}/invites/{spare['id']}")
    link = httpx.URL(ask("", "POST", f"{base}/invites", json=role).json()["link"])
    ask("GET /join", "GET", "/join", params=link.params)
    account = {"name": f"colleague{turn}", "password": PASSWORD}
    ask(hashing, "POST", "/api/v1/joins", json=account | {"invite": link.params["invite"]})
    ask(hashing, "POST", "/api/v1/sessions", json=account)
    ask(hashing, "PUT", "/api/v1/me/password", json={"password": PASSWORD, "current": PASSWORD})
    ask("tokens and sessions", "DELETE", "/api/v1/sessions")
    token = ask("tokens and sessions", "POST", "/api/v1/me/tokens", json={"name": "a"}).json()
    ask("tokens and sessions", "DELETE", f"/api/v1/me/tokens/{token['id']}")
    members = ask("", "GET", f"{base}/members").json()["items"]
    member = next(f"{base}/members/{m['user_id']}" for m in members if m["name"] == account["name"])
    ask("invites and members", "PUT", member, json={"role": "reviewer"})
    ask("invites and members", "DELETE", member)


def long_work(ask: Ask, dataset: int) -> None:
    for task in ("validation", "repairs", "deep", "phrase", "map"):
        ask("start or cancel long work", "POST", f"{API}/{dataset}/{task}")
        ask("start or cancel long work", "DELETE", f"{API}/{dataset}/{task}")
