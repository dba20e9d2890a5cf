"""As much of the Hugging Face Hub as reading a dataset takes, for `buckets.gateway`."""

import hashlib
import json
import re
from urllib.parse import parse_qs, quote, unquote, urlsplit

from buckets import Gateway

REPOSITORY, PAGE = "owner/name", 7


def is_large(path):
    return not path.endswith(".txt")


def digest(path, data):
    return (hashlib.sha256 if is_large(path) else hashlib.sha1)(data).hexdigest()


class Hub(Gateway):
    """Its server has `files` by revision, a `token`, `modified`, and the URL of its `storage`.

    Large files are redirected there, as those of Git LFS are.
    """

    def fetch(self, _body):
        url, server = urlsplit(self.path), self.server
        if found := re.fullmatch(r"/stored/([^/]+)/(.+)", url.path):
            return self.content(server.files[unquote(found[1])][unquote(found[2])], "another")
        if self.headers["Authorization"] != f"Bearer {server.token}":
            return 401, [], b""
        route = rf"(?:/api)?/datasets/{REPOSITORY}/(tree|resolve|revision)/([^/]+)/?(.*)"
        if not (found := re.fullmatch(route, url.path)):
            return 404, [("X-Error-Code", "RepoNotFound")], b""
        kind, revision, path = map(unquote, found.groups())
        if (files := server.files.get(revision)) is None:
            return 404, [("X-Error-Code", "RevisionNotFound")], b""
        if kind == "revision":
            return 200, [], json.dumps({"id": REPOSITORY, "lastModified": server.modified}).encode()
        if kind == "tree" and (below := [p for p in files if p.startswith(path and f"{path}/")]):
            return self.tree(files, below, url)
        if kind == "tree" or path not in files:
            return 404, [("X-Error-Code", "EntryNotFound")], b""
        tag = digest(path, data := files[path])
        if not is_large(path):
            return self.content(data, tag)
        place = f"{server.storage}/stored/{quote(revision, safe='')}/{quote(path)}?Signature=signed"
        linked = [("X-Linked-Etag", f'"{tag}"'), ("X-Linked-Size", len(data))]
        return 302, [("Location", place), ("Content-Length", 0), *linked], b""

    def tree(self, files, paths, url):
        entries = [{"type": "directory", "path": "a folder", "oid": "0"}]
        for path in sorted(paths):
            size, tag = len(files[path]), digest(path, files[path])
            entries.append({"type": "file", "path": path, "size": size, "oid": tag[::-1]})
            large = {"lfs": {"size": size, "oid": tag, "pointerSize": 130}}
            entries[-1] |= large if is_large(path) else {"oid": tag}
        end = int(parse_qs(url.query).get("cursor", [0])[0]) + PAGE
        link = [("Link", f'<{self.server.url}{url.path}?cursor={end}>; rel="next"')]
        return 200, link if entries[end:] else [], json.dumps(entries[end - PAGE : end]).encode()

    def content(self, data, tag):
        headers = [("ETag", f'"{tag}"'), ("Content-Length", len(data))]
        if not (asked := self.headers["Range"]):
            return 200, headers, data
        first, last = map(int, re.findall(r"\d+", asked))
        span = ("Content-Range", f"bytes {first}-{min(last, len(data) - 1)}/{len(data)}")
        return 206, [*headers, span], data[first : last + 1]
