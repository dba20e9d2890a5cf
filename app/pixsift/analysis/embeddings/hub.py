"""The default model's weights: fetched once from Hugging Face, then read from its cache."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

from pixsift.errors import UnavailableError

REPOSITORY = "timm/mobilenetv3_small_100.lamb_in1k"
REVISION = "76b303ec28c466e9df37f4745dfb7aef20ab87ae"
WEIGHTS_NAME = "model.safetensors"
WEIGHTS_SHA256 = "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697"

# Enough for a name lookup and a TLS handshake on a poor link. Every offline scan waits this long
# at most.
ANSWER_SECONDS = 4.0
# The 10 MB of weights at 0.7 Mbit/s.
DOWNLOAD_SECONDS = 120.0

_Result = TypeVar("_Result")


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def assets_folder() -> Path:
    """Where Hugging Face's cache keeps what a library derives from its downloads."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "pixsift")


def fetch_weights() -> Path:
    """The pinned weights, downloaded with a progress bar unless the cache has them."""
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(REPOSITORY, WEIGHTS_NAME, revision=REVISION)
        path = Path(cached if isinstance(cached, str) else _download())
        intact = sha256_of(path) == WEIGHTS_SHA256
    # The client raises its HTTP library's errors, and that library changes between releases.
    except Exception as error:
        raise UnavailableError(_how_to_get_the_model(error)) from error
    if not intact:
        raise UnavailableError(
            f"The embedding model {path.resolve()} is damaged. Delete that file and scan again."
        )
    return path


def _download() -> str:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url

    constants.HF_HUB_DISABLE_TELEMETRY = True
    url = hf_hub_url(REPOSITORY, WEIGHTS_NAME, revision=REVISION)
    # The download retries for minutes when nobody answers, so first ask once.
    _within(ANSWER_SECONDS, lambda: get_hf_file_metadata(url, timeout=2 * ANSWER_SECONDS))
    return _within(
        DOWNLOAD_SECONDS, lambda: hf_hub_download(REPOSITORY, WEIGHTS_NAME, revision=REVISION)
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


def _how_to_get_the_model(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0] or type(error).__name__
    return (
        f"The embedding model could not be fetched from Hugging Face ({cause}). "
        "Scan again with a network and a writable HF_HOME. Or, on another machine, run "
        f"`hf download {REPOSITORY} {WEIGHTS_NAME} --revision {REVISION} --local-dir FOLDER`, "
        "copy FOLDER here and pass --model FOLDER. To do without, pass --no-embeddings."
    )
