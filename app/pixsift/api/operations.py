"""The workers, the queue of scans, and recent failures."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from pixsift.db.workers import Worker
from pixsift.services.operations import Failure, QueuedScan, operations
from pixsift.web.site import CurrentSite

router = APIRouter(tags=["Server"])


class Operations(BaseModel):
    workers: list[Worker]
    queue: list[QueuedScan]
    failures: list[Failure]
    warning: str | None = Field(description="Set when no worker is connected.")


@router.get("/operations")
def get_operations(site: CurrentSite) -> Operations:
    found = operations(site.workspace)
    return Operations(**vars(found), warning=found.warning)
