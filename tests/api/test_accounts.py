import time

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import event, select

from pixsift.accounts import passwords, users
from pixsift.db.tables import metadata
from pixsift.server import create_app
from pixsift.services.uploads import begin_upload
from pixsift.web.site import Site
from servers import TOKEN

PASSWORD = "a long enough password"
ME = "/api/v1/me"


@pytest.fixture
def url(workspace):
    return f"/api/v1/datasets/{begin_upload(workspace, 'shared').id}"


def browser_at(client):
    return TestClient(client.app, "http://localhost")


def invite(client, url, role="reviewer"):
    return client.post(f"{url}/invites", json={"role": role}).json()["link"].rpartition("=")[2]


def join(client, code, name="first", status=200):
    browser, body = browser_at(client), {"invite": code, "name": name, "password": PASSWORD}
    assert browser.post("/api/v1/joins", json=body).status_code == status
    return browser


def sign_in(browser, password=PASSWORD, name="first"):
    return browser.post("/api/v1/sessions", json={"name": name, "password": password})


def test_an_invite_lets_one_person_in_with_its_role(client, url):
    code = invite(client, url, "viewer")
    assert "invites you as a viewer" in browser_at(client).get(f"/join?invite={code}").text
    join(client, code, "owner", 409)
    assert client.post("/api/v1/joins", json={"invite": code}).status_code == 409
    assert list(join(client, code, " First ").get(ME).json()["roles"].values()) == ["viewer"]
    join(client, code, "second", 404)
    members = client.get(f"{url}/members").json()["items"]
    assert {each["name"]: each["role"] for each in members} == {"first": "viewer", "owner": "owner"}


def test_an_invite_also_works_for_an_account_that_exists(client, url):
    first = join(client, invite(client, url, "viewer"))
    first.post("/api/v1/joins", json={"invite": invite(client, url, "owner")}).raise_for_status()
    assert first.get(f"{url}/members").status_code == 200


def test_an_invite_ends_when_withdrawn_when_old_or_when_its_maker_is_no_owner(
    client, url, monkeypatch
):
    first = join(client, invite(client, url, "owner"))
    withdrawn, old, theirs = invite(client, url), invite(client, url), invite(first, url)
    client.delete(f"{url}/invites/{client.get(f'{url}/invites').json()['items'][0]['id']}")
    client.put(f"{url}/members/{first.get(ME).json()['id']}", json={"role": "viewer"})
    join(client, withdrawn, "second", 404)
    join(client, theirs, "second", 404)
    later = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    join(client, old, "second", 404)


def test_no_secret_is_stored_and_passwords_are_argon2(client, url, workspace):
    first, unused = join(client, invite(client, url)), invite(client, url)
    token = first.post(f"{ME}/tokens", json={"name": "script"}).json()["token"]
    with workspace.database.read() as connection:
        stored = str([connection.execute(select(t)).all() for t in metadata.sorted_tables])
    assert "$argon2id$" in stored
    assert not [s for s in (PASSWORD, TOKEN, token, unused, *first.cookies.values()) if s in stored]


def test_signing_out_ends_the_session_even_for_a_copy_of_the_cookie(client, url):
    first, copied = join(client, invite(client, url)), browser_at(client)
    copied.cookies.update(first.cookies)
    assert copied.get(ME).status_code == 200
    first.delete("/api/v1/sessions")
    assert (first.get(ME).status_code, copied.get(ME).status_code) == (401, 401)
    assert sign_in(first, name="FIRST").status_code == 204
    assert first.get(url).status_code == 200


def test_guessing_is_cut_off_for_a_while(client, url, monkeypatch):
    monkeypatch.setattr(passwords, "FOR_A_NAME", 2)
    monkeypatch.setattr(passwords, "FOR_AN_ADDRESS", 3)
    join(client, invite(client, url))
    browser = browser_at(client)
    assert [sign_in(browser, "wrong").status_code for _ in range(3)] == [401, 401, 429]
    assert 0 < int(sign_in(browser).headers["retry-after"]) <= 300
    assert [sign_in(browser, name=name).status_code for name in ("x", "y")] == [401, 429]
    monkeypatch.setattr(passwords, "WINDOW_SECONDS", 0)
    assert sign_in(browser).status_code == 204


def test_an_account_without_a_password_cannot_be_signed_in_to(client):
    for password in ("", "only takes time"):
        assert sign_in(browser_at(client), password, "owner").status_code == 401


def test_a_new_password_needs_the_old_one_and_signs_other_browsers_out(client, url):
    first, other = join(client, invite(client, url)), browser_at(client)
    sign_in(other)
    for body, status in [
        ({"password": "another long one"}, 401),
        ({"password": "short", "current": PASSWORD}, 422),
        ({"password": "another long one", "current": PASSWORD}, 204),
    ]:
        assert first.put(f"{ME}/password", json=body).status_code == status
    assert (first.get(ME).status_code, other.get(ME).status_code) == (200, 401)
    assert sign_in(other, "another long one").status_code == 204


def test_a_revoked_token_stops_at_once_and_only_its_holder_can_revoke_it(client, url):
    first = join(client, invite(client, url))
    made = first.post(f"{ME}/tokens", json={"name": "script"}).json()
    bearer = {"Authorization": f"Bearer {made['token']}"}
    assert client.delete(f"{ME}/tokens/{made['id']}").status_code == 404
    assert client.get(ME, headers=bearer).json()["name"] == "first"
    first.delete(f"{ME}/tokens/{made['id']}")
    assert client.get(ME, headers=bearer).status_code == 401


def test_a_removed_member_loses_the_dataset_and_a_removed_account_all(client, url, workspace):
    first = join(client, invite(client, url))
    user_id = first.get(ME).json()["id"]
    client.delete(f"{url}/members/{user_id}")
    assert first.get(url).status_code == 404
    assert client.put(f"{url}/members/{user_id}", json={"role": "owner"}).status_code == 404
    users.remove_account(workspace, user_id)
    assert (first.get(ME).status_code, sign_in(first).status_code) == (401, 401)


def test_a_new_server_token_revokes_the_old_one_and_its_browsers(client, workspace):
    browser, roots = browser_at(client), client.app.state.site.roots
    assert browser.get(f"{ME}?token={TOKEN}").json()["name"] == "owner"
    create_app(Site(workspace, roots, TOKEN))
    assert browser.get(ME).status_code == 200
    create_app(Site(workspace, roots, "a-new-token"))
    assert (client.get(ME).status_code, browser.get(ME).status_code) == (401, 401)
    assert client.get(ME, headers={"Authorization": "Bearer a-new-token"}).status_code == 200


def test_a_known_token_costs_no_query(client, workspace, monkeypatch):
    monkeypatch.setattr("pixsift.workspace.people.REMEMBERED_SECONDS", 3600)
    workspace.people.forget()
    client.get(ME)
    asked = []
    with workspace.database.read() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *a: asked.append(a[2]))
    assert client.get(ME).status_code == 200
    assert not [query for query in asked if "credentials" in query]


def test_someone_alone_is_shown_nothing_about_accounts(client, url):
    def mentions():
        door = browser_at(client).get("/", headers={"Accept": "text/html"}).text
        return "/account" in client.get("/").text, "Your password" in door

    assert mentions() == (False, False)
    join(client, invite(client, url))
    assert mentions() == (True, True)
