"""The workers, the queue of scans, and recent failures."""

from fastapi import APIRouter, Response

from pixsift.services.operations import operations
from pixsift.web.rendering import render
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter()


@router.get("/workers")
def show_workers(site: CurrentSite, person: CurrentPerson) -> Response:
    return render("workers.html", {"person": person, "found": operations(site.workspace)})
