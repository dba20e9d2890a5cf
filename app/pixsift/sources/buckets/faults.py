"""What went wrong with a request, in words of our own.

The services' answers repeat keys and tokens, and the libraries' messages hold signed URLs. So only
a status, an error's code, the name of its class and an object's key are ever taken from them.
"""

import re
from typing import Literal, NamedTuple

_STATUS = re.compile(r"status(?: code)?: (\d{3})")
_BAD_KEY = re.compile(r'Path "(.*)" contained empty|Error parsing Path "(.*?)": ', re.DOTALL)
_CODE = re.compile(r"<Code>(\w{1,60})</Code>")
BUSY_CODES = ("SlowDown", "ServerBusy", "RequestLimitExceeded", "TooManyRequests")
ARCHIVED_CODES = ("InvalidObjectState", "BlobArchived")
NO_BUCKET_CODES = ("NoSuchBucket", "ContainerNotFound", "RepoNotFound", "RevisionNotFound")
# S3 gives these with the status 400.
PASSING_CODES = ("RequestTimeout", "IncompleteBody")
CREDENTIAL_CODES = ("ExpiredToken", "InvalidToken", "TokenRefreshRequired")


class Fault(NamedTuple):
    """Those that are `busy` or `passing` are worth another try, and one `refused` a new sign-in."""

    kind: Literal["absent", "archived", "busy", "passing", "refused", "lasting"]
    cause: str


def fault_of(error: Exception, is_anonymous: bool) -> Fault:
    status, code = _answer(error)
    said, text = f"({' '.join(map(str, filter(None, [status, code])))})", str(error).lower()
    if not status and (bad := _BAD_KEY.search(str(error))):
        why = "has '//', '..' or a control character. Rename it, or name a prefix without it"
        return Fault("lasting", f"the key {bad[1] or bad[2]!r} {why}")
    if code in ARCHIVED_CODES:
        return Fault("archived", "archived, and has to be restored first")
    if code in NO_BUCKET_CODES:
        return Fault("lasting", f"it does not exist, or these credentials cannot see it {said}")
    if status == 404 or isinstance(error, FileNotFoundError):
        return Fault("absent", "it does not exist")
    if status == 429 or code in BUSY_CODES:
        return Fault("busy", f"the service kept throttling requests {said}")
    if status >= 500 or status == 408 or code in PASSING_CODES:
        return Fault("passing", f"the service kept failing {said}")
    if status in (401, 403) or code in CREDENTIAL_CODES:
        if is_anonymous:
            return Fault("refused", f"no credentials were found, and it is not public {said}")
        if "expired" in text:
            return Fault("refused", f"the credentials have expired {said}")
        return Fault("refused", f"the service refused the credentials {said}")
    if status == 400 and not code:  # The answer to a HEAD has no body to say more.
        return Fault("refused", f"most likely, the credentials have expired {said}")
    if status:
        return Fault("lasting", f"the service refused the request {said}")
    if ("external" in text and "credential" in text) or type(error).__name__.startswith("Unauth"):
        return Fault("refused", "the credentials could not be renewed")
    if "redirect without location" in text:
        return Fault("lasting", "the bucket is in another region than the endpoint (301)")
    if "certificate" in text:
        return Fault("lasting", "the service's certificate is not trusted")
    if re.search("timed? ?out", f"{text} {type(error).__name__.lower()}"):
        return Fault("passing", "the service timed out")
    if re.search("connect(?!ion closed|ionreset|ion reset)", text):
        return Fault("passing", "the service cannot be reached")
    return Fault("passing", "the service's answer broke off, or could not be understood")


def _answer(error: Exception) -> tuple[int, str]:
    """The HTTP status or 0, and the service's code for the error. obstore has them only as text."""
    if hasattr(response := getattr(error, "response", None), "status_code"):
        code = response.headers.get("X-Error-Code", "")  # type: ignore[union-attr]
        return response.status_code, code if code.isalnum() else ""  # type: ignore[union-attr]
    status, found = _STATUS.search(str(error)), _CODE.search(str(error))
    return int(status[1]) if status else 0, found[1] if found else ""
