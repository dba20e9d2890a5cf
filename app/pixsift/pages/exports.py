"""Taking a dataset away, and adding files to one that was uploaded."""

from dataclasses import replace
from typing import Annotated, Literal
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, Query, Response

from pixsift.errors import ConflictError, InvalidInputError
from pixsift.output.shards.packing import has_samples
from pixsift.pages.frame import CurrentFrame, Ready
from pixsift.pages.listing import View
from pixsift.review.resplit import MEND, USUAL_SHARES, Resplit
from pixsift.review.results import shown
from pixsift.services.estimates import is_provisional
from pixsift.services.exports import export_of
from pixsift.services.uploads import require_uploaded
from pixsift.services.uploads.stage import top_of
from pixsift.splits import SPLITS
from pixsift.web.site import CurrentPerson, CurrentSite

router = APIRouter(prefix="/datasets/{dataset_id}")

SHOWN_CLASSES = 30


class SplitView(View, Resplit):
    way: Literal["shares", "mend"] = "shares"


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
        has_shards=bool(export.shards),
        splits=[name for at, name in enumerate(SPLITS) if name and (results.split == at).any()],
        tags=[tag for tag, marked in marks.items() if (marked & verdict.stays).any()],
    )


@router.get("/parts/resplit")
def show_new_splits(
    site: CurrentSite, person: CurrentPerson, frame: Ready, query: Annotated[SplitView, Query()]
) -> Response:
    """A refusal is shown in the form, where what was typed can be put right."""
    shares = MEND if query.way == MEND else query.resplit or USUAL_SHARES
    wanted = Resplit(resplit=shares, group_by=query.group_by, group_column=query.group_column)
    export = replace(
        export_of(site.workspace, frame.state.dataset.id, person.name, query), resplit=wanted
    )
    found, refusal, unread = None, "", []
    try:
        allowed = site.roots.for_dataset(export.dataset) if query.group_column else None
        export = replace(export, allowed=allowed)
        found, unread = export.preview(SHOWN_CLASSES), export.not_rewritten
    except (InvalidInputError, ConflictError) as error:
        refusal = str(error)
    asked = urlencode({name: value for name, value in wanted.model_dump().items() if value})
    address = "&".join(filter(None, [asked, query.filter_query()]))
    return frame.render(
        "parts/new_splits.html",
        preview=found,
        refusal=refusal,
        unread=unread,
        query=address,
        has_samples=has_samples(export.dataset.source, export.shards),
    )


@router.get("/upload")
def show_upload(frame: CurrentFrame) -> Response:
    dataset = frame.state.dataset
    require_uploaded(dataset)
    return frame.render("upload.html", top=shown(top_of(dataset)))
