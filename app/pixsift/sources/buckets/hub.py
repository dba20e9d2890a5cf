"""A dataset's repository on the Hugging Face Hub, as a bucket that can only be read."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from importlib import import_module
from typing import Any
from urllib.parse import quote, unquote

from pixsift.errors import InvalidInputError
from pixsift.locations import Url
from pixsift.sources.buckets.client import Bucket, inode_of
from pixsift.sources.buckets.providers import Access
from pixsift.sources.folders import ListedFile

# As the Hub's own file system reads it: only these revisions may hold a bare "/".
_REPOSITORY = re.compile(
    r"hf://datasets/([\w.-]+/[\w.-]+)(?:@(refs/convert/\w+|refs/pr/\d+|[^/]+))?(?=/|$)", re.ASCII
)


def repository_of(url: Url) -> Url:
    if not (found := _REPOSITORY.match(url)):
        raise InvalidInputError("Write it as hf://datasets/OWNER/NAME[@REVISION][/FOLDER].")
    return Url(found[0])


class Hub(Bucket):
    """Its files have no times. Their inodes stand for the hashes that git knows them by."""

    def __init__(self, url: Url, seconds: float) -> None:
        super().__init__(url, seconds)
        found = _REPOSITORY.match(url)
        assert found
        self._revision = quote(unquote(found[2] or "main"), safe="")
        self._endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        self._api = f"{self._endpoint}/api/datasets/{found[1]}"
        self._files = f"{self._endpoint}/datasets/{found[1]}/resolve/{self._revision}"

    def pages(self, prefix: str, is_urgent: bool = False) -> Iterator[list[ListedFile]]:
        """Not by `list_repo_tree`, which has no time limit and cannot be taken up again."""
        folder = prefix and f"/{quote(prefix, safe='')}"
        address: str | None = f"{self._api}/tree/{self._revision}{folder}?recursive=true"
        while address:
            entries, address = self._asked(address, prefix, is_urgent)
            yield [
                _file(entry["path"], entry["size"], (entry.get("lfs") or entry)["oid"])
                for entry in entries
                if entry["type"] == "file"
            ]

    def head(self, key: str) -> ListedFile:
        def ask(_store: Any) -> ListedFile:
            from huggingface_hub import HfApi

            found: Any = HfApi(self._endpoint).get_hf_file_metadata(
                url=f"{self._files}/{quote(key)}", timeout=self._silence
            )
            return _file(key, found.size, found.etag)

        return self._tried(key, ask)

    def get(
        self, key: str, span: tuple[int, int] | None = None, most: int | None = None
    ) -> tuple[bytes | None, ListedFile]:
        """The bytes come from another host, whose ETag says nothing."""
        data, file = super().get(key, span, most)
        return data, ListedFile(key, file.size, 0, False)

    def changed_ns(self) -> int:
        about, _ = self._asked(f"{self._api}/revision/{self._revision}?expand=lastModified", "")
        return int(datetime.fromisoformat(about["lastModified"]).timestamp()) * 10**9

    def _asked(self, address: str, key: str, is_urgent: bool = False) -> tuple[Any, str | None]:
        """The API's answer, and the address of its next page."""

        def ask(_store: Any) -> tuple[Any, str | None]:
            headers = _hub().build_hf_headers()
            answer = _hub().get_session().get(address, headers=headers, timeout=self._silence)
            _hub().hf_raise_for_status(answer)
            return answer.json(), answer.links.get("next", {}).get("url")

        return self._tried(key, ask, is_urgent, is_listing=True)

    def _access(self) -> Access:
        headers = _hub().build_hf_headers()
        options = {"default_headers": headers}
        return Access("HTTPStore", {"url": self._files}, options, "authorization" not in headers)


def _hub() -> Any:
    return import_module("huggingface_hub.utils")


def _file(path: str, size: int, digest: str) -> ListedFile:
    return ListedFile(path, size, 0, False, 0, inode_of(digest))
