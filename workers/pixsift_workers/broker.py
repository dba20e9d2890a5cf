"""Waking Celery's workers through Redis.

A message says only "there may be a job". The jobs are in the database, so a message that is lost
or delivered twice does no harm.
"""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.workspace import Workspace

TASK = "pixsift.run_next_job"
TIMEOUT_SECONDS = 5
# Kombu crashes on any other option of redis-py's, and on an unknown value for the first.
_OPTION = re.compile(
    r"ssl_cert_reqs=(none|optional|required|CERT_(NONE|OPTIONAL|REQUIRED))"
    r"|(ssl_(?!cert_reqs)\w+|credential_provider)=.*"
)

log = logging.getLogger(__name__)


def check_broker(url: str) -> None:
    """Its message never repeats the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0
        is_valid = is_valid and (parts.path.strip("/") or "0").isdecimal()
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InvalidInputError(
            "PIXSIFT_BROKER_URL should look like redis://:PASSWORD@HOST:6379/0, "
            "with any special characters in the password percent-encoded."
        )
    if not all(_OPTION.fullmatch(f"{name}={value}") for name, value in parse_qsl(parts.query)):
        raise InvalidInputError(
            "After its ?, PIXSIFT_BROKER_URL takes only options for TLS, such as "
            "ssl_ca_certs=FILE or ssl_cert_reqs=none. For TLS, start it with rediss://."
        )
    if not (find_spec("celery") and find_spec("redis")):
        raise UnavailableError(
            "PIXSIFT_BROKER_URL needs pixsift's team extra: in its clone, pip install '.[team]'."
        )


def celery_app(url: str) -> Any:
    from celery import Celery  # type: ignore[import-untyped]

    broker = _for_kombu(url)
    app = Celery("pixsift", broker=broker, set_as_current=False)
    # Or another program's CELERY_RESULT_BACKEND and CELERY_BROKER_URL would win over any setting.
    app.backend_cls = "disabled"
    connect = partial(app.connection_for_write, broker)
    app.connection_for_read = app.connection_for_write = connect
    app.conf.update(
        task_default_queue="pixsift",
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": TIMEOUT_SECONDS},
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
    )
    return app


def _for_kombu(url: str) -> str:
    """Left to itself, it takes a semicolon to part two URLs, and trusts any certificate."""
    parts = urlsplit(url.replace(";", "%3B"))
    verified = {"ssl_cert_reqs": "required"} if parts.scheme == "rediss" else {}
    query = urlencode(verified | dict(parse_qsl(parts.query)))
    return parts._replace(path=parts.path.rstrip("/"), query=query).geturl()


@contextmanager
def waking_through(url: str, workspace: Workspace) -> Iterator[None]:
    """`workspace.wake` then sends a message from a thread, so nothing waits for the broker."""
    check_broker(url)
    wanted, finished = threading.Event(), threading.Event()

    def send_when_wanted() -> None:
        app, was_down = celery_app(url), False
        while wanted.wait() and not finished.is_set():
            wanted.clear()
            try:
                app.send_task(TASK)
                was_down = False
            # Kombu passes on the errors of its transport, which share no base class.
            except Exception as error:
                if not was_down:
                    log.warning("The broker cannot be reached, so workers poll: %s", error)
                was_down = True
        app.close()

    workspace.wake = wanted.set
    threading.Thread(target=send_when_wanted, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        wanted.set()
