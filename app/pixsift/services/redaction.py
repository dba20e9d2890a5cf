"""The server's paths are for administrators. Everyone else reads a message without them."""

import re
from dataclasses import replace
from pathlib import PurePath

from pixsift.db.datasets import Dataset
from pixsift.db.scans import Scan
from pixsift.review.results import shown
from pixsift.workspace.people import Person

# The folders of an absolute path. Their names may hold spaces, but not at either end.
_FOLDERS = re.compile(r"""(?<![^\s'"(])/(?:[^\s/](?:[^/\n]*[^\s/])?/)+""")


def redacted(message: str, person: Person | None, dataset: Dataset | None) -> str:
    """The dataset's folder goes by the dataset's name, and any other path by its last part."""
    if person and person.is_admin:
        return message
    if not dataset:
        return _FOLDERS.sub("", message)
    root = str(dataset.root)
    parts = re.split(f"{re.escape(root)}|{re.escape(shown(root))}", message)
    # With the letter before it, what follows the root does not pass for an absolute path.
    rest = (_FOLDERS.sub("", f"x{part}")[1:] for part in parts[1:])
    return dataset.name.join([_FOLDERS.sub("", parts[0]), *rest])


def redacted_scan(scan: Scan, person: Person | None, dataset: Dataset) -> Scan:
    if person and person.is_admin:
        return scan
    model = scan.options.get("model")
    options = scan.options | ({"model": PurePath(model).name} if model else {})
    return replace(
        scan, error=scan.error and redacted(scan.error, person, dataset), options=options
    )
