"""What every page of a dataset is rendered with."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, HTTPException
from fastapi.responses import HTMLResponse

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.db.accounts import Role
from pixsift.pages import charts, wording
from pixsift.review.actions import UNSURE
from pixsift.review.overlay import overlay
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import DatasetState
from pixsift.services.operations import connected_workers
from pixsift.services.people import Person
from pixsift.services.workspace import Workspace
from pixsift.web.rendering import render
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite


@dataclass(frozen=True)
class Frame:
    """A dataset that may have no results yet."""

    workspace: Workspace
    state: DatasetState
    # A part of a page that is the same for everyone needs none.
    person: Person | None = field(default=None, kw_only=True)

    @property
    def role(self) -> Role | None:
        return self.person.role_in(self.state.dataset.id) if self.person else None

    @property
    def url(self) -> str:
        return f"/datasets/{self.state.dataset.id}"

    @property
    def has_worker(self) -> bool:
        return bool(connected_workers(self.workspace, self.state.dataset.id))

    def render(self, template: str, **context: Any) -> HTMLResponse:
        shared = {
            "frame": self,
            "person": self.person,
            "dataset": self.state.dataset,
            "base": self.url,
            "api": f"/api/v1{self.url}",
            "CHECKS": CHECKS,
            "METRICS": METRICS,
            "charts": charts,
            "wording": wording,
            "overlay": overlay,
        }
        return render(template, shared | context)


@dataclass(frozen=True)
class ReadyFrame(Frame):
    snapshot: Snapshot

    @cached_property
    def stays(self) -> int:
        return int(np.count_nonzero(self.snapshot.verdict.stays))

    @cached_property
    def unsure(self) -> int:
        return int(np.count_nonzero(self.snapshot.decisions.tagged(UNSURE)))


def _frame(site: CurrentSite, state: CurrentDataset, person: CurrentPerson) -> Frame:
    if not state.has_results:
        return Frame(site.workspace, state, person=person)
    snapshot = site.workspace.snapshot(state.dataset.id)
    return ReadyFrame(site.workspace, state, snapshot, person=person)


CurrentFrame = Annotated[Frame, Depends(_frame)]


async def _ready(frame: CurrentFrame) -> ReadyFrame:
    """Until a scan has finished, every page leads to the one that shows its progress."""
    if not isinstance(frame, ReadyFrame):
        raise HTTPException(303, "No scan has finished yet.", {"Location": frame.url})
    return frame


Ready = Annotated[ReadyFrame, Depends(_ready)]
