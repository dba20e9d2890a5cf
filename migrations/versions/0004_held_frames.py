"""Keep decisions on the frame that follows a long pause in a video.

Every slot of the pause took that frame, and the first slot's row stood for it. Those slots now take
the frame on show, so that row changes places with the first one that still takes the later frame.
"""

from itertools import groupby

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

HELD_MS, FIRST_FRAME, NO_SLOT = 1000, 1, -2
TIME_IN_HASH = slice(12, 16)

FRAMES = sa.text(
    "SELECT id, frame, dataset_id, path, content_hash FROM images WHERE frame >= 1 AND NOT missing "
    "AND content_hash IS NOT NULL ORDER BY dataset_id, path, frame"
)
MOVE = sa.text("UPDATE images SET frame = :frame WHERE id = :id")


def upgrade() -> None:
    connection, moves = op.get_bind(), []
    for (*_, content), rows in groupby(connection.execute(FRAMES), lambda row: tuple(row[2:])):
        first, *others = rows
        last_held = int.from_bytes(content[TIME_IN_HASH]) - HELD_MS + FIRST_FRAME
        later = next((row for row in others if row.frame > last_held), None)
        if later and first.frame <= last_held:
            moves += [(later.id, NO_SLOT), (first.id, later.frame), (later.id, first.frame)]
    for image_id, frame in moves:
        connection.execute(MOVE, {"id": image_id, "frame": frame})
