"""A browser's sign-in stays with its port, and lasts. In Chromium and in Firefox."""

import base64
import itertools
import json
import re
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from urllib.parse import urlsplit

import httpx
import pytest
from playwright.sync_api import Error, expect
from selenium.common import WebDriverException

from browsers import chromium_path, server_without_workers
from firefox import running_firefox, take_download
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from proxies import NAME, Neighbour, Proxy, Relay, listening
from sample_sets import write_sample
from stores import scan, wait_for

PASSWORD = "a long enough password"
GALLERY, API = "/datasets/1/gallery?folder=bad", "/api/v1/datasets/1"
PRIVATE = [GALLERY, "/api/v1/me", f"{API}/images/1/thumbnail", f"{API}/zip"]
SEES_IMAGES = "document.querySelector('.tile img')?.naturalWidth"
TO_LOOPBACK = [f"--host-resolver-rules=MAP {NAME} 127.0.0.1", "--no-proxy-server"]


class Visitor:
    def until(self, script):
        def holds():
            with suppress(Error, WebDriverException):  # Between two pages.
                return self.run(f"Boolean({script})")

        try:
            wait_for(holds, 60)
        except AssertionError:
            pytest.fail(f"Never {script}: {self.run('[location.href, document.body.innerText]')}")

    def follow(self, url, **attributes):
        self.run(f"""document.body.appendChild(Object.assign(document.createElement("a"),
            {json.dumps(attributes | {"href": url})})).click()""")

    def submit(self, form, **fields):
        self.until(f"document.readyState == 'complete' && document.querySelector('{form}')")
        self.run(f"""((form) => {{
            for (const [name, value] of Object.entries({json.dumps(fields)}))
                form.elements[name].value = value;
            form.requestSubmit();
        }})(document.querySelector('{form}'))""")


class Chromium(Visitor):
    @contextmanager
    def started(self, browser, folder, **options):
        options |= {"executable_path": chromium_path(), "ignore_https_errors": True}
        launch = browser.browser_type.launch_persistent_context
        with launch(folder / "profile", args=TO_LOOPBACK, **options) as self.context:
            self.new_tab()
            yield self

    def new_tab(self):
        self.page = self.context.new_page()

    def go(self, url):
        self.page.goto(url)

    def run(self, script):
        return self.page.evaluate(script)

    def download(self, url, **attributes):
        with self.page.expect_download() as download:
            self.follow(url, **attributes)
        return download.value.path().read_bytes()


class Firefox(Visitor):
    @contextmanager
    def started(self, _, folder):
        self.downloads = folder / "downloads"
        with running_firefox(folder) as self.driver:
            yield self

    def new_tab(self):
        self.driver.switch_to.new_window("tab")

    def go(self, url):
        self.driver.get(url)

    def run(self, script):
        return self.driver.execute_script(f"return {script}")

    def download(self, url, **attributes):
        self.follow(url, **attributes)
        return take_download(self.downloads)


@pytest.fixture(params=[Chromium, Firefox])
def start(request, browser, tmp_path):
    """Each call starts the same browser, with what it stored the last time."""
    return lambda: request.param().started(browser, tmp_path)


@contextmanager
def serving(folder, **settings):
    with (
        open_workspace(Settings(folder / "home", **settings)) as workspace,
        server_without_workers(workspace, folder) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as direct,
    ):
        scan(workspace, write_sample(folder / "sample"), embeddings=False)

        def rest(method, path, **body):
            headers = {"Authorization": f"Bearer {server.token}"}
            return direct.request(method, path, headers=headers, json=body).raise_for_status()

        port = urlsplit(server.url).port
        yield SimpleNamespace(**vars(server), port=port, direct=direct, rest=rest)


def expect_at_home(visitor):
    visitor.until(SEES_IMAGES)
    assert visitor.run("location.pathname + location.search") == GALLERY


def expect_nothing_for_a_neighbour(visitor, server, certificate=None):
    """Each word that it was sent, or can read in the browser, is tried in every way."""
    with listening(Neighbour, certificate, seen=[]) as neighbour:
        visitor.follow(f"{neighbour.url}/datasets/1")
        visitor.until("document.body.innerText == 'Next door'")
        stored = visitor.run("JSON.stringify([localStorage, sessionStorage, document.cookie])")
    made_up = {"Host": "127.0.0.1", "Origin": server.url, "Sec-Fetch-Site": "same-origin"}
    attempts = [headers | made_up for headers in neighbour.seen]
    for word in set(re.findall(r"[\w+/-]{24,}=*", f"{neighbour.seen} {stored}")):
        basic = base64.b64encode(f"_pixsift:{word}".encode()).decode()
        ways = (f"Bearer {word}", f"Basic {word}", f"Basic {basic}")
        attempts += [attempts[0] | {"Authorization": way, "Pixsift-Session": word} for way in ways]
        assert server.direct.get("/api/v1/me", params={"token": word}).status_code == 401
    for headers, path in itertools.product(attempts, PRIVATE):
        assert server.direct.get(path, headers=headers).status_code == 401, (path, headers)
    assert not [headers for headers in neighbour.seen if "Authorization" in headers]


def test_another_port_gets_nothing_while_links_tabs_downloads_and_restarts_work(start, tmp_path):
    with serving(tmp_path) as server, listening(Relay, upstream=server.port) as tunnel:
        manifest = server.rest("GET", f"{API}/manifest").content
        with start() as visitor:
            visitor.go(f"{server.url}{GALLERY}&token={server.token}")
            expect_at_home(visitor)
            assert visitor.download(f"{API}/manifest", download="") == manifest
            assert visitor.download(f"{API}/zip").startswith(b"PK")
            expect_nothing_for_a_neighbour(visitor, server)
            visitor.follow(server.url + GALLERY)
            expect_at_home(visitor)
            visitor.new_tab()
            visitor.go(f"{tunnel.url}{GALLERY}&token={server.token}")
            expect_at_home(visitor)
        with start() as visitor:
            for url in (server.url, tunnel.url):
                visitor.go(url + GALLERY)
                expect_at_home(visitor)


def test_a_team_signs_in_and_out_behind_an_https_proxy(start, certificate, tmp_path):
    with (
        listening(Proxy, certificate) as proxy,
        serving(tmp_path, public_url=proxy.url) as server,
        start() as visitor,
    ):
        proxy.upstream = server.port
        visitor.go(server.rest("POST", f"{API}/invites", role="viewer").json()["link"])
        visitor.submit("form", name="guest", password=PASSWORD)
        visitor.until("location.pathname.endsWith('/queues')")
        visitor.go(f"{proxy.url}/account")
        visitor.submit("form[data-reset]", current="a wrong one", password=PASSWORD * 2)
        visitor.until("document.body.innerText.includes('do not go together')")
        visitor.submit("form[data-reset]", current=PASSWORD, password=PASSWORD * 2)
        visitor.until("document.body.innerText.includes('Saved the password')")
        visitor.go(proxy.url + GALLERY)
        expect_at_home(visitor)

        visitor.go(f"{proxy.url}/account")
        visitor.run("document.querySelector('[hx-delete]').click()")
        visitor.until("document.title.startsWith('Sign in')")
        visitor.go(proxy.url + GALLERY)
        visitor.submit("#by-password", name="guest", password=PASSWORD * 2)
        expect_at_home(visitor)
        assert visitor.download(f"{API}/manifest").startswith(b"path")
        expect_nothing_for_a_neighbour(visitor, server, certificate)


def test_credentials_that_another_port_plants_earn_the_browser_no_cookie(start, tmp_path):
    with serving(tmp_path) as server, listening(Neighbour, seen=[]) as other, start() as visitor:
        link = f"{server.url}{GALLERY}&token={server.token}"
        visitor.go(link)
        expect_at_home(visitor)
        visitor.go(other.url)
        visitor.run(f"""new Promise((done) => {{
            const request = Object.assign(new XMLHttpRequest(), {{withCredentials: true}});
            request.open("GET", "{server.url}/sign-in", true, "a", "proxy");
            request.onloadend = () => done();
            request.send();
        }})""")
        visitor.go(link)
        expect_at_home(visitor)
        visitor.go(other.url)
        assert not [headers for headers in other.seen if "Cookie" in headers]


def test_a_proxy_may_have_a_login_of_its_own(browser, certificate, tmp_path):
    login = f"Basic {base64.b64encode(b'team:door').decode()}"
    with (
        listening(Proxy, certificate, login=login) as proxy,
        serving(tmp_path, public_url=proxy.url) as server,
        Chromium().started(
            browser, tmp_path, http_credentials={"username": "team", "password": "door"}
        ) as visitor,
    ):
        proxy.upstream = server.port
        visitor.go(f"{proxy.url}{GALLERY}&token={server.token}")
        expect_at_home(visitor)
        expect_nothing_for_a_neighbour(visitor, server, certificate)


@pytest.mark.parametrize("by_cookie", [False, True])
def test_a_proxy_that_drops_the_credentials_needs_the_setting(browser, tmp_path, by_cookie):
    with (
        listening(Proxy, drop=["Authorization"]) as proxy,
        serving(tmp_path, public_url=proxy.url, cookie_sign_in=by_cookie) as server,
        browser.new_page() as page,
    ):
        proxy.upstream = server.port
        page.goto(f"{proxy.url}{GALLERY}&token={server.token}")
        words = "3 images" if by_cookie else "can set PIXSIFT_COOKIE_SIGN_IN"
        expect(page.locator("#main")).to_contain_text(words)
        assert server.token not in page.url


def test_the_link_opened_after_each_restart_leaves_one_session(browser, tmp_path):
    with serving(tmp_path) as server:
        for _ in range(2):
            with Chromium().started(browser, tmp_path) as visitor:
                visitor.go(f"{server.url}{GALLERY}&token={server.token}")
                expect_at_home(visitor)
        listed = server.rest("GET", "/api/v1/me/tokens").json()["items"]
        assert [each["kind"] for each in listed] == ["server", "session"]
