"""Small folders of real photographs, with what is wrong in them known by name."""

import shutil
from functools import cache

from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from skimage import data

SIDE = 128


@cache
def photos():
    """Thirty sharp, well-lit pictures that do not overlap."""
    sources = [Image.fromarray(source) for source in data.stereo_motorcycle()[:1]]
    sources += [Image.fromarray(data.immunohistochemistry())]
    crops = [
        source.crop((x, y, x + SIDE, y + SIDE))
        for source in sources
        for y in range(0, source.height - SIDE + 1, SIDE)
        for x in range(0, source.width - SIDE + 1, SIDE)
    ]
    return crops[:30]


def save(image, path, quality=92):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, quality=quality)


def write_sample(folder):
    """good/00.jpg to good/23.jpg, bad/dark.jpg, bad/blurry.jpg and bad/empty.jpg.

    later/same.jpg is good/00.jpg byte for byte, and later/smaller.jpg is good/07.jpg resized.
    """
    for number, photo in enumerate(photos()[:24]):
        save(photo, folder / "good" / f"{number:02}.jpg")
    save(ImageEnhance.Brightness(photos()[24]).enhance(0.1), folder / "bad" / "dark.jpg")
    save(photos()[25].filter(ImageFilter.GaussianBlur(3)), folder / "bad" / "blurry.jpg")
    (folder / "bad" / "empty.jpg").touch()
    save(photos()[7].resize((96, 96), Image.Resampling.LANCZOS), folder / "later" / "smaller.jpg")
    shutil.copyfile(folder / "good" / "00.jpg", folder / "later" / "same.jpg")
    return folder


def write_overlapping(root):
    """Two sets. The second has three images of its own, and four that come from the first."""
    other, batch = root / "exam-set" / "theirs-only", root / "batch"
    for number, photo in enumerate(photos()[:12]):
        save(photo, other / f"{number}.jpg")
    save(astronaut := Image.fromarray(data.astronaut()).reduce(2), other / "astronaut.jpg")
    for number in (20, 21, 22):
        save(photos()[number], batch / f"new{number}.jpg")
    shutil.copyfile(other / "0.jpg", batch / "same.jpg")
    save(photos()[1].resize((96, 96), Image.Resampling.LANCZOS), batch / "smaller.jpg")
    save(ImageOps.mirror(photos()[2]), batch / "mirrored.jpg")
    save(astronaut.rotate(30, Image.Resampling.BILINEAR), batch / "turned.jpg")
    return other.parent, batch


def write_model(path, side):
    """Its vector is the picture itself, at that size."""
    import onnx
    from onnx import TensorProto, helper

    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, [1, 3 * side * side])
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["image"], ["vector"])], "g", [image], [vector]
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return str(path)
