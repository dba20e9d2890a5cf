"""The log of the server and the workers: a JSON object on each line of standard error."""

import json
import logging
import re
from datetime import UTC, datetime

from pixsift.settings import Settings

# Whatever else a record has was passed as `extra`. uvicorn and Celery add the last two.
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message", "data"}
_SECRETS = re.compile(
    r"(?:(?<=token=)|(?<=password=)|(?<=Bearer ))[^\s&'\"]+|(?<=://)[^\s/@]*:[^\s]*(?=@)"
)
HIDDEN = "***"


def configure_logging(settings: Settings, level: str = "warning") -> None:
    """PIXSIFT_LOG_LEVEL wins over `level`. Libraries only ever report trouble."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLines(settings.token))
    chosen = logging.getLevelNamesMapping()[(settings.log_level or level).upper()]
    logging.basicConfig(handlers=[handler], level=max(chosen, logging.WARNING), force=True)
    logging.captureWarnings(True)
    # It would warn of its own tidying up after an error that pixsift then explains.
    logging.getLogger("psycopg").setLevel(logging.ERROR)
    for name in ("pixsift", "pixsift_workers"):
        logging.getLogger(name).setLevel(chosen)


class _JsonLines(logging.Formatter):
    def __init__(self, token: str | None) -> None:
        super().__init__()
        self._token = token

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
        }
        entry |= {name: value for name, value in vars(record).items() if name not in _STANDARD}
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps({name: self._cleaned(value) for name, value in entry.items()})

    def _cleaned(self, value: object) -> object:
        if value is None or isinstance(value, int | float):
            return value
        text = _SECRETS.sub(HIDDEN, str(value))
        return text.replace(self._token, HIDDEN) if self._token else text
