"""A server, Celery workers, Redis and Postgres, as real processes, while things go wrong."""

import json
import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import httpx
import psutil
import pytest

from commands import (
    SECONDS,
    children_of,
    complaints,
    environment_of,
    have_ended,
    one_line,
    pixsift,
    rows,
    started,
    undisturbed,
    write_gated_sample,
)
from pixsift.jobs.scans import latest_scan, start_scan
from pixsift.locations import parse_url
from pixsift.services.datasets import register
from pixsift.services.operations import connected_workers, operations
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import write_sample
from stores import free_port, is_listening, scan, summary_csv, wait_for

TOKEN = "the-teams-token"


@pytest.fixture
def team(tmp_path, postgres, redis):
    settings = Settings(tmp_path / "home", postgres.new_database(), broker_url=redis.url)
    with open_workspace(settings) as workspace:
        yield workspace


@contextmanager
def worker(workspace, faults=None, processes=1, **more):
    """With a home of its own, as on another machine."""
    settings = replace(workspace.settings, home=workspace.settings.home.with_name("worker-home"))
    with started(
        environment_of(settings, faults, **more), "worker", "--workers", processes
    ) as process:
        name = f":{process.pid}"
        wait_for(lambda: any(each.name.endswith(name) for each in connected_workers(workspace)))
        yield process


@contextmanager
def server(workspace, port, faults=None, **options):
    env = environment_of(workspace.settings, faults, token=TOKEN)
    with started(env, "serve", "--port", port, "--quiet", "--workers", 2, **options) as process:
        wait_for(lambda: is_listening(port))
        yield process


def api_at(port):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    url = f"http://127.0.0.1:{port}/api/v1"
    return httpx.Client(base_url=url, headers=headers, timeout=SECONDS, trust_env=False)


def begin(workspace, folder):
    """With no message to the broker, as if it had been lost."""
    return start_scan(workspace, register(workspace, folder, "command").id).dataset_id


def finished(workspace, dataset_id):
    wait_for(lambda: latest_scan(workspace, dataset_id).status != "running")
    assert latest_scan(workspace, dataset_id).error is None
    return summary_csv(workspace, dataset_id)


def test_a_worker_with_no_shared_disk_scans_a_bucket(team, bucket, tmp_path):
    url = parse_url(bucket.upload(write_gated_sample(tmp_path / "set")))
    with worker(team, processes=2):
        assert finished(team, begin(team, url)) == undisturbed()
    assert len(bucket.fetched()) == 29  # One of the 30 is empty.


class Tagger:
    """Tags through the API all the while, and notes each action that was acknowledged."""

    def __init__(self, workspace, port, tmp_path):
        self.review = scan(workspace, write_sample(tmp_path / "tagged"), embeddings=False)
        self.port, self.acknowledged, self.stopping = port, [], False
        self.thread = threading.Thread(target=self.tag)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.thread.join()

    def tag(self):
        with api_at(self.port) as api:
            while not self.stopping:
                # Keep and Reject replace each other, so each request changes something.
                body = {"tag": ("Keep", "Reject")[len(self.acknowledged) % 2], "image_ids": [5]}
                with suppress(httpx.TransportError):
                    answer = api.post(f"/datasets/{self.review.dataset_id}/taggings", json=body)
                    if answer.is_success:
                        self.acknowledged.append(answer.json()["action_id"])
                threading.Event().wait(0.02)

    def goes_on(self):
        wanted = len(self.acknowledged) + 3
        wait_for(lambda: len(self.acknowledged) >= wanted)

    def lost(self):
        # Tagging may still go on, so the log must be read last.
        acknowledged = set(filter(None, self.acknowledged))
        return acknowledged - {action.id for action in self.review.snapshot().log}


def test_a_scan_waits_for_a_worker_and_another_joins_it(team, folder, tmp_path, redis, gate):
    env = environment_of(team.settings)
    assert "No worker" in one_line(pixsift(env, "worker", "--check"))
    with ExitStack() as stack:
        command = stack.enter_context(started(env, "scan", folder, "--output-dir", tmp_path / "o"))
        wait_for(lambda: "No worker is connected" in command.output())
        assert children_of(command) == []
        wait_for(lambda: redis.messages() == 1)
        first = stack.enter_context(worker(team, gate.fault))
        gate.held()
        # The first is held up by a slow file, and so the second does all of a later scan.
        second = stack.enter_context(worker(team, {"CLOCK": 3600}))
        assert finished(team, begin(team, write_gated_sample(tmp_path / "later"))) == undisturbed()
        (queued,) = operations(team).queue
        assert [name.rpartition(":")[2] for name in queued.running] == [str(first.pid)]
        # Then the first is stopped, and the second takes over in mid-scan.
        first.send_signal(signal.SIGTERM)
        gate.open()
        assert (first.wait(SECONDS), command.wait(SECONDS)) == (0, 0)
        assert [each.name.rpartition(":")[2] for each in connected_workers(team)] == [
            str(second.pid)
        ]
        assert pixsift(env, "worker", "--check").returncode == 0
        log = [json.loads(line) for line in second.output().splitlines()]
        assert {"list", "measure", "publish"} <= {entry.get("kind") for entry in log}
        assert "error" not in {entry["level"] for entry in log}
        wait_for(lambda: redis.messages() == 0)
        assert redis.PASSWORD not in first.output() + second.output()
        if sys.platform == "linux":
            loaded = [each.path for each in psutil.Process(second.pid).memory_maps()]
            assert not any("onnxruntime" in path for path in loaded)
    assert (tmp_path / "o" / "issues_summary.csv").read_bytes() == undisturbed()


def test_killed_workers_and_an_emptied_redis_lose_nothing(team, folder, tmp_path, redis, gate):
    with worker(team, gate.fault) as first:
        dataset_id = begin(team, folder)
        os.kill(gate.held()[0], signal.SIGKILL)
        gate.held(2)
        children = children_of(first)
        first.kill()
        wait_for(lambda: have_ended(children))
    with worker(team, gate.fault, processes=2):
        gate.held(3)
        redis.stop()
        redis.start()
        gate.open()
        assert finished(team, dataset_id) == undisturbed()
        redis.stop()
        assert finished(team, begin(team, write_gated_sample(tmp_path / "later"))) == undisturbed()


def test_a_stopped_worker_first_finishes_a_job_that_it_found_by_polling(team, folder, gate, redis):
    redis.stop()
    with worker(team, gate.fault | {"SPAWN": 1}) as process:
        dataset_id = begin(team, folder)
        gate.held()
        before = latest_scan(team, dataset_id).done
        process.send_signal(signal.SIGTERM)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(4)
        gate.open()
        assert process.wait(SECONDS) == 0
    assert latest_scan(team, dataset_id).done > before


def test_a_file_that_hangs_a_celery_worker_is_alone_unreadable(team, folder, tmp_path):
    (folder / "hangs.jpg").write_bytes(b"SLEEP")
    with worker(team, {"DECODER": tmp_path}, decode_seconds=1):
        found = rows(finished(team, begin(team, folder)))
    assert "hung" in found.pop("hangs.jpg")["error"]
    assert found == rows(undisturbed())


def test_a_restart_of_postgres_loses_no_job_and_no_tag(team, folder, tmp_path, postgres, gate):
    port, env = free_port(), environment_of(team.settings)
    with (
        Tagger(team, port, tmp_path) as tagger,
        server(team, port) as web,
        worker(team, gate.fault) as celery,
        started(env, "scan", folder, "--output-dir", tmp_path / "out") as command,
    ):
        gate.held()
        tagger.goes_on()
        postgres.stop()
        try:
            gate.open()
            wait_for(lambda: "Cannot use the database" in celery.output())
            wait_for(lambda: "Waiting for the database" in command.output())
        finally:
            postgres.start()
        assert command.wait(SECONDS) == 0
        tagger.goes_on()
        assert children_of(web) == []
        assert TOKEN not in web.output()
    assert tagger.lost() == set()
    assert (tmp_path / "out" / "issues_summary.csv").read_bytes() == undisturbed()


def test_a_worker_that_cannot_see_the_folder_leaves_it_to_one_that_can(
    team, folder, tmp_path, gate
):
    with worker(team, gate.fault):
        # The one that can see is kept busy, so the blind one gets the first job.
        begin(team, write_gated_sample(tmp_path / "other"))
        gate.held()
        dataset_id = begin(team, folder)
        with worker(team, {"HIDDEN": folder}):
            (reason,) = wait_for(lambda: operations(team).queue[0].refusals).values()
            assert f"{folder} does not exist" in reason
            gate.open()
            assert finished(team, dataset_id) == undisturbed()


def test_a_scan_that_no_worker_can_see_fails_clearly_and_removes_nothing(team, folder):
    before = summary_csv(team, scan(team, folder, embeddings=False).dataset_id)
    with worker(team, {"HIDDEN": folder}):
        done = pixsift(environment_of(team.settings), "scan", folder)
    assert f"{folder} does not exist" in one_line(done)
    assert summary_csv(team, 1) == before


def test_a_killed_server_resumes_its_scan_and_has_every_tag(workspace, folder, tmp_path, gate):
    port = free_port()
    with Tagger(workspace, port, tmp_path) as tagger, api_at(port) as api:
        with server(workspace, port, gate.fault, cwd=tmp_path) as web:
            dataset_id = api.post("/datasets", json={"path": str(folder)}).json()["id"]
            gate.held()
            tagger.goes_on()
            workers = children_of(web)
            web.kill()
            wait_for(lambda: have_ended(workers))
        gate.open()
        with server(workspace, port):
            assert finished(workspace, dataset_id) == undisturbed()
            tagger.goes_on()
    assert tagger.lost() == set()


def test_a_command_scans_beside_a_server_on_sqlite(folder, tmp_path, embedded):
    port = free_port()
    with (
        open_workspace(embedded) as workspace,
        Tagger(workspace, port, tmp_path) as tagger,
        server(workspace, port) as web,
    ):
        tagger.goes_on()
        done = pixsift(environment_of(embedded), "scan", folder, "--output-dir", tmp_path / "out")
        tagger.goes_on()
        assert (complaints(done), web.output(), tagger.lost()) == ([], "", set())
    assert (tmp_path / "out" / "issues_summary.csv").read_bytes() == undisturbed()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux to limit a running process")
def test_a_servers_scan_waits_on_a_full_disk_and_goes_on_by_itself(folder, gate, embedded):
    port = free_port()

    def limit_files(processes, size):
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with open_workspace(embedded) as workspace:
        dataset_id = begin(workspace, folder)
        with server(workspace, port, gate.fault) as web, api_at(port) as api:
            gate.held()
            processes = [psutil.Process(web.pid), *children_of(web)]
            limit_files(processes, 20_000)
            gate.open()
            wait_for(lambda: "Its disk is full" in web.output())
            refused = api.patch(f"/datasets/{dataset_id}", json={"name": "new"})
            assert "Its disk is full" in refused.json()["detail"]
            limit_files(processes, resource.RLIM_INFINITY)
            assert finished(workspace, dataset_id) == undisturbed()


# Only root could give Postgres a small disk of its own, so a trigger raises its error.
FILL_POSTGRES = """
CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
CREATE TRIGGER no_room BEFORE INSERT ON blocks EXECUTE FUNCTION full_disk()
"""


def test_a_scan_on_a_full_postgres_says_so_and_goes_on_by_itself(team, folder):
    with team.database.write() as connection:
        connection.exec_driver_sql(FILL_POSTGRES)
    with worker(team):
        dataset_id = begin(team, folder)
        wait_for(lambda: "Its disk is full" in latest_scan(team, dataset_id).progress)
        with team.database.write() as connection:
            connection.exec_driver_sql("DROP TRIGGER no_room ON blocks")
        assert finished(team, dataset_id) == undisturbed()
