"""The two tasks: the search for repairs with its offers, and the model check."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field

from pixsift.analysis.validation import Validation
from pixsift.api.images import PICTURE
from pixsift.api.schemas import Cursor, Limit, Paged, Task, described
from pixsift.api.tags import Images
from pixsift.jobs.scans import cancel_scan
from pixsift.review.ranking import BY_PATH, ranked
from pixsift.services import repairs, validation
from pixsift.services.deciding import Receipt
from pixsift.services.repairs import Offer, Repairs
from pixsift.web.site import (
    CurrentDataset,
    CurrentPerson,
    CurrentPictures,
    CurrentReview,
    CurrentSite,
    CurrentSnapshot,
)

repairs_router = APIRouter(prefix="/datasets/{dataset_id}/repairs", tags=["Repairs"])
validation_router = APIRouter(prefix="/datasets/{dataset_id}/validation", tags=["Model check"])


class Offers(Paged[Offer]):
    task: Task | None = Field(description="The latest search.")
    tried: int | None = Field(description="Images tried by the last search that finished.")
    outdated: bool = Field(description="Images or thresholds have changed, so its offers ended.")
    accepted: int


class Acceptance(Images):
    remove: bool = Field(False, description="Withdraw their accepted repairs instead.")


def _repairs(site: CurrentSite, dataset_id: int, snapshot: CurrentSnapshot) -> Repairs:
    return repairs.repairs_of(site.workspace, dataset_id, snapshot)


CurrentRepairs = Annotated[Repairs, Depends(_repairs)]


@repairs_router.get("")
def list_repairs(
    found: CurrentRepairs,
    person: CurrentPerson,
    state: CurrentDataset,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Offers:
    """Offered and accepted, by path."""
    page = ranked(found.snapshot, found.codes != 0, BY_PATH, False, limit, cursor)
    return Offers(
        items=found.described(page.rows),
        total=page.total,
        next_cursor=page.next_cursor,
        task=described(found.task, person, state.dataset),
        tried=found.tried,
        outdated=found.outdated,
        accepted=int(found.accepted.sum()),
    )


@repairs_router.post("", status_code=202)
def find_repairs(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> Task | None:
    """Tries each fix on the mildly flagged images, and offers the first that passes."""
    allowed = site.roots.for_dataset(state.dataset)
    task = repairs.find_repairs(site.workspace, state.dataset.id, allowed)
    return described(task, person, state.dataset)


@repairs_router.delete("", status_code=204)
def cancel_search(site: CurrentSite, dataset_id: int) -> None:
    cancel_scan(site.workspace, dataset_id, "repairs")


@repairs_router.post("/acceptances")
def accept_repairs(review: CurrentReview, body: Acceptance) -> Receipt:
    """Images without an offer are passed over."""
    return (repairs.withdraw if body.remove else repairs.accept)(review, body.selection())


@repairs_router.get("/{image_id}/{side}", response_class=Response, responses=PICTURE)
def get_repair_preview(
    found: CurrentRepairs,
    pictures: CurrentPictures,
    image_id: int,
    side: Literal["before", "after"],
) -> Response:
    chosen = found.of(found.snapshot.results.row_of(image_id))
    row = pictures.results.row_of(image_id)
    data = repairs.preview(pictures, row, chosen if side == "after" else None)
    return Response(data, media_type="image/jpeg")


class ModelCheck(BaseModel):
    task: Task | None = Field(description="The latest run.")
    result: Validation | None = Field(description="Of the last run that finished.")
    outdated: bool = Field(description="The images, or what stays, have changed since the result.")
    needs: str | None = Field(description="What the dataset lacks for a run.")


@validation_router.get("")
def get_validation(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> ModelCheck:
    check = validation.model_check(site.workspace, state.dataset.id)
    task = described(check.task, person, state.dataset)
    return ModelCheck.model_validate(vars(check) | {"task": task})


@validation_router.post("", status_code=202)
def start_validation(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> ModelCheck:
    """Trains a small model on everything, on what stays, and on as many images at random."""
    validation.start_validation(site.workspace, state.dataset.id)
    return get_validation(site, person, state)


@validation_router.delete("")
def cancel_validation(
    site: CurrentSite, person: CurrentPerson, state: CurrentDataset
) -> ModelCheck:
    """An earlier result is kept."""
    cancel_scan(site.workspace, state.dataset.id, "validation")
    return get_validation(site, person, state)


router = APIRouter()
router.include_router(repairs_router)
router.include_router(validation_router)
