import pytest
from fastapi.testclient import TestClient

from pixsift.cli import parser
from pixsift.errors import PixsiftError
from pixsift.services.uploads import begin_upload
from servers import environment


@pytest.fixture
def user(workspace, monkeypatch, capsys):
    """Runs `pixsift user` on a workspace of its own, as another process would."""
    store = workspace.settings
    env = environment(store.home, database_url=store.database_url, public_url="https://team.test")
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("pixsift.workspace.people.REMEMBERED_SECONDS", 0)

    def run(words):
        options = parser().parse_args(["user", *words.split()])
        assert options.run(options) == 0
        return capsys.readouterr().out.strip()

    begin_upload(workspace, "shared")
    return run


def test_links_from_the_command_let_people_in(client, user):
    for words, name in [
        ("add first --dataset 1 --role viewer", ""),
        ("invite --dataset 1", "second"),
    ]:
        start, _, code = user(words).partition("?invite=")
        assert start == "https://team.test/join"
        browser = TestClient(client.app, "http://localhost")
        browser.post("/api/v1/joins", json={"invite": code, "name": name, "password": "x" * 10})
        assert browser.get("/api/v1/datasets/1").status_code == 200
    assert [" ".join(line.split()) for line in user("list").splitlines()] == [
        "first viewer of dataset 1",
        "owner administrator",
        "second reviewer of dataset 1",
        "Dataset 1 is shared",
    ]


def test_roles_and_tokens_from_the_command_hold_in_a_running_server(client, user):
    def status():
        return client.get("/api/v1/datasets/1/members", headers=bearer).status_code

    user("add first")
    bearer = {"Authorization": f"Bearer {user('token first')}"}
    for words, expected in [
        ("grant first --dataset 1", 403),
        ("grant first --admin", 200),
        ("deny first --admin", 403),
        ("deny first --dataset 1", 404),
        (f"revoke first --token {user('tokens first').split()[0]}", 401),
    ]:
        user(words)
        assert status() == expected, words
    user("remove first")
    assert "first" not in user("list")


def test_a_mistake_is_named_and_changes_nothing(user):
    for words, complaint in {
        "invite": "takes `--dataset`",
        "add first --role owner": "takes `NAME`",
        "add first --dataset 9": "no dataset 9",
        "add <first>": "letters or digits",
        "add Owner": "already",
        "reset nobody": "no user nobody",
        "remove owner": "first owner",
    }.items():
        with pytest.raises(PixsiftError, match=complaint):
            user(words)
    assert len(user("list").splitlines()) == 2
