"""docker-compose.yml, without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from commands import SECONDS, started, write_gated_sample
from servers import environment
from stores import Postgres, free_port, wait_for

ROOT = Path(__file__).parents[2]
SECRETS = {
    name: f"secret-{name}" for name in ("PIXSIFT_TOKEN", "POSTGRES_PASSWORD", "REDIS_PASSWORD")
}


@pytest.fixture
def config(tmp_path):
    for command in (["docker-compose"], ["docker", "compose"]):
        if shutil.which(command[0]) and succeeds([*command, "version"]):
            break
    else:
        pytest.skip("needs Docker Compose: micromamba install -c conda-forge docker-compose")

    def resolved(without=None):
        chosen = SECRETS | {"PIXSIFT_IMAGES": str(tmp_path / "images")}
        env = os.environ | chosen | ({without: ""} if without else {})
        words = [*command, "--env-file", os.devnull, "config", "--format", "json"]
        return subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)

    return resolved


def succeeds(command, **options):
    return subprocess.run(command, capture_output=True, timeout=SECONDS, **options).returncode == 0


@pytest.mark.parametrize("name", SECRETS)
def test_no_password_has_a_default(config, name):
    refused = config(without=name)
    assert refused.returncode != 0
    assert name in refused.stderr


def test_nothing_runs_as_root_writes_images_or_is_published_but_the_web(config):
    services = json.loads(config().stdout)["services"]
    (image_user,) = re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    for service in services.values():
        assert (image_user if "build" in service else service["user"]) not in ("root", "0")
        assert service["healthcheck"]["test"]
        binds = [volume for volume in service.get("volumes", []) if volume["type"] == "bind"]
        assert [volume["read_only"] for volume in binds] == [True] * ("build" in service)


def test_the_services_own_commands_scan_a_folder_together(config, tmp_path):
    ports = {port: str(free_port()) for port in ("5432", "6379", "8420")}
    moved = ports | {"@postgres:": "@127.0.0.1:", "@redis:": "@127.0.0.1:", "0.0.0.0": "127.0.0.1"}
    moved |= {'"/images"': json.dumps(str(tmp_path / "images")), "$$": "$"}
    text = re.sub("|".join(map(re.escape, moved)), lambda found: moved[found[0]], config().stdout)
    services = json.loads(text)["services"]
    folder = write_gated_sample(tmp_path / "images" / "set")
    with ExitStack() as stack:
        data = stack.enter_context(tempfile.TemporaryDirectory())
        postgres = Postgres(data, SECRETS["POSTGRES_PASSWORD"])
        programs = [str(Path(sys.executable).parent), str(Path(postgres.pg_ctl).parent)]
        env = environment(tmp_path / "home") | {"PGDATA": f"{data}/data", "no_proxy": "127.0.0.1"}
        env["PATH"] = os.pathsep.join([*programs, env["PATH"]])
        running = {}
        for name in ("postgres", "redis", "web", "worker"):
            assert set(services[name].get("depends_on", ())) <= set(running)
            user = postgres.user if name == "postgres" else None
            running[name] = stack.enter_context(up(services[name], env, user=user, cwd=data))
            wait_for(lambda service=services[name]: is_healthy(service, env))
        url = f"http://127.0.0.1:{ports['8420']}/api/v1"
        headers = {"Authorization": f"Bearer {SECRETS['PIXSIFT_TOKEN']}"}
        api = httpx.Client(base_url=url, headers=headers, timeout=SECONDS, trust_env=False)
        stack.enter_context(api).post("/datasets", json={"path": str(folder)}).raise_for_status()
        wait_for(lambda: api.get("/datasets/1").json()["status"] != "scanning")
        assert api.get("/datasets/1").json()["image_count"] == 30
        assert not any("secret-" in process.output() for process in running.values())


def up(service, env, **options):
    return started(env | service["environment"], program=service["command"], **options)


def is_healthy(service, env):
    kind, *words = service["healthcheck"]["test"]
    return succeeds(words, shell=kind == "CMD-SHELL", env=env | service["environment"])
