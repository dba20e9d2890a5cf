"""Check whether a small model learns better from the cleaned set than from everything."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pixsift.cli import arguments
from pixsift.cli.terminal import StatusLine, printable
from pixsift.settings import Settings

# A terminal shows the classes that cleaning changes most.
CLASSES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=arguments.folder, metavar="FOLDER", help="images with class labels")
    add("--json", action="store_true", help="print the whole result as JSON, and nothing else")
    arguments.add_workers(parser)


def run(options: argparse.Namespace) -> int:
    from pixsift.jobs.scan_options import ScanOptions
    from pixsift.jobs.scans import start_scan
    from pixsift.library.progress import follow
    from pixsift.library.running import Order
    from pixsift.services.datasets import register
    from pixsift.services.logs import configure_logging
    from pixsift.services.validation import model_check, start_validation
    from pixsift.workspace import open_workspace
    from pixsift_workers.choice import workers_for

    settings, line = Settings.from_environment(), StatusLine()
    configure_logging(settings)
    Order(options.folder, ScanOptions()).check(settings)
    with open_workspace(settings) as workspace:
        dataset = register(workspace, options.folder, "command")
        # The last scan's, so that only new and changed files are read.
        again = replace(ScanOptions(**dataset.options), embeddings=True, sample=None)
        with workers_for(workspace, options.workers, dataset.id) as check_workers:
            scan = start_scan(workspace, dataset.id, again)
            follow(workspace, scan, check_workers, line)
            follow(workspace, start_validation(workspace, dataset.id), check_workers, line)
        result = model_check(workspace, dataset.id).result
    assert result is not None
    print(json.dumps(result, indent=2) if options.json else "\n".join(_lines(result)))
    return 0


def _lines(result: dict[str, Any]) -> Iterator[str]:
    from pixsift.analysis.validation import ARM_TITLES
    from pixsift.services.validation import most_changed

    yield f"{'Trained on':16}{'images':>8}{'accuracy':>10}   95% interval"
    for arm, title in ARM_TITLES.items():
        figures = "{value:10.1%}   {low:.1%} to {high:.1%}".format(**result["intervals"][arm])
        yield f"{title:16}{result['training_images'][arm]:8,}{figures}"
    yield f"\n{'Class':24}{'tested on':>10}" + "".join(
        f"{each:>15}" for each in ARM_TITLES.values()
    )
    for each in most_changed(result, CLASSES):
        figures = "".join(f"{each['accuracy'][arm]['value']:15.1%}" for arm in ARM_TITLES)
        yield f"{printable(each['name']):24.24}{each['held_out']:10,}{figures}"
    if (more := len(result["by_class"]) - CLASSES) > 0:
        yield f"and {more:,} more, which change less. --json has them all."
    yield "\nTested on {held_out:,} images ({method}, {seeds} runs).".format(**result)
    yield from map(printable, [*result["notes"], result["verdict"], result["leakage"]["summary"]])
