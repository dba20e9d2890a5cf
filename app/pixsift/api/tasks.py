"""How long work other than a scan is described."""

from pydantic import BaseModel

from pixsift.db.scans import Scan, Status


class Task(BaseModel):
    status: Status
    error: str | None
    step: str
    done: int
    total: int
    seconds_left: float | None
    started_at: float
    finished_at: float | None


def described(task: Scan | None) -> Task | None:
    return Task(**vars(task), seconds_left=task.seconds_left) if task else None
