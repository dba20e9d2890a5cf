"""Models' files: fetched once from Hugging Face at a pinned revision, then read from its cache."""

import hashlib
import os
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pixsift.errors import UnavailableError

# Enough for a name lookup and a TLS handshake on a poor link. Every offline scan waits this long
# at most.
ANSWER_SECONDS = 4.0
# A link of 0.7 Mbit/s.
SECONDS_A_MEGABYTE = 12.0

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Pinned:
    repository: str
    revision: str
    sha256: str
    megabytes: int
    name: str = "model.safetensors"

    @property
    def command(self) -> str:
        return f"hf download {self.repository} {self.name} --revision {self.revision}"


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def assets_folder() -> Path:
    """Where Hugging Face's cache keeps what a library derives from its downloads."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "pixsift")


def fetch(file: Pinned, title: str, advice: str = "") -> Path:
    """Downloaded with a progress bar unless the cache has it. An error calls it `title`."""
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(file.repository, file.name, revision=file.revision)
        path = Path(cached if isinstance(cached, str) else _download(file))
        intact = sha256_of(path) == file.sha256
    # The client raises its HTTP library's errors, and that library changes between releases.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        advice = advice or f"`{file.command}`, and copy its HF_HOME here."
        raise UnavailableError(
            f"{title} could not be fetched from Hugging Face ({cause}). Try again with a network "
            f"and a writable HF_HOME. Or, on another machine, run {advice}"
        ) from error
    if not intact:
        raise UnavailableError(
            f"{title} {path.resolve()} is damaged. Delete that file and try again."
        )
    return path


def keep(path: Path, content: bytes) -> None:
    """Put a file in the assets folder whole, since other processes may be looking for it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _download(file: Pinned) -> str:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    constants.HF_HUB_DISABLE_TELEMETRY = True
    url = hf_hub_url(file.repository, file.name, revision=file.revision)
    # The download retries for minutes when nobody answers, so first ask once.
    _within(ANSWER_SECONDS, lambda: get_hf_file_metadata(url, timeout=2 * ANSWER_SECONDS))
    return _within(
        SECONDS_A_MEGABYTE * file.megabytes,
        lambda: hf_hub_download(file.repository, file.name, revision=file.revision),
    )


def _within(seconds: float, call: Callable[[], _Result]) -> _Result:
    """Give up on a call that hangs. A socket's own timeout does not cover the name lookup."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    # An executor would keep the process from exiting until the call returned.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcome.done():
        raise TimeoutError(f"no answer in {seconds:g} seconds")
    return outcome.result()
