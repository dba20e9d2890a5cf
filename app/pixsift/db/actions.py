"""The append-only log of what people decided."""

import time

import numpy as np
from sqlalchemy import Connection, insert, select

from pixsift.db import datasets
from pixsift.db.datasets import Dataset
from pixsift.db.tables import actions, users
from pixsift.review.actions import Action, Change

_ID = np.dtype("<i8")


def append(connection: Connection, dataset: Dataset, user_id: int, change: Change) -> int:
    """Record the change under the dataset's next revision, and return its id."""
    values = {
        "dataset_id": dataset.id,
        "seen_scan": dataset.results_scan_id or 0,
        "user_id": user_id,
        "revision": datasets.revise(connection, dataset.id),
        "kind": change.kind,
        "detail": change.detail,
        "created_at": time.time(),
        "image_ids": change.image_ids.astype(_ID).tobytes(),
        "related_ids": change.related_ids.astype(_ID).tobytes(),
    }
    return int(connection.execute(insert(actions).returning(actions.c.id), values).scalar_one())


def after(connection: Connection, dataset_id: int, revision: int) -> list[Action]:
    query = select(actions, users.c.name).join(users).order_by(actions.c.revision)
    newer = query.where(actions.c.dataset_id == dataset_id, actions.c.revision > revision)
    return [
        Action(
            kind=row.kind,
            detail=row.detail,
            image_ids=np.frombuffer(row.image_ids, _ID),
            related_ids=np.frombuffer(row.related_ids, _ID),
            id=row.id,
            revision=row.revision,
            seen_scan=row.seen_scan,
            user_id=row.user_id,
            user_name=row.name,
            created_at=row.created_at,
        )
        for row in connection.execute(newer)
    ]
