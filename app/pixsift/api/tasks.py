"""How long work is described: a scan or a task."""

from pydantic import BaseModel, Field

from pixsift.db.datasets import Dataset
from pixsift.db.scans import Scan, Status
from pixsift.services.redaction import redacted_scan
from pixsift.workspace.people import Person


class Task(BaseModel):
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
