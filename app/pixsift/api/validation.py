"""The model check: whether cleaning makes a better model."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.analysis.validation import Validation
from pixsift.api.tasks import Task, described
from pixsift.jobs.scans import cancel_scan
from pixsift.services import validation
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite

router = APIRouter(prefix="/datasets/{dataset_id}/validation", tags=["Model check"])


class ModelCheck(BaseModel):
    task: Task | None = Field(description="The latest run.")
    result: Validation | None = Field(description="Of the last run that finished.")
    outdated: bool = Field(description="The images, or what stays, have changed since the result.")
    needs: str | None = Field(description="What the dataset lacks for a run.")


@router.get("")
def get_validation(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> ModelCheck:
    check = validation.model_check(site.workspace, state.dataset.id)
    task = described(check.task, person, state.dataset)
    return ModelCheck.model_validate(vars(check) | {"task": task})


@router.post("", status_code=202)
def start_validation(site: CurrentSite, person: CurrentPerson, state: CurrentDataset) -> ModelCheck:
    """Trains a small model on everything, on what stays, and on as many images at random."""
    validation.start_validation(site.workspace, state.dataset.id)
    return get_validation(site, person, state)


@router.delete("")
def cancel_validation(
    site: CurrentSite, person: CurrentPerson, state: CurrentDataset
) -> ModelCheck:
    """An earlier result is kept."""
    cancel_scan(site.workspace, state.dataset.id, "validation")
    return get_validation(site, person, state)
