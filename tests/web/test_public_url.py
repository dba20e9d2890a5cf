"""The real command behind a proxy that ends TLS, all on loopback."""

import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from contextlib import suppress

import httpx
import pytest

from pixsift.errors import InvalidInputError
from pixsift.settings import Settings
from servers import running_server
from stores import free_port

NAME = "pixsift.test"


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", self.server.upstream)) as inner,
        ):
            while True:
                source = select.select([outer, inner], [], [])[0][0]
                if not (data := source.recv(2**16)):
                    return
                (inner if source is outer else outer).sendall(data)


class ToLoopback(httpx.HTTPTransport):
    """Stands in for DNS. The header Host, and the name that TLS verifies, stay the public ones."""

    def handle_request(self, request):
        url, more = request.url.copy_with(host="127.0.0.1"), {"sni_hostname": NAME}
        moved = httpx.Request(
            request.method, url, headers=request.headers, content=request.read(), extensions=more
        )
        return super().handle_request(moved)


@pytest.fixture
def certificate(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl: apt install openssl")
    path = tmp_path / "certificate.pem"
    words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    names = ["-subj", f"/CN={NAME}", "-addext", f"subjectAltName=DNS:{NAME}"]
    subprocess.run([*words.split(), *names, "-keyout", path, "-out", path], check=True)
    return path


@pytest.fixture
def proxy(certificate):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.upstream = True, free_port()
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_a_team_works_through_a_tls_proxy(proxy, certificate, tmp_path):
    public = f"https://{NAME}:{proxy.server_address[1]}"

    def browser():
        transport = ToLoopback(verify=ssl.create_default_context(cafile=certificate))
        headers = {"Origin": public}
        return httpx.Client(base_url=public, transport=transport, headers=headers, trust_env=False)

    arguments = ("--port", proxy.upstream, "--workers", 1)
    with (
        running_server(tmp_path / "home", *arguments, public_url=f"{public}/") as server,
        browser() as owner,
        browser() as guest,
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
            ({"Origin": public.replace("https", "http")}, 403),
            ({"Origin": f"https://{NAME}"}, 403),
            ({"Host": "other.test"}, 400),
            ({"Host": "192.0.2.1"}, 400),
            # As a proxy sends it that does not pass the name on.
            ({"Host": f"127.0.0.1:{proxy.upstream}"}, 200),
        ]:
            assert owner.patch(url, json={"name": "b"}, headers=headers).status_code == status
        direct = httpx.get(f"http://127.0.0.1:{proxy.upstream}/readyz", trust_env=False)
        assert direct.status_code == 200


def test_the_public_url_is_read_as_a_browser_writes_an_origin():
    read = Settings.from_environment({"PIXSIFT_PUBLIC_URL": "HTTPS://Team.Example:443/"})
    assert read.public_url == "https://team.example"


@pytest.mark.parametrize("url", ["team.example", "https://a.example/pixsift", "https://u:p@a.b"])
def test_a_public_url_that_cannot_work_is_refused(url):
    with pytest.raises(InvalidInputError, match="PIXSIFT_PUBLIC_URL"):
        Settings.from_environment({"PIXSIFT_PUBLIC_URL": url})
