"""`pixsift.scan`."""

import os
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from pixsift.errors import InvalidInputError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.library.arguments import absolute, require_among
from pixsift.library.result import ScanResult
from pixsift.library.running import Order, carry_out, imports_of
from pixsift.locations import location_of, real_location
from pixsift.services.deep_pass import missing_model
from pixsift.services.exports import Output
from pixsift.services.thresholds import CheckSettings
from pixsift.settings import Settings, usable_cores
from pixsift.workspace import open_workspace

Method = Literal["auto", "li", "otsu", "ght", "gamma", "fixed"]
Labels = Literal["coco", "yolo", "voc", "cvat", "labelme", "list", "none"]
# Often enough to see that it moves, and seldom enough to print.
PROGRESS_SECONDS = 2.0


def scan(
    folder: str | os.PathLike[str],
    *,
    output_dir: str | os.PathLike[str] | None = None,
    auto_cleaned: bool = False,
    copy: bool = False,
    checks: Mapping[str, str] | None = None,
    thresholds: Mapping[str, float | None] | None = None,
    method: Method = "auto",
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    labels: Labels | None = None,
    folders_are_classes: bool | None = None,
    label_column: str | None = None,
    splits: Mapping[str, str] | None = None,
    class_names: Mapping[str, str] | None = None,
    roles: Mapping[str, str] | None = None,
    trust_layout: bool = False,
    frame_rate: float = ScanOptions.frame_rate,
    sample: str | int | None = None,
    reread: bool = False,
    embeddings: bool = True,
    model: str | os.PathLike[str] | None = None,
    classes: int | None = None,
    against: str | os.PathLike[str] | None = None,
    prefer: str | os.PathLike[str] | None = None,
    deep: bool = False,
    metrics: object = None,
    probabilities: object = None,
    vectors: object = None,
    workers: int | None = None,
    progress: Callable[[str], object] | None = None,
) -> ScanResult:
    """Scan a folder or a URL, which is only ever read, and return what was found.

    The arguments are the options of `pixsift scan`. `checks` gives modes by name, such as
    `{"grayscale": "exclude"}`. `progress`, such as `print`, gets a line every few seconds.
    `metrics`, `probabilities` and `vectors` are files or data frames.
    Whatever a user can put right is raised as a `pixsift.errors.PixsiftError`.
    """
    require_among("method", method, get_args(Method))
    require_among("labels", labels, (*get_args(Labels), None))
    for name, count in (("classes", classes), ("workers", workers)):
        if count is not None and not (isinstance(count, int) and count > 0):
            raise InvalidInputError(f"{name} is {count!r}. Give a whole number above 0.")
    if output_dir is None and (auto_cleaned or copy):
        raise InvalidInputError("auto_cleaned and copy need output_dir.")
    if model is not None and not embeddings:
        raise InvalidInputError("Give either model or embeddings=False.")
    options = ScanOptions(
        method=method,
        embeddings=embeddings,
        model=None if model is None else str(absolute(model)),
        classes=classes,
        include=_globs(include),
        exclude=_globs(exclude),
        labels=labels,
        folders_are_classes=folders_are_classes,
        label_column=label_column,
        splits=splits or {},
        class_names=class_names or {},
        roles=roles or {},
        trust_layout=trust_layout,
        frame_rate=frame_rate,
        sample=None if sample is None else str(sample),
    )
    order = Order(
        real_location(folder),
        options,
        CheckSettings(thresholds or {}, checks or {}),
        None if output_dir is None else Output(location_of(output_dir), auto_cleaned, copy),
        workers or usable_cores(),
        reread,
        against=None if against is None else real_location(against),
        prefer=None if prefer is None else os.fspath(prefer),
        deep=deep,
        imports=imports_of(metrics, probabilities, vectors),
    )
    settings = Settings.from_environment()
    order.check(settings)
    with open_workspace(settings) as workspace:
        result = ScanResult(carry_out(workspace, order, Lines(progress)))
        if deep and (why := missing_model(workspace, result.dataset_id)):
            warnings.warn(f"The deep pass did not run. {why}", stacklevel=2)
        return result


@dataclass
class Lines:
    """A Status that hands its lines to a function, if there is one."""

    tell: Callable[[str], object] | None
    last: str = ""
    told_at: float = -PROGRESS_SECONDS

    def show(self, text: str) -> None:
        if time.monotonic() - self.told_at >= PROGRESS_SECONDS:
            self.say_once(text)

    def say_once(self, text: str) -> None:
        if self.tell and text != self.last:
            self.last, self.told_at = text, time.monotonic()
            self.tell(text)

    def clear(self) -> None:
        """Lines stay."""


def _globs(globs: Sequence[str]) -> list[str]:
    """One glob is not a sequence of letters."""
    return [globs] if isinstance(globs, str) else list(globs)
