"""Who is asking: a program sends a token, and a browser the secret of its session.

A cookie goes to every port of its host (RFC 6265, 8.5), so a browser gets none. It keeps the secret
in local storage and sends it as HTTP Basic credentials, which both belong to one scheme, host and
port (RFC 7617, 2.2). static/js/session.js is the other half.
"""

import base64
import hashlib
import os
import socket

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse

from pixsift.accounts.tokens import SESSION_SECONDS, change_session_secret, new_secret, open_session
from pixsift.errors import InvalidInputError
from pixsift.web.rendering import render
from pixsift.web.site import Site
from pixsift.workspace.people import Person

SESSION_HEADER = "Pixsift-Session"
# The user's name is 8 letters, so that with its colon it fills whole groups of Base64.
_OURS = f"Basic {base64.b64encode(b'_pixsift:').decode()}"


async def person_of(request: Request, site: Site) -> Person | None:
    authorization = request.headers.get("authorization", "")
    scheme, _, token = authorization.partition(" ")
    if scheme.lower() == "bearer":
        return await _token_holder(site, token.strip())
    if authorization.startswith(_OURS):
        return await _holder(site, authorization)
    cookie = request.cookies.get(_cookie_name(site))
    return await _holder(site, _with_proxy_login(cookie, request)) if cookie else None


async def trade_link_for_session(request: Request, site: Site) -> Response | None:
    """Follow a link that carries a token, and leave the token out of the address bar."""
    token = request.query_params.get("token", "") if request.method == "GET" else ""
    person = await _token_holder(site, token)
    if person is None:
        return None
    rest = request.url.remove_query_params("token")
    target = f"/{rest.path.lstrip('/')}{rest.query and '?'}{rest.query}"
    response: Response = RedirectResponse(target, 303)
    already = await person_of(request, site)
    if already and already.id == person.id and already.credential.kind == "session":
        return response
    await run_in_threadpool(sign_in, request, response, site, person.id, person.credential.id)
    if secret := response.headers.get(SESSION_HEADER):
        return render("entering.html", {"secret": secret}, headers={"Cache-Control": "no-store"})
    return response


def sign_in(
    request: Request, response: Response, site: Site, user_id: int, token_id: int | None = None
) -> None:
    secret = new_secret()
    if _needs_cookie(request, site):
        open_session(site.workspace, _with_proxy_login(secret, request), user_id, token_id)
        _set_cookie(response, site, secret, SESSION_SECONDS)
    else:
        open_session(site.workspace, _as_credentials(secret), user_id, token_id)
        response.headers[SESSION_HEADER] = secret


def challenge(request: Request) -> Response:
    """A browser keeps credentials only once it was asked for them.

    No other origin can send the header, so none can raise a password prompt. Without the header,
    200 tells the script that credentials came which are not ours.
    """
    secret = request.headers.get(SESSION_HEADER)
    if secret and request.headers.get("authorization") != _as_credentials(secret):
        return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="pixsift"'})
    status = 200 if _proxy_login(request) else 204
    return Response(status_code=status, headers={"Cache-Control": "no-store"})


async def trade_secret_for_cookie(request: Request, response: Response, site: Site) -> None:
    """A proxy with a login of its own has taken the header, as the script has made sure."""
    old, cookie = _as_credentials(request.headers.get(SESSION_HEADER, "")), new_secret()
    if not (_proxy_login(request) and await _holder(site, old)):
        raise InvalidInputError("Only a new session behind a proxy's login can become a cookie.")
    new = _with_proxy_login(cookie, request)
    await run_in_threadpool(change_session_secret, site.workspace, old, new)
    _set_cookie(response, site, cookie, SESSION_SECONDS)


def drop_cookie(response: Response, site: Site) -> None:
    _set_cookie(response, site, "", 0)


async def _token_holder(site: Site, token: str) -> Person | None:
    person = await _holder(site, token) if token else None
    return person if person and person.credential.kind != "session" else None


async def _holder(site: Site, secret: str) -> Person | None:
    people, database = site.workspace.people, site.workspace.database
    return people.remembered(secret) or await run_in_threadpool(people.look_up, database, secret)


def _as_credentials(secret: str) -> str:
    return _OURS + base64.b64encode(secret.encode()).decode()


def _needs_cookie(request: Request, site: Site) -> bool:
    """A program runs no script."""
    headers = request.headers
    is_browser = "origin" in headers or "text/html" in headers.get("accept", "")
    return not is_browser or site.workspace.settings.cookie_sign_in


def _proxy_login(request: Request) -> str:
    given = request.headers.get("authorization", "")
    return given if given.startswith("Basic ") and not given.startswith(_OURS) else ""


def _with_proxy_login(cookie: str, request: Request) -> str:
    """That login stays with the proxy's port, so the cookie alone opens nothing."""
    return f"Cookie {cookie} {_proxy_login(request)}"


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
