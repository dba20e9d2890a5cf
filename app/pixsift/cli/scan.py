"""Scan a folder, print what was found, and write a cleaned manifest."""

import argparse
from typing import TYPE_CHECKING

from pixsift.cli import arguments
from pixsift.errors import InvalidInputError
from pixsift.settings import Settings

if TYPE_CHECKING:
    from pixsift.services.scan_options import ScanOptions
    from pixsift.services.thresholds import CheckSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=arguments.path, metavar="FOLDER", help="only ever read")
    add("--include", action="append", default=[], metavar="GLOB", help="scan only what matches")
    add("--exclude", action="append", default=[], metavar="GLOB", help="pass over what matches")
    arguments.add_workers(parser)

    add = parser.add_argument_group("output").add_argument
    add("--output-dir", type=arguments.path, metavar="OUT", help="write the tables and report here")
    add("--auto-cleaned", action="store_true", help="also write a folder of the images that stay")
    add("--copy", action="store_true", help="fill folders with copies instead of symbolic links")

    add = parser.add_argument_group("checks").add_argument
    methods = ("auto", "li", "otsu", "ght", "gamma", "fixed")
    add("--method", type=str.lower, choices=methods, default="auto", help="how to set thresholds")
    add("--check", action="append", default=[], metavar="NAME=MODE", help="exclude, review or off")
    add("--thresholds", type=arguments.path, metavar="FILE", help="saved thresholds and modes")

    add = parser.add_argument_group("embeddings and similar groups").add_argument
    add("--no-embeddings", action="store_true", help="skip the model and what needs it")
    add("--model", type=arguments.path, metavar="PATH", help="a model's folder, or an ONNX file")
    add("--classes", type=arguments.positive, metavar="K", help="clusters for diversity")
    add("--linkage", choices=("single", "complete"), help="form similar groups by pHash distance")
    add("--hamming", type=int, choices=range(17), default=10, metavar="BITS", help="for --linkage")


def run(options: argparse.Namespace) -> int:
    from pixsift.cli.findings import print_findings
    from pixsift.cli.progress import follow_scan
    from pixsift.db.tables import OWNER_ID
    from pixsift.services.datasets import check_folder, register
    from pixsift.services.deciding import Review
    from pixsift.services.exports import Output, write_output
    from pixsift.services.scans import start_scan
    from pixsift.services.thresholds import apply_settings
    from pixsift.services.workspace import open_workspace
    from pixsift_workers.local import local_workers

    settings, check_settings = Settings.from_environment(), _check_settings(options)
    check_folder(options.folder.resolve(), settings.home)
    output = options.output_dir and Output(options.output_dir, options.auto_cleaned, options.copy)
    if output:
        output.check(options.folder)
    elif options.auto_cleaned or options.copy:
        raise InvalidInputError("--auto-cleaned and --copy need --output-dir.")
    with open_workspace(settings) as workspace:
        dataset = register(workspace, options.folder, "command")
        start_scan(workspace, dataset.id, _scan_options(options))
        with local_workers(workspace, options.workers, dataset.id):
            scan = follow_scan(workspace, dataset.id)
        if check_settings.thresholds or check_settings.modes:
            apply_settings(Review(workspace, dataset.id, OWNER_ID), check_settings)
        if output:
            write_output(workspace, dataset, output)
        print_findings(workspace.snapshot(dataset.id), scan, options.output_dir)
    return 0


def _scan_options(options: argparse.Namespace) -> "ScanOptions":
    from pixsift.services.scan_options import ScanOptions

    return ScanOptions(
        method=options.method,
        embeddings=not options.no_embeddings,
        model=options.model and str(options.model),
        classes=options.classes,
        linkage=options.linkage,
        hamming=options.hamming,
        include=options.include,
        exclude=options.exclude,
    )


def _check_settings(options: argparse.Namespace) -> "CheckSettings":
    """--check wins over the file."""
    from pixsift.services.thresholds import MAX_FILE_BYTES, CheckSettings, read_settings_file

    saved = CheckSettings()
    if options.thresholds:
        try:
            with options.thresholds.open("rb") as file:
                saved = read_settings_file(file.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise InvalidInputError(
                f"Cannot read {options.thresholds}: {error.strerror}."
            ) from None
    pairs = (text.lower().partition("=") for text in options.check)
    modes = {name.strip().replace("-", "_"): mode.strip() for name, _, mode in pairs}
    return CheckSettings(saved.thresholds, {**saved.modes, **modes})
