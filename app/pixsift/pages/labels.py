"""What was recognised of a dataset's labels and splits, and what cleaning does to them."""

import numpy as np
from fastapi import APIRouter, Response

from pixsift.annotations.columns import FORMAT_NAMES
from pixsift.pages.frame import Ready
from pixsift.review import views
from pixsift.review.summary import summarise
from pixsift.services.labels import example_rows, recognised

router = APIRouter(prefix="/datasets/{dataset_id}")


@router.get("/labels")
def show_labels(frame: Ready) -> Response:
    found = recognised(frame.snapshot.results)
    rows = example_rows(frame.snapshot.results, found.folders)
    examples = views.images(frame.snapshot, np.array(list(rows.values()), np.intp))
    return frame.render(
        "labels.html",
        found=found,
        examples=dict(zip(rows, examples, strict=True)),
        summary=summarise(frame.snapshot),
        formats=FORMAT_NAMES,
    )
