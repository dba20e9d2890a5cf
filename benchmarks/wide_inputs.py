"""The folders that the wide benchmark scans, made once from any photographs."""

import json
import shutil
import tarfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from scale import SIDE, make_images
from speed import write_mosaic

CLASSES, SHARD_IMAGES = 10, 2500
PHOTO, CAMERA, FRAME = (640, 480), (4000, 3000), (320, 240)
FRAMES_A_SECOND, SCENE_SECONDS = 10, 5
# In grey levels, as from a cheap sensor by day.
SENSOR_NOISE = 3
PASSER_BY_EVERY = 10


@dataclass(frozen=True)
class Inputs:
    source: Path
    work: Path

    def folder(self, write: Callable[["Inputs", Path, int], None], count: int) -> Path:
        folder = self.work / f"{self.source.resolve().name}-{write.__name__}-{count}"
        if not folder.exists():
            unfinished = Path(f"{folder}.unfinished")
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir(parents=True)
            write(self, unfinished, count)
            unfinished.rename(folder)
        return folder

    @property
    def photos(self) -> list[Path]:
        return sorted(p for p in self.source.rglob("*") if p.suffix.lower() in (".jpg", ".png"))

    def small_files(self, count: int) -> Iterator[tuple[int, Path]]:
        """Numbered JPEG files of 32 px, of which one in a hundred is a copy."""
        return enumerate(sorted(make_images(self.source, self.work, count).rglob("*.jpg")))


def classes(inputs: Inputs, folder: Path, count: int) -> None:
    for number, file in inputs.small_files(count):
        _copy(file, folder / f"class{number // 2 % CLASSES}/{number:07}.jpg")


def one_folder(inputs: Inputs, folder: Path, count: int) -> None:
    for number, file in inputs.small_files(count):
        _copy(file, folder / f"{number:07}.jpg")


def a_folder_each(inputs: Inputs, folder: Path, count: int) -> None:
    for number, file in inputs.small_files(count):
        _copy(file, folder / f"{number:07}/image.jpg")


def identical(inputs: Inputs, folder: Path, count: int) -> None:
    _, file = next(inputs.small_files(1))
    for number in range(count):
        _copy(file, folder / f"{number:07}.jpg")


def coco(inputs: Inputs, folder: Path, count: int) -> None:
    one_folder(inputs, folder / "images", count)
    size, box = {"width": SIDE, "height": SIDE}, {"bbox": [4, 4, 16, 16], "area": 256}
    document = {
        "images": [{"id": n, "file_name": f"{n:07}.jpg", **size} for n in range(count)],
        "annotations": [
            {"id": n, "image_id": n, "category_id": n // 2 % CLASSES, **box} for n in range(count)
        ],
        "categories": [{"id": n, "name": f"class{n}"} for n in range(CLASSES)],
    }
    _write(json.dumps(document), folder / "annotations/instances.json")


def yolo(inputs: Inputs, folder: Path, count: int) -> None:
    one_folder(inputs, folder / "images", count)
    _write(f"train: images\nnames: {[f'class{n}' for n in range(CLASSES)]}", folder / "data.yaml")
    for number in range(count):
        _write(f"{number // 2 % CLASSES} 0.4 0.4 0.5 0.5\n", folder / f"labels/{number:07}.txt")


def voc(inputs: Inputs, folder: Path, count: int) -> None:
    one_folder(inputs, folder / "JPEGImages", count)
    size = f"<size><width>{SIDE}</width><height>{SIDE}</height></size>"
    box = "<bndbox><xmin>4</xmin><ymin>4</ymin><xmax>20</xmax><ymax>20</ymax></bndbox>"
    for number in range(count):
        thing = f"<object><name>class{number // 2 % CLASSES}</name>{box}</object>"
        text = f"<annotation><filename>{number:07}.jpg</filename>{size}{thing}</annotation>"
        _write(text, folder / f"Annotations/{number:07}.xml")
    _write("".join(f"{n:07}\n" for n in range(count)), folder / "ImageSets/Main/train.txt")


def webdataset(inputs: Inputs, folder: Path, count: int) -> None:
    files = list(inputs.small_files(count))
    for first in range(0, count, SHARD_IMAGES):
        with tarfile.open(folder / f"{first // SHARD_IMAGES:05}.tar", "w") as shard:
            for number, file in files[first : first + SHARD_IMAGES]:
                shard.add(file, f"{number:07}.jpg")


def newcomers(inputs: Inputs, folder: Path, count: int) -> None:
    """Small files that are in no other folder."""
    _in_parallel(partial(write_mosaic, inputs.photos, (SIDE, SIDE), 2), folder, count, ".jpg")


def png(inputs: Inputs, folder: Path, count: int) -> None:
    _in_parallel(partial(write_mosaic, inputs.photos, FRAME, 2), folder, count, ".png")


def camera(inputs: Inputs, folder: Path, count: int) -> None:
    _in_parallel(partial(write_mosaic, inputs.photos, CAMERA, 5), folder, count, ".jpg")


def fixed_camera(inputs: Inputs, folder: Path, count: int) -> None:
    """One scene with fresh noise and drifting light, and now and then a passer-by."""
    scene, passer_by = _fitted(inputs.photos[0], FRAME), _fitted(inputs.photos[-1], (24, 64))
    _in_parallel(partial(_write_frame, scene, passer_by), folder, count, ".jpg")


def video(inputs: Inputs, folder: Path, seconds: int) -> None:
    """A pan across one photograph after another."""
    (width, height), photos, steps = PHOTO, inputs.photos, SCENE_SECONDS * FRAMES_A_SECOND
    with av.open(folder / "film.mp4", "w") as film:
        stream = film.add_stream("h264", FRAMES_A_SECOND, {"preset": "ultrafast"})
        stream.width, stream.height = PHOTO
        for number in range(seconds * FRAMES_A_SECOND):
            scene, step = divmod(number, steps)
            if step == 0:
                view = _fitted(photos[scene % len(photos)], (2 * width, height))
            left = step * width // steps
            pixels = np.ascontiguousarray(view[:, left : left + width])
            film.mux(stream.encode(av.VideoFrame.from_ndarray(pixels)))
        film.mux(stream.encode())


def _write_frame(scene: np.ndarray, passer_by: np.ndarray, path: Path) -> None:
    number = int(path.stem)
    chance, frame = np.random.default_rng(number), scene.astype(np.float32)
    if number % PASSER_BY_EVERY == 0:
        top, left = chance.integers(np.subtract(scene.shape, passer_by.shape)[:2])
        frame[top : top + len(passer_by), left : left + passer_by.shape[1]] = passer_by
    noise = SENSOR_NOISE * chance.standard_normal((*scene.shape[:2], 1), np.float32)
    frame = frame * np.float32(0.9 + 0.1 * np.sin(number / 200)) + noise
    Image.fromarray(frame.clip(0, 255).astype(np.uint8)).save(path, quality=85)


def _fitted(path: Path, size: tuple[int, int]) -> np.ndarray:
    with Image.open(path) as photo:
        return np.asarray(ImageOps.fit(photo.convert("RGB"), size))


def _in_parallel(write: Callable[[Path], None], folder: Path, count: int, suffix: str) -> None:
    with ProcessPoolExecutor() as pool:
        list(pool.map(write, (folder / f"{n:07}{suffix}" for n in range(count)), chunksize=25))


def _copy(file: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(file, path)


def _write(text: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
