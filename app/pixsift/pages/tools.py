"""Sending images to an annotation tool, and taking its corrections back."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.pages.frame import Ready
from pixsift.pages.listing import View
from pixsift.review import views
from pixsift.services.exports import export_of
from pixsift.services.tools.corrections import Stale, preview_corrections
from pixsift.services.tools.tasks import task_size
from pixsift.web.files import FILE_BODY, FileBody, ReadingExport
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter(prefix="/datasets/{dataset_id}")

SHOWN_CHANGES = 60


@router.get("/tools")
def show_tools(
    site: CurrentSite, person: CurrentPerson, frame: Ready, view: Annotated[View, Query()]
) -> Response:
    """It takes the gallery's query."""
    export = export_of(site.workspace, frame.state.dataset.id, person.name, view)
    return frame.render("tools.html", view=view, count=task_size(export))


@router.post("/parts/corrections", **FILE_BODY)
def show_corrections(
    frame: Ready, export: ReadingExport, data: FileBody, stale: Stale = "refuse"
) -> Response:
    preview = preview_corrections(export, data, stale, SHOWN_CHANGES)
    ids = np.array([change.image_id for change in preview.changes], np.int64)
    images = views.images(export.snapshot, export.snapshot.results.rows_of(ids))
    changes = zip(images, preview.changes, strict=True)
    return frame.render("parts/corrections.html", preview=preview, changes=changes, stale=stale)
