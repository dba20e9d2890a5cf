"""The progress of a scan or a task, which its page asks for again and again."""

from fastapi import Response

from pixsift.db.scans import Kind
from pixsift.jobs.scans import latest_scan
from pixsift.pages.frame import Frame


def progress(frame: Frame, kind: Kind) -> Response:
    task = latest_scan(frame.site.workspace, frame.state.dataset.id, kind)
    is_running = task is not None and task.status == "running"
    return polled(frame.render("parts/task.html", task=task), is_running)


def polled(response: Response, is_running: bool) -> Response:
    """The last answer has the whole page drawn again."""
    if not is_running:
        response.headers["HX-Trigger"] = "scan-ended"
    return response
