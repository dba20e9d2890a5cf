"""Joining by an invite, one's own account, and the people of a dataset."""

from fastapi import APIRouter, Request, Response

from pixsift.accounts import invites, passwords, tokens, users
from pixsift.db.accounts import ROLES
from pixsift.pages.frame import CurrentFrame
from pixsift.web.rendering import render
from pixsift.web.sign_in import challenge, trade_secret_for_cookie
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter()


@router.get("/join")
def show_invite(site: CurrentSite, request: Request, invite: str = "") -> Response:
    """Opening the link uses nothing up, since chat programs open links to preview them."""
    context = {"details": invites.details(site.workspace, invite), "code": invite}
    return render(
        "join.html", context | {"person": request.state.person, "shortest": passwords.SHORTEST}
    )


@router.get("/sign-in")
async def ask_for_credentials(request: Request) -> Response:
    """At the top of the paths, since a browser sends them only from that folder down."""
    return challenge(request)


@router.post("/sign-in", status_code=204)
async def take_cookie(site: CurrentSite, request: Request, response: Response) -> None:
    await trade_secret_for_cookie(request, response, site)


@router.get("/account")
def show_account(site: CurrentSite, person: CurrentPerson) -> Response:
    found = tokens.list_tokens(site.workspace, person.id)
    context = {"person": person, "tokens": found, "shortest": passwords.SHORTEST}
    return render("account.html", context)


@router.get("/datasets/{dataset_id}/people")
def show_people(site: CurrentSite, frame: CurrentFrame, dataset_id: int) -> Response:
    return frame.render(
        "people.html",
        members=users.list_members(site.workspace, dataset_id),
        invites=invites.list_invites(site.workspace, dataset_id),
        roles=ROLES,
        public_url=site.public_url,
    )
