"""The report: one HTML file that needs no server and no other file."""

import base64
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pixsift.errors import PixsiftError
from pixsift.resources import TEMPLATES
from pixsift.review import group_lists, views, wording
from pixsift.review.actions import DUPLICATES
from pixsift.review.classes import before_and_after
from pixsift.review.distributions import histogram
from pixsift.review.findings import findings
from pixsift.review.flags import UNGRADED
from pixsift.review.layout import layout_doubts
from pixsift.review.ranking import worst_rows
from pixsift.review.results import Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import summarise
from pixsift.services.labels import recognised
from pixsift.services.pictures import Pictures
from pixsift.settings import usable_cores

# Enough to judge a finding, in a file that can still be sent by mail.
WORST, WORST_WITHOUT_FLAGS, GROUPS, MEMBERS, UNREADABLE = 12, 6, 12, 6, 200
BINS, CLASSES = 50, 100


def report(snapshot: Snapshot, pictures: Pictures) -> bytes:
    summary = summarise(snapshot)
    worst = {name: views.images(snapshot, _worst(snapshot, name)) for name in snapshot.flags}
    is_on = snapshot.modes[DUPLICATES] != "off"
    leading = group_lists.duplicate_page(
        snapshot, np.full(snapshot.groups.count, is_on), GROUPS, None
    )
    groups = views.duplicate_groups(snapshot, leading.rows, MEMBERS)
    wrong = findings(snapshot, summary)
    examples = [image for each in wrong for shown in each.examples for image, _ in shown]
    pictured = [examples, *worst.values(), *(group.members for group in groups)]
    page = report_template().render(
        dataset=pictures.dataset,
        summary=summary,
        findings=wrong,
        sample=snapshot.results.facts.sample,
        words=wording,
        UNGRADED=UNGRADED,
        found=recognised(snapshot.results),
        doubts=layout_doubts(snapshot.results),
        balance=before_and_after(snapshot, CLASSES),
        worst=worst,
        histograms={name: histogram(snapshot, name, BINS) for name in worst},
        groups=groups,
        unreadable=views.unreadable_images(snapshot, UNREADABLE),
        thumbnails=_embedded(pictures, sorted({i.id for images in pictured for i in images})),
    )
    return page.encode(errors="backslashreplace")


@cache
def report_template() -> Template:
    loader = FileSystemLoader(TEMPLATES)
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return environment.get_template("report.html")


def _worst(snapshot: Snapshot, check: str) -> Rows:
    count = WORST if snapshot.flags[check].any() else WORST_WITHOUT_FLAGS
    return worst_rows(snapshot, check, WORST)[:count]


def _embedded(pictures: Pictures, image_ids: list[int]) -> dict[int, str]:
    def address(image_id: int) -> str:
        try:
            jpeg = pictures.thumbnail(pictures.results.row_of(image_id))
        except PixsiftError:
            return ""
        return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"

    with ThreadPoolExecutor(usable_cores()) as pool:
        return dict(zip(image_ids, pool.map(address, image_ids), strict=True))
