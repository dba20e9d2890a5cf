"""A small dataset with known faults, cut from the photographs inside scikit-image's wheel.

By their docstrings there, each is CC0 or in the public domain, or has no known restrictions:
astronaut and hubble_deep_field (NASA), rocket (SpaceX), chelsea (Stefan van der Walt), coffee
(Rachel Michetti), camera (Lav Varshney), retina (Mikael Häggström), immunohistochemistry (CMMI).
"""

import io
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from pixsift.errors import UnavailableError
from pixsift.library.demo_labels import annotations_of

Edit = Callable[[Image.Image], Image.Image]
Corners = tuple[tuple[int, int], ...]

# The largest crop of which these few photographs yield over a hundred, with none overlapping.
SIDE = 120
QUALITY = 95


@dataclass(frozen=True)
class Source:
    """Crops of `skimage.data.<photograph>()`, saved as `<label>_01.jpg` and so on."""

    photograph: str
    label: str
    corners: Corners
    develop: Edit = Image.Image.copy


def _grid(left: int, top: int, columns: int, rows: int) -> Corners:
    cells = product(range(rows), range(columns))
    return tuple((left + column * SIDE, top + row * SIDE) for row, column in cells)


def _lift_shadows(image: Image.Image) -> Image.Image:
    """Brighten the faint galaxies and keep the sky black."""
    return image.point(lambda value: min(255, round(300 * (max(value - 16, 0) / 239) ** 0.65)))


def _bring_out_vessels(image: Image.Image) -> Image.Image:
    inner = image.crop((225, 225, 1185, 1185)).reduce(2)
    return ImageOps.autocontrast(inner, cutoff=0.5).filter(ImageFilter.UnsharpMask(2, 150, 0))


def _brightness(factor: float) -> Edit:
    return lambda image: ImageEnhance.Brightness(image).enhance(factor)


def _resized(side: int) -> Edit:
    return lambda image: image.resize((side, side), Image.Resampling.LANCZOS)


def _blank(image: Image.Image) -> Image.Image:
    return image.resize((1, 1), Image.Resampling.BOX).resize(image.size)


def _stretched(image: Image.Image) -> Image.Image:
    return image.reduce(6).resize(image.size, Image.Resampling.NEAREST)


def _recompressed(image: Image.Image) -> Image.Image:
    return Image.open(io.BytesIO(_jpeg(image, quality=45)))


def _augmented(image: Image.Image) -> Image.Image:
    return ImageEnhance.Color(image.rotate(25, Image.Resampling.BICUBIC)).enhance(1.3)


def _marked(image: Image.Image) -> Image.Image:
    marked = image.copy()
    ImageDraw.Draw(marked).ellipse((80, 24, 90, 34), fill="white")
    return marked


SOURCES = (
    Source(
        "astronaut",
        "astronaut",
        ((165, 55), (355, 10), (355, 130), *_grid(0, 0, 1, 2), *_grid(0, 270, 4, 2)),
    ),
    Source("rocket", "launch", (*_grid(20, 187, 5, 2), (0, 60), (520, 60)), _brightness(1.5)),
    Source("hubble_deep_field", "galaxy", _grid(20, 16, 6, 7), _lift_shadows),
    Source("chelsea", "cat", _grid(10, 55, 3, 2)),
    Source("coffee", "coffee", _grid(0, 20, 5, 3)),
    Source("camera", "photographer", ((160, 70), (280, 100), (240, 300), (380, 220))),
    Source("immunohistochemistry", "tissue", _grid(16, 16, 4, 4)),
    Source("retina", "retina", _grid(0, 0, 4, 4), _bring_out_vessels),
)

# Each check's damage, and the crops that get it. The photographer is gray as he comes.
DEFECTS: dict[str, tuple[Edit, tuple[str, ...]]] = {
    "dark": (_brightness(0.15), ("tissue_03", "coffee_04", "launch_12", "retina_02")),
    "light": (_brightness(3), ("tissue_02", "tissue_05", "cat_01", "cat_04")),
    "low_contrast": (
        lambda image: ImageEnhance.Contrast(image).enhance(0.12),
        ("tissue_09", "coffee_12", "astronaut_04", "retina_14"),
    ),
    "blurry": (
        lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
        ("astronaut_02", "galaxy_05", "galaxy_07", "coffee_07", "galaxy_08"),
    ),
    "low_information": (_blank, ("launch_11", "coffee_05", "retina_07")),
    "low_resolution": (_stretched, ("tissue_07", "coffee_02", "galaxy_20", "retina_09")),
    "grayscale": (Image.Image.copy, tuple(f"photographer_0{number}" for number in (1, 2, 3, 4))),
    "odd_size": (_resized(16), ("tissue_13", "coffee_11", "retina_04")),
    "odd_aspect_ratio": (
        lambda image: image.crop((0, 50, SIDE, 68)),
        ("tissue_01", "retina_13", "galaxy_31"),
    ),
}

# What each kind of copy adds to its original's name, how it is made, and from which crops.
COPIES: dict[str, tuple[Edit, tuple[str, ...]]] = {
    " (1)": (Image.Image.copy, ("astronaut_01", "cat_02", "launch_08", "tissue_06", "galaxy_03")),
    " (2)": (Image.Image.copy, ("astronaut_01", "launch_08")),
    "_web": (_recompressed, ("cat_02", "coffee_09", "astronaut_07", "tissue_10", "galaxy_02")),
    "_small": (_resized(90), ("astronaut_01", "cat_03", "coffee_03", "launch_07", "tissue_15")),
    "_flipped": (ImageOps.mirror, ("cat_02", "astronaut_11", "coffee_08", "galaxy_19")),
    "_cropped": (
        lambda image: image.crop((8, 6, 112, 110)),
        ("astronaut_01", "cat_06", "coffee_09", "astronaut_08"),
    ),
    "_retouched": (_marked, ("tissue_06",)),
    # Too far from their originals to be copies, so only a source group holds both.
    "_augmented": (
        _augmented,
        ("astronaut_06", "astronaut_11", "cat_06", "coffee_06", "tissue_16"),
    ),
}
TRUNCATED, EMPTY = "train/galaxy_42.jpg", "train/cat_07.jpg"
ANNOTATIONS = "annotations.xml"


def write_demo(folder: Path) -> None:
    """Write the demo set, whole or not at all. A folder that holds anything is left as it is."""
    try:
        if not _holds_anything(folder):
            _write_whole(folder.resolve(), _files())
    except OSError as error:
        # Another process may have finished first.
        if not _holds_anything(folder):
            raise UnavailableError(
                f"The demo images could not be written to {folder} ({error.strerror}). "
                "Check that it can be a writable folder and that the disk has room."
            ) from error


def _holds_anything(folder: Path) -> bool:
    return any(folder.glob("*"))


def _write_whole(folder: Path, files: dict[str, bytes]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".demo-", dir=folder.parent) as scratch:
        draft = Path(scratch, "images")
        for name, content in files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        if folder.is_dir():
            folder.rmdir()
        draft.rename(folder)


def _files() -> dict[str, bytes]:
    images = {}
    for name, crop in _crops().items():
        damage = next((edit for edit, names in DEFECTS.values() if name in names), None)
        split = "train" if damage else _split_of(name)
        images[f"{split}/{name}.jpg"] = damage(crop) if damage else crop
        # Every copy is in train, so those of val and test images are leaks.
        for suffix, (edit, names) in COPIES.items():
            if name in names:
                images[f"train/{name}{suffix}.jpg"] = edit(crop)
    files = {path: _jpeg(image) for path, image in images.items()}
    broken = {TRUNCATED: files[TRUNCATED][: len(files[TRUNCATED]) // 2], EMPTY: b""}
    return files | broken | {ANNOTATIONS: annotations_of(images)}


def _split_of(name: str) -> str:
    """By the last digit of the crop's number."""
    return {"1": "test", "6": "test", "8": "val"}.get(name[-1], "train")


def _crops() -> dict[str, Image.Image]:
    from skimage import data

    crops = {}
    for source in SOURCES:
        whole = source.develop(Image.fromarray(getattr(data, source.photograph)()).convert("RGB"))
        for number, (x, y) in enumerate(source.corners, start=1):
            crops[f"{source.label}_{number:02}"] = whole.crop((x, y, x + SIDE, y + SIDE))
    return crops


def _jpeg(image: Image.Image, quality: int = QUALITY) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
