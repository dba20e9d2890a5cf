import re

import pytest
from fastapi.testclient import TestClient

from pixsift.accounts.tokens import open_session
from pixsift.db.database import Database, OutageError
from pixsift.db.tables import OWNER_ID
from pixsift.services.roots import DataRoots
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from servers import TOKEN, signed_in

DATASETS, UPLOADS = "/api/v1/datasets", "/api/v1/uploads"
MIB = 2**20


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    settings = Settings(folder / "home", data_roots=(folder,))
    with open_workspace(settings) as workspace:
        client = signed_in(workspace, DataRoots.of(settings), raise_server_exceptions=False)
        client.app.add_api_route("/broken", lambda: 1 / 0)
        yield client


@pytest.fixture
def stranger(owner):
    return TestClient(owner.app, "http://localhost", follow_redirects=False)


@pytest.mark.parametrize(
    "given", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"Bearer \xe9"]
)
def test_a_wrong_token_is_refused(stranger, given):
    assert stranger.get(DATASETS, headers={"Authorization": given}).status_code == 401


def test_the_link_gives_a_program_a_cookie_and_leaves_the_token_behind(stranger):
    assert stranger.get(f"{DATASETS}?token=wrong").status_code == 401
    answer = stranger.get(f"{DATASETS}?a=1&token={TOKEN}")
    assert (answer.status_code, answer.headers["location"]) == (303, f"{DATASETS}?a=1")
    assert "HttpOnly" in answer.headers["set-cookie"]
    assert TOKEN not in answer.headers["set-cookie"]
    assert stranger.get(DATASETS).status_code == 200


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9999", 200),
        ("127.0.0.1:1", 200),
        ("[::1]:8000", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("192.0.2.1", 400),
        ("[", 400),
    ],
)
def test_only_a_loopback_host_is_answered_on_any_port(owner, host, status):
    assert owner.get(DATASETS, headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 201),
        ({"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}, 201),
        ({"Origin": "http://localhost:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_another_site_can_change_nothing(owner, headers, status):
    assert owner.post(UPLOADS, json={"name": "new"}, headers=headers).status_code == status


@pytest.mark.parametrize(
    ("method", "address", "options", "status", "words"),
    [
        ("GET", DATASETS, {"headers": {"Host": "other.example"}}, 400, "host name"),
        ("GET", DATASETS, {"headers": {"Authorization": ""}}, 401, "token"),
        ("GET", f"{DATASETS}/999", {}, 404, "no dataset 999"),
        (
            "GET",
            f"{DATASETS}/{2**70}",
            {"headers": {"Accept": "text/html, */*"}},
            404,
            "no dataset",
        ),
        ("GET", "/api/v1/nothing", {}, 404, "Not Found"),
        ("GET", "/static/nothing", {}, 404, "Not Found"),
        ("PUT", DATASETS, {}, 405, "Not Allowed"),
        ("POST", UPLOADS, {"content": b" " * (16 * MIB + 1)}, 413, "16 MiB"),
        ("POST", UPLOADS, {"content": [b" " * MIB] * 17}, 413, "16 MiB"),
        ("POST", UPLOADS, {"json": {"nmae": "x"}}, 422, "nmae"),
        ("POST", UPLOADS, {"data": {"name": "x"}}, 422, "Content-Type: application/json"),
        ("GET", "/broken", {}, 500, "its own"),
    ],
)
def test_every_error_is_a_problem_under_the_policy(owner, method, address, options, status, words):
    answer = owner.request(method, address, **options)
    assert answer.headers["content-type"] == "application/problem+json"
    assert set(answer.json()) == {"type", "title", "status", "detail"}
    assert answer.status_code == answer.json()["status"] == status
    assert words in answer.json()["detail"]
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_a_browser_gets_an_error_as_a_page(stranger):
    answer = stranger.get("/", headers={"Accept": "text/html"})
    assert (answer.status_code, answer.headers["content-type"][:9]) == (401, "text/html")


def test_an_upload_may_be_larger_than_any_other_body(owner):
    dataset = owner.post(UPLOADS, json={"name": "large"}).json()
    files = {"files": ("large.png", bytes(17 * MIB))}
    assert owner.post(f"{DATASETS}/{dataset['id']}/files", files=files).status_code == 204


def test_the_api_pages_load_only_this_servers_own_files(owner):
    page = owner.get("/api/v1/docs")
    assert not re.search(r"unsafe|\*|http", page.headers["content-security-policy"])
    links = re.findall(r'(?:src|href)="((?!data:).*?)"', page.text)
    assert links
    assert all(link.startswith("/static/") for link in links)
    assert {owner.get(link).status_code for link in links} == {200}


def test_a_load_balancer_may_probe_under_any_host_name(stranger):
    for probe in ("/healthz", "/readyz"):
        assert stranger.get(probe, headers={"Host": "other.example"}).status_code == 200


def test_a_redirect_names_no_host_since_a_proxy_may_have_another(owner):
    answer = owner.get(f"{DATASETS}/?a=1", follow_redirects=False)
    assert answer.headers["location"] == f"{DATASETS}?a=1"


def test_an_outage_asks_for_a_retry_and_tells_only_the_log_where(stranger, monkeypatch, caplog):
    def unreachable(_database):
        raise OutageError("Cannot use the database db-host/pixsift.")

    monkeypatch.setattr(Database, "read", unreachable)
    answer = stranger.get(DATASETS, headers={"Authorization": "Bearer unknown"})
    assert (answer.status_code, "retry-after" in answer.headers) == (503, True)
    assert ("db-host" in answer.text, "db-host" in caplog.text) == (False, True)


def test_a_browser_keeps_only_the_scripts_whose_address_holds_their_version(owner):
    script = re.search(r'src="(\S+/theme.js)"', owner.get("/").text)[1]
    assert "immutable" in owner.get(script).headers["cache-control"]
    assert "no-cache" in owner.get("/static/js/theme.js").headers["cache-control"]


def test_a_browser_gets_no_cookie_and_its_secret_is_no_token(stranger):
    page = stranger.get(f"/?token={TOKEN}", headers={"Accept": "text/html"})
    assert "set-cookie" not in page.headers and page.headers["cache-control"] == "no-store"
    secret = re.search(r'data-secret="(.*?)"', page.text)[1]
    assert stranger.get(DATASETS, auth=("_pixsift", secret)).status_code == 200
    assert stranger.get(DATASETS, auth=("_pixsift", TOKEN)).status_code == 401
    assert stranger.get(DATASETS, headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_a_cookie_from_before_the_upgrade_opens_nothing(owner, stranger):
    (name,) = stranger.get(f"/?token={TOKEN}").cookies
    stranger.cookies.clear()
    open_session(owner.app.state.site.workspace, "old", OWNER_ID, None)
    for headers in ({"Cookie": f"{name}=old"}, {"Authorization": "Bearer old"}):
        assert stranger.get(DATASETS, headers=headers).status_code == 401
    assert stranger.get(DATASETS, auth=("_pixsift", "old")).status_code == 401


def test_only_a_script_of_this_origin_is_asked_for_credentials(stranger):
    def scheme(address, **headers):
        return stranger.get(address, headers=headers).headers.get("www-authenticate", "")[:6]

    assert scheme("/sign-in", **{"Pixsift-Session": "any"}) == "Basic "
    assert (scheme("/sign-in"), scheme("/")) == ("", "Bearer")
