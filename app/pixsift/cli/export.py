"""Write a scanned dataset without the images that are left out, or a table of it."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pixsift.cli import arguments
from pixsift.cli.terminal import StatusLine, printable
from pixsift.errors import InvalidInputError, NotFoundError
from pixsift.locations import Location, is_url
from pixsift.settings import Settings

if TYPE_CHECKING:
    from pixsift.review.filters import ImageFilter
    from pixsift.review.resplit import Preview
    from pixsift.services.exports import Export, Record
    from pixsift.workspace import Workspace

FOLDERS, ZIPS = ("links", "copies"), ("zip", "annotations")
TABLES = ("csv", "jsonl", "parquet", "txt")
LISTED_CLASSES = 20
FORMATS = (*FOLDERS, *ZIPS, *TABLES, "quarantine", "record", "npz")
BY_EXTENSION = {f".{name}": name for name in ("zip", *TABLES)}
BY_EXTENSION |= {".py": "quarantine", ".json": "record", ".npz": "npz", "": "links"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a scanned folder or URL, or a dataset's number")
    add("out", metavar="OUT", help="a folder or a new file, also in a bucket, or - for stdout")
    add("--format", type=str.lower, choices=FORMATS, help="by default, as OUT's extension says")
    add(
        "--table",
        choices=("manifest", "excluded", "issues_summary", "box_issues", "vectors"),
        help="default: manifest",
    )
    add("--full-paths", action="store_true", help="give URLs or absolute paths in a table")
    add("--repair", action="store_true", help="first find repairs, and accept them all")
    add("--resplit", metavar="SHARES", help="new train, val and test splits: 80/10/10, or mend")
    add("--group-by", metavar="REGEX", help="keep paths together in which this finds the same")
    add("--group-column", metavar="TITLE", help="keep images together by this column of a list")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--filter", action="append", default=[], metavar="PART=VALUE", help="such as split=train")
    add(
        "--again", type=arguments.path, metavar="RECORD", help="repeat the export of an export.json"
    )


def run(options: argparse.Namespace) -> int:
    from pixsift.cli.findings import warnings_of
    from pixsift.library.running import local_user, repair_all
    from pixsift.review.resplit import Resplit
    from pixsift.services import exports
    from pixsift.services.logs import configure_logging
    from pixsift.services.uploads.problems import archive_problems
    from pixsift.workspace import open_workspace

    settings, wanted = Settings.from_environment(), filter_of(options.filter)
    configure_logging(settings)
    record = exports.read_record(options.again) if options.again else None
    format, table = _format(options, record), options.table or "manifest"
    out = None if options.out == "-" else _path(options.out)
    if options.repair and (record or format not in (*FOLDERS, "zip")):
        raise InvalidInputError("--repair needs a new export to a folder or a zip.")
    splits = Resplit.model_construct(**{k: getattr(options, k) for k in Resplit.model_fields})
    has_splits = table == "manifest" and format not in ("txt", "quarantine", "npz")
    if splits.is_asked and (record or not has_splits):
        raise InvalidInputError("--resplit needs a new export of the dataset or of its manifest.")
    with open_workspace(settings) as workspace:
        dataset_id = find_dataset(workspace, options.dataset, record)
        if options.repair:
            repair_all(workspace, dataset_id, wanted, StatusLine())
        export = exports.export_of(workspace, dataset_id, local_user(), wanted)
        export = exports.repeated(export, record) if record else replace(export, resplit=splits)
        for caution in warnings_of(export) if format in (*FOLDERS, *ZIPS) else ():
            print(printable(caution), file=sys.stderr)
        for problem in archive_problems(export.dataset):
            print(printable(problem.sentence), file=sys.stderr)
        _write(export, format, table, out, options.full_paths)
    if splits.is_asked:
        for line in _split_lines(export.preview(LISTED_CLASSES)):
            print(printable(line), file=sys.stdout if out else sys.stderr)
    if out:
        counts = f"{len(export.rows):,} of {int(export.among.sum()):,} images stay"
        print(printable(f"Wrote {out}: {counts}."))
    return 0


def _split_lines(preview: "Preview") -> Iterator[str]:
    rows = [preview.images, *preview.classes]
    width = max(len(row.name) for row in rows)
    yield " " * width + "".join(f"{title:>10}" for title in (*preview.images.after, "moved"))
    for row in rows:
        yield f"{row.name:{width}}" + "".join(f"{n:10,}" for n in (*row.after.values(), row.moved))
    if more := preview.class_count - len(preview.classes):
        yield f"and {more:,} more classes"
    yield from preview.notes


def _write(
    export: "Export", format: str, table: str, out: Location | None, full_paths: bool
) -> None:
    from pixsift.output.places import write_new
    from pixsift.services.exports import write_folder

    if out is None:
        sys.stdout.buffer.writelines(_chunks(export, format, table, full_paths))
    elif format in FOLDERS:
        write_folder(export, out, copy=format == "copies")
    else:
        write_new(out, _chunks(export, format, table, full_paths), export.dataset.root)


def _chunks(export: "Export", format: str, table: str, full_paths: bool) -> Iterator[bytes]:
    from pixsift.services import exports

    if format == "npz" or table == "vectors":
        from pixsift.services.vector_files import vector_chunks, vector_table

        found = vector_table(
            export.workspace, export.dataset.id, export.snapshot.results, export.among
        )
        return vector_chunks(found, "npz" if format == "npz" else "parquet")
    if format in ZIPS:
        return exports.zip_chunks(export, with_images=format == "zip")
    if format in TABLES:
        return exports.table_chunks(export, table, format, full_paths=full_paths)  # type: ignore[arg-type]
    return (exports.record_chunks if format == "record" else exports.quarantine_chunks)(export)


def _format(options: argparse.Namespace, record: "Record | None") -> str:
    is_stream = options.out == "-"
    format = options.format or (
        "csv" if is_stream else BY_EXTENSION.get(Path(options.out).suffix.lower())
    )
    if record and not options.format:
        # A record of copies gives copies again, and one of annotations gives no images.
        same_kind = any({format, record.form} <= set(kind) for kind in (FOLDERS, ZIPS))
        format = record.form if same_kind else format
    if format is None:
        raise InvalidInputError(f"Say what {options.out} is with --format: {', '.join(FORMATS)}.")
    if is_stream and format in FOLDERS:
        raise InvalidInputError("A folder cannot go to standard output. Use --format zip.")
    if options.full_paths and (format not in TABLES or options.table == "vectors"):
        raise InvalidInputError("--full-paths is for a manifest or another table of images.")
    if options.table == "vectors":
        if format not in ("parquet", "npz"):
            raise InvalidInputError("Vectors are written as parquet or npz.")
    elif options.table and format not in TABLES:
        raise InvalidInputError(f"--table needs one of the formats {', '.join(TABLES)}.")
    return format


def filter_of(terms: list[str]) -> "ImageFilter":
    from pixsift.library.arguments import parsed_filter
    from pixsift.review.filters import ImageFilter

    parts: dict[str, list[str]] = {}
    for name, _, value in (term.partition("=") for term in terms):
        if name not in ImageFilter.model_fields or not value:
            known = ", ".join(ImageFilter.model_fields)
            raise InvalidInputError(f"Write --filter PART=VALUE, where PART is one of: {known}.")
        parts.setdefault(name, []).append(value)
    return parsed_filter("--filter", {k: v if v[1:] else v[0] for k, v in parts.items()})


def find_dataset(workspace: "Workspace", typed: str, record: "Record | None") -> int:
    """A record is enough to scan a folder that this store has not seen."""
    from pixsift.library.running import Order, carry_out
    from pixsift.services.datasets import list_datasets

    folder = _path(typed).resolve()
    for state in list_datasets(workspace):
        if state.dataset.root == folder and state.has_results:
            return state.dataset.id
    if typed.isdecimal() and not Path(typed).is_dir():
        return int(typed)
    if record is None:
        raise NotFoundError(f"{folder} has not been scanned. Run `pixsift scan` on it first.")
    order = Order(folder, record.scan_options)
    order.check(workspace.settings)
    return carry_out(workspace, order, StatusLine()).dataset.id


def _path(text: str) -> Location:
    try:
        return arguments.location(text)
    except argparse.ArgumentTypeError as error:
        raise InvalidInputError(
            str(error) if is_url(text) else f"Cannot use {text!r}: {error}."
        ) from None
