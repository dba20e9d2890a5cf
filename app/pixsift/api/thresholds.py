"""Thresholds, modes and histograms. `duplicates` counts as a check here."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from pixsift.api.schemas import Body
from pixsift.errors import NotFoundError
from pixsift.review import distributions, views
from pixsift.review.filters import Text
from pixsift.review.modes import FALLBACKS, Mode, require_check
from pixsift.review.summary import CheckSummary, summarise_check
from pixsift.services.deciding import Receipt, Review
from pixsift.services.gates import Outcome, judge, parse_gate
from pixsift.services.thresholds import (
    CheckSettings,
    apply_settings,
    read_settings_file,
    settings_file,
)
from pixsift.web.site import CurrentReview, CurrentSnapshot

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Thresholds"])

Score = Annotated[float, Field(ge=0, le=1)]
_FILE = {"content": {"application/json": {"schema": {"type": "object"}}}}


class NewThreshold(Body):
    value: Score | None = Field(description="Null returns to automatic.")


class NewMode(Body):
    mode: Mode


class NewFolder(Body):
    folder: Text | None = Field(None, description="A path within the dataset. Null prefers none.")


class ChangedCheck(BaseModel):
    action_id: int | None
    check: CheckSummary


class Gates(BaseModel):
    passed: bool
    gates: list[Outcome]


class CheckDetail(BaseModel):
    check: CheckSummary
    methods: dict[str, float] = Field(description="Where each method would cut.")
    counts_below: list[int] = Field(description="How many lie below 0, 0.001, ... 1.")


class Boundary(BaseModel):
    """Nearest to the threshold first. An item is one image, or for duplicates a pair."""

    below: list[list[views.Image]]
    above: list[list[views.Image]]


@router.get("/thresholds/{check}")
def get_threshold(snapshot: CurrentSnapshot, check: str) -> CheckDetail:
    return CheckDetail(
        check=summarise_check(snapshot, check),
        methods=distributions.method_cuts(snapshot, check),
        counts_below=distributions.counts_below(snapshot, check),
    )


@router.put("/thresholds/{check}")
def set_threshold(review: CurrentReview, check: str, body: NewThreshold) -> ChangedCheck:
    """An image is flagged when its score is below the threshold. It holds through rescans."""
    return _changed(review, check, CheckSettings(thresholds={check: body.value}))


@router.put("/modes/{check}")
def set_mode(review: CurrentReview, check: str, body: NewMode) -> ChangedCheck:
    return _changed(review, require_check(check), CheckSettings(modes={check: body.mode}))


@router.put("/fallbacks/{name}")
def set_fallback(review: CurrentReview, name: str, body: NewMode) -> Receipt:
    """`evaluation_splits`, `leakage` or `CHECK_pile_up`: with `review`, its images stay."""
    if name not in FALLBACKS:
        raise NotFoundError(f"There is no fall-back {name!r}. There are: {', '.join(FALLBACKS)}.")
    return apply_settings(review, CheckSettings(modes={name: body.mode}))


@router.put("/preferred-folder")
def set_preferred_folder(review: CurrentReview, body: NewFolder) -> Receipt:
    """Of several copies, one in this folder or below it becomes the keeper."""
    return apply_settings(review, CheckSettings(preferred_folder=body.folder or ""))


@router.get("/thresholds/{check}/boundary")
def get_boundary(
    snapshot: CurrentSnapshot,
    check: str,
    value: Score,
    count: Annotated[int, Query(ge=1, le=100)] = 6,
) -> Boundary:
    """What lies just either side of a threshold at `value`."""
    below, above = (
        [views.images(snapshot, rows) for rows in side]
        for side in distributions.either_side(snapshot, check, value, count)
    )
    return Boundary(below=below, above=above)


@router.get("/histograms/{name}")
def get_histogram(
    snapshot: CurrentSnapshot,
    name: str,
    bins: Annotated[int, Query(ge=1, le=1000)] = distributions.BINS,
) -> distributions.Histogram:
    """Of a metric, of a check's scores, or of the strengths of matches."""
    return distributions.histogram(snapshot, name, bins)


@router.get("/thresholds", response_class=Response, responses={200: _FILE})
def download_thresholds(snapshot: CurrentSnapshot) -> Response:
    """All thresholds and modes, as a file for another dataset or for `--thresholds`."""
    headers = {"Content-Disposition": 'attachment; filename="thresholds.json"'}
    return Response(settings_file(snapshot), headers=headers, media_type="application/json")


@router.put("/thresholds", openapi_extra={"requestBody": _FILE | {"required": True}})
async def apply_thresholds(review: CurrentReview, request: Request) -> Receipt:
    """The body is a file as downloaded. Checks that it does not name stay as they are."""
    settings = read_settings_file(await request.body())
    return await run_in_threadpool(apply_settings, review, settings)


def _changed(review: Review, check: str, settings: CheckSettings) -> ChangedCheck:
    action_id = apply_settings(review, settings).action_id
    return ChangedCheck(action_id=action_id, check=summarise_check(review.snapshot(), check))


@router.get("/gates")
def judge_gates(
    snapshot: CurrentSnapshot,
    fail_on: Annotated[list[str], Query(max_length=100, description="Such as `box_issues>1%`.")],
) -> Gates:
    """As `pixsift scan --fail-on`, with people's decisions so far."""
    outcomes = judge(snapshot, list(map(parse_gate, fail_on)))
    return Gates(passed=all(each.passed for each in outcomes), gates=outcomes)
