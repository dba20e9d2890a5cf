"""How long work is described: a scan or a task."""

from pydantic import BaseModel, Field

from pixsift.db.scans import Scan, Status


class Task(BaseModel):
    status: Status
    error: str | None
    step: str
    done: int
    total: int
    seconds_left: float | None = Field(description="For the present step.")
    started_at: float
    finished_at: float | None


def described(task: Scan | None) -> Task | None:
    return Task(**vars(task), seconds_left=task.seconds_left) if task else None
