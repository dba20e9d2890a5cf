"""Time a real scan of many small files, embedded on SQLite or on Celery with Postgres.

    python benchmarks/scale.py PHOTOS --images 100000 1000000 --modes embedded celery

The files are made once and kept under --work. The Celery mode starts its own Redis and Postgres, as
the tests do, and one `pixsift worker` for each core. Memory is the peak of the summed PSS of all
processes, those two servers included. Needs Linux and the dev extra.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import psutil
from sqlalchemy import text

from pixsift.db import scans
from pixsift.services.operations import connected_workers
from pixsift.settings import Settings, usable_cores
from pixsift.workspace import Workspace, open_workspace

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from servers import PIXSIFT, environment
from stores import Postgres, Redis, wait_for

SIDE, FILES_IN_FOLDER, COPY_EVERY = 32, 1000, 100
MOST_PHOTOS, PHOTO_SIDE = 500, 160
# A million single crops would overlap so much that most were copies. Blends of three are not.
CROPS_BLENDED = 3
# Reading PSS takes some milliseconds for each process, so it is done less often than the step.
STEP_SECONDS, MEMORY_SECONDS = 0.1, 1.0


@dataclass
class Run:
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    steps: Counter[str] = field(default_factory=Counter)
    peaks: Counter[str] = field(default_factory=Counter)


@cache
def photographs(folder: Path) -> np.ndarray:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".png"))
    read = (cv2.imread(str(path)) for path in paths[:: len(paths) // MOST_PHOTOS + 1])
    size = (PHOTO_SIDE, PHOTO_SIDE)
    found = [cv2.resize(p, size, interpolation=cv2.INTER_AREA) for p in read if p is not None]
    if not found:
        raise SystemExit(f"There is no .jpg or .png photograph in {folder}.")
    return np.stack(found)


def write_files(photos: Path, folder: Path, total: int, first: int) -> None:
    cv2.setNumThreads(1)
    count, chance = min(FILES_IN_FOLDER, total - first), np.random.default_rng(first)
    crops = np.lib.stride_tricks.sliding_window_view(photographs(photos), (SIDE, SIDE), (1, 2))
    chosen = tuple(chance.integers(size, size=(CROPS_BLENDED, count)) for size in crops.shape[:3])
    blends = (crops[chosen].mean(axis=0, dtype=np.float32) - 128) * CROPS_BLENDED**0.5 + 140
    pictures = np.ascontiguousarray(blends.clip(0, 255).astype(np.uint8).transpose(0, 2, 3, 1))
    place = folder / f"{first // FILES_IN_FOLDER:05}"
    place.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        is_copy = number % COPY_EVERY == COPY_EVERY - 1
        quality = (cv2.IMWRITE_JPEG_QUALITY, 80 if is_copy else 92)
        cv2.imwrite(f"{place}/{number:03}.jpg", pictures[number - is_copy], quality)


def make_images(photos: Path, work: Path, count: int) -> Path:
    folder = work / f"{photos.resolve().name}-{count}"
    if not folder.exists():
        unfinished, started_at = Path(f"{folder}.unfinished"), time.monotonic()
        with ProcessPoolExecutor(usable_cores()) as pool:
            write = partial(write_files, photos, unfinished, count)
            list(pool.map(write, range(0, count, FILES_IN_FOLDER)))
        unfinished.rename(folder)
        print(f"Made {count:,} files in {time.monotonic() - started_at:.0f} s.")
    return folder


def evict(folder: Path) -> None:
    """Or a small set would be read from memory, and a large one from the disk."""
    os.sync()
    for path in folder.glob("*/*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def installation(mode: str, place: Path, workers: int) -> Iterator[tuple[Workspace, list[int]]]:
    """The store, and the ids of the processes that serve it."""
    with ExitStack() as stack:
        if mode == "embedded":
            yield stack.enter_context(open_workspace(Settings(place / "home"))), []
            return
        data = stack.enter_context(tempfile.TemporaryDirectory())
        postgres, redis = Postgres(data), Redis()
        for server in (postgres, redis):
            server.start()
            stack.callback(server.stop)
        settings = Settings(place / "home", postgres.new_database(), broker_url=redis.url)
        workspace = stack.enter_context(open_workspace(settings))
        pids = [int(Path(data, "data", "postmaster.pid").read_text().split()[0]), redis.process.pid]
        for _ in range(workers):
            worker = stack.enter_context(start(settings, "worker", "--workers", 1))
            stack.callback(worker.terminate)
            pids.append(worker.pid)
        wait_for(lambda: len(connected_workers(workspace)) == workers)
        yield workspace, pids


def start(settings: Settings, *arguments: object) -> subprocess.Popen[bytes]:
    urls = {"database_url": settings.database_url, "broker_url": settings.broker_url}
    env = environment(settings.home, log_level="warning", **urls)
    return subprocess.Popen([*PIXSIFT, *map(str, arguments)], env=env, stdout=subprocess.DEVNULL)


def timed_scan(workspace: Workspace, servers: list[int], *arguments: object) -> Run:
    run, cpu_before = Run(), cpu_seconds(servers)
    started_at = polled_at = weighed_at = time.monotonic()
    with start(workspace.settings, "scan", *arguments) as command:
        while command.poll() is None:
            time.sleep(STEP_SECONDS)
            with workspace.database.read() as connection:
                running = scans.with_status(connection, "running")
            step = running[0].step if running else "Starting, and writing the output"
            run.steps[step] += time.monotonic() - polled_at
            polled_at = time.monotonic()
            if polled_at - weighed_at >= MEMORY_SECONDS:
                weighed_at = polled_at
                run.peaks[step] = max(run.peaks[step], pss([command.pid, *servers]))
    if command.returncode:
        raise SystemExit("The scan failed.")
    run.seconds, run.cpu_seconds = time.monotonic() - started_at, cpu_seconds(servers) - cpu_before
    return run


def family(pids: list[int]) -> Iterator[psutil.Process]:
    for pid in pids:
        with suppress(psutil.Error):
            yield from (psutil.Process(pid), *psutil.Process(pid).children(recursive=True))


def pss(pids: list[int]) -> int:
    total = 0
    for process in family(pids):
        with suppress(psutil.Error):
            total += process.memory_full_info().pss
    return total


def cpu_seconds(servers: list[int]) -> float:
    """Of the servers, and of this process's children that have ended."""
    total = sum(psutil.Process().cpu_times()[2:4])
    for process in family(servers):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def stored_bytes(workspace: Workspace) -> int:
    in_sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    in_postgres = "SELECT pg_database_size(current_database())"
    with workspace.database.read() as connection:
        return connection.scalar(text(in_sqlite if workspace.database.is_sqlite else in_postgres))


def measure(mode: str, folder: Path, count: int, workers: int) -> float:
    """Print the figures, and return the seconds per image."""
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as place,
        installation(mode, Path(place), workers) as (workspace, servers),
    ):
        arguments = (folder, "--workers", workers, "--output-dir", Path(place, "out"))
        evict(folder)
        first = timed_scan(workspace, servers, *arguments)
        stored, results = stored_bytes(workspace), workspace.snapshot(1).results
        if results.content_count != count or not results.has("outlier"):
            raise SystemExit("The files are not all distinct, or the model could not be had.")
        again = timed_scan(workspace, servers, *arguments)
    print(f"\n{mode}, {count:,} images, {workers} workers")
    for step, seconds in first.steps.items():
        print(f"  {step:<34}{seconds:>8.1f} s{first.peaks[step] / 1e6:>8.0f} MB")
    print(f"  {'in all':<34}{first.seconds:>8.1f} s{max(first.peaks.values()) / 1e6:>8.0f} MB")
    milliseconds = (
        f"{first.seconds / count * 1e3:.3f} ms ({first.cpu_seconds / count * 1e3:.3f} of CPU)"
    )
    print(f"  per image: {milliseconds}, {stored / count:,.0f} bytes stored")
    shares = (
        f"{again.seconds / first.seconds:.1%} ({again.cpu_seconds / first.cpu_seconds:.1%} of CPU)"
    )
    print(f"  unchanged rescan: {again.seconds:.1f} s, {shares}", flush=True)
    return first.seconds / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("photos", type=Path, help="a folder of photographs to make the files from")
    parser.add_argument("--images", type=int, nargs="+", default=[100_000])
    parser.add_argument("--modes", nargs="+", choices=("embedded", "celery"), default=["embedded"])
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "pixsift-scale"))
    options = parser.parse_args()
    folders = {count: make_images(options.photos, options.work, count) for count in options.images}
    times = {
        f"{mode}, {count:,}": measure(mode, folder, count, options.workers)
        for count, folder in folders.items()
        for mode in options.modes
    }
    print("\nTime per image, against the first:")
    for name, seconds in times.items():
        print(f"  {name:<34}{seconds / next(iter(times.values())):>8.2f}")


if __name__ == "__main__":
    main()
