"""Folders that stand in for public image sets, which belong to their makers.

With PIXSIFT_TEST_IMAGES naming a folder of the sets themselves, the same tests run on those.
"""

import io
import json
import os
import struct
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import films
import scenes
from image_files import PHOTO, png, saved, turned
from labelled_sets import written
from sample_sets import photos

# The seconds of the clip in which nothing moves, each run from its first to its last.
STILL_RUNS = [(0, 5), (8, 10), (14, 15), (19, 21), (25, 27), (33, 34), (37, 39)]
CLASSES = ["cat", "dog"]


@pytest.fixture(scope="session")
def image_set(tmp_path_factory):
    """`image_set("special/night")` is that set's folder."""
    if real := os.environ.get("PIXSIFT_TEST_IMAGES"):
        return Path(real).joinpath
    root = tmp_path_factory.mktemp("stand-ins")

    def folder(name):
        top = next(top for top in MAKERS if name.startswith(top))
        if not (root / top).exists():
            written(root / top, "", MAKERS[top]())
        return root / name

    return folder


def jpegs(make, count):
    return {f"{number:03}.jpg": saved(make(number), "JPEG", quality=90) for number in range(count)}


def photo(number):
    return photos()[number % len(photos())]


def view(number):
    """A part of one of a few photographs, at random."""
    whole = scenes.photograph(scenes.PHOTOGRAPHS[number % 3])
    left, top = np.random.default_rng(number).random(2) * np.subtract(whole.size, 224)
    return whole.crop((left, top, left + 224, top + 224))


def night(number):
    """Dark, but for lit windows."""
    pixels, rng = np.asarray(view(number)) // 4, np.random.default_rng(number)
    for y, x in rng.integers(0, 214, (30, 2)):
        pixels[y : y + 8, x : x + 6] = 255, 230, 170
    return pixels


def product_shot(number):
    return scenes.on_ground(view(number), 255, 0.7)


def receipt(number):
    paper, rng = Image.new("RGB", (300, 560), "white"), np.random.default_rng(number)
    lines = (f"Item {n}  x{n % 7}    {n / 7:.2f}" for n in rng.integers(100, 9999, 22))
    ImageDraw.Draw(paper).text((24, 24), "\n".join(lines), "black", font_size=19)
    return paper


def solar_cells():
    """All have one layout and one shading, and each has a grain of its own."""
    y, x = np.mgrid[-1:1:300j, -1:1:300j]
    layout = (170 - 70 * (x**4 + y**4)) * np.where(np.abs(np.abs(y) - 0.5) < 0.025, 0.3, 1)
    grains = np.random.default_rng(0).normal(0, 7, (24, 100, 100)).repeat(3, 1).repeat(3, 2)
    cells = (layout + grains).clip(0, 255).astype(np.uint8)
    return {f"{number:02}.png": saved(cell, "PNG") for number, cell in enumerate(cells)}


def shaken():
    faults = [scenes.shaken, lambda image: image.filter(ImageFilter.GaussianBlur(3))] * 4
    files = jpegs(lambda n: faults[n](view(n)) if n < len(faults) else view(n), 40)
    rows = (f"{name},{'blurry' * (n < len(faults))}\n" for n, name in enumerate(files))
    return below("images", files) | {"truth.csv": "path,defect\n" + "".join(rows)}


def small_pairs():
    """Of 32 px, each with a copy that was saved again."""
    files = {
        f"{number}-{quality}.jpg": saved(image.resize((32, 32)), "JPEG", quality=quality)
        for (number, image), quality in product(enumerate(photos()), (95, 80))
    }
    rows = (f"{name},{name.partition('-')[0]}\n" for name in files)
    return below("images", files) | {"truth.csv": "path,group\n" + "".join(rows)}


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def annotated():
    """Eight images of 640 x 480 in each format, with one to three boxes each."""
    images, rng = jpegs(lambda n: photo(n).resize((640, 480)), 8), np.random.default_rng(0)
    coco = {"info": {"year": 2017}, "images": [], "annotations": []}
    coco["categories"] = [{"id": at + 1, "name": name} for at, name in enumerate(CLASSES)]
    files = {"yolo/config.yaml": f"train: images/train2017\nnames: {CLASSES}\n"}
    for number, name in enumerate(images):
        coco["images"].append({"id": number, "file_name": name, "width": 640, "height": 480})
        lines, objects = "", ""
        for at, (x, y, w, h) in enumerate(rng.integers(40, 230, (1 + number % 3, 4)).tolist()):
            box = {"image_id": number, "category_id": at % 2 + 1, "bbox": [x, y, w, h]}
            outline = {"segmentation": [[x, y, x + w, y, x, y + h]], "area": w * h / 2}
            coco["annotations"].append({"id": 10 * number + at, "iscrowd": 0} | box | outline)
            lines += f"{at % 2} {(x + w / 2) / 640} {(y + h / 2) / 480} {w / 640} {h / 480}\n"
            objects += (
                f"<object><name>{CLASSES[at % 2]}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
                f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
            )
        files[f"yolo/labels/train2017/{number:03}.txt"] = lines
        files[f"voc/Annotations/{number:03}.xml"] = (
            f"<annotation><filename>{name}</filename><size><width>640</width>"
            f"<height>480</height></size>{objects}</annotation>"
        )
    files["coco/annotations/instances_train2017.json"] = json.dumps(coco)
    for folder in ("coco/train2017", "yolo/images/train2017", "voc/JPEGImages"):
        files |= below(folder, images)
    return files


def clip():
    """A fixed camera, and a thing that is somewhere else in each second outside the still runs."""
    frames = []
    for second in range(40):
        place = next((first for first, last in STILL_RUNS if first <= second <= last), second)
        pixels, (y, x) = films.view(0), divmod(place * 11 % 40, 8)
        pixels[40 * y : 40 * y + 64, 36 * x : 36 * x + 64] = np.asarray(photo(20))[:64, :64]
        frames += films.held(pixels, 1, second)
    with tempfile.TemporaryDirectory() as scratch:
        return {"clip.mp4": films.write_film(Path(scratch, "a.mp4"), frames).read_bytes()}


def png_suite():
    """Named as PngSuite names them: the size, then the colour type and the bits."""
    rng, files = np.random.default_rng(0), {}
    for side, (kind, bits) in product(range(1, 41), [(0, 1), (0, 4), (2, 8), (2, 16)]):
        rows = [rng.bytes(-(-side * (kind + 1) * bits // 8)) for _ in range(side)]
        files[f"s{side:02}n{kind}{'g c'[kind]}{bits:02}.png"] = png(side, side, bits, kind, rows)
    whole = files["s32n2c08.png"]
    return files | {
        "xs1n0g01.png": b"\x09" + whole[1:],
        "xhdn0g08.png": whole[:29] + b"CSUM" + whole[33:],
        "xcsn0g01.png": whole[:-16] + b"CSUM" + whole[-12:],
        "xc1n0g08.png": png(1, 1, 8, 1, [b"\0"]),
        "xd3n2c08.png": png(1, 1, 3, 2, [b"\0\0"]),
    }


def bmp(rows, bits, masks=(), downwards=False, palette=b""):
    """`rows` are of whole numbers, and each fills a multiple of four bytes."""
    height, width = len(rows), rows[0].nbytes * 8 // bits
    extra, body = struct.pack(f"<{len(masks)}I", *masks) + palette, rows[:: 1 if downwards else -1]
    start, signed = 54 + len(extra), -height if downwards else height
    header = struct.pack("<IiiHHI20x", 40, width, signed, 1, bits, 3 * bool(masks))
    return (
        b"BM" + struct.pack("<I4xI", start + body.nbytes, start) + header + extra + body.tobytes()
    )


def bmps():
    def packed(masks, kind="<u4", **options):
        lowest = np.array([mask & -mask for mask in masks])
        levels = np.rint(pixels / 255 * (masks // lowest)).astype(int)
        return bmp((levels @ lowest).astype(kind), 8 * int(kind[-1]), masks, **options)

    pixels = PHOTO[:64, :128]
    return {
        "rgb24.bmp": saved(pixels, "BMP"),
        "rgb32bf.bmp": packed([0xFF000000, 0xFF0, 0xFF0000]),
        "rgb32-111110.bmp": packed([0xFFE00000, 0x1FFC00, 0x3FF]),
        "V3_X4_R4_G4_B4.bmp": packed([0xF00, 0xF0, 0xF], "<u2"),
        "V3_X4_R4_G4_B4_Top_Down.bmp": packed([0xF00, 0xF0, 0xF], "<u2", downwards=True),
        "pal2.bmp": bmp(pixels[..., 0], 2, palette=bytes(range(0, 256, 16))),
    }


def stored_as(orientation, format):
    """The photograph's pixels, laid so that this orientation shows it upright."""
    image = Image.fromarray(PHOTO)
    image.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    laid = np.asarray(ImageOps.exif_transpose(image))
    return saved(laid, format, quality=95, exif=turned(orientation))


def formats():
    import pillow_heif

    heic = io.BytesIO()
    photograph = scenes.photograph("coffee").resize((640, 426))
    pillow_heif.from_pillow(photograph).save(heic, enc_params={"preset": "ultrafast"})
    turns = {"": 1, ".rotate90": 8, ".mirror-horizontal": 2, ".mirror-vertical.rotate270": 5}
    return {
        **below("pngsuite", png_suite()),
        **below("misc/image-rs/bmp/images", bmps()),
        **{f"misc/avif/kimono{turn}.avif": stored_as(n, "AVIF") for turn, n in turns.items()},
        **{f"exif-orientation/{n}.jpg": stored_as(n, "JPEG") for n in range(1, 9)},
        "heic/samplefilehub.heif": heic.getvalue(),
    }


MAKERS = {
    "annotated": annotated,
    "formats": formats,
    "labelled/cifair": small_pairs,
    "labelled/shaken": shaken,
    "ordinary/clothing": partial(jpegs, view, 400),
    "special/night": partial(jpegs, night, 24),
    "special/products": partial(jpegs, product_shot, 24),
    "special/receipts": partial(jpegs, receipt, 12),
    "special/solar": solar_cells,
    "video": clip,
}
