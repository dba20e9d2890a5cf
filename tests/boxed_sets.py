"""One set of boxes in every format. What an export should hold is the same function of others."""

import csv
import io
import json
from typing import NamedTuple

import pyarrow as pa
from pyarrow import parquet

from layouts import SIZE, picture

WIDTH, HEIGHT = SIZE
CLASSES = ["cat", "dog", "éland"]


class Thing(NamedTuple):
    """In pixels."""

    id: int
    label: str
    left: int
    top: int
    right: int
    bottom: int

    @property
    def number(self):
        return CLASSES.index(self.label)

    @property
    def bbox(self):
        return [self.left, self.top, self.right - self.left, self.bottom - self.top]

    @property
    def area(self):
        return self.bbox[2] * self.bbox[3]

    @property
    def points(self):
        _, _, left, top, right, bottom = self
        return [[left, top], [right, top], [right, bottom], [left, bottom]]

    @property
    def centred(self):
        x, y, width, height = self.bbox
        return [x + width / 2, y + height / 2, width, height]


# Sides in twelfths and ninths of these pixels are short as shares.
THINGS = {
    "a.jpg": [
        Thing(1, "cat", 12, 9, 48, 36),
        Thing(2, "dog", 60, 18, 120, 54),
        Thing(3, "cat", 12, 9, 48, 36),
    ],
    "b.jpg": [Thing(4, "dog", 24, 27, 72, 63), Thing(5, "éland", 0, 0, 36, 18)],
    "c.jpg": [Thing(6, "cat", 36, 9, 84, 45)],
    "d.jpg": [Thing(7, "éland", 12, 18, 60, 54)],
}
# The repeat is removed, one box is clipped, one gets a class, and one other corners.
EDITED = THINGS | {
    "a.jpg": [THINGS["a.jpg"][0], Thing(2, "dog", 60, 18, 96, 54)],
    "b.jpg": [Thing(4, "éland", 24, 27, 72, 63), Thing(5, "éland", 12, 0, 48, 27)],
}


def short(number):
    return int(number) if number == int(number) else number


def shares(numbers, whole=1):
    return [short(whole * number / SIZE[at % 2]) for at, number in enumerate(numbers)]


def flat(thing):
    return [number for point in thing.points for number in point]


def pictures(things, folder=""):
    return {folder + name: picture(ord(name[0]) - ord("a")) for name in things}


def _yolo(things, numbers, config=""):
    def line(thing):
        return " ".join(map(str, [thing.number, *numbers(thing)])) + "\r\n"

    labels = {f"labels/{name[0]}.txt": "".join(map(line, own)) for name, own in things.items()}
    config = {"data.yaml": f"train: images\nval: held_out\nnames: [{', '.join(CLASSES)}]\n{config}"}
    return pictures(things, "images/") | labels | config


def yolo(things):
    return _yolo(things, lambda thing: shares(thing.centred))


def yolo_obb(things):
    return _yolo(things, lambda thing: shares(flat(thing)))


def yolo_pose(things):
    return _yolo(
        things, lambda t: [*shares(t.centred), "0.50", f"0.{t.id}", 2], "kpt_shape: [1, 3]"
    )


def coco(things):
    size = {"width": WIDTH, "height": HEIGHT}
    file = {
        "info": {"note": "é"},
        "images": [{"id": ord(name[0]), "file_name": name, **size} for name in things],
        "annotations": [
            {"id": t.id, "image_id": ord(name[0]), "category_id": t.number + 1, "bbox": t.bbox}
            | {"area": t.area, "iscrowd": 0, "segmentation": [[1, 2, 9, 2, 9, 9 + t.id]]}
            for name, own in things.items()
            for t in own
        ],
        "categories": [{"id": at + 1, "name": name} for at, name in enumerate(CLASSES)],
    }
    return pictures(things, "images/") | {"instances.json": json.dumps(file, indent=2)}


def voc(things):
    def element(thing):
        corners = zip(("xmin", "ymin", "xmax", "ymax"), thing[2:], strict=True)
        box = "".join(f"\n\t\t\t<{tag}>{number}</{tag}>" for tag, number in corners)
        name = f"<name>{thing.label}</name><!-- <name> --><note a='>'>{thing.id}</note>"
        return f"\n\t<object>\n\t\t{name}\n\t\t<bndbox>{box}\n\t\t</bndbox>\n\t</object>"

    size = f"\n\t<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return pictures(things, "JPEGImages/") | {
        f"Annotations/{n[0]}.xml": f"<annotation>{size}{''.join(map(element, own))}\n</annotation>"
        for n, own in things.items()
    }


def _cvat_place(thing):
    return 'xtl="{}.00" ytl="{}.00" xbr="{}.00" ybr="{}.00"'.format(*thing[2:])


def cvat(things):
    def image(at, name):
        boxes = "".join(
            f'\n    <box label="{t.label}" occluded="0" {_cvat_place(t)}>'
            f'\n      <attribute name="n">{t.id}</attribute>\n    </box>'
            for t in things[name]
        )
        return f'\n  <image id="{at}" name="{name}" width="96" height="72">{boxes}\n  </image>'

    labels = "".join(f"<label><name>{name}</name></label>" for name in CLASSES)
    images = "".join(image(*each) for each in enumerate(things))
    text = f"<annotations>\n  <meta><task><labels>{labels}</labels></task></meta>{images}\n"
    return pictures(things, "images/") | {"annotations.xml": f"{text}</annotations>\n"}


def labelme(things):
    def file(name):
        shapes = [
            {"label": t.label, "points": [t.points[2], t.points[0]], "group_id": t.id}
            | {"shape_type": "rectangle"}
            for t in things[name]
        ]
        whole = {"flags": {}, "shapes": shapes, "imagePath": f"../images/{name}", "imageData": None}
        whole |= {"imageHeight": HEIGHT, "imageWidth": WIDTH}
        return json.dumps(whole, indent=2, ensure_ascii=False)

    return pictures(things, "images/") | {f"labels/{name[0]}.json": file(name) for name in things}


ORIGINAL = {"original_width": WIDTH, "original_height": HEIGHT}


def region(thing):
    place = dict(zip(("x", "y", "width", "height"), shares(thing.bbox, 100), strict=True))
    return place | {"rotation": 0, "rectanglelabels": [thing.label]}


def _upload(name):
    return f"/data/upload/3/0a1b2c3d-{name}"


def _dumped(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


def label_studio(things):
    def results(thing):
        fields = {"id": f"r{thing.id}", "to_name": "image", **ORIGINAL}
        place = {key: value for key, value in region(thing).items() if key != "rectanglelabels"}
        yield fields | {"from_name": "label", "type": "rectanglelabels", "value": region(thing)}
        yield fields | {"from_name": "n", "type": "textarea", "value": place | {"text": ["x"]}}

    guess = {"result": list(results(Thing(0, "dog", 0, 0, 96, 72)))}
    tasks = [
        {
            "annotations": [
                {"result": [each for t in own for each in results(t)], "was_cancelled": False},
                guess | {"was_cancelled": True},
            ],
            "predictions": [guess],
            "data": {"image": _upload(name)},
        }
        for name, own in things.items()
    ]
    return pictures(things) | {"project-3.json": _dumped(tasks, separators=(",", ":"))}


def _minimal(things):
    return [
        {"image": _upload(name), "label": [region(t) | ORIGINAL for t in own], "annotation_id": 1}
        for name, own in things.items()
    ]


def label_studio_min(things):
    return pictures(things) | {"project-3.json": _dumped(_minimal(things), indent=2)}


def label_studio_csv(things):
    rows = [row | {"label": _dumped(row["label"])} for row in _minimal(things)]
    writer = csv.DictWriter(table := io.StringIO(), rows[0], quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(rows)
    return pictures(things) | {"project-3.csv": table.getvalue()}


def corner_columns(things):
    rows = (
        "{};{};{};{};{};{};{}\r\n".format(name, t.label, t.number, *t[2:])
        for name, own in things.items()
        for t in own
    )
    text = "filename;class;class_id;xmin;ymin;xmax;ymax\r\n" + "".join(rows)
    return pictures(things) | {"boxes.csv": text.encode("utf-8-sig")}


def _hugging_face(things):
    fields = {"id": "id", "bbox": "bbox", "area": "area", "category": "label"}
    return [
        {"file_name": name, "objects": {k: [getattr(t, f) for t in own] for k, f in fields.items()}}
        for name, own in things.items()
    ]


def hugging_face(things):
    lines = "".join(f"{_dumped(row)}\n" for row in _hugging_face(things))
    return pictures(things) | {"metadata.jsonl": lines}


def hugging_face_parquet(things):
    parquet.write_table(pa.Table.from_pylist(_hugging_face(things)), file := io.BytesIO())
    return pictures(things) | {"metadata.parquet": file.getvalue()}


def create_ml(things):
    def annotation(thing):
        place = zip(("x", "y", "width", "height"), map(short, thing.centred), strict=True)
        return {"label": thing.label, "coordinates": dict(place)}

    rows = [{"image": n, "annotations": list(map(annotation, own))} for n, own in things.items()]
    return pictures(things) | {"_annotations.json": _dumped(rows, indent=4)}


def ndjson(things):
    rows = [{"type": "dataset", "class_names": dict(enumerate(CLASSES))}] + [
        {"file": name, "annotations": {"boxes": [[t.number, *shares(t.centred)] for t in own]}}
        for name, own in things.items()
    ]
    return pictures(things) | {"set.ndjson": "".join(f"{_dumped(row)}\n" for row in rows)}


def voc_and_yolo(things):
    """As labelImg leaves a folder after both were saved."""
    files = voc(things) | {k: v for k, v in yolo(things).items() if not k.endswith(".jpg")}
    return {path.rpartition("/")[2]: content for path, content in files.items()}


FORMATS = [
    *(yolo, yolo_obb, yolo_pose, coco, voc, cvat, labelme, voc_and_yolo),
    *(label_studio, label_studio_min, label_studio_csv),
    *(corner_columns, hugging_face, hugging_face_parquet, create_ml, ndjson),
]
