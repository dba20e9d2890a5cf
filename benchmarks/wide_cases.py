"""What the wide benchmark times. A case is given a size, and yields the rows of the table."""

import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from multiprocessing import Pool
from pathlib import Path

import wide_inputs as sets
from decoding_floor import decode
from interfaces import API, PAGES, ROUTES, Command, Page, Python, Rest, browsing, serving
from object_storage import delayed_s3
from pixsift.settings import usable_cores
from wide_inputs import Inputs

# The most that a fresh page of thumbnails may take, against their reduced decoding.
THUMBNAIL_GOAL = 1.5
# At 100,000 images, the most of a first scan that 1% more may take: added, or checked against it.
RESCAN_GOAL, AGAINST_GOAL = 0.15, 0.2
# What takes about a second is timed this often, and the best time counts.
ROUNDS = 3
PAGE_OF_THUMBNAILS = 100
FOLDERS = ("links", "copies")


@dataclass(frozen=True)
class Row:
    feature: str
    interface: str
    seconds: float
    note: str = ""


Rows = Iterator[Row]
Way = Command | Python | Rest | Page


def seconds_of(action: Callable[..., object], *arguments: object) -> float:
    started_at = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started_at


@contextmanager
def new_home(inputs: Inputs) -> Iterator[Path]:
    """Outputs are written beside it."""
    with tempfile.TemporaryDirectory(dir=inputs.work) as place:
        yield Path(place, "home")


def each_way(inputs: Inputs, *kinds: type[Way], root: str = "") -> Iterator[Way]:
    """Each on an empty home of its own."""
    for kind in kinds or (Command, Python, Rest, Page):
        with new_home(inputs) as home:
            if kind in (Command, Python):
                yield kind(home)
                continue
            with serving(home, root or inputs.work) as (server, rest):
                if kind is Rest:
                    yield rest
                    continue
                with browsing(server, rest) as page:
                    yield page


def start_up(inputs: Inputs, size: int, folder: Path) -> Rows:
    with new_home(inputs) as home:
        command, python = Command(home), Python(home)
        command.scan(folder)
        for way, words in ((command, "--help"), (python, "import pixsift")):
            yield Row(
                f"`{words}`", way.title, min(seconds_of(way.run, words) for _ in range(ROUNDS))
            )
        started_at = time.perf_counter()
        with serving(home, inputs.work) as (_, rest):
            rest.client.get(PAGES)
            yield Row("server start to the overview", Page.title, time.perf_counter() - started_at)


def scans(inputs: Inputs, size: int, folder: Path, kinds: tuple[type[Way], ...] = ()) -> Rows:
    added, newcomers = folder / "class0/added", inputs.folder(sets.newcomers, max(1, size // 100))
    shutil.rmtree(added, ignore_errors=True)  # A run that was killed leaves it.
    for way in each_way(inputs, *kinds):
        yield Row("first scan", way.title, first := seconds_of(way.scan, folder))
        yield Row("unchanged rescan", way.title, seconds_of(way.rescan, folder))
        try:
            shutil.copytree(newcomers, added)
            share = (seconds := seconds_of(way.rescan, folder)) / first
            note = f"{share:.0%} of a first scan{' !' * (share > RESCAN_GOAL)}"
            yield Row("rescan with 1% added", way.title, seconds, note)
        finally:
            shutil.rmtree(added)
        if isinstance(way, Command):
            way.rescan(folder)
            checked = ("scan", newcomers, "--against", folder)
            share = (seconds := seconds_of(way.run, *checked)) / first
            note = f"{share:.0%} of a first scan{' !' * (share > AGAINST_GOAL)}"
            yield Row("1% checked against it", way.title, seconds, note)


def video(inputs: Inputs, size: int, folder: Path) -> Rows:
    for way in each_way(inputs):
        yield Row("scan of a video, size in seconds", way.title, seconds_of(way.scan, folder))
        if isinstance(way, Command):
            yield Row("export of its frames", way.title, seconds_of(way.export, folder, "zip"))


def upload(inputs: Inputs, size: int, folder: Path) -> Rows:
    for way in each_way(inputs, Rest, Page):
        yield Row("upload", way.title, seconds_of(way.upload, folder))


def thumbnails(inputs: Inputs, size: int, folder: Path) -> Rows:
    def cold(way: Rest | Page) -> float:
        shutil.rmtree(home / "thumbnails", ignore_errors=True)
        return seconds_of(way.thumbnails, len(files))

    files = sorted(folder.iterdir())[:PAGE_OF_THUMBNAILS]
    with (
        Pool(usable_cores()) as pool,
        new_home(inputs) as home,
        serving(home, inputs.work) as (server, rest),
    ):
        rest.scan(folder)
        rounds = [(seconds_of(pool.map, decode, files, 1), cold(rest)) for _ in range(ROUNDS)]
        floor, served = map(min, zip(*rounds, strict=True))
        yield Row("reduced decoding of 12 MP files", "Pillow, all cores", floor)
        note = f"{served / floor:.2f} x decoding{' !' * (served > THUMBNAIL_GOAL * floor)}"
        yield Row("their cold thumbnails", rest.title, served, note)
        with browsing(server, rest) as page:
            yield Row("their cold thumbnails", page.title, cold(page))


def exports(inputs: Inputs, size: int, folder: Path) -> Rows:
    formats = [format for format in ROUTES if format != "annotations"]
    with new_home(inputs) as home:
        Command(home).scan(folder)
        yield from _exported(Command(home), folder, [*formats, *FOLDERS])
        yield from _exported(Python(home), folder, FOLDERS)
        with serving(home, inputs.work) as (server, rest), browsing(server, rest) as page:
            rest.client.get(f"{API}/summary")
            for way in (rest, page):
                yield from _exported(way, folder, formats)


def annotated(title: str, inputs: Inputs, size: int, folder: Path) -> Rows:
    with new_home(inputs) as home:
        command = Command(home)
        yield Row(f"{title}: first scan", command.title, seconds_of(command.scan, folder))
        yield from _exported(command, folder, ("links", "annotations"), f"{title}: ")
        with serving(home, inputs.work) as (server, rest), browsing(server, rest) as page:
            for way in (rest, page):
                yield from _exported(way, folder, ("annotations",), f"{title}: ")


def validate(inputs: Inputs, size: int, folder: Path) -> Rows:
    with new_home(inputs) as home:
        Command(home).scan(folder)
        with serving(home, inputs.work) as (server, rest), browsing(server, rest) as page:
            # The page is first, since it would show an earlier result at once.
            for way in (page, rest, Command(home)):
                yield Row("validate", way.title, seconds_of(way.validate, folder))


def once_scanned(feature: str, inputs: Inputs, size: int, folder: Path) -> Rows:
    """The page only starts what REST does."""
    for way in each_way(inputs, Command, Python, Rest):
        way.scan(folder)
        yield Row(feature, way.title, seconds_of(getattr(way, feature), folder))


def tools(inputs: Inputs, size: int, folder: Path) -> Rows:
    """Every box comes back with new corners."""
    for way in each_way(inputs):
        way.scan(folder)
        with new_home(inputs) as home:
            task, back = home.with_name("task.zip"), home.with_name("back.xml")
            yield Row("task for CVAT", way.title, seconds_of(way.task, folder, task))
            with zipfile.ZipFile(task) as archive:
                back.write_bytes(archive.read("annotations.xml").replace(b'"20.80"', b'"24.00"'))
            yield Row("its corrections", way.title, seconds_of(way.corrections, folder, back))


def shards(inputs: Inputs, size: int, folder: Path) -> Rows:
    for way in each_way(inputs):
        yield Row("tars: first scan", way.title, seconds_of(way.scan, folder))
        yield from _exported(
            way, folder, ["copies" if isinstance(way, Python) else "zip"], "tars: "
        )


def bucket(inputs: Inputs, size: int, folder: Path) -> Rows:
    with delayed_s3() as new_prefix:
        url = new_prefix().upload(folder)
        for way in each_way(inputs, root=url):
            yield Row("S3: first scan", way.title, seconds_of(way.scan, url))
            yield Row("S3: unchanged rescan", way.title, seconds_of(way.rescan, url))


def shape(title: str, inputs: Inputs, size: int, folder: Path) -> Rows:
    """By command only: every interface hands a scan to the same workers."""
    for way in each_way(inputs, Command):
        yield Row(f"{title}: first scan", way.title, seconds_of(way.scan, folder))
        yield Row(f"{title}: unchanged rescan", way.title, seconds_of(way.rescan, folder))


def _exported(way: Way, folder: Path, formats, prefix: str = "") -> Rows:
    for format in formats:
        yield Row(f"{prefix}export {format}", way.title, seconds_of(way.export, folder, format))


# By name: what is timed, on which input, and the larger of its two sizes.
CASES = {
    "start-up": (start_up, sets.classes, 10_000),
    "scans": (scans, sets.classes, 10_000),
    "rescans": (partial(scans, kinds=(Command, Rest)), sets.classes, 100_000),
    "video": (video, sets.video, 600),
    "upload": (upload, sets.classes, 10_000),
    "thumbnails": (thumbnails, sets.camera, PAGE_OF_THUMBNAILS),
    "exports": (exports, sets.classes, 20_000),
    "coco": (partial(annotated, "COCO"), sets.coco, 10_000),
    "yolo": (partial(annotated, "YOLO"), sets.yolo, 10_000),
    "voc": (partial(annotated, "VOC"), sets.voc, 10_000),
    "validate": (validate, sets.classes, 10_000),
    "resplit": (partial(once_scanned, "resplit"), sets.classes, 10_000),
    "deep": (partial(once_scanned, "deep"), sets.classes, 2_000),
    "tools": (tools, sets.yolo, 10_000),
    "shards": (shards, sets.webdataset, 10_000),
    "bucket": (bucket, sets.classes, 10_000),
    "identical": (partial(shape, "identical files"), sets.identical, 50_000),
    "fixed-camera": (partial(shape, "a fixed camera"), sets.fixed_camera, 5_000),
    "png": (partial(shape, "all PNG"), sets.png, 3_000),
    "one-folder": (partial(shape, "all in one folder"), sets.one_folder, 100_000),
    "a-folder-each": (partial(shape, "a folder for each"), sets.a_folder_each, 100_000),
}
