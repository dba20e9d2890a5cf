"""Who is asking: a program sends a token, and a browser the cookie of its session."""

import hashlib
import os
import socket

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from pixsift.services.people import Person
from pixsift.services.tokens import SESSION_SECONDS, open_session
from pixsift.web.site import Site


async def person_of(request: Request, site: Site) -> Person | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return await _holder(site, bearer.strip())
    return await _holder(site, request.cookies.get(_cookie_name(site), ""))


async def trade_link_for_cookie(request: Request, site: Site) -> Response | None:
    """Follow a link that carries a token, and leave the token out of the address bar."""
    token = request.query_params.get("token", "") if request.method == "GET" else ""
    person = await _holder(site, token)
    if person is None or person.credential.kind == "session":
        return None
    rest = request.url.remove_query_params("token")
    response = RedirectResponse(f"/{rest.path.lstrip('/')}{rest.query and '?'}{rest.query}", 303)
    already = await person_of(request, site)
    if not (already and already.id == person.id and already.credential.kind == "session"):
        await run_in_threadpool(sign_in, response, site, person.id, person.credential.id)
    return response


def sign_in(response: Response, site: Site, user_id: int, token_id: int | None = None) -> None:
    _set_cookie(response, site, open_session(site.workspace, user_id, token_id), SESSION_SECONDS)


def drop_cookie(response: Response, site: Site) -> None:
    _set_cookie(response, site, "", 0)


async def _holder(site: Site, secret: str) -> Person | None:
    if not secret:
        return None
    people, database = site.workspace.people, site.workspace.database
    return people.remembered(secret) or await run_in_threadpool(people.look_up, database, secret)


def _set_cookie(response: Response, site: Site, value: str, seconds: int) -> None:
    name = _cookie_name(site)
    response.set_cookie(name, value, seconds, secure=_is_tls(site), httponly=True, samesite="lax")


def _cookie_name(site: Site) -> str:
    """Cookies ignore ports, so two servers behind one tunnel host need names of their own."""
    place = site.public_url or f"{socket.gethostname()}:{site.workspace.settings.home}"
    name = f"pixsift-{hashlib.sha256(os.fsencode(place)).hexdigest()[:8]}"
    # With this prefix, no neighbouring subdomain can set the cookie.
    return f"__Host-{name}" if _is_tls(site) else name


def _is_tls(site: Site) -> bool:
    return (site.public_url or "").startswith("https:")
