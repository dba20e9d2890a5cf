"""Images: ranked lists, one image's facts, and its pixels."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from pixsift.api.schemas import Cursor, Limit, Paged
from pixsift.review import views
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.ranking import BY_PATH, ranked
from pixsift.web.site import CurrentPictures, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}/images", tags=["Images"])

Version = Annotated[
    str | None, Query(description="Some of the image's `sha256`. With it, the answer may be kept.")
]
PICTURE: dict[int | str, dict[str, Any]] = {200: {"content": {"image/*": {}}}}


class ImageQuery(ImageFilter):
    sort: str = Field(BY_PATH, description="`path`, a metric or a check. The lowest come first.")
    descending: bool = False
    limit: Limit = 100
    cursor: Cursor = None


class Neighbours(BaseModel):
    items: list[views.Neighbour] | None = Field(description="Null without embeddings.")


@router.get("")
def list_images(
    snapshot: CurrentSnapshot, query: Annotated[ImageQuery, Query()]
) -> Paged[views.Image]:
    mask = matches(snapshot, query)
    page = ranked(snapshot, mask, query.sort, query.descending, query.limit, query.cursor)
    items = views.ranked_images(snapshot, page.rows, query.sort)
    return Paged(items=items, total=page.total, next_cursor=page.next_cursor)


@router.get("/{image_id}")
def get_image(snapshot: CurrentSnapshot, image_id: int) -> views.Image:
    return views.image(snapshot, snapshot.results.row_of(image_id))


@router.get("/{image_id}/nearest")
def get_nearest_images(snapshot: CurrentSnapshot, image_id: int) -> Neighbours:
    return Neighbours(items=views.nearest(snapshot, snapshot.results.row_of(image_id)))


@router.get("/{image_id}/thumbnail", response_class=Response, responses=PICTURE)
def get_thumbnail(pictures: CurrentPictures, image_id: int, v: Version = None) -> Response:
    return picture_answer(pictures.thumbnail(pictures.results.row_of(image_id)), "image/jpeg", v)


@router.get("/{image_id}/picture", response_class=Response, responses=PICTURE)
def get_picture(pictures: CurrentPictures, image_id: int, v: Version = None) -> Response:
    """At full size, converted if a browser could not show the file as it was scored."""
    return picture_answer(*pictures.full_size(pictures.results.row_of(image_id)), v)


def picture_answer(data: bytes, media_type: str, version: str | None) -> Response:
    kept = {"Cache-Control": "private, max-age=86400"} if version else None
    return Response(data, headers=kept, media_type=media_type)
