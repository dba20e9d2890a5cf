import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from fastapi.routing import iter_route_contexts

from pixsift.api.routes import router
from pixsift.review.filters import ImageFilter
from pixsift.services.thresholds import CheckSettings, read_settings_file
from sample_sets import write_sample
from servers import running_server

DOCS = Path(__file__).parents[2] / "docs"


def example(page, language):
    return re.search(f"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)[1]


def first_cells():
    pages = "\n".join(page.read_text() for page in DOCS.glob("*.md"))
    cells = re.findall(r"^\| (.*?) \|", pages, re.MULTILINE)
    return set(re.findall("`(.*?)`", " ".join(cells)))


def test_the_docs_list_each_route_and_no_other():
    routes = {
        f"{method} {route.path.removeprefix('/api/v1/datasets/{dataset_id}')}".strip()
        for route in iter_route_contexts(router.routes)
        for method in route.methods
        if route.include_in_schema
    }
    listed = {cell for cell in first_cells() if re.match(r"(GET|POST|PUT|PATCH|DELETE)\b", cell)}
    assert listed - {"GET /healthz", "GET /readyz"} == routes


def test_the_docs_list_each_part_of_a_filter():
    assert set(ImageFilter.model_fields) <= first_cells()


def test_the_thresholds_file_in_the_docs_is_read_as_they_say():
    assert read_settings_file(example("decisions.md", "json").encode()) == CheckSettings(
        {"blurry": 0.3, "dark": None}, {"blurry": "exclude", "duplicates": "review"}
    )


def test_the_walk_through_ends_with_a_cleaned_manifest(tmp_path, monkeypatch):
    if not (shutil.which("curl") and shutil.which("jq")):
        pytest.skip("needs curl and jq: apt install curl jq, or brew install jq")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    folder = write_sample(tmp_path / "my images")
    with running_server(tmp_path / "home", "--workers=1", data_roots=folder) as server:
        names = {"URL": server.url, "TOKEN": server.token, "FOLDER": str(folder), "no_proxy": "*"}
        command = ["bash", "-euo", "pipefail", "-c", example("api.md", "sh")]
        subprocess.run(command, env=os.environ | names, cwd=tmp_path, check=True, timeout=120)
    assert (tmp_path / "excluded.csv").read_text().count(",true,good/") == 2
    manifest = (tmp_path / "manifest.csv").read_text()
    assert (manifest.count("good/"), manifest.count("later/"), "blurry.jpg" in manifest) == (
        24,
        0,
        False,
    )
