from fastapi.testclient import TestClient
from sqlalchemy import text

from pixsift.db import workers
from stores import run_jobs


def test_the_page_and_the_route_show_workers_queue_and_failures(client, workspace, tmp_path):
    (tmp_path / "set").mkdir()
    client.post("/api/v1/datasets", json={"path": str(tmp_path / "set"), "name": "<Waiting>"})
    found = client.get("/api/v1/operations").json()
    assert [(each["dataset_name"], each["waiting"]) for each in found["queue"]] == [
        ("<Waiting>", 1)
    ]
    page = client.get("/workers").text
    assert "No worker is connected" in found["warning"]
    assert all(words in page for words in ("No worker is connected", "&lt;Waiting&gt;", "1 job"))

    assert "No worker is connected" in client.get("/datasets/1").text

    (tmp_path / "set").rmdir()
    run_jobs(workspace)
    with workspace.database.write() as connection:
        workers.beat(connection, workers.Worker("host:7", "celery", 2))
    found, page = client.get("/api/v1/operations").json(), client.get("/workers").text
    assert (found["warning"], found["queue"], len(found["failures"])) == (None, [], 1)
    assert all(words in page for words in ("host:7", "2 processes", str(tmp_path / "set")))
    assert "No worker is connected" not in page


def test_anyone_is_told_whether_the_server_is_ready(client, workspace):
    stranger = TestClient(client.app, "http://localhost")
    assert stranger.get("/readyz").json() == {"status": "ready"}
    with workspace.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    answer = stranger.get("/readyz")
    assert (answer.status_code, stranger.get("/healthz").status_code) == (503, 200)
    assert "schema" in answer.json()["detail"]
