"""Schemathesis on the application's own OpenAPI document. FUZZ_EXAMPLES makes it run longer."""

import os
from random import Random

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.python.asgi import HOST, shutdown_lifespans
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from pixsift.server import create_app
from pixsift.services.image_map import start_map
from pixsift.services.roots import DataRoots
from pixsift.services.uploads import begin_upload
from pixsift.settings import Settings
from pixsift.web.site import Site
from pixsift.workspace import open_workspace
from sample_sets import write_sample
from servers import TOKEN
from stores import run_jobs, scan

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "5"))
CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_schema_conformance,
]
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def site(tmp_path):
    store = Settings(tmp_path / "home", data_roots=(tmp_path / "data",))
    with open_workspace(store, durable=False) as workspace:
        yield Site(workspace, DataRoots.of(store), TOKEN, frozenset([HOST]))
        shutdown_lifespans()


def aim(case, rng, known, folder):
    """Mostly put real ids and names in place of generated ones, so that routes do their work."""
    for values in (case.path_parameters, case.query, case.body):
        for name in known.keys() & values.keys() if isinstance(values, dict) else ():
            if name == "dataset_id" or rng.random() < 0.8:
                values[name] = rng.choice(known[name])
    if case.path.endswith("/imports/{kind}") and rng.random() < 0.8:
        case.body = b"path,loss\ngood/00.jpg,1"
    # No generated text may name a folder outside the test's own.
    if isinstance(case.body, dict) and isinstance(case.body.get("path"), str):
        case.body["path"] = f"{folder}/{case.body['path'].replace('..', '')}"


def test_no_request_makes_a_server_error_or_an_answer_outside_the_schema(site):
    folder = write_sample(site.roots.folders[0])
    review = scan(site.workspace, folder)
    start_map(site.workspace, review.dataset_id)
    run_jobs(site.workspace)
    snapshot = review.snapshot()
    grouped = snapshot.results.ids[snapshot.groups.rows].tolist()
    known = {
        "dataset_id": [review.dataset_id] * 9 + [begin_upload(site.workspace, "empty").id],
        "image_id": [*grouped, 1, 3],
        "image_ids": [grouped[:1], grouped[1:2], grouped],
        "action_id": [1, 2, 3],
        "check": ["blurry", "duplicates", "outlier"],
        "name": ["area", "dark", "duplicates", "loss"],
        "tag": ["Keep", "Duplicate", "dark"],
        "sort": ["path", "area", "blurry", f"like:{grouped[0]}"],
        "area": ["0,0,4095,0,0,4095"],
        "cluster": [1],
        "flagged": [["any"], ["dark"]],
        "range": [["area:0:"], ["dark:0.5:1e99"]],
        "group": grouped,
        "similar": grouped,
        "source": grouped,
        "cursor": [""],
        "match": [None],
        "label": ["good", "later"],
        "kind": ["metrics"],
    }
    app, rng, worked = create_app(site), Random(0), set()
    queues = f"http://{HOST}/api/v1/datasets/{review.dataset_id}/queues"
    made = TestClient(app).post(queues, headers=HEADERS, json={"name": "all", "filter": {}})
    known["queue_id"] = [made.json()["id"]]
    schema = schemathesis.openapi.from_asgi("/api/v1/openapi.json", app, headers=HEADERS)
    operations = [result.ok() for result in schema.get_all_operations()]

    def fuzz(operation, mode, targets):
        @settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        @given(operation.as_strategy(generation_mode=mode))
        def call(case):
            aim(case, rng, targets, folder)
            if case.call_and_validate(headers=HEADERS, checks=CHECKS).status_code < 300:
                worked.add(operation.label)

        call()

    for operation in sorted(operations, key=lambda operation: operation.method == "delete"):
        removes = operation.label == "DELETE /api/v1/datasets/{dataset_id}"
        targets = {"dataset_id": known["dataset_id"][-1:]} if removes else known
        fuzz(operation, GenerationMode.POSITIVE, targets)
        if operation.body or operation.query:
            fuzz(operation, GenerationMode.NEGATIVE, targets)
    never = ", ".join(sorted({each.label for each in operations} - worked))
    assert len(worked) > 0.75 * len(operations), never
