"""What every request passes before a route, or its body, is looked at."""

import ipaddress
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pixsift.web.headers import SECURITY_HEADERS
from pixsift.web.problems import problem_response
from pixsift.web.sign_in import trade_link_for_cookie, user_of
from pixsift.web.site import Site

SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_secured(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = self._answer(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_secured)

    def _answer(self, request: Request) -> Response | None:
        """None lets the request through."""
        if not self._is_our_host(request.headers.get("host", "")):
            detail = "This server does not answer to that host name. Use the link that it printed."
            return problem_response(request, 400, detail)
        if request.method not in SAFE_METHODS and _is_from_another_site(request):
            return problem_response(request, 403, "A request from another site is refused.")
        if request.scope["path"] == "/healthz" or request.scope["path"].startswith("/static/"):
            return None
        if signed_in := trade_link_for_cookie(request, self._site):
            return signed_in
        request.state.user_id = user_of(request, self._site)
        if request.state.user_id is None:
            detail = "Open the link that `pixsift serve` printed, or send its token as a Bearer."
            return problem_response(request, 401, detail, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_our_host(self, host: str) -> bool:
        """Any port, since a tunnel changes it. A strange name means DNS rebinding."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name == "localhost" or name in self._site.hosts:
                return True
            return ipaddress.ip_address(name).is_loopback or bool(self._site.hosts)
        except ValueError:
            return False


def _is_from_another_site(request: Request) -> bool:
    """Another port of this host is another site: it may be another user's."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers["host"]
