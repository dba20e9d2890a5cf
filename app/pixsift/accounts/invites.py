"""Links that work once: to join a dataset, or to set a password."""

import time
from dataclasses import dataclass

from sqlalchemy import Connection

from pixsift.accounts import passwords
from pixsift.accounts.tokens import new_secret
from pixsift.accounts.users import store_password, user_name
from pixsift.db import accounts, credentials, datasets
from pixsift.db.accounts import Role
from pixsift.db.credentials import Invite
from pixsift.errors import ConflictError, NotFoundError
from pixsift.workspace import Workspace
from pixsift.workspace.people import reaches

INVITE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class InviteDetails:
    """Without a dataset, the link sets the password of `user_name`. With one, they sent it."""

    invite: Invite
    user_name: str
    dataset_name: str | None


def invite(
    workspace: Workspace, user_id: int, dataset_id: int | None = None, role: Role | None = None
) -> tuple[Invite, str]:
    """The invite, and the link's path. Without a dataset, it sets this user's password."""
    code, expires_at = new_secret(), time.time() + INVITE_SECONDS
    with workspace.changing_people() as connection:
        if dataset_id is not None:
            datasets.lock(connection, dataset_id)
        values = {"user_id": user_id, "dataset_id": dataset_id, "role": role}
        made = credentials.add_invite(connection, code, expires_at=expires_at, **values)
    return made, f"/join?invite={code}"


def list_invites(workspace: Workspace, dataset_id: int) -> list[Invite]:
    with workspace.database.read() as connection:
        dataset = datasets.get(connection, dataset_id)
        return credentials.open_invites(connection, dataset_id=dataset.id)


def withdraw(workspace: Workspace, dataset_id: int, invite_id: int) -> None:
    if all(each.id != invite_id for each in list_invites(workspace, dataset_id)):
        raise NotFoundError(f"This dataset has no open invite {invite_id}.")
    with workspace.changing_people() as connection:
        credentials.remove_invites(connection, id=invite_id)


def details(workspace: Workspace, code: str) -> InviteDetails:
    with workspace.database.read() as connection:
        found = _open(connection, code)
        dataset = datasets.get(connection, found.dataset_id).name if found.dataset_id else None
        return InviteDetails(found, accounts.of_user(connection, found.user_id).name, dataset)


def accept(workspace: Workspace, code: str, user_id: int) -> None:
    """With an account that the person has already."""
    with workspace.changing_people() as connection:
        _give(connection, _used(connection, code), user_id)


def accept_anew(workspace: Workspace, code: str, name: str, password: str) -> int:
    """Make the account, or set the password that the link is for. Returns the user's id."""
    details(workspace, code)  # Nobody gets a hash worked out without an invite.
    password_hash = passwords.hashed(password)
    with workspace.changing_people() as connection:
        found = _used(connection, code)
        if found.dataset_id is None:
            store_password(connection, found.user_id, password_hash)
            return found.user_id
        if accounts.user_named(connection, user_name(name)):
            raise ConflictError(f"The name {name} is taken. Choose another, or sign in first.")
        user_id = accounts.add(connection, user_name(name), password_hash).id
        _give(connection, found, user_id)
        return user_id


def _give(connection: Connection, found: Invite, user_id: int) -> None:
    """A refusal leaves the link unused, for the person whom it was meant for."""
    if found.dataset_id is None or found.role is None:
        raise ConflictError("This link sets a password. Choose one.")
    roles = {each.user_id: each.role for each in accounts.members(connection, found.dataset_id)}
    if reaches(roles.get(user_id), found.role):
        raise ConflictError(f"You are this dataset's {roles[user_id]} already. Pass the link on.")
    accounts.grant(connection, user_id, found.dataset_id, found.role)


def _used(connection: Connection, code: str) -> Invite:
    found = _open(connection, code)
    credentials.remove_invites(connection, id=found.id)
    return found


def _open(connection: Connection, code: str) -> Invite:
    if found := credentials.open_invites(connection, digest=credentials.digest(code)):
        return found[0]
    raise NotFoundError("This link was used, was withdrawn or has expired. Ask for a new one.")
