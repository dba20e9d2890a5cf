"""A made-up dataset of any size, written straight into a store as if it had been scanned."""

import hashlib
import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image
from skimage import data

from pixsift.analysis.boxes.faults import OUTSIDE, REPEATED, TOO_SMALL
from pixsift.analysis.boxes.identity import ID_BITS
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.embeddings.embedder import stored
from pixsift.analysis.graphs import components
from pixsift.analysis.metrics import METRICS
from pixsift.arrays import Array, Columns
from pixsift.db import actions, datasets, layers, scans
from pixsift.db.blocks import FACTS, Blocks, record_block
from pixsift.db.tables import OWNER_ID
from pixsift.review.actions import DUPLICATE, KEEP, REJECT, Change
from pixsift.review.layers import SUGGESTED, TYPICAL, WRONG_LABEL, Findings
from pixsift.review.results import join_texts
from pixsift.review.scan_facts import Layout, ResultFacts
from pixsift.review.scanned_boxes import CLASS_SCORE, SUGGESTED_CLASS
from pixsift.splits import TEST, TRAIN, VAL
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import save_vectors

FLAGGED, GROUPED, VARIANTS, UNREADABLE = 0.15, 0.20, 0.30, 0.001
# One picture in this many changed copies, and one file this many times. Each takes at most a
# twentieth of the set, so there are 50,000 identical files in a million.
CHANGED_COPIES, IDENTICAL_FILES = 5_000, 50_000
# The frames of the longest run of footage, which likewise takes at most a twentieth.
FRAMES = 20_000
SMALL_ACTIONS = 20_000
# Only the first rows have files. Each hash begins as one of theirs, which names its thumbnail.
FILES, PHOTO_SIDES = 40, (640, 480)
NEIGHBOURS = 10
WIDTHS, VECTORS_AT_ONCE, KINDS = {"deep": 384, "phrase": 768}, 10_000, 60
CLASSES, CONFLICTS = 997, 0.01
# As in COCO. The share of boxes with a fault is more than any real set here has.
BOXES_AN_IMAGE, FAULTY = 7, 0.03


def write_dataset(workspace: Workspace, root: Path, size: int, boxes: int = 0) -> int:
    """The id of the new dataset. Its images have the ids 1 to `size`, in no order."""
    rng = np.random.default_rng(0)
    paths = sorted(f"part{n % 7}/class{n % CLASSES:03}/IMG_{n:07}.jpg" for n in range(size))
    arrays = _images(rng, paths)
    count = int(arrays["image.content"].max()) + 1
    arrays |= _measurements(rng, count) | _relations(rng, count, size)
    hashes = np.array([_write_photo(root / path, at) for at, path in enumerate(paths[:FILES])])
    arrays["content_hash"] = hashes[np.arange(count) % FILES]
    arrays["content_hash"][FILES:, -8:] = rng.integers(0, 256, (count - FILES, 8), np.uint8)
    arrays |= _labels(paths)
    classes = [f"class{n:03}" for n in range(CLASSES)]
    layout = Layout(folders_are_classes=True, summary="Class folders.", classes=classes)
    arrays[FACTS] = record_block(ResultFacts(replace(layout, box_count=boxes)))
    _label_most_copies_alike(rng, arrays)
    judged = {
        WRONG_LABEL: arrays.pop(WRONG_LABEL)[arrays["image.content"]],
        SUGGESTED: (arrays["label_id"] + rng.integers(1, 4, size, np.int32)) % CLASSES,
        TYPICAL: rng.random(size, np.float32),
    }
    log = list(_log(rng, arrays["image.id"]))
    if boxes:
        arrays |= _boxes(rng, size, boxes)
        arrays["width"][:FILES], arrays["height"][:FILES] = PHOTO_SIDES  # Crops are cut by them.
        scores = rng.random(boxes, np.float32)
        suggested = np.where(scores < FAULTY / 4, (arrays["box.label"] + 1) % CLASSES, -1)
        judged = {CLASS_SCORE: scores, SUGGESTED_CLASS: suggested.astype(np.int32)}
        log += _box_log(rng, arrays, classes)
    with workspace.database.write() as connection:
        dataset_id = datasets.add(connection, f"{size:,} records", root, "command").id
        scan = scans.add(connection, dataset_id, {}, "Listing files")
        Blocks(connection, dataset_id, "result").save(scan.id, arrays)
        layers.save_findings(connection, dataset_id, scan.id, Findings("deep", "deep"), judged)
        scans.end(connection, scan.id, "done")
        datasets.revise(connection, dataset_id, results_scan_id=scan.id, image_count=size)
        dataset = datasets.get(connection, dataset_id)
        blocks = Blocks(connection, dataset_id, "vectors")
        for name, width in WIDTHS.items():
            for start in range(0, count, VECTORS_AT_ONCE):
                part = arrays["content_hash"][start : start + VECTORS_AT_ONCE]
                save_vectors(blocks, name, start, part, _vectors(rng, len(part), width))
        for change in log:
            actions.append(connection, dataset, OWNER_ID, change)
    return dataset_id


def _images(rng: Generator, paths: list[str]) -> Columns:
    size = len(paths)
    repeats, unreadable = min(IDENTICAL_FILES, size // 20), int(UNREADABLE * size)
    count = size - repeats - unreadable
    content = np.concatenate([np.arange(count), np.zeros(repeats), np.full(unreadable, -1)])
    rng.shuffle(content[FILES:])
    return {
        "image.id": rng.permutation(size) + 1,
        "image.path": join_texts(path.encode() for path in paths),
        "image.size": rng.integers(20_000, 900_000, size),
        "image.is_link": np.zeros(size, bool),
        "image.changed_in_scan": np.zeros(size, np.int64),
        "image.error": join_texts([b"the file ends too soon"] * unreadable),
        "image.content": content.astype(np.int32),
    }


def _labels(paths: list[str]) -> Columns:
    """The class is in the path. Of the seven parts, the last two are the evaluation splits."""
    parts = np.array([int(path[len("part")]) for path in paths])
    labels = np.array([int(path.split("/")[1].removeprefix("class")) for path in paths], np.int32)
    return {
        "image.split": np.array([*[TRAIN] * 5, VAL, TEST], np.int8)[parts],
        "image.variant": labels,
        "label_row": np.arange(len(paths), dtype=np.int32),
        "label_id": labels,
    }


def _label_most_copies_alike(rng: Generator, arrays: Columns) -> None:
    """All but a few, and all that have files, take the label of their group's anchor."""
    content, labels = arrays["image.content"], arrays["label_id"]
    anchor = np.arange(content.max() + 1)
    anchor[arrays["pair_second"]] = arrays["pair_first"]
    label_of_content = np.zeros(len(anchor), np.int32)
    label_of_content[content[content >= 0]] = labels[content >= 0]
    alike = (content >= 0) & ((rng.random(len(content)) > CONFLICTS) | (content < FILES))
    labels[alike] = label_of_content[anchor[content[alike]]]


def _measurements(rng: Generator, count: int) -> Columns:
    columns = {name: rng.beta(4, 4, count) for name in (*METRICS, "uniqueness")}
    del columns["singularity"]
    confirmed = {}
    for name in CHECKS:
        bad = rng.random(count) < 1 - (1 - FLAGGED) ** (1 / len(CHECKS))
        healthy = 0.75 + 0.25 * rng.beta(3, 3, count)
        columns[name] = np.where(bad, CHECKS[name].limits.fixed * rng.random(count) / 2, healthy)
        confirmed[f"{name}.confirmed"] = bad
    width, height = rng.integers(200, 4000, (2, count), np.int32)
    columns |= {"area": width * height, "aspect_ratio": width / height, "white": np.zeros(count)}
    return {name: column.astype(np.float32) for name, column in columns.items()} | {
        **confirmed,
        "width": width,
        "height": height,
        "format": np.full(count, b"JPEG", "S8"),
        "frames": np.ones(count, np.int32),
    }


def _relations(rng: Generator, count: int, size: int) -> Columns:
    """One huge group, and then groups of two to four. The first rows are a pair."""
    huge = min(CHANGED_COPIES, size // 20)
    others = int(GROUPED * size) - huge - (size - count)
    members = np.concatenate([[1, 2], FILES + rng.permutation(count - FILES)])
    sizes = np.concatenate([[2, huge], rng.integers(2, 5, others // 3)])
    anchors = members[np.repeat(np.cumsum(sizes) - sizes, sizes)]
    is_copy = anchors != members[: len(anchors)]
    pairs = int(is_copy.sum())
    strength = rng.uniform(0.45, 1, pairs).astype(np.float32)
    strength[:huge] = rng.uniform(0.8, 1, huge)
    copies = np.stack([anchors, members[: len(anchors)]])
    return {
        "pair_first": anchors[is_copy].astype(np.int32),
        "pair_second": members[: len(anchors)][is_copy].astype(np.int32),
        "pair_strength": strength,
        "pair_change": rng.integers(0, 256, pairs, np.uint8),
        "pair_differs": rng.random(pairs) < 0.05,
        "pair_merit": rng.integers(-4, 5, pairs, np.int8),
        "pair_plain": rng.random(pairs) < 0.8,
        **_sources(rng, count, copies),
        "nearest": rng.integers(0, count, (count, NEIGHBOURS), np.int32),
        "nearest_similarity": np.tile(np.linspace(0.9, 0.6, NEIGHBOURS, dtype="f2"), (count, 1)),
    }


def _sources(rng: Generator, count: int, copies: Array) -> Columns:
    """Chains of links: one long run of footage, which the rows 3 and 4 begin, and many short."""
    frames, variants = min(FRAMES, count // 20), int(VARIANTS * count)
    chain = np.concatenate([[3, 4], FILES + rng.permutation(count - FILES)[:variants]])
    is_linked = (np.arange(variants + 1) < frames) | (rng.random(variants + 1) < 0.7)
    links = np.stack([chain[:-1], chain[1:]])[:, is_linked].astype(np.int32)
    root = components(count, np.hstack([links, copies]))
    return {
        "source_group": np.where(np.bincount(root)[root] > 1, root, np.int32(-1)),
        "source_link_first": links[0],
        "source_link_second": links[1],
        "source_link_strength": rng.uniform(0.3, 1, links.shape[1]).astype(np.float32),
    }


def _vectors(rng: Generator, count: int, width: int) -> Array:
    """In a few dozen clouds."""
    middles = np.random.default_rng(width).random((KINDS, width), np.float32)
    noise = rng.random((count, width), np.float32)
    return stored(middles[rng.integers(0, KINDS, count)] - noise)


def _log(rng: Generator, ids: Array) -> Iterator[Change]:
    """Mostly one image at a time, with five actions on a tenth of the set to all of it."""
    huge = [("checked", 1), (REJECT, 10), ("batch 2", 2), (KEEP, 10), ("batch 3", 3)]
    for number in range(SMALL_ACTIONS):
        if number % (SMALL_ACTIONS // len(huge)) == 0:
            tag, every = huge[number * len(huge) // SMALL_ACTIONS]
            yield Change("tag", {"tag": tag}, ids[FILES + number % 7 :: every])
        some = np.unique(rng.choice(ids[FILES:], rng.choice([1, 1, 1, 1, 2, 3, 12])))
        kind, tag = ("untag" if number % 20 == 0 else "tag"), (KEEP, REJECT, DUPLICATE)[number % 3]
        yield Change(kind, {"tag": tag}, some)


def _boxes(rng: Generator, size: int, count: int) -> Columns:
    """Some reach outside, are specks or repeat the box before. Their classes label the images."""
    rows = np.sort(np.append(np.arange(FILES), rng.integers(0, size, count - FILES)))
    labels = (rng.zipf(1.3, count) % CLASSES).astype(np.int32)
    sides = np.exp(rng.uniform(-4, -0.5, (count, 2)))
    corners = np.tile((1 - sides) * rng.random((count, 2)), 2) + np.pad(sides, ((0, 0), (2, 0)))
    faults = rng.choice([0, OUTSIDE, TOO_SMALL, REPEATED], count, p=[1 - FAULTY, *[FAULTY / 3] * 3])
    corners[faults == OUTSIDE, 2] = 1.1
    repeats = np.flatnonzero((faults[1:] == REPEATED) & (faults[:-1] != REPEATED)) + 1
    for column in (rows, labels, corners):
        column[repeats] = column[repeats - 1]
    label_rows, label_ids = np.divmod(np.unique(rows * CLASSES + labels), CLASSES)
    return {
        "box.id": rng.integers(0, 2**ID_BITS, count),
        "box.row": rows.astype(np.int32),
        "box.label": labels,
        "box.corners": corners.astype(np.float32),
        "box.faults": faults.astype(np.uint16),
        "label_row": label_rows.astype(np.int32),
        "label_id": label_ids.astype(np.int32),
    }


def _box_log(rng: Generator, arrays: Columns, classes: list[str]) -> Iterator[Change]:
    """One box at a time, after a twentieth of them were removed at once, and as many relabelled."""
    ids, images = arrays["box.id"], arrays["image.id"][arrays["box.row"]]
    steps = [("remove", ""), ("keep", ""), ("clip", ""), *(("relabel", c) for c in classes[:3])]
    bulk = [(steps[0], slice(0, None, 20)), (steps[-1], slice(1, None, 20))]
    places = rng.integers(0, len(ids), SMALL_ACTIONS).tolist()
    for step, part in (*bulk, *((steps[at % len(steps)], slice(at, at + 1)) for at in places)):
        detail = {"steps": [[*step, len(ids[part])]]}
        yield Change("boxes", detail, np.unique(images[part]), np.sort(ids[part]))


def _write_photo(path: Path, number: int) -> Array:
    """Its hash."""
    file = io.BytesIO()
    Image.fromarray(data.coffee()).rotate(9 * number).resize(PHOTO_SIDES).save(file, "JPEG")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.getvalue())
    return np.frombuffer(hashlib.sha256(file.getvalue()).digest(), np.uint8)
