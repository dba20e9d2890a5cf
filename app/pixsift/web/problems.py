"""Every error in one shape: a problem (RFC 9457) for programs, and a page for people."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect

from pixsift import errors
from pixsift.accounts.passwords import TooManyAttemptsError
from pixsift.accounts.users import NotSignedInError
from pixsift.db.database import DiskFullError, OutageError
from pixsift.review.dry_run import DecidedByAnotherError
from pixsift.services.datasets import dataset_state
from pixsift.services.redaction import redacted
from pixsift.web.headers import SECURITY_HEADERS
from pixsift.web.rendering import render

MEDIA_TYPE = "application/problem+json"
STATUS_OF: dict[type[Exception], int] = {
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.LimitError: 413,
    errors.InvalidInputError: 422,
    errors.UnavailableError: 424,
}
# About as long as Postgres takes to restart.
OUTAGE_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    overrule: int | None = Field(
        None, description="Someone else decided otherwise. Send this in the query to overturn it."
    )


def problem_response(
    request: Request,
    status: int,
    detail: str,
    headers: Mapping[str, str] | None = None,
    overrule: int | None = None,
) -> Response:
    text = detail.encode(errors="backslashreplace").decode()
    problem = Problem(
        title=HTTPStatus(status).phrase, status=status, detail=text, overrule=overrule
    )
    has_token = request.headers.get("authorization", "").lower().startswith("bearer")
    is_program = has_token or "hx-request" in request.headers
    if "text/html" in request.headers.get("accept", "") and not is_program:
        # Someone who works alone is asked for no name and password.
        by_name = getattr(request.state, "has_passwords", False)
        return render("error.html", {"problem": problem, "by_name": by_name}, status, headers)
    return JSONResponse(problem.model_dump(exclude_none=True), status, headers, MEDIA_TYPE)


def too_large_response(request: Request) -> Response:
    limit = request.scope[MAX_BODY_SIZE_SCOPE_KEY] // 2**20
    return problem_response(
        request, 413, f"This request can hold {limit:,} MiB. Send less at once."
    )


def answer_errors_as_problems(app: FastAPI) -> None:
    expected = (errors.PixsiftError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, answer_error)


def answer_error(request: Request, error: Exception) -> Response:
    match error:
        case NotSignedInError():
            return problem_response(request, 401, str(error), {"WWW-Authenticate": "Bearer"})
        case TooManyAttemptsError():
            return problem_response(request, 429, str(error), {"Retry-After": str(error.seconds)})
        case DecidedByAnotherError():
            return problem_response(request, 409, str(error), overrule=error.revision)
        case OutageError() if not isinstance(error, DiskFullError):
            # The cause names the database's host, and just now nobody can be told from a stranger.
            log.warning("%s", error)
            detail = "The database cannot be used for now. Try again. The server's log has more."
            return problem_response(
                request, 503, detail, {"Retry-After": str(OUTAGE_RETRY_SECONDS)}
            )
        case ClientDisconnect():
            return problem_response(request, 400, "The request broke off.")
        case errors.PixsiftError():
            statuses = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
            return problem_response(request, next(statuses, 400), _told(request, error))
        case RequestValidationError() if isinstance(error.body, bytes):
            detail = "Send the body as JSON, with the header `Content-Type: application/json`."
            return problem_response(request, 422, detail)
        case RequestValidationError():
            causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
            return problem_response(request, 422, "; ".join(causes))
        case HTTPException(status_code=413) if MAX_BODY_SIZE_SCOPE_KEY in request.scope:
            return too_large_response(request)
        case HTTPException():
            return problem_response(request, error.status_code, error.detail, error.headers)
    # This answer is sent from outside the guard.
    detail = "pixsift met an error of its own. Its log has more."
    return problem_response(request, 500, detail, SECURITY_HEADERS)


def _told(request: Request, error: errors.PixsiftError) -> str:
    dataset, dataset_id = None, request.path_params.get("dataset_id", "")
    if "/" in str(error) and dataset_id.isdecimal():
        with suppress(errors.PixsiftError):
            dataset = dataset_state(request.app.state.site.workspace, int(dataset_id)).dataset
    return redacted(str(error), request.state.person, dataset)
