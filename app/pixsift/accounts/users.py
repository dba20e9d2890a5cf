"""Accounts, their passwords, and their roles in datasets."""

import re
import unicodedata

from sqlalchemy import Connection

from pixsift.accounts import passwords
from pixsift.accounts.passwords import Attempts
from pixsift.db import accounts, credentials, datasets
from pixsift.db.accounts import Account, Member, Role
from pixsift.db.tables import OWNER_ID
from pixsift.errors import ConflictError, InvalidInputError, NotFoundError, PixsiftError
from pixsift.workspace import Workspace

MAX_NAME = 60
_NAME = re.compile(rf"\w[\w.@+-]{{0,{MAX_NAME - 1}}}")


class NotSignedInError(PixsiftError):
    """Who is asking is not known."""


def user_name(typed: str) -> str:
    name = unicodedata.normalize("NFKC", typed).strip().lower()
    if not _NAME.fullmatch(name):
        raise InvalidInputError(
            f"A user's name is 1 to {MAX_NAME} letters or digits, with any of . @ + - _ among them."
        )
    return name


def list_accounts(workspace: Workspace) -> list[tuple[Account, dict[int, Role]]]:
    with workspace.database.read() as connection:
        found = accounts.everyone(connection)
        return [(each, accounts.roles_of(connection, each.id)) for each in found]


def has_passwords(workspace: Workspace) -> bool:
    with workspace.database.read() as connection:
        return any(each.password_hash for each in accounts.everyone(connection))


def account_named(workspace: Workspace, name: str) -> Account:
    with workspace.database.read() as connection:
        if account := accounts.named(connection, user_name(name)):
            return account
    raise NotFoundError(f"There is no user {name}. `pixsift user list` shows who there is.")


def add_account(workspace: Workspace, name: str) -> Account:
    """It has no password and no role yet."""
    with workspace.changing_people() as connection:
        if accounts.named(connection, user_name(name)):
            raise ConflictError(f"There is a user {name} already. Choose another name.")
        return accounts.add(connection, user_name(name))


def remove_account(workspace: Workspace, user_id: int) -> None:
    """What the person decided stands, under their name."""
    _spare_first_owner(user_id)
    with workspace.changing_people() as connection:
        accounts.remove(connection, user_id)


def set_admin(workspace: Workspace, user_id: int, is_admin: bool) -> None:
    _spare_first_owner(user_id)
    with workspace.changing_people() as connection:
        accounts.change(connection, user_id, is_admin=is_admin)
        if not is_admin:
            credentials.remove_invites(connection, user_id=user_id)


def authenticate(
    workspace: Workspace, attempts: Attempts, name: str, password: str, address: str
) -> Account:
    name = user_name(name)
    attempts.begin(name, address)
    with workspace.database.read() as connection:
        account = accounts.named(connection, name)
    if not passwords.is_right(password, account.password_hash if account else None) or not account:
        raise NotSignedInError("That name and password do not go together. Try again.")
    attempts.succeeded(name, address)
    return account


def change_password(workspace: Workspace, user_id: int, password: str) -> None:
    password_hash = passwords.hashed(password)
    with workspace.changing_people() as connection:
        store_password(connection, user_id, password_hash)


def store_password(connection: Connection, user_id: int, password_hash: str) -> None:
    """Every browser is signed out, and any link that would set the password lapses."""
    accounts.change(connection, user_id, password_hash=password_hash)
    credentials.remove(connection, user_id=user_id, kind="session")
    credentials.remove_invites(connection, user_id=user_id, dataset_id=None)


def list_members(workspace: Workspace, dataset_id: int) -> list[Member]:
    with workspace.database.read() as connection:
        return accounts.members(connection, datasets.get(connection, dataset_id).id)


def grant(workspace: Workspace, dataset_id: int, user_id: int, role: Role | None) -> None:
    """None takes the dataset away from them."""
    with workspace.changing_people() as connection:
        dataset = datasets.lock(connection, dataset_id)
        if (account := accounts.of_user(connection, user_id)).is_admin:
            raise ConflictError(f"{account.name} is an administrator, and so owns every dataset.")
        accounts.grant(connection, user_id, dataset.id, role)


def change_member(workspace: Workspace, dataset_id: int, user_id: int, role: Role | None) -> None:
    """An owner reaches only those who have accepted an invite to their dataset."""
    if all(each.user_id != user_id for each in list_members(workspace, dataset_id)):
        raise NotFoundError(f"This dataset has no member {user_id}. Send them an invite.")
    grant(workspace, dataset_id, user_id, role)


def _spare_first_owner(user_id: int) -> None:
    if user_id == OWNER_ID:
        raise ConflictError("The first owner holds the server's token, and stays as they are.")
