"""Scan a folder, print what was found, and write a cleaned manifest."""

import argparse
from typing import TYPE_CHECKING

from pixsift.cli import arguments
from pixsift.errors import InvalidInputError
from pixsift.settings import Settings

if TYPE_CHECKING:
    from pixsift.services.exports import Output
    from pixsift.services.scan_options import ScanOptions
    from pixsift.services.thresholds import CheckSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=arguments.folder, metavar="FOLDER", help="only ever read")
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
    from pixsift.cli.progress import follow_scan, patiently
    from pixsift.db.tables import OWNER_ID
    from pixsift.services.datasets import register
    from pixsift.services.deciding import Review
    from pixsift.services.exports import write_output
    from pixsift.services.logs import configure_logging
    from pixsift.services.scans import start_scan
    from pixsift.services.thresholds import apply_settings
    from pixsift.services.workspace import open_workspace
    from pixsift_workers.choice import workers_for

    settings, check_settings = Settings.from_environment(), _check_settings(options)
    configure_logging(settings)
    _check_input(settings, options)
    output = _output(options)
    with open_workspace(settings) as workspace:
        dataset = register(workspace, options.folder, "command")
        with workers_for(workspace, options.workers, dataset.id) as check_workers:
            started = start_scan(workspace, dataset.id, _scan_options(options))
            scan = follow_scan(workspace, started, check_workers)
        if check_settings.thresholds or check_settings.modes:
            review = Review(workspace, dataset.id, OWNER_ID)
            patiently(lambda: apply_settings(review, check_settings))
        if output:
            patiently(lambda: write_output(workspace, dataset, output))
        print_findings(patiently(lambda: workspace.snapshot(dataset.id)), scan, options.output_dir)
    return 0


def _check_input(settings: Settings, options: argparse.Namespace) -> None:
    """Before anything is stored, so that a slip leaves no dataset and no options behind."""
    from pixsift.services.datasets import check_folder
    from pixsift.services.originals import require_images
    from pixsift_workers.broker import check_broker

    check_folder(options.folder, settings.home)
    require_images(options.folder, options.include, options.exclude)
    if settings.broker_url:
        check_broker(settings.broker_url)
    if options.model and options.no_embeddings:
        raise InvalidInputError("Give either --model or --no-embeddings.")
    if options.model:
        from pixsift.analysis.embeddings.model import locate_model

        locate_model(str(options.model))


def _output(options: argparse.Namespace) -> "Output | None":
    from pixsift.services.exports import Output

    if not options.output_dir:
        if options.auto_cleaned or options.copy:
            raise InvalidInputError("--auto-cleaned and --copy need --output-dir.")
        return None
    output = Output(options.output_dir, options.auto_cleaned, options.copy)
    output.check(options.folder)
    return output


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
