"""The deep pass, wrong labels and relabelling, and numbers from a person's own model."""

from typing import Annotated, Self

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, model_validator

from pixsift.api.schemas import Limit, Task, described
from pixsift.api.tags import Images
from pixsift.jobs.scans import cancel_scan
from pixsift.review import labels, views
from pixsift.review.layers import WRONG_LABEL, Findings, Import, ImportKind
from pixsift.review.results import shown
from pixsift.services import deep_pass, imports, relabelling, vector_files
from pixsift.services.deciding import Receipt
from pixsift.web.connections import Download
from pixsift.web.files import BYTES, FILE_BODY, FileBody
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite, CurrentSnapshot, Deciding

router = APIRouter(prefix="/datasets/{dataset_id}", tags=["Deep pass"])


class DeepPass(BaseModel):
    task: Task | None = Field(description="The latest run.")
    is_current: bool = Field(description="Its findings are those of the present results.")
    images: int | None = Field(description="Distinct images still to embed. Null while it runs.")
    boxes: int = Field(description="Distinct boxes still to embed. 0 while it runs.")
    seconds: float | None = Field(description="The predicted time of a run, without the download.")
    megabytes: int = Field(description="What a run would first download.")
    findings: Findings | None


class WrongLabels(BaseModel):
    not_run: str | None = Field(description="Why no label was judged.")
    judged_at: int | None = Field(description="For `seen` in a relabelling.")
    confusions: list[labels.Confusion] = Field(description="The commonest first.")


class Classes(BaseModel):
    items: list[str]


class Examples(BaseModel):
    items: list[views.Image]


class Imports(BaseModel):
    items: list[Import]


class Relabelling(Images):
    """Give either `label` or `suggested`."""

    label: str | None = Field(None, description="One of the dataset's classes.")
    suggested: bool = Field(False, description="Give each flagged image its suggested class.")
    seen: int | None = Field(None, description="`judged_at`: refuse if the suggestions are newer.")

    @model_validator(mode="after")
    def _one_class(self) -> Self:
        if (self.label is None) != self.suggested:
            raise ValueError("give either label or suggested")
        return self


@router.get("/deep")
def get_deep_pass(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> DeepPass:
    found = deep_pass.pass_state(site.workspace, state.dataset.id)
    return DeepPass.model_validate(
        vars(found) | {"task": described(found.task, person, state.dataset)}
    )


@router.post("/deep", status_code=202)
def start_deep_pass(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> DeepPass:
    """Embeds the images and boxes that have no deep vector yet, and judges labels and topics."""
    allowed = site.roots.for_dataset(state.dataset)
    deep_pass.start_pass(site.workspace, state.dataset.id, "deep", allowed)
    return get_deep_pass(site, person, state)


@router.delete("/deep", status_code=204)
def cancel_deep_pass(site: CurrentSite, dataset_id: int) -> None:
    """What it has embedded is kept for the next run."""
    cancel_scan(site.workspace, dataset_id, "deep")


@router.get("/wrong-labels")
def get_wrong_labels(snapshot: CurrentSnapshot, limit: Limit = 100) -> WrongLabels:
    """Which classes are confused. For the images, filter by `flagged=wrong_label`."""
    return WrongLabels(
        not_run=snapshot.why_not_run(WRONG_LABEL),
        judged_at=snapshot.results.layers.judged_at,
        confusions=labels.confusions(snapshot, limit),
    )


@router.get("/class-names")
def list_class_names(snapshot: CurrentSnapshot) -> Classes:
    return Classes(items=list(map(shown, snapshot.results.classes)))


@router.get("/typical-images")
def list_typical_images(snapshot: CurrentSnapshot, label: str) -> Examples:
    return Examples(items=views.images(snapshot, labels.typical_rows(snapshot, label)))


@router.post("/relabellings")
def relabel_images(review: Deciding, body: Relabelling) -> Receipt:
    """Their copies get the class too, which settles a label conflict."""
    if body.label is None:
        return relabelling.accept_suggestions(review, body.selection(), body.seen)
    return relabelling.relabel(review, body.selection(), body.label)


@router.get("/imports")
def list_imports(snapshot: CurrentSnapshot) -> Imports:
    return Imports(items=list(snapshot.results.layers.imports.values()))


@router.put("/imports/{kind}", **FILE_BODY)
def import_numbers(site: CurrentSite, dataset_id: int, kind: ImportKind, data: FileBody) -> Imports:
    """The body is a table of paths with numbers: CSV, JSON Lines, Parquet or .npz."""
    from pixsift.services.import_tables import read_numbers

    return Imports(
        items=imports.import_numbers(site.workspace, dataset_id, kind, read_numbers(data))
    )


@router.delete("/imports", status_code=204)
def remove_import(site: CurrentSite, dataset_id: int, name: str) -> None:
    imports.remove_import(site.workspace, dataset_id, name)


@router.get("/vectors", response_class=Response, responses={200: {"content": {BYTES: {}}}})
def download_vectors(
    site: CurrentSite,
    snapshot: CurrentSnapshot,
    dataset_id: int,
    format: Annotated[vector_files.VectorFormat, Query()] = "parquet",
) -> Response:
    """The imported ones, or else the deep ones, or else the scan's."""
    table = vector_files.vector_table(site.workspace, dataset_id, snapshot.results)
    headers = {"Content-Disposition": f'attachment; filename="vectors.{format}"'}
    return Download(vector_files.vector_chunks(table, format), headers=headers, media_type=BYTES)
