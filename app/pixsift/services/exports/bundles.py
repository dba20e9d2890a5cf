"""The cleaned dataset as a folder or a zip, with its manifest and its record beside it."""

from collections.abc import Iterator
from pathlib import Path

from pixsift.errors import InvalidInputError
from pixsift.output.folder import OutputFolder, check_output
from pixsift.output.sinks import ZipSink
from pixsift.services.estimates import require_complete
from pixsift.services.exports.files import (
    content_check,
    put_dataset,
    require_same_content,
    require_unchanged,
)
from pixsift.services.exports.record import RECORD, record_chunks
from pixsift.services.exports.selection import Export
from pixsift.services.exports.tables import table_chunks

# In a folder of its own, so that no file of the user's can have the name of a table.
DATASET = "dataset"


def write_folder(export: Export, folder: Path, copy: bool = False) -> None:
    """It replaces an earlier export there, and nothing else."""
    if folder.resolve() == export.dataset.root:
        raise InvalidInputError(f"{folder} is the dataset itself. Choose another output folder.")
    tables = _tables(export, "copies" if copy else "links")
    check_output(folder, [DATASET, *tables], export.dataset.root)
    require_unchanged(export)
    with OutputFolder(folder, export.dataset.root) as output:
        put_dataset(output.sink(DATASET, copy), export)
        require_same_content(export)
        require_unchanged(export)
        for name, chunks in tables.items():
            output.write(name, chunks)


def zip_chunks(export: Export, with_images: bool = True) -> Iterator[bytes]:
    """A refusal comes before the first chunk, but for a file that changes on the way."""
    tables = _tables(export, "zip" if with_images else "annotations")
    require_unchanged(export)

    def last_check() -> None:
        require_unchanged(export)
        if with_images:  # Stills are hashed as they pass.
            require_same_content(export, only_videos=True)

    archive = ZipSink(export.allowed, last_check, content_check(export))
    put_dataset(archive.sink(DATASET), export, with_images)
    for name, chunks in tables.items():
        archive.write(name, chunks)
    return iter(archive)


def _tables(export: Export, form: str) -> dict[str, Iterator[bytes]]:
    """The manifest is last, so where it is, all the rest is."""
    require_complete(export.snapshot)
    return {
        RECORD: record_chunks(export, form),
        "excluded.csv": table_chunks(export, "excluded"),
        "manifest.csv": table_chunks(export, "manifest"),
    }
