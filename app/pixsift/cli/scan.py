"""Scan a folder, print what was found, and write a cleaned manifest."""

import argparse
from typing import TYPE_CHECKING

from pixsift.cli import arguments
from pixsift.errors import InvalidInputError
from pixsift.settings import Settings

if TYPE_CHECKING:
    from pixsift.jobs.scan_options import ScanOptions
    from pixsift.services.exports import Output
    from pixsift.services.thresholds import CheckSettings

EXIT_GATE_FAILED = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "folder",
        type=arguments.folder,
        metavar="FOLDER",
        help="or a zip or a tar. It is never changed",
    )
    add("--include", action="append", default=[], metavar="GLOB", help="scan only what matches")
    add("--exclude", action="append", default=[], metavar="GLOB", help="skip what matches")
    add("--sample", metavar="SIZE", help="estimate from a part, such as 1%% or 500")
    add("--frame-rate", type=float, default=1.0, metavar="RATE", help="video frames a second")
    add("--reread", action="store_true", help="read every file, even if it looks unchanged")
    arguments.add_workers(parser)

    add = parser.add_argument_group("labels, if they were misread").add_argument
    formats = ("coco", "yolo", "voc", "cvat", "labelme", "list", "none")
    add("--labels", type=str.lower, choices=formats, help="the format of the labels")
    add("--folders-are-classes", action=argparse.BooleanOptionalAction)
    add("--label-column", metavar="TITLE", help="the column that holds the labels")
    for option, value, meaning in (
        ("--split", "SPLIT", "train, val, test or none, for what matches"),
        ("--class-name", "NAME", "the class of what matches, or - for none"),
        ("--role", "ROLE", "mask, or image for one that is neither a mask nor paired"),
    ):
        metavar = f"PATTERN={value}"
        add(option, type=_correction, action="append", default=[], metavar=metavar, help=meaning)
    add("--trust-layout", action="store_true", help="leave copies out despite layout warnings")

    add = parser.add_argument_group("copies").add_argument
    add("--against", type=arguments.folder, metavar="OTHER", help="also find what OTHER has")
    add("--prefer", metavar="SUBFOLDER", help="of several copies, keep the one in here")

    add = parser.add_argument_group("output").add_argument
    add(
        "--output-dir",
        type=arguments.location,
        metavar="OUT",
        help="write the tables and report here",
    )
    add("--auto-cleaned", action="store_true", help="also write a folder of the images that stay")
    add("--copy", action="store_true", help="fill folders with copies instead of symbolic links")
    add("--json", action="store_true", help="print the summary as JSON, and nothing else")
    add("--fail-on", action="append", default=[], metavar="GATE", help="such as 'blurry>2%%'")

    add = parser.add_argument_group("checks").add_argument
    methods = ("auto", "li", "otsu", "ght", "gamma", "fixed")
    add("--method", type=str.lower, choices=methods, default="auto", help="how to set thresholds")
    add(
        "--check",
        action="append",
        default=[],
        metavar="NAME=MODE",
        help="auto, exclude, severe, review or off",
    )
    add("--thresholds", type=arguments.path, metavar="FILE", help="saved thresholds and modes")

    add = parser.add_argument_group("what images show").add_argument
    add("--deep", action="store_true", help="also find wrong labels and off-topic images")
    for kind, meaning in (
        ("metrics", "paths with numbers to rank by, such as a loss"),
        ("probabilities", "paths with a probability for each class, for wrong_label"),
        ("vectors", "paths with vectors to use in place of the deep model's"),
    ):
        add(f"--{kind}", type=arguments.path, metavar="FILE", help=meaning)

    add = parser.add_argument_group("embeddings and similar groups").add_argument
    add("--no-embeddings", action="store_true", help="skip the model and what needs it")
    add("--model", type=arguments.path, metavar="PATH", help="a model's folder, or an ONNX file")
    add("--classes", type=arguments.positive, metavar="K", help="clusters for diversity")
    add("--linkage", choices=("single", "complete"), help="form similar groups by pHash distance")
    add("--hamming", type=int, choices=range(17), default=10, metavar="BITS", help="for --linkage")


def _correction(text: str) -> tuple[str, str]:
    pattern, _, value = text.rpartition("=")
    if not pattern:
        raise argparse.ArgumentTypeError(f"{text!r} is not a pattern, = and a value")
    return pattern, value.strip()


def run(options: argparse.Namespace) -> int:
    from pixsift_workers.launching import head_start

    settings = Settings.from_environment()
    with head_start(settings, options.workers):
        return _scan(options, settings)


def _scan(options: argparse.Namespace, settings: Settings) -> int:
    from pixsift.cli.findings import print_findings, print_json
    from pixsift.cli.terminal import StatusLine
    from pixsift.library.running import Order, carry_out, imports_of
    from pixsift.services.gates import judge, parse_gate
    from pixsift.services.logs import configure_logging
    from pixsift.workspace import open_workspace

    gates = [parse_gate(text) for text in options.fail_on]
    configure_logging(settings)
    _check_together(options)
    checks, output = _check_settings(options), _output(options)
    order = Order(
        options.folder,
        _scan_options(options),
        checks,
        output,
        options.workers,
        options.reread,
        against=options.against,
        prefer=options.prefer,
        deep=options.deep,
        imports=imports_of(options.metrics, options.probabilities, options.vectors),
    )
    order.check(settings)
    with open_workspace(settings) as workspace:
        export = carry_out(workspace, order, StatusLine())
        outcomes = judge(export.snapshot, gates)
        (print_json if options.json else print_findings)(export, outcomes, output)
    return 0 if all(outcome.passed for outcome in outcomes) else EXIT_GATE_FAILED


def _check_together(options: argparse.Namespace) -> None:
    if options.model and options.no_embeddings:
        raise InvalidInputError("Give either --model or --no-embeddings.")
    if options.sample and options.fail_on:
        raise InvalidInputError(
            "A gate needs the whole dataset. Give either --sample or --fail-on."
        )
    if (options.auto_cleaned or options.copy) and not options.output_dir:
        raise InvalidInputError("--auto-cleaned and --copy need --output-dir.")


def _output(options: argparse.Namespace) -> "Output | None":
    from pixsift.services.exports import Output

    folder = options.output_dir
    return Output(folder, options.auto_cleaned, options.copy) if folder else None


def _scan_options(options: argparse.Namespace) -> "ScanOptions":
    from pixsift.jobs.scan_options import ScanOptions

    return ScanOptions(
        method=options.method,
        embeddings=not options.no_embeddings,
        model=options.model and str(options.model),
        classes=options.classes,
        linkage=options.linkage,
        hamming=options.hamming,
        include=options.include,
        exclude=options.exclude,
        labels=options.labels,
        folders_are_classes=options.folders_are_classes,
        label_column=options.label_column,
        splits=dict(options.split),
        class_names=dict(options.class_name),
        roles=dict(options.role),
        trust_layout=options.trust_layout,
        frame_rate=options.frame_rate,
        sample=options.sample,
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
