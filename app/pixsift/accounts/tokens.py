"""API tokens and browsers' sessions. The server's own token is simply the first owner's."""

import secrets
import time
from contextlib import suppress

from pixsift.db import credentials
from pixsift.db.credentials import Credential
from pixsift.db.tables import OWNER_ID
from pixsift.errors import ConflictError, LimitError, NotFoundError
from pixsift.services.datasets import checked_name
from pixsift.settings import Settings
from pixsift.workspace import Workspace

SESSION_SECONDS = 30 * 24 * 3600
# For one person. Past this many browsers, the one that signed in first is signed out.
MAX_TOKENS = MAX_SESSIONS = 200


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def owner_token(settings: Settings) -> str:
    """PIXSIFT_TOKEN, or else one that is made once and kept in PIXSIFT_HOME."""
    if settings.token:
        return settings.token
    path = settings.home / "token"
    with suppress(FileNotFoundError):
        if token := path.read_text().strip():
            return token
    token = new_secret()
    path.touch(mode=0o600)
    path.write_text(token)
    return token


def adopt_owner_token(workspace: Workspace, token: str) -> None:
    """A new one revokes the one before it, and signs out the browsers that came in by that."""
    if holder := workspace.people.look_up(workspace.database, token):
        if holder.credential.kind != "server":
            raise ConflictError(f"PIXSIFT_TOKEN is a token of {holder.name}. Choose a new one.")
        return
    with workspace.changing_people() as connection:
        credentials.remove(connection, kind="server")
        credentials.add(connection, token, user_id=OWNER_ID, kind="server", name="The server's")


def make_token(workspace: Workspace, user_id: int, name: str) -> tuple[Credential, str]:
    """The secret cannot be had again."""
    secret, name = new_secret(), checked_name(name)
    with workspace.changing_people() as connection:
        if len(credentials.current(connection, user_id=user_id, kind="token")) >= MAX_TOKENS:
            raise LimitError(f"A person can have {MAX_TOKENS} tokens. Revoke one first.")
        return credentials.add(connection, secret, user_id=user_id, kind="token", name=name), secret


def open_session(workspace: Workspace, secret: str, user_id: int, token_id: int | None) -> None:
    """A session that was traded for a token ends with that token."""
    key = {"user_id": user_id, "kind": "session"}
    with workspace.changing_people() as connection:
        for old in credentials.current(connection, **key)[: 1 - MAX_SESSIONS]:
            credentials.remove(connection, id=old.id)
        ends = {"credential_id": token_id, "expires_at": time.time() + SESSION_SECONDS}
        credentials.add(connection, secret, name="A browser", **key, **ends)


def change_session_secret(workspace: Workspace, old: str, new: str) -> None:
    with workspace.changing_people() as connection:
        credentials.change_secret(connection, old, new)


def list_tokens(workspace: Workspace, user_id: int) -> list[Credential]:
    """With the sessions."""
    with workspace.database.read() as connection:
        return credentials.current(connection, user_id=user_id)


def revoke(workspace: Workspace, user_id: int, token_id: int) -> None:
    kinds = {each.id: each.kind for each in list_tokens(workspace, user_id)}
    if token_id not in kinds:
        raise NotFoundError(f"This user has no token {token_id}.")
    if kinds[token_id] == "server":
        raise ConflictError(
            "That is the server's own token. To revoke it, change PIXSIFT_TOKEN or delete the "
            "file `token` in PIXSIFT_HOME, and start the server again."
        )
    with workspace.changing_people() as connection:
        credentials.remove(connection, id=token_id)
