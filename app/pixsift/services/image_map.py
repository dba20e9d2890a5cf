"""Drawing a dataset's map, as a task, and its points as a table."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.embeddings.layout import lay_out
from pixsift.db import scans
from pixsift.db.scans import Scan
from pixsift.errors import ConflictError
from pixsift.jobs import tasks
from pixsift.jobs.scans import latest_scan
from pixsift.jobs.work import Work
from pixsift.review.export_columns import Table, path_column, where_they_apply
from pixsift.review.image_map import ImageMap
from pixsift.review.results import Mask
from pixsift.review.snapshot import Snapshot
from pixsift.services.search import why_no_search
from pixsift.workspace import Workspace


@dataclass(frozen=True)
class MapState:
    """`outdated` is for a map that better vectors could improve. `needs` says why there is none."""

    task: Scan | None
    map: ImageMap | None
    outdated: bool
    needs: str | None


def map_state(workspace: Workspace, dataset_id: int, snapshot: Snapshot) -> MapState:
    # The task first: one that ends in between must not seem to have left no map.
    task, found = latest_scan(workspace, dataset_id, "map"), snapshot.lookups.image_map()
    outdated = found is not None and found.drawn_from != snapshot.lookups.drawn_from
    return MapState(task, found, outdated, why_no_search(snapshot, "A map"))


def start_map(workspace: Workspace, dataset_id: int) -> Scan | None:
    """The task that draws it, or None if it is up to date. So anyone may ask, and at any time."""
    state = map_state(workspace, dataset_id, workspace.snapshot(dataset_id))
    if state.needs:
        raise ConflictError(state.needs)
    if state.task and state.task.status == "running":
        return state.task
    if state.map and not state.outdated:
        return None
    return tasks.start_task(workspace, dataset_id, "map", "Drawing the map")


def draw(work: Work) -> None:
    with work.workspace.database.read() as connection:
        lookups = tasks.snapshot_for(work, connection).lookups

    def report(done: int, total: int) -> None:
        # The time for the sample, which comes first, says nothing of the pace of the rest.
        if done:
            work.report(done, total)
        else:
            work.begin(work.scan.step, total)

    layout = lay_out(lookups.vectors(), report)
    with work.write() as connection:
        # People see the last map until this task has ended.
        shown = scans.latest(connection, work.dataset.id, "map", "done")
        blocks = work.blocks(connection, "map")
        blocks.delete(keep=[shown.id] if shown else [])
        blocks.save(work.scan.id, layout)
    tasks.complete(work, lookups.drawn_from)


def points_table(snapshot: Snapshot, among: Mask) -> Table:
    found = snapshot.image_map()
    rows = np.flatnonzero(among & (found.cluster > 0))
    places = {"x": found.x[rows], "y": found.y[rows], "cluster": found.cluster[rows]}
    return {"path": path_column(snapshot, rows), **places, **where_they_apply(snapshot, rows)}
