"""The owner's token, which stands between the server and the machine's other users."""

import os
import secrets
from contextlib import suppress

from pixsift.settings import Settings


def owner_token(settings: Settings) -> str:
    """PIXSIFT_TOKEN, or else one that is made once and kept in PIXSIFT_HOME."""
    if settings.token:
        return settings.token
    path = settings.home / "token"
    with suppress(FileNotFoundError):
        if token := path.read_text().strip():
            return token
    token = secrets.token_urlsafe(24)
    with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(token)
    return token
