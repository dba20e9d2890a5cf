"""Tasks and exports in the tools themselves, each of which has an environment of its own.

Label Studio is its real server. Datumaro is the library with which CVAT imports and exports.
"""

import io
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import httpx
import pytest

import boxed_sets
from boxed_sets import EDITED, THINGS, Thing, region
from commands import started
from labelled_sets import read, written
from layouts import picture
from pixsift.services.deciding import undo
from pixsift.services.exports import export_of, write_folder
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.tools.corrections import preview_corrections, take_corrections
from pixsift.services.tools.tasks import task_chunks
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from stores import free_port, is_listening, scan, wait_for

pytestmark = pytest.mark.slow

TOKEN = "0123456789abcdef0123456789abcdef01234567"
# So that Label Studio reaches no other address.
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "FEATURE_FLAGS_OFFLINE": "true",
}
FORMS = {"JSON": "json", "JSON_MIN": "json", "CSV": "csv"}
CORRECTED = EDITED | {"c.jpg": [*THINGS["c.jpg"], Thing(8, "dog", 0, 54, 24, 72)]}


def program(name, package):
    if not (path := shutil.which(name)):
        pytest.skip(f"needs {name} on PATH: uv tool install {package}")
    return Path(path).resolve()


@pytest.fixture
def scanned(tmp_path):
    """Scans the files, keeps every image, and gives the review."""
    with open_workspace(Settings(tmp_path / "home")) as workspace:

        def scanned(files):
            review = scan(workspace, written(tmp_path / "set", "", files), embeddings=False)
            tag_images(review, "Keep", Selection(review.snapshot().results.ids.tolist()))
            return review

        yield scanned


def now(review):
    return export_of(review.workspace, review.dataset_id, "someone")


def unpacked_task(review, tool, folder):
    zipfile.ZipFile(io.BytesIO(b"".join(task_chunks(now(review), tool)))).extractall(folder)
    return folder


def in_pixels(folder):
    found = read(folder)
    assert (found.problems, found.orphans) == ([], [])
    return [
        [
            (box.label, *(round(n * side) for n, side in zip(box[1:], (96, 72) * 2, strict=True)))
            for box in own
        ]
        for own in map(found.boxes, range(len(found.paths)))
    ]


WANTED = [[thing[1:] for thing in own] for own in CORRECTED.values()]


@pytest.fixture(scope="module")
def label_studio(tmp_path_factory):
    command, served = program("label-studio", "label-studio"), tmp_path_factory.mktemp("served")
    port = free_port()
    settings = OFFLINE | {
        "BASE_DATA_DIR": str(tmp_path_factory.mktemp("label-studio")),
        "LOCAL_FILES_SERVING_ENABLED": "true",
        "LOCAL_FILES_DOCUMENT_ROOT": str(served),
    }
    env = {"PATH": os.environ["PATH"], "HOME": settings["BASE_DATA_DIR"]}
    env |= {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    options = ["--no-browser", "--internal-host", "127.0.0.1", "--port", port]
    options += ["--username", "owner@example.com", "--password", TOKEN, "--user-token", TOKEN]
    headers, url = {"Authorization": f"Token {TOKEN}"}, f"http://127.0.0.1:{port}"
    with (
        started(env, "start", *options, "--enable-legacy-api-token", program=[command]) as server,
        httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client,
    ):

        def is_up():
            assert server.poll() is None, server.output()
            return is_listening(port)

        wait_for(is_up, seconds=600)
        client.served = served
        yield client


def ask(client, method, address, **options):
    answer = client.request(method, address, **options)
    assert answer.is_success, answer.text
    return answer


def imported(client, review):
    """By the steps of the task's README. Gives the project's address, and its tasks by path."""
    folder = unpacked_task(review, "label-studio", client.served)
    config = {"title": "check", "label_config": (folder / "config.xml").read_text()}
    id = ask(client, "POST", "/api/projects/", json=config).json()["id"]
    storage = {"project": id, "path": str(folder / "images")}
    ask(client, "POST", "/api/storages/localfiles/", json=storage)
    file = {"file": ("tasks.json", (folder / "tasks.json").read_bytes())}
    ask(client, "POST", f"/api/projects/{id}/import", files=file)
    tasks = ask(client, "GET", "/api/tasks/", params={"project": id, "fields": "all"}).json()
    return f"/api/projects/{id}", {each["data"]["path"]: each for each in tasks["tasks"]}


def submit(client, task, result, **more):
    ask(client, "POST", f"/api/tasks/{task['id']}/annotations/", json={"result": result, **more})


def exported(client, project, form):
    return ask(client, "GET", f"{project}/export", params={"exportType": form}).content


def test_boxes_go_through_label_studio_and_come_back_in_each_form(label_studio, scanned, tmp_path):
    config = f"train: images\nval: []\nnames: {list(boxed_sets.CLASSES)}"
    review = scanned(boxed_sets.yolo(THINGS) | {"data.yaml": config})
    project, tasks = imported(label_studio, review)
    first = tasks["images/a.jpg"]
    assert ask(label_studio, "GET", first["data"]["image"]).content == picture(0)
    assert "outside the image" in first["data"]["note"]
    sent = first["predictions"][0]["result"]
    assert [each["value"] for each in sent] == list(map(region, THINGS["a.jpg"]))
    submit(label_studio, tasks["images/b.jpg"], [])  # The later annotation counts.
    for name in ("a.jpg", "b.jpg", "c.jpg"):
        result = [sent[0] | {"id": f"r{t.id}", "value": region(t)} for t in CORRECTED[name]]
        submit(label_studio, tasks[f"images/{name}"], result)
    submit(label_studio, tasks["images/d.jpg"], [], was_cancelled=True)
    for form in FORMS:
        receipt = take_corrections(
            review, now(review), exported(label_studio, project, form), "refuse"
        )
        write_folder(now(review), tmp_path / form)
        assert in_pixels(tmp_path / form / "dataset") == WANTED
        undo(review, receipt.action_id)


def test_classes_go_through_label_studio_and_come_back_in_each_form(label_studio, scanned):
    review = scanned({f"{('7', 'a & b')[n % 2]}/{n // 2} é.jpg": picture(n) for n in range(4)})
    project, tasks = imported(label_studio, review)
    for task in tasks.values():
        assert ask(label_studio, "GET", task["data"]["image"]).content[:2] == b"\xff\xd8"
        submit(label_studio, task, tasks["7/0 é.jpg"]["predictions"][0]["result"])
    for form in FORMS:
        preview = preview_corrections(
            now(review), exported(label_studio, project, form), "refuse", 9
        )
        changes = [(each.path, each.label_after) for each in preview.changes]
        assert changes == [("a & b/0 é.jpg", "7"), ("a & b/1 é.jpg", "7")]


def test_label_studios_exports_are_datasets_and_it_imports_ours_of_them(
    label_studio, scanned, tmp_path
):
    labels = "".join(f'<Label value="{name}"/>' for name in boxed_sets.CLASSES)
    control = f'<RectangleLabels name="label" toName="image">{labels}</RectangleLabels>'
    config = {
        "title": "own",
        "label_config": f'<View><Image name="image" value="$image"/>{control}</View>',
    }
    id = ask(label_studio, "POST", "/api/projects/", json=config).json()["id"]
    project, images = f"/api/projects/{id}", {f"my ({n}).jpg": picture(n) for n in range(4)}
    fields = {"from_name": "label", "to_name": "image", "type": "rectanglelabels"}
    for name, data in images.items():
        ask(label_studio, "POST", f"{project}/import", files={"file": (name, data)})
    tasks = ask(label_studio, "GET", "/api/tasks/", params={"project": id}).json()["tasks"]
    for task, own in zip(sorted(tasks, key=lambda task: task["id"]), THINGS.values(), strict=True):
        submit(
            label_studio, task, [fields | boxed_sets.ORIGINAL | {"value": region(t)} for t in own]
        )
    for form, extension in FORMS.items():
        files = images | {f"project.{extension}": exported(label_studio, project, form)}
        found = in_pixels(written(tmp_path / form, "", files))
        assert found == [[thing[1:] for thing in own] for own in THINGS.values()]
    review = scanned(images | {"project.json": exported(label_studio, project, "JSON")})
    xml = boxed_sets.cvat({f"my ({n}).jpg": own for n, own in enumerate(CORRECTED.values())})
    take_corrections(review, now(review), xml["annotations.xml"].encode(), "refuse")
    write_folder(now(review), tmp_path / "out")
    again = f"/api/projects/{ask(label_studio, 'POST', '/api/projects/', json=config).json()['id']}"
    file = {"file": ("project.json", (tmp_path / "out/dataset/project.json").read_bytes())}
    ask(label_studio, "POST", f"{again}/import", files=file)
    files = images | {"project.csv": exported(label_studio, again, "CSV")}
    assert in_pixels(written(tmp_path / "again", "", files)) == WANTED


def with_datumaro(script, *arguments):
    """It prints JSON."""
    python = program("datum", "datumaro").with_name("python")
    command = [python, "-I", "-c", f"import json, sys, datumaro as dm\n{script}", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


CORRECT_IN_CVAT = """
task, out, corrected = sys.argv[1:]
dataset, seen = dm.Dataset.import_from(task, "cvat"), {}
labels = dataset.categories()[dm.AnnotationType.label]
for item in list(dataset):
    (note,) = (each for each in item.annotations if each.type == dm.AnnotationType.label)
    path, boxes = note.attributes["path"], [each for each in item.annotations if each is not note]
    seen[path] = [item.media.data.shape, note.attributes["note"], [b.points for b in boxes]]
    drawn = [
        dm.Bbox(left, top, right - left, bottom - top, label=labels.find(label)[0])
        for _, label, left, top, right, bottom in json.loads(corrected)[path[7:]]
    ]
    dataset.put(item.wrap(annotations=[*drawn, note]))
dataset.export(out, "cvat")
print(json.dumps(seen))
"""
READ_BOXES = """
found = []
for folder, format in zip(sys.argv[1::2], sys.argv[2::2]):
    dataset = dm.Dataset.import_from(folder, format)
    labels = dataset.categories()[dm.AnnotationType.label]
    items = sorted(dataset, key=lambda item: item.id)
    boxes = [[b for b in item.annotations if b.type == dm.AnnotationType.bbox] for item in items]
    found.append([[[labels[b.label].name, *map(round, b.points)] for b in own] for own in boxes])
print(json.dumps(found))
"""


def test_datumaro_imports_a_task_and_the_export_with_its_corrections(scanned, tmp_path):
    review = scanned(boxed_sets.cvat(THINGS))
    task = unpacked_task(review, "cvat", tmp_path / "task")
    seen = with_datumaro(CORRECT_IN_CVAT, task, tmp_path / "back", json.dumps(CORRECTED))
    shape, note, boxes = seen["images/a.jpg"]
    assert (shape, boxes) == ([72, 96, 3], [list(thing[2:]) for thing in THINGS["a.jpg"]])
    assert "outside the image" in note
    (file,) = (tmp_path / "back").glob("*.xml")
    preview = preview_corrections(now(review), file.read_bytes(), "refuse", 9)
    assert (preview.changed, preview.cautions, preview.passed_over) == (3, [], [])
    take_corrections(review, now(review), file.read_bytes(), "refuse", preview.seen)
    write_folder(now(review), tmp_path / "out")
    (found,) = with_datumaro(READ_BOXES, tmp_path / "out/dataset", "cvat")
    assert [list(map(tuple, own)) for own in found] == WANTED
