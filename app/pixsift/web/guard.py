"""What every request passes before a route, or its body, is looked at."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pixsift.accounts.users import NotSignedInError, has_passwords
from pixsift.errors import PixsiftError
from pixsift.web.access import is_open, require_access
from pixsift.web.headers import SECURITY_HEADERS
from pixsift.web.problems import answer_error, problem_response, too_large_response
from pixsift.web.sign_in import person_of, trade_link_for_session
from pixsift.web.site import Site

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
# Under any host name, since a load balancer asks for them by the machine's own address.
PROBES = ("/healthz", "/readyz")
_REMEDY = "Use the link that it printed, or behind a proxy set PIXSIFT_PUBLIC_URL."

# A million image ids in JSON. Uploads have a limit of their own.
MAX_BODY_BYTES = 16 * 2**20


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
                # Starlette's redirects name a host and a scheme, which are wrong behind a proxy.
                if (place := urlsplit(headers.get("location", ""))).netloc:
                    headers["location"] = place._replace(scheme="", netloc="").geturl()
            await send(message)

        answer = await self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_secured)

    async def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        request.state.person, path = None, request.scope["path"]
        if path in PROBES:
            return None
        if not self._is_our_host(request.headers.get("host", "")):
            detail = f"This server does not answer to that host name. {_REMEDY}"
            return problem_response(request, 400, detail)
        if request.method not in SAFE_METHODS and self._is_from_another_site(request):
            return problem_response(
                request, 403, f"A request from another site is refused. {_REMEDY}"
            )
        if path.startswith("/static/"):
            return None
        try:
            if signed_in := await trade_link_for_session(request, self._site):
                return signed_in
            await self._admit(request)
        except PixsiftError as error:
            return answer_error(request, error)
        return None

    async def _admit(self, request: Request) -> None:
        request.state.person = await person_of(request, self._site)
        if request.state.person:
            require_access(request.state.person, request.method, request.scope["path"])
        elif not is_open(request.method, request.scope["path"]):
            if "text/html" in request.headers.get("accept", ""):
                request.state.has_passwords = await run_in_threadpool(
                    has_passwords, self._site.workspace
                )
            raise NotSignedInError(
                "Sign in, open the link that `pixsift serve` printed, or send a token as a Bearer."
            )

    def _is_our_host(self, host: str) -> bool:
        """Any port, since a tunnel changes it. A strange name means DNS rebinding."""
        name, public = _name_in(host), self._site.public_url
        if _is_loopback(name):
            return True
        if public:
            return name == urlsplit(public).hostname
        return name in self._site.hosts or bool(self._site.hosts and _address(name))

    def _is_from_another_site(self, request: Request) -> bool:
        """Another port of this host is another site: it may be another user's."""
        if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
            return True
        origin, host = request.headers.get("origin"), request.headers["host"]
        if origin is None or origin == self._site.public_url:
            return False
        if self._site.public_url and not _is_loopback(_name_in(host)):
            return True
        return origin.partition("://")[2] != host


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


class BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._app = RequestBodyLimitMiddleware(app, MAX_BODY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refused = False

        async def send_as_problem(message: Message) -> None:
            nonlocal refused
            if message.get("status") == 413 and _is_plain_text(message):
                refused = True
                await too_large_response(Request(scope))(scope, receive, send)
            elif not refused:
                await send(message)

        await self._app(scope, receive, send_as_problem)


def _is_plain_text(start: Message) -> bool:
    """Starlette's own refusal is."""
    return any(value.startswith(b"text/plain") for _, value in start["headers"])
