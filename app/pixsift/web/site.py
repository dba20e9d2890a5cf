"""What a route is handed: the server's shared state, and the dataset in its path."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from fastapi import Depends, Query, Request

from pixsift.accounts.passwords import Attempts
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import DatasetState, dataset_state
from pixsift.services.deciding import Review
from pixsift.services.pictures import Pictures, pictures_of
from pixsift.services.roots import DataRoots
from pixsift.workspace import Workspace
from pixsift.workspace.people import Person


@dataclass(frozen=True)
class Site:
    """`hosts` are the names that the server answers to, beside the loopback ones."""

    workspace: Workspace
    roots: DataRoots
    token: str
    hosts: frozenset[str] = frozenset()
    attempts: Attempts = field(default_factory=Attempts)

    @property
    def public_url(self) -> str | None:
        return self.workspace.settings.public_url


async def _person(request: Request) -> Person:
    """The guard has let no stranger through to a route that asks for this."""
    person: Person = request.state.person
    return person


CurrentPerson = Annotated[Person, Depends(_person)]


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]


async def _review(person: CurrentPerson, site: CurrentSite, dataset_id: int) -> Review:
    return Review(site.workspace, dataset_id, person.id, person.role_in(dataset_id) or "viewer")


def _state(site: CurrentSite, person: CurrentPerson, dataset_id: int) -> DatasetState:
    return dataset_state(site.workspace, dataset_id, person)


def _snapshot(site: CurrentSite, dataset_id: int) -> Snapshot:
    return site.workspace.snapshot(dataset_id)


CurrentReview = Annotated[Review, Depends(_review)]
CurrentDataset = Annotated[DatasetState, Depends(_state)]
CurrentSnapshot = Annotated[Snapshot, Depends(_snapshot)]


async def _deciding(
    review: CurrentReview,
    overrule: Annotated[
        int,
        Query(ge=0, lt=2**31, description="From a 409: overturn the decisions that it told of."),
    ] = 0,
) -> Review:
    return replace(review, overrule=overrule)


Deciding = Annotated[Review, Depends(_deciding)]


def _pictures(site: CurrentSite, dataset_id: int) -> Pictures:
    return pictures_of(site.workspace, site.roots, dataset_id)


CurrentPictures = Annotated[Pictures, Depends(_pictures)]
