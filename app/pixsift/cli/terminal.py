"""Writing to a terminal."""

import shutil
import sys
import time

# A terminal's one line is redrawn often. A log gets a new line now and then.
REDRAW_SECONDS, LOG_SECONDS = 0.2, 10.0
CLEAR_LINE = "\r\x1b[K"


def printable(text: str) -> str:
    """One line, in which a file's name cannot steer the terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class StatusLine:
    """On standard error."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._shown_at = time.monotonic()
        self._said: set[str] = set()

    def show(self, text: str) -> None:
        interval = REDRAW_SECONDS if self._is_terminal else LOG_SECONDS
        if time.monotonic() - self._shown_at >= interval:
            self._shown_at, text = time.monotonic(), printable(text)
            # A line that wraps cannot be redrawn.
            fitted = text[: shutil.get_terminal_size().columns - 1]
            self._write(CLEAR_LINE + fitted if self._is_terminal else text + "\n")

    def say_once(self, text: str) -> None:
        """On a line that stays."""
        if text not in self._said:
            self._said.add(text)
            self.clear()
            self._write(printable(text) + "\n")

    def clear(self) -> None:
        if self._is_terminal:
            self._write(CLEAR_LINE)

    def _write(self, text: str) -> None:
        sys.stderr.write(text)
        sys.stderr.flush()
