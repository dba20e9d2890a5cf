"""Labels, splits and boxes, as the last scan read them."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.review.classes import Balance, before_and_after
from pixsift.services.labels import Recognised, boxes_of, recognised
from pixsift.web.site import CurrentPictures, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Labels"])


class Box(BaseModel):
    label: str
    left: float
    top: float
    right: float
    bottom: float


class Boxes(BaseModel):
    items: list[Box] = Field(description="Corners are shares of the upright picture's sides.")


@router.get("/labels")
def get_labels(snapshot: CurrentSnapshot) -> Recognised:
    """What was recognised. To correct it, scan with `labels` or `folders_are_classes`."""
    return recognised(snapshot.results)


@router.get("/classes")
def get_classes(snapshot: CurrentSnapshot) -> Balance:
    """Each class and split before and after cleaning. Gutted classes come first."""
    return before_and_after(snapshot)


@router.get("/images/{image_id}/boxes")
def get_boxes(pictures: CurrentPictures, image_id: int) -> Boxes:
    boxes = boxes_of(pictures, pictures.results.row_of(image_id))
    return Boxes(items=[Box(**box._asdict()) for box in boxes])
