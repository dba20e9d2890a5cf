"""Where a dataset or an export is: a path on a disk, or a URL in object storage."""

import os
import re
from pathlib import Path, PurePosixPath

from pixsift.errors import InvalidInputError

SCHEMES = ("s3", "gs", "az", "hf")
# Hadoop's and fsspec's names for the same services.
_ALIASES = {"s3a": "s3", "gcs": "gs"}
_SCHEME = r"[A-Za-z][A-Za-z0-9+]*://"
_BUCKET = re.compile(r"[A-Za-z0-9$][A-Za-z0-9._-]*")
# What no key may hold: control characters, and bytes of a name that is not UTF-8.
CONTROLS = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class Url(str):
    """Such as s3://bucket/prefix, with no "/" at its end.

    It is text, which other libraries take as it is, with those methods of a Path that fit.
    """

    __slots__ = ()

    @property
    def scheme(self) -> str:
        return self.partition("://")[0]

    @property
    def bucket(self) -> str:
        return self.split("/")[2]

    @property
    def key(self) -> str:
        return "".join(self.split("/", 3)[3:])

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.key).suffix

    @property
    def parent(self) -> "Url":
        return Url(self.rpartition("/")[0]) if self.key else self

    def __truediv__(self, path: str) -> "Url":
        return Url(f"{self}/{path}") if path else self

    def resolve(self) -> "Url":
        return self

    def is_relative_to(self, other: "Location") -> bool:
        """By whole names: s3://b/data2 is not in s3://b/data."""
        return f"{self}/".startswith(f"{other}/")

    def relative_to(self, other: "Location") -> str:
        return self.removeprefix(f"{other}/")


Location = Path | Url


def is_url(text: object) -> bool:
    return isinstance(text, str) and re.match(_SCHEME, text) is not None


def parse_url(text: str) -> Url:
    """Its messages never repeat the text, which may hold a secret."""
    scheme, _, rest = text.partition("://")
    scheme = _ALIASES.get(scheme.lower(), scheme.lower())
    bucket, *names = rest.rstrip("/").split("/")
    if scheme not in SCHEMES or (scheme == "hf" and bucket != "datasets"):
        raise InvalidInputError(
            "A URL must start with s3://, gs://, az:// or hf://datasets/. The address of the "
            "service comes from its own settings, such as AWS_ENDPOINT_URL."
        )
    if not _BUCKET.fullmatch(bucket) or re.search(r"\?.*=", rest):
        raise InvalidInputError(
            f"Write the URL as {scheme}://BUCKET/PREFIX, with no host, key or token. "
            "Those come from the service's own settings."
        )
    if {"", ".", ".."} & set(names) or CONTROLS.search(rest):
        raise InvalidInputError("A URL cannot hold '.', '..', '//' or a control character.")
    return Url("/".join([f"{scheme}://{bucket}", *names]))


def location_of(typed: str | os.PathLike[str]) -> Location:
    """A URL, or an absolute path whose links are not resolved."""
    if is_url(text := os.fspath(typed)):
        return parse_url(text)
    if not text:
        raise InvalidInputError("The path is empty. For the working folder, give '.'.")
    return Path(text).expanduser().absolute()


def real_location(typed: str | os.PathLike[str]) -> Location:
    """That by which a dataset is known."""
    found = location_of(typed)
    return found if isinstance(found, Url) else Path(os.path.realpath(found))


def stored_location(text: str) -> Location:
    return Url(text) if is_url(text) else Path(text)


def split_locations(text: str) -> list[str]:
    """At each ":" but that of a URL."""
    return re.findall(f"(?:{_SCHEME})?[^:]+", text)
