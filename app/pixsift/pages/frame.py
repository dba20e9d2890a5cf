"""What every page of a dataset is rendered with."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from fastapi import Depends, HTTPException, Response
from fastapi.responses import HTMLResponse

from pixsift.analysis.boxes.faults import FAULTS
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.db.accounts import Role
from pixsift.db.scans import Scan
from pixsift.errors import ForbiddenError
from pixsift.pages import charts, outlines, wording
from pixsift.review import views
from pixsift.review.actions import UNSURE
from pixsift.review.labels import typical_rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.views import overlay
from pixsift.services.datasets import DatasetState
from pixsift.services.deep_pass import PassState, pass_state
from pixsift.services.estimates import Estimate, duration, estimate
from pixsift.services.operations import connected_workers
from pixsift.services.redaction import redacted_scan
from pixsift.services.search import why_no_search
from pixsift.services.uploads.problems import ArchiveProblem, archive_problems
from pixsift.web.rendering import render
from pixsift.web.site import CurrentDataset, CurrentPerson, CurrentSite, Site
from pixsift.workspace.people import Person


@dataclass(frozen=True)
class Frame:
    """A dataset that may have no results yet."""

    site: Site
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
    def is_searchable(self) -> bool:
        return False

    @property
    def has_worker(self) -> bool:
        return bool(connected_workers(self.site.workspace, self.state.dataset.id))

    @property
    def why_no_pictures(self) -> str | None:
        """A server that was started elsewhere may no longer read the dataset's folder."""
        try:
            self.site.roots.for_dataset(self.state.dataset)
        except ForbiddenError as error:
            return str(error)
        return None

    @property
    def archive_problems(self) -> list[ArchiveProblem]:
        return archive_problems(self.state.dataset)

    def render(self, template: str, task: Scan | None = None, **context: Any) -> HTMLResponse:
        shared = {
            "task": task and redacted_scan(task, self.person, self.state.dataset),
            "frame": self,
            "person": self.person,
            "dataset": self.state.dataset,
            "base": self.url,
            "api": f"/api/v1{self.url}",
            "CHECKS": CHECKS,
            "METRICS": METRICS,
            "FAULTS": FAULTS,
            "charts": charts,
            "outlines": outlines,
            "wording": wording,
            "overlay": overlay,
            "duration": duration,
        }
        return render(template, shared | context)


@dataclass(frozen=True)
class ReadyFrame(Frame):
    snapshot: Snapshot

    @property
    def is_searchable(self) -> bool:
        return why_no_search(self.snapshot) is None

    @cached_property
    def stays(self) -> int:
        return int(np.count_nonzero(self.snapshot.verdict.stays))

    @cached_property
    def deep_pass(self) -> PassState:
        state = pass_state(self.site.workspace, self.state.dataset.id)
        task = state.task and redacted_scan(state.task, self.person, self.state.dataset)
        return replace(state, task=task)

    def typical(self, label: str) -> list[views.Image]:
        return views.images(self.snapshot, typical_rows(self.snapshot, label))

    @cached_property
    def unsure(self) -> int:
        return int(np.count_nonzero(self.snapshot.decisions.tagged(UNSURE)))

    @cached_property
    def estimate(self) -> Estimate | None:
        return estimate(self.snapshot)


def _frame(site: CurrentSite, state: CurrentDataset, person: CurrentPerson) -> Frame:
    if not state.has_results:
        return Frame(site, state, person=person)
    return ReadyFrame(site, state, site.workspace.snapshot(state.dataset.id), person=person)


CurrentFrame = Annotated[Frame, Depends(_frame)]


async def _ready(frame: CurrentFrame) -> ReadyFrame:
    """Until a scan has finished, every page leads to the one that shows its progress."""
    if not isinstance(frame, ReadyFrame):
        raise HTTPException(303, "No scan has finished yet.", {"Location": frame.url})
    return frame


Ready = Annotated[ReadyFrame, Depends(_ready)]


def polled(response: Response, is_running: bool) -> Response:
    """Of progress that a page asks for again and again. The last answer has it drawn again."""
    if not is_running:
        response.headers["HX-Trigger"] = "scan-ended"
    return response
