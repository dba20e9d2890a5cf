"""Who is behind a token or a session, remembered briefly so that a thumbnail costs no query."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from pixsift.db import accounts, credentials
from pixsift.db.accounts import ROLES, Role
from pixsift.db.credentials import Credential
from pixsift.db.database import Database

# How late a change by another process, such as `pixsift user`, can take effect.
REMEMBERED_SECONDS = 2.0
# Far more than are at work at one time.
MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Person:
    """An administrator owns every dataset, and alone may add one or see the workers."""

    id: int
    name: str
    is_admin: bool
    has_password: bool
    roles: Mapping[int, Role]
    credential: Credential
    in_team: bool

    def role_in(self, dataset_id: int) -> Role | None:
        return "owner" if self.is_admin else self.roles.get(dataset_id)


def reaches(role: Role | None, needed: Role) -> bool:
    return role in ROLES[ROLES.index(needed) :]


class People:
    def __init__(self) -> None:
        self._known: dict[str, tuple[float, Person]] = {}

    def remembered(self, secret: str) -> Person | None:
        """Never waits, so the event loop may ask."""
        until, person = self._known.get(credentials.digest(secret), (0.0, None))
        return person if time.monotonic() < until else None

    def look_up(self, database: Database, secret: str) -> Person | None:
        if len(self._known) > MOST_REMEMBERED:
            self.forget()
        # An answer that a change overtakes goes into the table that was thrown away.
        known, digest = self._known, credentials.digest(secret)
        until = time.monotonic() + REMEMBERED_SECONDS
        with database.read() as connection:
            if not (found := credentials.current(connection, digest=digest)):
                return None
            account = accounts.of_user(connection, found[0].user_id)
            person = Person(
                id=account.id,
                name=account.name,
                is_admin=account.is_admin,
                has_password=account.password_hash is not None,
                roles=accounts.roles_of(connection, account.id),
                credential=found[0],
                in_team=accounts.is_team(connection),
            )
        known[digest] = until, person
        return person

    def forget(self) -> None:
        self._known = {}
