"""The history of decisions, and undo."""

from typing import Annotated

from fastapi import APIRouter, Query

from pixsift.api.schemas import Limit, Paged
from pixsift.review import history
from pixsift.services.deciding import Receipt, undo
from pixsift.web.site import CurrentReview, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}/actions", tags=["History"])


@router.get("")
def list_actions(
    snapshot: CurrentSnapshot,
    limit: Limit = 100,
    cursor: Annotated[int | None, Query(description="The last `next_cursor`.")] = None,
) -> Paged[history.Entry]:
    """The newest first."""
    items = history.entries(snapshot.log, limit, cursor)
    more = bool(items) and items[-1].id != snapshot.log[0].id
    next_cursor = str(items[-1].id) if more else None
    return Paged(items=items, total=len(snapshot.log), next_cursor=next_cursor)


@router.post("/{action_id}/undo")
def undo_action(review: CurrentReview, action_id: int) -> Receipt:
    """Later actions still stand. An undo is itself an action, so undoing it redoes."""
    return undo(review, action_id)
