"""Signing in and out, one's own account and tokens, and a dataset's members and invites."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from pixsift.accounts import invites, passwords, tokens, users
from pixsift.api.schemas import Body
from pixsift.db.accounts import Member, Role
from pixsift.db.credentials import Credential, Invite
from pixsift.errors import InvalidInputError
from pixsift.web.sign_in import drop_cookie, sign_in
from pixsift.web.site import CurrentPerson, CurrentSite, Site

router = APIRouter(tags=["People"])

Text = Annotated[str, Field(max_length=passwords.LONGEST)]


class SignIn(Body):
    name: Text
    password: Text


class Join(Body):
    """Someone who is signed in gives only the invite."""

    invite: Text
    name: Text = ""
    password: Text | None = None


class Joined(BaseModel):
    dataset_id: int | None


class Me(BaseModel):
    id: int
    name: str
    is_admin: bool
    roles: dict[int, Role] = Field(description="By dataset. An administrator owns them all.")


class NewPassword(Body):
    password: Text
    current: Text = Field("", description="Needed once there is one.")


class TokenName(Body):
    name: str


class NewToken(BaseModel):
    id: int
    token: str = Field(description="Shown only this once.")


class Tokens(BaseModel):
    items: list[Credential]


class Grant(Body):
    role: Role


class Members(BaseModel):
    items: list[Member]


class NewInvite(BaseModel):
    id: int
    link: str = Field(description="Works once, and is shown only this once.")
    expires_at: float


class Invites(BaseModel):
    items: list[Invite]


@router.post("/sessions", status_code=204)
def open_session(site: CurrentSite, request: Request, response: Response, body: SignIn) -> None:
    """Signs a browser in. Needs no token, and is rate-limited."""
    sign_in(request, response, site, _authenticated(site, request, body.name, body.password))


@router.delete("/sessions", status_code=204)
def close_session(site: CurrentSite, person: CurrentPerson, response: Response) -> None:
    """Signs this browser out. A token is left as it is."""
    if person.credential.kind == "session":
        tokens.revoke(site.workspace, person.id, person.credential.id)
    drop_cookie(response, site)


@router.post("/joins")
def accept_invite(site: CurrentSite, request: Request, response: Response, body: Join) -> Joined:
    """With a name and a password, it makes the account and signs it in. Needs no token."""
    dataset_id = invites.details(site.workspace, body.invite).invite.dataset_id
    if body.password is not None:
        user_id = invites.accept_anew(site.workspace, body.invite, body.name, body.password)
        sign_in(request, response, site, user_id)
    elif request.state.person:
        invites.accept(site.workspace, body.invite, request.state.person.id)
    else:
        raise InvalidInputError("Choose a name and a password, or sign in first.")
    return Joined(dataset_id=dataset_id)


@router.get("/me")
def get_own_account(person: CurrentPerson, response: Response) -> Me:
    # Pages ask this to learn whether they are signed in, and a restored tab believes its cache.
    response.headers["Cache-Control"] = "no-store"
    return Me(id=person.id, name=person.name, is_admin=person.is_admin, roles=dict(person.roles))


@router.put("/me/password", status_code=204)
def change_password(
    site: CurrentSite, person: CurrentPerson, request: Request, response: Response, new: NewPassword
) -> None:
    """Signs every other browser out."""
    if person.has_password:
        _authenticated(site, request, person.name, new.current)
    users.change_password(site.workspace, person.id, new.password)
    if person.credential.kind == "session":
        sign_in(request, response, site, person.id)


@router.get("/me/tokens")
def list_tokens(site: CurrentSite, person: CurrentPerson) -> Tokens:
    """With the browsers that are signed in."""
    return Tokens(items=tokens.list_tokens(site.workspace, person.id))


@router.post("/me/tokens", status_code=201)
def make_token(site: CurrentSite, person: CurrentPerson, body: TokenName) -> NewToken:
    made, secret = tokens.make_token(site.workspace, person.id, body.name)
    return NewToken(id=made.id, token=secret)


@router.delete("/me/tokens/{token_id}", status_code=204)
def revoke_token(site: CurrentSite, person: CurrentPerson, token_id: int) -> None:
    tokens.revoke(site.workspace, person.id, token_id)


@router.get("/datasets/{dataset_id}/members")
def list_members(site: CurrentSite, dataset_id: int) -> Members:
    return Members(items=users.list_members(site.workspace, dataset_id))


@router.put("/datasets/{dataset_id}/members/{user_id}", status_code=204)
def change_role(site: CurrentSite, dataset_id: int, user_id: int, body: Grant) -> None:
    users.change_member(site.workspace, dataset_id, user_id, body.role)


@router.delete("/datasets/{dataset_id}/members/{user_id}", status_code=204)
def remove_member(site: CurrentSite, dataset_id: int, user_id: int) -> None:
    """What they decided stands."""
    users.change_member(site.workspace, dataset_id, user_id, None)


@router.get("/datasets/{dataset_id}/invites")
def list_invites(site: CurrentSite, dataset_id: int) -> Invites:
    return Invites(items=invites.list_invites(site.workspace, dataset_id))


@router.post("/datasets/{dataset_id}/invites", status_code=201)
def make_invite(
    site: CurrentSite, person: CurrentPerson, request: Request, dataset_id: int, body: Grant
) -> NewInvite:
    made, path = invites.invite(site.workspace, person.id, dataset_id, body.role)
    origin = site.public_url or str(request.base_url).rstrip("/")
    return NewInvite(id=made.id, link=origin + path, expires_at=made.expires_at)


@router.delete("/datasets/{dataset_id}/invites/{invite_id}", status_code=204)
def withdraw_invite(site: CurrentSite, dataset_id: int, invite_id: int) -> None:
    invites.withdraw(site.workspace, dataset_id, invite_id)


def _authenticated(site: Site, request: Request, name: str, password: str) -> int:
    address = request.client.host if request.client else ""
    return users.authenticate(site.workspace, site.attempts, name, password, address).id
