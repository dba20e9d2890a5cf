"""How far a queue has come, and who decided what in it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pixsift.review import history, views
from pixsift.review.actions import at_revision, since
from pixsift.review.queues import Kind, Standing

# Of each action. Its description has the count.
SHOWN_IMAGES = 4


@dataclass(frozen=True)
class Progress:
    """Counts of items. `done` includes the `unsure` ones, and those whose files are gone."""

    id: int
    name: str
    kind: Kind
    total: int
    done: int
    unsure: int


@dataclass(frozen=True)
class Decided:
    action: history.Entry
    images: list[views.Image]


def progress(standing: Standing) -> Progress:
    queue, total = standing.queue, len(standing.is_open)
    done = total - int(np.count_nonzero(standing.is_open))
    return Progress(queue.id, queue.name, queue.kind, total, done, int(standing.is_unsure.sum()))


def done_by(standing: Standing) -> dict[str, int]:
    """How many items each person dealt with, the most first."""
    later = since(standing.snapshot.log, standing.queue.revision)
    counts = np.bincount(standing.done_at).tolist()
    found: Counter[str] = Counter()
    for action in later:
        if action.revision < len(counts) and counts[action.revision]:
            found[action.user_name] += counts[action.revision]
    return dict(found.most_common())


def latest_decisions(standing: Standing, limit: int) -> list[Decided]:
    snapshot = standing.snapshot
    revisions = np.flatnonzero(np.bincount(standing.done_at)[1:])[::-1][:limit] + 1
    actions = [at_revision(snapshot.log, revision) for revision in revisions.tolist()]
    rows = (snapshot.results.rows_of(action.image_ids[:SHOWN_IMAGES]) for action in actions)
    return [
        Decided(entry, views.images(snapshot, some[some >= 0]))
        for entry, some in zip(history.described(snapshot.log, actions), rows, strict=True)
    ]
