"""Queries on tokens, sessions and invites. Each is found by the hash of its secret."""

import hashlib
import time
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import Connection, delete, insert, or_, select, update

from pixsift.db.accounts import Role
from pixsift.db.tables import credentials, invites

# The server's token is the first owner's, from PIXSIFT_TOKEN or PIXSIFT_HOME.
Kind = Literal["server", "token", "session"]


@dataclass(frozen=True)
class Credential:
    id: int
    user_id: int
    kind: Kind
    name: str
    created_at: float
    expires_at: float | None


@dataclass(frozen=True)
class Invite:
    id: int
    user_id: int
    dataset_id: int | None
    role: Role | None
    expires_at: float


def digest(secret: str) -> str:
    """A long random secret needs no slow hash."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()


def add(connection: Connection, secret: str, **values: Any) -> Credential:
    connection.execute(delete(credentials).where(credentials.c.expires_at < time.time()))
    stored = values | {"digest": digest(secret), "created_at": time.time()}
    connection.execute(insert(credentials), stored)
    return current(connection, digest=digest(secret))[0]


def current(connection: Connection, **key: Any) -> list[Credential]:
    ends = credentials.c.expires_at
    query = select(*(credentials.c[each.name] for each in fields(Credential))).filter_by(**key)
    query = query.where(or_(ends.is_(None), ends > time.time())).order_by(credentials.c.id)
    return [Credential(*row) for row in connection.execute(query)]


def change_secret(connection: Connection, old: str, new: str) -> None:
    query = update(credentials).filter_by(digest=digest(old), kind="session")
    connection.execute(query.values(digest=digest(new)))


def remove(connection: Connection, **key: Any) -> None:
    connection.execute(delete(credentials).filter_by(**key))


def add_invite(connection: Connection, secret: str, **values: Any) -> Invite:
    connection.execute(delete(invites).where(invites.c.expires_at < time.time()))
    connection.execute(insert(invites), values | {"digest": digest(secret)})
    return open_invites(connection, digest=digest(secret))[0]


def open_invites(connection: Connection, **key: Any) -> list[Invite]:
    query = select(*(invites.c[each.name] for each in fields(Invite))).filter_by(**key)
    query = query.where(invites.c.expires_at > time.time()).order_by(invites.c.id)
    return [Invite(*row) for row in connection.execute(query)]


def remove_invites(connection: Connection, **key: Any) -> None:
    connection.execute(delete(invites).filter_by(**key))
