"""Queries on accounts, and on the roles that they hold."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from sqlalchemy import Connection, delete, insert, select, update

from pixsift.db.tables import OWNER_ID, accounts, claims, credentials, grants, invites, users

Role = Literal["viewer", "reviewer", "owner"]
# Each may do all that the ones before it may.
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Account:
    """`id` is the user's."""

    id: int
    name: str
    is_admin: bool
    password_hash: str | None = field(repr=False)


@dataclass(frozen=True)
class Member:
    user_id: int
    name: str
    role: Role
    is_admin: bool


_ACCOUNTS = select(users.c.id, users.c.name, accounts.c.is_admin, accounts.c.password_hash)
_ACCOUNTS = _ACCOUNTS.join_from(users, accounts).order_by(users.c.name)


def everyone(connection: Connection) -> list[Account]:
    return [Account(*row) for row in connection.execute(_ACCOUNTS)]


def of_user(connection: Connection, user_id: int) -> Account:
    return Account(*connection.execute(_ACCOUNTS.where(users.c.id == user_id)).one())


def named(connection: Connection, name: str) -> Account | None:
    row = connection.execute(_ACCOUNTS.where(users.c.name == name)).first()
    return Account(*row) if row else None


def user_named(connection: Connection, name: str) -> int | None:
    """Also one whose account was removed."""
    user_id: int | None = connection.scalar(select(users.c.id).where(users.c.name == name))
    return user_id


def is_team(connection: Connection) -> bool:
    others = select(accounts.c.id).where(accounts.c.user_id != OWNER_ID).limit(1)
    return connection.scalar(others) is not None


def add(connection: Connection, name: str, password_hash: str | None = None) -> Account:
    new_user = insert(users).values(name=name).returning(users.c.id)
    user_id = user_named(connection, name) or connection.execute(new_user).scalar_one()
    values = {"user_id": user_id, "is_admin": False, "password_hash": password_hash}
    connection.execute(insert(accounts), values)
    return of_user(connection, user_id)


def change(connection: Connection, user_id: int, **changes: Any) -> None:
    connection.execute(update(accounts).filter_by(user_id=user_id).values(changes))


def remove(connection: Connection, user_id: int) -> None:
    for table in (accounts, grants, credentials, invites, claims):
        connection.execute(delete(table).filter_by(user_id=user_id))


def roles_of(connection: Connection, user_id: int) -> dict[int, Role]:
    query = select(grants.c.dataset_id, grants.c.role).where(grants.c.user_id == user_id)
    return dict(connection.execute(query).all())


def members(connection: Connection, dataset_id: int) -> list[Member]:
    """Administrators are owners of every dataset."""
    query = select(grants.c.user_id, grants.c.role).where(grants.c.dataset_id == dataset_id)
    roles = dict(connection.execute(query).all())
    return [
        Member(each.id, each.name, "owner" if each.is_admin else roles[each.id], each.is_admin)
        for each in everyone(connection)
        if each.is_admin or each.id in roles
    ]


def grant(connection: Connection, user_id: int, dataset_id: int, role: Role | None) -> None:
    """What the person can no longer do ends with it: their invites, and their hold on items."""
    key = {"user_id": user_id, "dataset_id": dataset_id}
    for table in (grants,) if role == "owner" else (grants, invites, claims):
        connection.execute(delete(table).filter_by(**key))
    if role:
        connection.execute(insert(grants), key | {"role": role})
