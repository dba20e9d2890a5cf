"""A dataset's repository on the Hugging Face Hub, as a bucket that can only be read."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote, unquote

from pixsift.errors import InvalidInputError
from pixsift.locations import Url
from pixsift.sources.buckets.client import PAGE, Bucket, inode_of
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
        self._name, self._revision = found[1], unquote(found[2] or "main")
        self._endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        revision = quote(self._revision, safe="")
        self._files = f"{self._endpoint}/datasets/{self._name}/resolve/{revision}"

    def pages(self, prefix: str, is_urgent: bool = False) -> Iterator[list[ListedFile]]:
        """The Hub's pages cannot be taken up again, so after a break it starts over."""
        entries: Iterator[Any] | None = None
        done = 0

        def next_page(_store: Any) -> list[Any]:
            nonlocal entries
            current, entries = entries, None
            current = current or islice(self._tree(prefix), done, None)
            page, entries = list(islice(current, PAGE)), current
            return page

        while page := self._tried(prefix, next_page, is_urgent, is_listing=True):
            done += len(page)
            yield [
                _file(entry.path, entry.size, entry.lfs.sha256 if entry.lfs else entry.blob_id)
                for entry in page
                if hasattr(entry, "blob_id")
            ]

    def head(self, key: str) -> ListedFile:
        def ask(_store: Any) -> ListedFile:
            found = self._api().get_hf_file_metadata(url=f"{self._files}/{quote(key)}")
            return _file(key, found.size, found.etag)

        return self._tried(key, ask)

    def get(
        self, key: str, span: tuple[int, int] | None = None, most: int | None = None
    ) -> tuple[bytes | None, ListedFile]:
        """The bytes come from another host, whose ETag says nothing."""
        data, file = super().get(key, span, most)
        return data, ListedFile(key, file.size, 0, False)

    def changed_ns(self) -> int:
        def ask(_store: Any) -> Any:
            return self._api().dataset_info(
                self._name, revision=self._revision, expand=["lastModified"]
            )

        return int(self._tried("", ask, is_listing=True).last_modified.timestamp()) * 10**9

    def _tree(self, prefix: str) -> Any:
        return self._api().list_repo_tree(
            self._name, prefix or None, recursive=True, revision=self._revision, repo_type="dataset"
        )

    def _api(self) -> Any:
        from huggingface_hub import HfApi

        return HfApi(self._endpoint)

    def _access(self) -> Access:
        from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

        headers = build_hf_headers()
        options = {"default_headers": headers}
        return Access("HTTPStore", {"url": self._files}, options, "authorization" not in headers)


def _file(path: str, size: int, digest: str) -> ListedFile:
    return ListedFile(path, size, 0, False, 0, inode_of(digest))
