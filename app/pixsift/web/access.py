"""Who may ask for what. A route that is not named here gets the safe default of its place."""

import re
from typing import Literal

from starlette.routing import compile_path

from pixsift.db.accounts import Role
from pixsift.errors import ForbiddenError, NotFoundError
from pixsift.workspace.people import Person, reaches

Need = Literal["anyone", "account", "admin"]

# Outside a dataset, all else is for administrators.
_SERVER: dict[Need, list[str]] = {
    "anyone": [
        "GET /join",
        "GET /sign-in",
        "POST /sign-in",
        "POST /api/v1/sessions",
        "POST /api/v1/joins",
    ],
    "account": [
        "GET /",
        "GET /account",
        "GET /api/v1/docs",
        "GET /api/v1/openapi.json",
        "GET /api/v1/datasets",
        "GET /api/v1/me",
        "PUT /api/v1/me/password",
        "GET /api/v1/me/tokens",
        "POST /api/v1/me/tokens",
        "DELETE /api/v1/me/tokens/{id}",
        "DELETE /api/v1/sessions",
    ],
}
# Inside a dataset, any other GET is for viewers, and any other method for owners.
_DATASET: dict[Role, list[str]] = {
    "viewer": ["POST /selections", "POST /box-selections", "POST /file-likenesses", "POST /map"],
    "reviewer": [
        "POST /taggings",
        "POST /relabellings",
        "POST /box-decisions",
        "POST /duplicate-acceptances",
        "POST /duplicate-keepers",
        "POST /duplicate-separations",
        "POST /source-separations",
        "POST /repairs/acceptances",
        "POST /actions/{id}/undo",
        "GET /queues/{id}/work",
        "POST /queues/{id}/items",
        "POST /queues/{id}/claims",
        "DELETE /queues/{id}/claims",
        "POST /queues/{id}/answers",
    ],
    "owner": [
        "GET /people",
        "GET /members",
        "GET /invites",
        "GET /upload",
        "GET /upload-rules",
        "GET /quarantine-script",
    ],
}
_IN_DATASET = re.compile(r"(?:/api/v1)?/datasets/([^/]+)(.*)", re.DOTALL)


def _patterns(routes: list[str]) -> list[tuple[str, re.Pattern[str]]]:
    """Compiled as the router does, so that the two read any path alike."""
    return [(method, compile_path(path)[0]) for method, path in map(str.split, routes)]


_RULES = {need: _patterns(routes) for need, routes in (*_SERVER.items(), *_DATASET.items())}


def _is_for(need: Need | Role, method: str, path: str) -> bool:
    return any(method == named and pattern.match(path) for named, pattern in _RULES[need])


def is_open(method: str, path: str) -> bool:
    return _is_for("anyone", method, path)


def require_access(person: Person, method: str, path: str) -> None:
    if person.is_admin:
        return
    method = "GET" if method == "HEAD" else method
    if found := _IN_DATASET.fullmatch(path):
        _require_role(person, found[1], _role_for(method, found[2]))
    elif not (is_open(method, path) or _is_for("account", method, path)):
        raise ForbiddenError("Only an administrator of this server can do that. Ask one.")


def _role_for(method: str, path: str) -> Role:
    named = (role for role in _DATASET if _is_for(role, method, path))
    return next(named, "viewer" if method == "GET" else "owner")


def _require_role(person: Person, dataset: str, needed: Role) -> None:
    role = next((role for number, role in person.roles.items() if str(number) == dataset), None)
    if role is None:
        raise NotFoundError("There is no such dataset, or it is not shared with you.")
    if not reaches(role, needed):
        raise ForbiddenError(f"That takes the role {needed}, and yours is {role}. Ask an owner.")
