"""Small datasets as shards, written by the libraries that people use."""

import io
import json
import tarfile
import zipfile

import pyarrow as pa
from PIL import Image
from pyarrow import parquet

from layouts import encoded, picture

BLACK = encoded(Image.new("RGB", (96, 72)), "JPEG")
CLASSES = ["cat", "dog", "eel"]


def write_tar(path, members, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w", **options) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime, info.uname = len(data), 1_700_000_000.5, "maker"
            archive.addfile(info, io.BytesIO(data))
    return path


def write_zip(path, members, method=zipfile.ZIP_DEFLATED):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def members_of(path):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(path) as archive:
        return {each.name: archive.extractfile(each).read() for each in archive if not each.isdir()}


def samples(images, first=0):
    members = {}
    for n, image in enumerate(images, first):
        members[f"{n:09}.cls"] = b"%d" % (n % 2)
        members[f"{n:09}.jpg"] = image
        members[f"{n:09}.json"] = json.dumps(
            {"key": f"{n:09}", "url": f"https://a.example/{n}"}
        ).encode()
        members[f"{n:09}.txt"] = b"a photograph"
    return members


def write_webdataset(folder):
    """As img2dataset lays it out. Sample 2 is black, and 6 in test is a copy of 0 in train."""
    images = {
        "train/00000": [picture(0), picture(1), BLACK],
        "train/00001": map(picture, (3, 4, 5)),
    }
    images["test/00000"] = [picture(0), picture(7)]
    for number, (stem, own) in enumerate(images.items()):
        members = samples(own, 3 * number)
        write_tar(folder / f"{stem}.tar", members)
        keys = [*sorted({name[:9] for name in members}), "failed"]
        good = len(keys) - 1
        table = {"key": keys, "caption": keys, "status": ["success"] * good + ["failed_to_resize"]}
        parquet.write_table(pa.table(table), folder / f"{stem}.parquet")
        stats = {"count": len(keys), "successes": good, "status_dict": {"success": good, "404": 1}}
        (folder / f"{stem}_stats.json").write_text(json.dumps(stats))
    return folder


def image_table(images, **columns):
    """With the schema that `datasets` gives an image and a class."""
    features = {"image": {"_type": "Image"}, "label": {"_type": "ClassLabel", "names": CLASSES}}
    cells = [
        image and {"bytes": image, "path": f"{n + 1:06}.jpg"} for n, image in enumerate(images)
    ]
    table = pa.table({"image": cells, "label": [n % 2 for n in range(len(cells))], **columns})
    return table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )


CARD = """---
license: cc0-1.0
dataset_info:
  splits:
  - name: train
    num_bytes: 600
    num_examples: 6
  - name: test
    num_bytes: 200
    num_examples: 2
  dataset_size: 800
configs:
- config_name: default
  data_files:
  - split: train
    path: data/train-*
  - split: test
    path: data/test-*
---
# Pets
"""


def write_hub_dataset(folder):
    """As `push_to_hub` lays it out, with the images of `write_webdataset`."""
    import datasets

    label = datasets.ClassLabel(names=CLASSES)
    objects = {
        "bbox": datasets.List(datasets.List(datasets.Value("float32"))),
        "category": datasets.List(label),
    }
    features = {
        "image": datasets.Image(),
        "label": label,
        "objects": objects,
        "note": datasets.Value("string"),
    }
    images = {
        "train": [picture(0), picture(1), BLACK, *map(picture, (3, 4, 5))],
        "test": [picture(0), picture(7)],
    }
    for split, own in images.items():
        rows = [
            {
                "image": {"bytes": image, "path": f"{n}.jpg"},
                "label": n % 2,
                "objects": {"bbox": [[8, 9, 40, 30]], "category": [n % 2]},
                "note": f"{split} {n}",
            }
            for n, image in enumerate(own)
        ]
        made = datasets.Dataset.from_list(rows, datasets.Features(features))
        made.to_parquet(folder / f"data/{split}-00000-of-00001.parquet")
    (folder / "README.md").write_text(CARD)
    return folder
