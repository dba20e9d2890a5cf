"""The pages about the whole server: its datasets, and its workers with their queue of scans."""

from fastapi import APIRouter, Response

from pixsift.services.datasets import list_datasets
from pixsift.services.operations import operations
from pixsift.web.rendering import render
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter()


@router.get("/")
def show_datasets(site: CurrentSite, person: CurrentPerson) -> Response:
    context = {
        "person": person,
        "states": list_datasets(site.workspace, person),
        "roots": site.roots.folders,
    }
    return render("datasets.html", context)


@router.get("/workers")
def show_workers(site: CurrentSite, person: CurrentPerson) -> Response:
    return render("workers.html", {"person": person, "found": operations(site.workspace)})
