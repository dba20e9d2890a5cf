"""Checking what was asked for, scanning, and writing the output."""

import getpass
import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from pixsift.db.tables import OWNER_ID
from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import start_scan
from pixsift.library.progress import Status, follow, patiently
from pixsift.locations import Location, Url, is_url, parse_url
from pixsift.review.filters import ImageFilter
from pixsift.review.layers import WRONG_LABEL, ImportKind
from pixsift.review.snapshot import Snapshot
from pixsift.services.datasets import check_folder, register
from pixsift.services.deciding import Review
from pixsift.services.deep_pass import PassState, missing_model, pass_state, start_pass
from pixsift.services.estimates import duration
from pixsift.services.exports import Export, Output, export_of, write_output
from pixsift.services.references import require_apart
from pixsift.services.repairs import accept, find_repairs
from pixsift.services.report import report_template
from pixsift.services.tagging import Selection
from pixsift.services.thresholds import CheckSettings, apply_settings
from pixsift.settings import Settings, usable_cores
from pixsift.sources.buckets.storage import use_settings
from pixsift.sources.opening import files_at, source_at
from pixsift.workspace import Workspace
from pixsift_workers.broker import check_broker
from pixsift_workers.choice import workers_for
from pixsift_workers.launching import head_start

if TYPE_CHECKING:
    from pixsift.services.import_tables import Numbers


@dataclass(frozen=True)
class Order:
    """All that is asked of one scan. `folder` and `against` are real paths or URLs."""

    folder: Location
    options: ScanOptions
    checks: CheckSettings = field(default_factory=CheckSettings)
    output: Output | None = None
    workers: int = field(default_factory=usable_cores)
    reread: bool = False
    against: Location | None = None
    prefer: str | None = None
    deep: bool = False
    imports: Mapping[ImportKind, "Numbers"] = field(default_factory=dict)

    @property
    def settings(self) -> CheckSettings:
        """With the preferred folder, which is given from the dataset's top or as any other path."""
        if self.prefer is None:
            return self.checks
        source, typed = source_at(self.folder), self.prefer.removeprefix("./").rstrip("/")
        inner = source.only and f"{source.only}/{typed.removeprefix(f'{source.only}/')}"
        if not typed.startswith("/") and source.is_member(f"{inner or typed}/"):
            return replace(self.checks, preferred_folder=inner or typed)
        for place in _readings(self.prefer, self.folder):
            if place.is_relative_to(self.folder) and _is_folder(place):
                folder = f"{place}/".removeprefix(f"{self.folder}/").strip("/")
                return replace(self.checks, preferred_folder=folder)
        raise InvalidInputError(
            f"{self.prefer} cannot be preferred: it is no folder in {self.folder}."
        )

    def check(self, settings: Settings) -> None:
        """Before anything is stored, so that a slip leaves no dataset and no options behind."""
        options = self.options
        use_settings(settings)
        check_folder(self.folder, settings.home)
        source_at(self.folder).require_images(options.include, options.exclude)
        if self.against:
            require_apart(self.folder, self.against)
            check_folder(self.against, settings.home)
            source_at(self.against).require_images((), ())
            if self.output and self.output.folder.resolve().is_relative_to(self.against):
                raise InvalidInputError(f"{self.against} is only read. Write the output elsewhere.")
        _ = self.settings
        if settings.broker_url:
            check_broker(settings.broker_url)
        if options.model:
            from pixsift.analysis.embeddings.model import locate_model

            locate_model(options.model)
        if options.sample and self.imports:
            raise InvalidInputError("An import needs the whole dataset, and not a sample.")
        if self.output:
            if options.sample and self.output.auto_cleaned:
                raise InvalidInputError("A sample cannot give a cleaned dataset. Scan all of it.")
            self.output.check(self.folder)


def _readings(typed: str, top: Location) -> list[Location]:
    if is_url(typed):
        return [parse_url(typed)]
    if isinstance(top, Url):
        return [parse_url(top / typed.removeprefix("./"))]
    path = Path(typed).expanduser()
    return [Path(os.path.normpath(top / path)), path.resolve()]


def _is_folder(place: Location) -> bool:
    try:
        files_at(place).require_readable()
    except UnavailableError:
        return False
    return True


def carry_out(workspace: Workspace, order: Order, status: Status) -> Export:
    """Returns the dataset as the output shows it."""
    dataset = register(workspace, order.folder, "command")
    with ExitStack() as stack:
        options = order.options.keeping_corrections(dataset.options)
        if order.against:
            # The other's scan takes the workers that were started early.
            stack.enter_context(head_start(workspace.settings, order.workers))
            options = replace(options, against=_scan_other(workspace, order, order.against, status))
        check_workers = stack.enter_context(workers_for(workspace, order.workers, dataset.id))
        scan = start_scan(workspace, dataset.id, options, reread=order.reread)
        if order.output:
            report_template()  # It takes a while to compile, and there is only waiting to do.
        follow(workspace, scan, check_workers, status)
        patiently(lambda: _go_deeper(workspace, dataset.id, order, check_workers, status), status)
    if order.settings != CheckSettings():
        review = Review(workspace, dataset.id, OWNER_ID)
        patiently(lambda: apply_settings(review, order.settings), status)
    export = patiently(lambda: export_of(workspace, dataset.id, local_user()), status)
    if order.output:
        write_output(export, order.output)
    return export


def _scan_other(workspace: Workspace, order: Order, folder: Location, status: Status) -> int:
    """A known one keeps its options, so only what is new in it is read. Returns its id."""
    other, ours = register(workspace, folder, "command"), order.options
    options = ScanOptions(embeddings=ours.embeddings, model=ours.model, frame_rate=ours.frame_rate)
    with workers_for(workspace, order.workers, other.id) as check_workers:
        scan = start_scan(workspace, other.id, None if other.options else options)
        follow(workspace, scan, check_workers, status)
    return other.id


def imports_of(*sources: object) -> dict[ImportKind, "Numbers"]:
    """Metrics, probabilities and vectors, each a file, a data frame or None. Read up front."""
    found = {}
    for kind, source in zip(get_args(ImportKind), sources, strict=True):
        if source is not None:
            from pixsift.services.import_tables import read_file, read_numbers

            is_file = isinstance(source, str | os.PathLike)
            found[kind] = (
                read_file(Path(str(source)).expanduser()) if is_file else read_numbers(source)
            )
    return found


def _go_deeper(
    workspace: Workspace,
    dataset_id: int,
    order: Order,
    check_workers: Callable[[], None],
    status: Status,
) -> None:
    """Imported probabilities and vectors judge each new scan's results, even without `deep`."""
    for kind, numbers in order.imports.items():
        from pixsift.services.imports import described, import_numbers

        status.say_once(described(import_numbers(workspace, dataset_id, kind, numbers)))
    snapshot = workspace.snapshot(dataset_id)
    layers, deep = snapshot.results.layers, order.deep or _needs_deep_pass(order, snapshot)
    if deep:
        state = pass_state(
            workspace, dataset_id, processes=0 if workspace.settings.broker_url else order.workers
        )
        if state.is_current:
            return
        announce_pass("deep", state, status)
    elif layers.findings or not layers.can_judge:
        return
    task = start_pass(workspace, dataset_id, embed=deep)
    try:
        follow(workspace, task, check_workers, status)
    except UnavailableError:
        if not (why := missing_model(workspace, dataset_id)):
            raise
        status.say_once(f"The deep pass did not run. {why}")


def _needs_deep_pass(order: Order, snapshot: Snapshot) -> bool:
    """Without one, the wrong labels that are set to be left out would be back in the manifest."""
    mode = order.checks.modes.get(WRONG_LABEL, snapshot.modes[WRONG_LABEL])
    if mode not in ("exclude", "severe") or order.options.sample:
        return False
    return snapshot.results.has_class_labels and not snapshot.results.layers.can_judge


def announce_pass(kind: str, state: PassState, status: Status) -> None:
    if (state.images or state.boxes) and state.seconds:
        boxes = f" and {state.boxes:,} boxes" if state.boxes else ""
        fetching = f", after a download of {state.megabytes} MB" if state.megabytes else ""
        status.say_once(
            f"The {kind} pass over {state.images:,} images{boxes} should take about "
            f"{duration(state.seconds)}{fetching}."
        )


def local_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container's user may have no name.
        return "unknown"


def repair_all(workspace: Workspace, dataset_id: int, among: ImageFilter, status: Status) -> None:
    """One action in the dataset's history, which can be undone."""
    with workers_for(workspace, usable_cores(), dataset_id) as check_workers:
        follow(workspace, find_repairs(workspace, dataset_id, None), check_workers, status)
    receipt = accept(Review(workspace, dataset_id, OWNER_ID), Selection(among))
    status.say_once(f"Repairs newly accepted: {receipt.image_count:,}.")
