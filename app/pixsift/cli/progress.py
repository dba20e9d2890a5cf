"""Following a scan in the terminal."""

import sys
import time

from pixsift.db.scans import Scan
from pixsift.errors import ConflictError, UnavailableError
from pixsift.services.scans import cancel_scan, latest_scan
from pixsift.services.workspace import Workspace

POLL_SECONDS = 0.03
# A terminal's one line is redrawn often. A log gets a new line now and then.
REDRAW_SECONDS, LOG_SECONDS = 0.2, 10.0
CLEAR_LINE = "\r\x1b[K"


def follow_scan(workspace: Workspace, dataset_id: int) -> Scan:
    """Wait for the dataset's scan, or for one that takes its place. Ctrl+C cancels it."""
    line = _StatusLine()
    try:
        while (scan := latest_scan(workspace, dataset_id)) and scan.status == "running":
            line.show(scan.progress)
            time.sleep(POLL_SECONDS)
    except KeyboardInterrupt:
        cancel_scan(workspace, dataset_id)
        line.clear()
        print("Cancelled. Run the same command again to carry on.", file=sys.stderr)
        raise
    finally:
        line.clear()
    if scan is None or scan.status == "cancelled":
        raise ConflictError("The scan was cancelled. Run the same command again to carry on.")
    if scan.error:
        raise UnavailableError(scan.error)
    return scan


class _StatusLine:
    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def show(self, text: str) -> None:
        interval = REDRAW_SECONDS if self._is_terminal else LOG_SECONDS
        if time.monotonic() - self._shown_at >= interval:
            self._shown_at = time.monotonic()
            sys.stderr.write(CLEAR_LINE + text if self._is_terminal else text + "\n")
            sys.stderr.flush()

    def clear(self) -> None:
        if self._is_terminal:
            sys.stderr.write(CLEAR_LINE)
            sys.stderr.flush()
