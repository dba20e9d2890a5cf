"""What a dataset shares with the one that it was scanned `against`."""

from typing import Annotated

from fastapi import APIRouter, Query

from pixsift.api.schemas import Cursor, Paged
from pixsift.services import references
from pixsift.services.references import ReferencePair, Which
from pixsift.web.site import CurrentPerson, CurrentSite, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Another dataset"])


@router.get("/reference-pairs")
def list_reference_pairs(
    site: CurrentSite,
    person: CurrentPerson,
    snapshot: CurrentSnapshot,
    which: Which | None = None,
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    cursor: Cursor = None,
) -> Paged[ReferencePair]:
    """Each matched image with the other dataset's. Only for someone who may see both."""
    page = references.match_page(snapshot, which, limit, cursor)
    items = references.permitted_pairs(site.workspace, snapshot, person, page.rows)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)
