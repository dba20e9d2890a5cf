"""Time every page and route of the real server, on generated records.

    python benchmarks/clicks.py [--sizes 100000 1000000] [--turns 20] [--only-boxes]

p95 is wall time, until the whole answer has come or, for a download of the whole set, its first
rows. cpu is the server's mean CPU time, which says more on a busy machine. A `!` marks a missed
goal. Boxes are timed in a dataset with that many boxes. It exits with an error if a route was not
timed.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

import click_cases as cases
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from records import BOXES_AN_IMAGE, FILES, write_dataset

# In milliseconds, up to each size.
GOALS = {100_000: 100, 1_000_000: 300}
TOKEN = "only-for-this-benchmark"
# More than a table's header, so that its first rows have come.
FIRST_BYTES = 2000


@dataclass
class Stopwatch:
    client: httpx.Client
    server: psutil.Process
    times: defaultdict[str, list[tuple[float, float]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    notes: list[str] = field(default_factory=list)
    asked: set[tuple[str, str]] = field(default_factory=set)

    def ask(
        self, title: str, method: str, address: str, whole: bool = True, then: str = "", **more: Any
    ) -> httpx.Response:
        self.asked.add((method, address))
        cpu, start = self.cpu(), time.perf_counter()
        with self.client.stream(method, address, **more) as answer:
            is_table = address.startswith(cases.API) and address.endswith(cases.DOWNLOADS)
            chunks = answer.iter_raw(FIRST_BYTES)
            next(chunks) if is_table and not answer.is_error else answer.read()
            if answer.is_error:
                sys.exit(f"{method} {address} was not timed: {answer.text}")
            if then:
                self.client.get(then).raise_for_status()
            self.times[title].append((time.perf_counter() - start, self.cpu() - cpu))
            if is_table and whole:
                megabytes = sum(map(len, chunks)) / 1e6
                name = address.rpartition("/")[2]
                self.notes.append(f"{name}: {megabytes:.0f} MB in {_since(start):.1f} s")
        if is_table:
            self.rest()
        return answer

    def cpu(self) -> float:
        return float(sum(self.server.cpu_times()[:2]))

    def rest(self, quiet: float = 0.04) -> None:
        """Until the server has done what it does in the background."""
        before = -1.0
        while (now := self.cpu()) > before + quiet / 10:
            before = now
            time.sleep(quiet)


@contextmanager
def serving(home: Path) -> Iterator[Stopwatch]:
    command = [sys.executable, "-m", "pixsift", "serve", "--no-browser", "--port=0", "--workers=1"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("PIXSIFT_")}
    env |= {"PIXSIFT_HOME": str(home), "PIXSIFT_DATA_ROOTS": str(home.parent)}
    env |= {"PIXSIFT_TOKEN": TOKEN, "PIXSIFT_DEEP_SECONDS": "0"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = (re.search(r"http://[^/]+", line) for line in process.stdout or ())
            url, headers = next(filter(None, links))[0], {"Authorization": f"Bearer {TOKEN}"}
            with httpx.Client(
                base_url=url, headers=headers, timeout=120, trust_env=False
            ) as client:
                yield Stopwatch(client, psutil.Process(process.pid))
        finally:
            process.send_signal(signal.SIGINT)


def measure(size: int, turns: int) -> Stopwatch:
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "home"), Path(scratch, "images")
        with open_workspace(Settings(home), durable=False) as workspace:
            dataset = write_dataset(workspace, folder, size)
        with serving(home) as watch:
            files = _open_dataset(watch, dataset)
            start = time.perf_counter()
            cases.draw_map(watch.ask, dataset)
            watch.notes.append(f"drawing the map: {_since(start):.0f} s")
            for clicks in (cases.reads, cases.lists, cases.searches, cases.decisions):
                for turn in range(turns):
                    clicks(watch.ask, dataset, files, turn)
            _tag_all(watch, f"{cases.API}/{dataset}")
            for turn in range(turns):
                cases.people(watch.ask, dataset, turn)
            for turn in range(turns):
                cases.other_dataset(watch.ask, folder, turn)
            cases.long_work(watch.ask, dataset)
            watch.notes.append(f"server's memory: {watch.server.memory_info().rss / 1e6:.0f} MB")
    return watch


def measure_boxes(size: int, turns: int) -> Stopwatch:
    with tempfile.TemporaryDirectory() as scratch:
        home, folder = Path(scratch, "home"), Path(scratch, "images")
        with open_workspace(Settings(home), durable=False) as workspace:
            dataset = write_dataset(workspace, folder, size // BOXES_AN_IMAGE, size)
        with serving(home) as watch:
            files = _open_dataset(watch, dataset)
            watch.times.clear()
            for turn in range(turns):
                cases.boxes(watch.ask, dataset, files, turn)
            watch.notes.append(f"server's memory: {watch.server.memory_info().rss / 1e6:.0f} MB")
    return watch


def _open_dataset(watch: Stopwatch, dataset: int) -> list[int]:
    """The ids of the images that have files."""
    base = f"{cases.API}/{dataset}"
    watch.client.get("/healthz")
    start = time.perf_counter()
    first = watch.client.get(f"{base}/images", params={"limit": FILES}).json()["items"]
    loaded = _since(start)
    watch.rest(0.3)
    watch.notes.append(
        f"after a start: first answer {loaded:.1f} s, all warm {_since(start):.1f} s"
    )
    for image in first:
        watch.ask("a thumbnail, the first time", "GET", f"{base}/images/{image['id']}/thumbnail")
    return [image["id"] for image in first]


def _tag_all(watch: Stopwatch, base: str) -> None:
    def tag() -> float:
        start = time.perf_counter()
        body = {"tag": "Duplicate", "filter": {}}
        watch.client.post(f"{base}/taggings", json=body).raise_for_status()
        watch.client.get(f"{base}/summary")
        return _since(start)

    with ThreadPoolExecutor(1) as pool:
        tagging = pool.submit(tag)
        while not tagging.done():
            watch.ask("a list, while all are being tagged", "GET", f"{base}/images?sort=blurry")
    watch.notes.append(f"tagging every image: {tagging.result():.2f} s")


def _since(start: float) -> float:
    return time.perf_counter() - start


def _family(title: str) -> int:
    """The sorts stand together, and so do the filters."""
    return title.startswith("sort by") + 2 * title.startswith("filter by")


def _cell(times: list[tuple[float, float]], size: int) -> str:
    wall, cpu = 1000 * np.array(times).T
    goal = next((ms for most, ms in GOALS.items() if size <= most), np.inf)
    p95 = np.percentile(wall, 95)
    return f"{p95:9.0f}{'!' if p95 > goal else ' '}{cpu.mean():5.0f}"


def _report(what: str, watches: dict[int, Stopwatch]) -> None:
    print(f"{what:50}", *(f"{size:15,}" for size in watches))
    print(f"{'milliseconds':50}", *["      p95   cpu"] * len(watches))
    for title in sorted(filter(None, next(iter(watches.values())).times), key=_family):
        print(f"{title:50}", *(_cell(watch.times[title], size) for size, watch in watches.items()))
    for size, watch in watches.items():
        print(f"\n{size:,} {what}", *watch.notes, sep="\n  ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=list(GOALS))
    parser.add_argument("--turns", type=int, default=20)
    parser.add_argument("--only-boxes", action="store_true")
    options = parser.parse_args()
    of_boxes = {size: measure_boxes(size, options.turns) for size in options.sizes}
    _report("boxes", of_boxes)
    if options.only_boxes:
        return
    watches = {size: measure(size, options.turns) for size in options.sizes}
    _report("images", watches)
    asked = watches[options.sizes[0]].asked | of_boxes[options.sizes[0]].asked
    for method, route in cases.routes():
        if not any(m == method and re.match(route.path_regex, at) for m, at in asked):
            sys.exit(f"{method} {route.path} was not timed. Add it to click_cases.py.")


if __name__ == "__main__":
    main()
