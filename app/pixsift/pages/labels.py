"""What was recognised of a dataset's labels and splits, and what cleaning does to them."""

from fastapi import APIRouter, Response

from pixsift.formats.annotations.recognition import FORMAT_NAMES
from pixsift.pages.frame import Ready
from pixsift.review.summary import summarise
from pixsift.services.labels import recognised

router = APIRouter(prefix="/datasets/{dataset_id}")


@router.get("/labels")
def show_labels(frame: Ready) -> Response:
    return frame.render(
        "labels.html",
        found=recognised(frame.snapshot.results),
        summary=summarise(frame.snapshot),
        formats=FORMAT_NAMES,
    )
