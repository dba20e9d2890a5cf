"""Shapes that several routes share."""

from typing import Annotated, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from pixsift.db.datasets import Dataset
from pixsift.db.scans import Scan, Status
from pixsift.services.redaction import redacted_scan
from pixsift.workspace.people import Person

Item = TypeVar("Item")

MAX_PAGE = 1000
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Field(max_length=64, description="The last `next_cursor`.")]
# More than this is a job for a filter.
ImageIds = Annotated[list[int], Field(max_length=1_000_000)]


class Body(BaseModel):
    """A misspelt field is an error, and never a default that was not meant."""

    model_config = ConfigDict(extra="forbid")


class Paged(BaseModel, Generic[Item]):
    items: list[Item]
    total: int
    next_cursor: str | None


class Task(BaseModel):
    """Long work: a scan, a model check or a search for repairs."""

    status: Status
    error: str | None
    step: str
    done: int
    total: int
    seconds_left: float | None = Field(description="For the present step.")
    started_at: float
    finished_at: float | None


def described(task: Scan | None, person: Person, dataset: Dataset) -> Task | None:
    if task is None:
        return None
    return Task(**vars(redacted_scan(task, person, dataset)), seconds_left=task.seconds_left)
