"""Show what a corrected export of CVAT or Label Studio would change, or take it as a decision."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pixsift.cli import arguments
from pixsift.cli.export import find_dataset
from pixsift.cli.terminal import printable
from pixsift.errors import ConflictError
from pixsift.settings import Settings

if TYPE_CHECKING:
    from pixsift.services.tools.corrections import Preview

LISTED_IMAGES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", metavar="DATASET", help="a scanned folder, or a dataset's number")
    add("file", metavar="FILE", type=arguments.path, help="the tool's XML, zip, JSON or CSV")
    add("--apply", action="store_true", help="take the changes, as one action that can be undone")
    add(
        "--stale",
        choices=("refuse", "skip", "overwrite"),
        default="refuse",
        help="for images that have changed here since the task was made (default: refuse)",
    )


def run(options: argparse.Namespace) -> int:
    from pixsift.annotations.tools.corrected import file_bytes
    from pixsift.db.tables import OWNER_ID
    from pixsift.library.running import local_user
    from pixsift.services.deciding import Review
    from pixsift.services.exports import export_of
    from pixsift.services.tools.corrections import preview_corrections, take_corrections
    from pixsift.workspace import open_workspace

    data = file_bytes(options.file)
    with open_workspace(Settings.from_environment()) as workspace:
        review = Review(workspace, find_dataset(workspace, options.dataset, None), OWNER_ID)
        export = export_of(workspace, review.dataset_id, local_user())
        preview = preview_corrections(export, data, options.stale, LISTED_IMAGES)
        print(*map(printable, _lines(preview)), sep="\n")
        if preview.refusal:
            raise ConflictError(f"{preview.refusal} Use --stale skip, or --stale overwrite.")
        if preview.changed and options.apply:
            receipt = take_corrections(review, export, data, options.stale, preview.seen)
            print(f"Taken as action {receipt.action_id}, which the History page can undo.")
            print("Your files are not changed: `pixsift export` writes the corrected ones.")
        elif preview.changed:
            print("Nothing was changed. To take these corrections, add --apply.")
    return 0


def _lines(preview: "Preview") -> Iterator[str]:
    yield preview.summary
    yield from (f"  {each.path}: {'; '.join(each.phrases)}" for each in preview.changes)
    if more := preview.changed - len(preview.changes):
        yield f"  and {more:,} more"
    if preview.passed_over_count:
        yield f"Passed over: {preview.passed_over_count:,}."
        yield from (f"  {each.path}: {each.cause}" for each in preview.passed_over)
    yield from preview.cautions
