"""Taking a dataset away, and adding files to one that was uploaded."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.pages.frame import CurrentFrame, Ready
from pixsift.pages.listing import View
from pixsift.review.results import shown
from pixsift.services.estimates import is_provisional
from pixsift.services.exports import export_of
from pixsift.services.uploads import require_uploaded
from pixsift.services.uploads.stage import top_of
from pixsift.splits import SPLITS
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter(prefix="/datasets/{dataset_id}")


@router.get("/export")
def show_export(
    site: CurrentSite, person: CurrentPerson, frame: Ready, view: Annotated[View, Query()]
) -> Response:
    """It takes the gallery's query."""
    export = export_of(site.workspace, frame.state.dataset.id, person.name, view)
    results, verdict = export.snapshot.results, export.snapshot.verdict
    going = export.among & ~verdict.stays
    marks = export.snapshot.decisions.tag_masks
    return frame.render(
        "export.html",
        view=view,
        is_sample=is_provisional(export.snapshot),
        stays=len(export.rows),
        goes=np.count_nonzero(going),
        unreviewed=np.count_nonzero(going & ~verdict.reviewed & results.readable),
        cautions=export.cautions(),
        splits=[name for at, name in enumerate(SPLITS) if name and (results.split == at).any()],
        tags=[tag for tag, marked in marks.items() if (marked & verdict.stays).any()],
    )


@router.get("/upload")
def show_upload(frame: CurrentFrame) -> Response:
    dataset = frame.state.dataset
    require_uploaded(dataset)
    return frame.render("upload.html", top=shown(top_of(dataset)))
