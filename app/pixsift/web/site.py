"""What a route is handed: the server's shared state, and the dataset in its path."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import DatasetState, dataset_state
from pixsift.services.deciding import Review
from pixsift.services.pictures import Pictures, pictures_of
from pixsift.services.roots import DataRoots
from pixsift.services.workspace import Workspace


@dataclass(frozen=True)
class Site:
    """`hosts` are the names that the server answers to, beside the loopback ones."""

    workspace: Workspace
    roots: DataRoots
    token: str
    hosts: frozenset[str] = frozenset()


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


CurrentSite = Annotated[Site, Depends(_site)]


async def _review(request: Request, site: CurrentSite, dataset_id: int) -> Review:
    return Review(site.workspace, dataset_id, request.state.user_id)


def _state(site: CurrentSite, dataset_id: int) -> DatasetState:
    return dataset_state(site.workspace, dataset_id)


def _snapshot(site: CurrentSite, dataset_id: int) -> Snapshot:
    return site.workspace.snapshot(dataset_id)


CurrentReview = Annotated[Review, Depends(_review)]
CurrentDataset = Annotated[DatasetState, Depends(_state)]
CurrentSnapshot = Annotated[Snapshot, Depends(_snapshot)]


def _pictures(site: CurrentSite, dataset_id: int) -> Pictures:
    return pictures_of(site.workspace, site.roots, dataset_id)


CurrentPictures = Annotated[Pictures, Depends(_pictures)]
