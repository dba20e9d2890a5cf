"""Many reviewers at once on the real server, while it scans.

    python benchmarks/reviewers.py PHOTOS [--reviewers 20] [--seconds 120] [--modes embedded celery]

Each reviewer has an account and works one queue as its page does: claim a few images, load each
picture, decide, and redraw the page. Meanwhile a second dataset is scanned, again and again if it
ends early. A decision is lost if it was acknowledged and is not in the history under its reviewer's
name, or not on its image, at the end. It exits with an error if a goal is missed.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np

from pixsift.accounts import tokens, users
from pixsift.settings import usable_cores
from pixsift.workspace import Workspace
from scale import installation, make_images

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import running_server
from stores import wait_for

GOAL_MS = 500
DATASETS = "/api/v1/datasets"
# As many as the page takes each time.
CLAIMED = 5
SCAN_SECONDS = 3600


@dataclass
class Reviewer:
    name: str
    client: httpx.Client
    times: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[str] = field(default_factory=list)
    # Each acknowledged decision: its action, its image and its tag.
    decisions: list[tuple[int, int, str]] = field(default_factory=list)

    def ask(self, title: str, method: str, address: str, **more: Any) -> httpx.Response | None:
        start = time.perf_counter()
        try:
            return self.client.request(method, address, **more).raise_for_status()
        except httpx.HTTPError as error:
            self.errors.append(f"{title}: {error!r}")
            return None
        finally:
            self.times[title].append(time.perf_counter() - start)

    def work(self, dataset: int, queue: int, until: float, pause: float) -> None:
        base, chance = f"{DATASETS}/{dataset}", random.Random(self.name)
        while time.monotonic() < until:
            claims = f"{base}/queues/{queue}/claims"
            hand = self.ask("claim", "POST", claims, json={"count": CLAIMED})
            if hand and not hand.json()["items"]:
                self.errors.append("The queue ran out. Give more --images.")
                return
            for item in hand.json()["items"] if hand else ():
                self.ask("picture", "GET", f"{base}/images/{item['id']}/picture")
                time.sleep(chance.uniform(0, 2 * pause))
                body = {"tag": chance.choice(["Keep", "Reject"]), "image_ids": [item["id"]]}
                if receipt := self.ask("decision", "POST", f"{base}/taggings", json=body):
                    self.decisions.append((receipt.json()["action_id"], item["id"], body["tag"]))
                self.ask("page", "GET", f"/datasets/{dataset}/queues/{queue}/work")


def client_for(url: str, token: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False)


def hire(workspace: Workspace, url: str, dataset: int, name: str) -> Reviewer:
    user_id = users.add_account(workspace, name).id
    users.grant(workspace, dataset, user_id, "reviewer")
    return Reviewer(name, client_for(url, tokens.make_token(workspace, user_id, name)[1]))


def start_scan(owner: httpx.Client, folder: Path) -> int:
    return int(owner.post(DATASETS, json={"path": str(folder)}).raise_for_status().json()["id"])


def is_scanned(owner: httpx.Client, dataset: int) -> bool:
    time.sleep(0.5)
    state = owner.get(f"{DATASETS}/{dataset}").raise_for_status().json()
    if state["status"] == "failed":
        raise SystemExit(f"The scan failed: {state['scan']['error']}")
    return bool(state["status"] == "ready")


def keep_scanning(owner: httpx.Client, folder: Path, until: float) -> set[str]:
    """The steps of a scan that the reviewers worked beside."""
    steps, dataset = set(), start_scan(owner, folder)
    while time.monotonic() < until:
        steps.add(owner.get(f"{DATASETS}/{dataset}").json()["scan"]["step"])
        if is_scanned(owner, dataset):
            owner.delete(f"{DATASETS}/{dataset}").raise_for_status()
            dataset = start_scan(owner, folder)
    owner.delete(f"{DATASETS}/{dataset}/scan")
    return steps


def every(owner: httpx.Client, address: str, **query: Any) -> Iterator[dict[str, Any]]:
    query["limit"] = 1000
    while True:
        page = owner.get(address, params=query).raise_for_status().json()
        yield from page["items"]
        if not page["next_cursor"]:
            return
        query["cursor"] = page["next_cursor"]


def count_lost(owner: httpx.Client, dataset: int, reviewers: list[Reviewer]) -> int:
    base = f"{DATASETS}/{dataset}"
    authors = {action["id"]: action["user"] for action in every(owner, f"{base}/actions")}
    tags = {image["id"]: image["tags"] for image in every(owner, f"{base}/images", reviewed=True)}
    return sum(
        authors.get(action) != reviewer.name or tags.get(image) != [tag]
        for reviewer in reviewers
        for action, image, tag in reviewer.decisions
    )


def measure(mode: str, reviewed: Path, scanned: Path, options: argparse.Namespace) -> bool:
    with (
        tempfile.TemporaryDirectory(dir=options.work) as place,
        installation(mode, Path(place), options.workers) as (workspace, _),
        running_server(
            workspace.settings.home,
            f"--workers={options.workers}",
            database_url=workspace.settings.database_url,
            broker_url=workspace.settings.broker_url,
            data_roots=options.work,
        ) as server,
        client_for(server.url, server.token) as owner,
        ThreadPoolExecutor(options.reviewers) as pool,
    ):
        dataset = start_scan(owner, reviewed)
        wait_for(lambda: is_scanned(owner, dataset), SCAN_SECONDS)
        body = {"name": "Everything", "filter": {}, "sort": "blurry"}
        queue = owner.post(f"{DATASETS}/{dataset}/queues", json=body).json()["id"]
        names = (f"reviewer-{number}" for number in range(options.reviewers))
        reviewers = [hire(workspace, server.url, dataset, name) for name in names]
        until = time.monotonic() + options.seconds
        busy = [pool.submit(each.work, dataset, queue, until, options.pause) for each in reviewers]
        steps = keep_scanning(owner, scanned, until)
        for each in busy:
            each.result()
        print(f"\n{mode}, on {'SQLite' if workspace.database.is_sqlite else 'Postgres'}")
        print(f"  steps of the scan meanwhile: {', '.join(sorted(steps))}")
        return report(reviewers, count_lost(owner, dataset, reviewers))


def report(reviewers: list[Reviewer], lost: int) -> bool:
    """Whether every goal is met. Each kind of request must meet the one on time by itself."""
    errors = Counter(error for each in reviewers for error in each.errors)
    images = [image for each in reviewers for _, image, _ in each.decisions]
    twice, worst = len(images) - len(set(images)), 0.0
    for title in reviewers[0].times:
        times = 1000 * np.concatenate([each.times[title] for each in reviewers])
        median, p95, most = np.percentile(times, [50, 95, 100])
        worst = max(worst, p95)
        figures = f"median {median:.0f} ms, p95 {p95:.0f} ms, most {most:.0f} ms"
        print(f"  {title:<9}{len(times):>7,} requests: {figures}")
    print(f"  {len(images):,} decisions, {lost} lost, {twice} about one image twice")
    print(
        f"  {errors.total()} errors", *(error for error, _ in errors.most_common(3)), sep="\n    "
    )
    return not (errors or lost or twice) and worst < GOAL_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    add, modes = parser.add_argument, ["embedded", "celery"]
    add("photos", type=Path, help="a folder of photographs to make the files from")
    add("--reviewers", type=int, default=20)
    add("--seconds", type=float, default=120)
    add("--pause", type=float, default=1.0, help="mean seconds that one looks at a picture")
    add("--images", type=int, default=20_000, help="in the dataset under review")
    add("--scanned", type=int, default=100_000, help="in the dataset that is scanned meanwhile")
    add("--modes", nargs="+", choices=modes, default=modes)
    add("--workers", type=int, default=usable_cores())
    add("--work", type=Path, default=Path(tempfile.gettempdir(), "pixsift-scale"))
    options = parser.parse_args()
    if options.images == options.scanned:
        parser.error("--images and --scanned must differ, since a folder has one dataset")
    folders = [
        make_images(options.photos, options.work, n) for n in (options.images, options.scanned)
    ]
    met = [measure(mode, *folders, options) for mode in options.modes]
    if not all(met):
        raise SystemExit(f"A goal is missed: no error, no lost decision, p95 under {GOAL_MS} ms.")


if __name__ == "__main__":
    main()
