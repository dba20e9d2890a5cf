"""Hashing passwords with Argon2, and limiting how fast anyone can guess."""

import math
import time
import unicodedata
from functools import cache
from threading import Lock, Semaphore

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from pixsift.errors import InvalidInputError, PixsiftError

SHORTEST, LONGEST = 10, 1000
WINDOW_SECONDS = 300
# Failures within the window. A whole office may share one address.
FOR_A_NAME, FOR_AN_ADDRESS = 10, 50

_hasher = PasswordHasher()
# Each hash takes 64 MiB.
_at_once = Semaphore(2)


class TooManyAttemptsError(PixsiftError):
    def __init__(self, seconds: int) -> None:
        super().__init__(f"Too many failed sign-ins. Try again in {seconds} seconds.")
        self.seconds = seconds


def hashed(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InvalidInputError(f"A password has {SHORTEST} to {LONGEST:,} characters.")
    with _at_once:
        return _hasher.hash(_encoded(password))


def is_right(password: str, stored: str | None) -> bool:
    """With no hash it takes just as long, so that the time does not tell which names exist."""
    against = stored or _stand_in()
    try:
        with _at_once:
            return _hasher.verify(against, _encoded(password)) and stored is not None
    except VerificationError:
        return False


@cache
def _stand_in() -> str:
    return hashed("only takes time")


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they type an accent."""
    return unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")


class Attempts:
    """An attempt counts from its start, so that guesses sent all at once gain nothing."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._made: list[tuple[float, str, str]] = []

    def begin(self, name: str, address: str) -> None:
        with self._lock:
            now = time.monotonic()
            self._made = [each for each in self._made if each[0] > now - WINDOW_SECONDS]
            on_name = [at for at, whose, _ in self._made if whose == name]
            from_there = [at for at, _, where in self._made if where == address]
            for times, most in ((on_name, FOR_A_NAME), (from_there, FOR_AN_ADDRESS)):
                if len(times) >= most:
                    raise TooManyAttemptsError(math.ceil(times[0] + WINDOW_SECONDS - now))
            self._made.append((now, name, address))

    def succeeded(self, name: str, address: str) -> None:
        with self._lock:
            self._made = [each for each in self._made if each[1:] != (name, address)]
