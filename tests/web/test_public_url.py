"""The real command behind a proxy that ends TLS, all on loopback."""

import ssl

import httpx
import pytest

from pixsift.errors import InvalidInputError
from pixsift.settings import Settings
from proxies import NAME, Relay, listening
from servers import running_server
from stores import free_port


class ToLoopback(httpx.HTTPTransport):
    """Stands in for DNS. The header Host, and the name that TLS verifies, stay the public ones."""

    def handle_request(self, request):
        url, more = request.url.copy_with(host="127.0.0.1"), {"sni_hostname": NAME}
        moved = httpx.Request(
            request.method, url, headers=request.headers, content=request.read(), extensions=more
        )
        return super().handle_request(moved)


@pytest.fixture
def proxy(certificate):
    with listening(Relay, certificate, upstream=free_port()) as server:
        yield server


def test_a_team_works_through_a_tls_proxy(proxy, certificate, tmp_path):
    public = proxy.url

    def program():
        transport = ToLoopback(verify=ssl.create_default_context(cafile=certificate))
        return httpx.Client(base_url=public, transport=transport, timeout=60, trust_env=False)

    arguments = ("--port", proxy.upstream, "--workers", 1)
    with (
        running_server(tmp_path / "home", *arguments, public_url=f"{public}/") as server,
        program() as owner,
        program() as guest,
    ):
        assert server.url == public
        cookie = owner.get(server.link).headers["set-cookie"]
        assert cookie.startswith("__Host-")
        assert {"Secure", "HttpOnly"} <= set(cookie.split("; "))
        url = f"/api/v1/datasets/{owner.post('/api/v1/uploads', json={'name': 'a'}).json()['id']}"
        link = owner.post(f"{url}/invites", json={"role": "viewer"}).json()["link"]
        assert link.startswith(f"{public}/join?invite=")
        assert guest.get(link).status_code == 200
        body = {"invite": link.rpartition("=")[2], "name": "guest", "password": "x" * 10}
        assert "; Secure" in guest.post("/api/v1/joins", json=body).headers["set-cookie"]
        assert guest.get(url).json()["name"] == "a"

        for headers, status in [
            ({"Origin": public}, 200),
            ({"Origin": public.replace("https", "http")}, 403),
            ({"Origin": f"https://{NAME}"}, 403),
            ({"Host": "other.test"}, 400),
            ({"Host": "192.0.2.1"}, 400),
            # As a proxy sends it that does not pass the name on.
            ({"Host": f"127.0.0.1:{proxy.upstream}", "Origin": public}, 200),
        ]:
            assert owner.patch(url, json={"name": "b"}, headers=headers).status_code == status
        direct = httpx.get(f"http://127.0.0.1:{proxy.upstream}/readyz", timeout=60, trust_env=False)
        assert direct.status_code == 200


def test_the_public_url_is_read_as_a_browser_writes_an_origin():
    read = Settings.from_environment({"PIXSIFT_PUBLIC_URL": "HTTPS://Team.Example:443/"})
    assert read.public_url == "https://team.example"


@pytest.mark.parametrize("url", ["team.example", "https://a.example/pixsift", "https://u:p@a.b"])
def test_a_public_url_that_cannot_work_is_refused(url):
    with pytest.raises(InvalidInputError, match="PIXSIFT_PUBLIC_URL"):
        Settings.from_environment({"PIXSIFT_PUBLIC_URL": url})
