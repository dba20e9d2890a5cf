"""The four ways to use pixsift. Each method returns when a user would have the result."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from playwright.sync_api import Page as Tab
from playwright.sync_api import sync_playwright

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsers import NAMES
from servers import PIXSIFT, Server, environment, running_server

POLL_SECONDS, PATIENCE_SECONDS = 0.05, 1800
# A browser's connections to one host, and the upload page's files in one request.
CONNECTIONS, FILES_AT_ONCE = 6, 100
# Tall enough that a whole page of thumbnails is in sight, so that none waits to be scrolled to.
WINDOW = {"width": 1920, "height": 3000}
# Each home holds one dataset.
PAGES, API = "/datasets/1", "/api/v1/datasets/1"
ROUTES = {
    **{format: f"manifest?format={format}" for format in ("csv", "jsonl", "parquet", "txt")},
    "issues_summary": "issues-summary",
    "zip": "zip",
    "annotations": "zip?images=false",
    "quarantine": "quarantine-script",
}
NEW_SPLITS = "80/10/10"


@dataclass(frozen=True)
class Command:
    home: Path
    title = "command"

    def run(self, *arguments: object) -> None:
        _run([*PIXSIFT, *arguments], self.home)

    def scan(self, folder: Path) -> None:
        self.run("scan", folder, "--output-dir", self.home.with_name("scanned"))

    rescan = scan

    def export(self, folder: Path, format: str) -> None:
        is_table = format == "issues_summary"
        chosen = ("--format", "csv", "--table", format) if is_table else ("--format", format)
        self.run("export", folder, self.home.with_name(format), *chosen)

    def validate(self, folder: Path) -> None:
        self.run("validate", folder)

    def resplit(self, folder: Path) -> None:
        out = self.home.with_name("resplit")
        self.run("export", folder, out, "--resplit", NEW_SPLITS)

    def deep(self, folder: Path) -> None:
        self.run("scan", folder, "--deep")

    def task(self, folder: Path, file: Path) -> None:
        self.run("task", folder, file, "--tool", "cvat")

    def corrections(self, folder: Path, file: Path) -> None:
        self.run("corrections", folder, file, "--apply")


@dataclass(frozen=True)
class Python:
    """A new interpreter each time, so all but a scan begins with an unchanged rescan."""

    home: Path
    title = "Python"

    def run(self, code: str) -> None:
        _run([sys.executable, "-c", code], self.home)

    def scan(self, folder: Path, then: str = "kept_paths", options: str = "") -> None:
        self.run(f"import pixsift; pixsift.scan({str(folder)!r}, {options}).{then}")

    rescan = scan

    def export(self, folder: Path, format: str) -> None:
        out = str(self.home.with_name(f"python-{format}"))
        self.scan(folder, f"export({out!r}, copy={format == 'copies'})")

    def resplit(self, folder: Path) -> None:
        out = str(self.home.with_name("resplit"))
        self.scan(folder, f"export({out!r}, resplit={NEW_SPLITS!r})")

    def deep(self, folder: Path) -> None:
        self.scan(folder, options="deep=True")

    def task(self, folder: Path, file: Path) -> None:
        self.scan(folder, f"write_task({str(file)!r}, 'cvat')")

    def corrections(self, folder: Path, file: Path) -> None:
        self.scan(folder, f"take_corrections({str(file)!r})")


@dataclass(frozen=True)
class Rest:
    client: httpx.Client
    title = "REST"

    def scan(self, folder: Path) -> None:
        self.client.post("/api/v1/datasets", json={"path": str(folder)})
        self.wait_for_scan()

    rescan = scan

    def wait_for_scan(self) -> None:
        while (dataset := self.client.get(API).json())["status"] == "scanning":
            time.sleep(POLL_SECONDS)
        if dataset["status"] != "ready":
            raise SystemExit(f"The scan failed: {dataset['scan']['error']}")
        self.client.get(f"{API}/summary")

    def upload(self, folder: Path) -> None:
        def send(first: int) -> None:
            some = paths[first : first + FILES_AT_ONCE]
            files = [("files", (str(p.relative_to(folder)), p.read_bytes())) for p in some]
            self.client.post(f"{API}/files", files=files)

        paths = sorted(folder.rglob("*.jpg"))
        self.client.post("/api/v1/uploads", json={"name": folder.name})
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(send, range(0, len(paths), FILES_AT_ONCE)))

    def export(self, folder: Path, format: str) -> None:
        self.client.get(f"{API}/{ROUTES[format]}")

    def validate(self, folder: Path) -> None:
        self._work(f"{API}/validation")

    def resplit(self, folder: Path) -> None:
        self.client.get(f"{API}/zip", params={"resplit": NEW_SPLITS})

    def deep(self, folder: Path) -> None:
        self._work(f"{API}/deep")

    def task(self, folder: Path, file: Path) -> None:
        file.write_bytes(self.client.get(f"{API}/annotation-task?tool=cvat").content)

    def corrections(self, folder: Path, file: Path) -> None:
        self.client.post(f"{API}/corrections", content=file.read_bytes())

    def _work(self, address: str) -> None:
        self.client.post(address)
        while (task := self.client.get(address).json()["task"])["status"] == "running":
            time.sleep(POLL_SECONDS)
        if task["status"] != "done":
            raise SystemExit(f"{address} failed: {task['error']}")

    def thumbnails(self, count: int) -> None:
        images = self.client.get(f"{API}/images", params={"limit": count}).json()["items"]
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            list(pool.map(self.client.get, (f"{API}/images/{i['id']}/thumbnail" for i in images)))


@dataclass(frozen=True)
class Page:
    """Chromium, whose own work shares the cores with the server's."""

    tab: Tab
    rest: Rest
    title = "page"

    def scan(self, folder: Path) -> None:
        """The page may show earlier results meanwhile, so the server is asked when it is over."""
        self.tab.goto("/")
        self.tab.get_by_label("Path of the folder").fill(str(folder))
        self.tab.get_by_role("button", name="Scan", exact=True).click()
        self.tab.wait_for_url(f"**{PAGES}")
        self.rest.wait_for_scan()
        self.tab.reload()
        self.tab.wait_for_selector("main:not(.waiting)")

    rescan = scan

    def upload(self, folder: Path) -> None:
        self.tab.goto("/")
        self.tab.set_input_files("#upload input[webkitdirectory]", folder)
        self.tab.wait_for_url(f"**{PAGES}", wait_until="commit")

    def export(self, folder: Path, format: str) -> None:
        self.tab.goto(f"{PAGES}/export")
        with self.tab.expect_download() as download:
            self.tab.click(f'a[href$="/{ROUTES[format]}"]')
        download.value.path()

    def validate(self, folder: Path) -> None:
        self.tab.goto(f"{PAGES}/validation")
        self.tab.click("#start")
        self.tab.wait_for_selector("main table")

    def task(self, folder: Path, file: Path) -> None:
        self.tab.goto(f"{PAGES}/tools")
        with self.tab.expect_download() as download:
            self.tab.get_by_label("Download the task for CVAT").click()
        download.value.save_as(file)

    def corrections(self, folder: Path, file: Path) -> None:
        """With the preview."""
        self.tab.set_input_files("#corrected", file)
        self.tab.get_by_role("button", name="Take the corrections").click()
        self.tab.locator(".toast", has_text="Took the corrections").wait_for()

    def thumbnails(self, count: int) -> None:
        self.tab.goto(f"{PAGES}/gallery")
        loaded = "[...document.querySelectorAll('.sheet img')].filter(i => i.naturalWidth).length"
        self.tab.wait_for_function(f"count => {loaded} >= count", arg=count, polling=20)


@contextmanager
def serving(home: Path, root: Path | str) -> Iterator[tuple[Server, Rest]]:
    with (
        running_server(home, data_roots=root, log_level="warning") as server,
        httpx.Client(
            base_url=server.url,
            headers={"Authorization": f"Bearer {server.token}"},
            event_hooks={"response": [httpx.Response.raise_for_status]},
            timeout=PATIENCE_SECONDS,
            trust_env=False,
        ) as client,
    ):
        client.get("/healthz")
        yield server, Rest(client)


@contextmanager
def browsing(server: Server, rest: Rest) -> Iterator[Page]:
    if not (chromium := next(filter(None, map(shutil.which, NAMES)), None)):
        raise SystemExit("The pages need Chromium on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_page(base_url=server.url, viewport=WINDOW)
        tab.set_default_timeout(1000 * PATIENCE_SECONDS)
        tab.goto(server.link)
        yield Page(tab, rest)


def _run(words: list[object], home: Path) -> None:
    command = list(map(str, words))
    done = subprocess.run(command, env=environment(home), capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
