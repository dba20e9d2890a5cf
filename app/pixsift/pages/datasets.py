"""The first page: every dataset, and the two ways to add one."""

from fastapi import APIRouter, Response

from pixsift.services.datasets import list_datasets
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
