"""Who is asking: a program sends the token, and a browser trades it for a cookie."""

import hashlib
import hmac

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from pixsift.db.tables import OWNER_ID
from pixsift.web.site import Site

COOKIE_SECONDS = 30 * 24 * 3600


def user_of(request: Request, site: Site) -> int | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return OWNER_ID if _same(bearer.strip(), site.token) else None
    name, value = _cookie(site)
    return OWNER_ID if _same(request.cookies.get(name, ""), value) else None


def trade_link_for_cookie(request: Request, site: Site) -> Response | None:
    """Follow a link that carries the token, and leave the token out of the address bar."""
    if request.method != "GET" or not _same(request.query_params.get("token", ""), site.token):
        return None
    rest = request.url.remove_query_params("token")
    response = RedirectResponse(f"/{rest.path.lstrip('/')}{rest.query and '?'}{rest.query}", 303)
    response.set_cookie(*_cookie(site), COOKIE_SECONDS, httponly=True, samesite="lax")
    return response


def _cookie(site: Site) -> tuple[str, str]:
    """Cookies ignore ports, so two servers behind one tunnel host need names of their own."""
    digest = hmac.new(site.token.encode(), b"cookie", hashlib.sha256).hexdigest()
    return f"pixsift-{digest[:8]}", digest[8:]


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
