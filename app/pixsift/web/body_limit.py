"""The limit on a request's body, with its refusal in the shape of every other error."""

from fastapi import Request
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pixsift.web.problems import too_large_response

# A million image ids in JSON. Uploads have a limit of their own.
MAX_BODY_BYTES = 16 * 2**20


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
