"""The progress of a task, which its page asks for again and again."""

from fastapi import Response

from pixsift.db.scans import Kind
from pixsift.pages.frame import Frame
from pixsift.services.scans import latest_scan
from pixsift.web.site import Site


def progress(site: Site, frame: Frame, kind: Kind) -> Response:
    task = latest_scan(site.workspace, frame.state.dataset.id, kind)
    response = frame.render("parts/task.html", task=task)
    if not task or task.status != "running":
        response.headers["HX-Trigger"] = "scan-ended"
    return response
