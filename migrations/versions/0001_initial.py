"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    users = _create("users", sa.Column("name", sa.Text, nullable=False, unique=True))
    op.bulk_insert(users, [{"name": "owner"}])
    _create(
        "datasets",
        *_required(name=sa.Text, root=sa.LargeBinary, origin=sa.Text, options=sa.JSON),
        *_required(revision=sa.BigInteger),
        *_optional(results_scan_id=sa.BigInteger, results_signature=sa.Text),
        *_required(image_count=sa.BigInteger, created_at=sa.Double),
        sa.UniqueConstraint("root"),
    )
    _create(
        "images",
        _belongs_to("dataset"),
        *_required(path=sa.LargeBinary, frame=sa.Integer, size=sa.BigInteger),
        *_required(mtime_ns=sa.BigInteger, is_link=sa.Boolean, missing=sa.Boolean),
        *_optional(content_hash=sa.LargeBinary, error=sa.Text, batch=sa.BigInteger),
        *_required(changed_in_scan=sa.BigInteger),
        sa.UniqueConstraint("dataset_id", "path", "frame"),
    )
    _create(
        "blocks",
        _belongs_to("dataset"),
        *_required(scope=sa.Text, name=sa.Text, part=sa.BigInteger),
        *_required(version=sa.Text, data=sa.LargeBinary),
        sa.UniqueConstraint("dataset_id", "scope", "name", "part"),
    )
    _create(
        "actions",
        _belongs_to("dataset"),
        sa.Column("user_id", Id, sa.ForeignKey("users.id"), nullable=False),
        *_required(revision=sa.BigInteger, seen_scan=sa.BigInteger),
        *_required(kind=sa.Text, detail=sa.JSON, created_at=sa.Double),
        *_required(image_ids=sa.LargeBinary, related_ids=sa.LargeBinary),
        sa.UniqueConstraint("dataset_id", "revision"),
    )
    _create(
        "scans",
        _belongs_to("dataset"),
        *_required(status=sa.Text, options=sa.JSON, notes=sa.JSON),
        *_optional(error=sa.Text),
        *_required(step=sa.Text, done=sa.BigInteger, total=sa.BigInteger),
        *_required(step_started_at=sa.Double, started_at=sa.Double),
        *_optional(finished_at=sa.Double),
        sa.Index("ix_scans_dataset_id", "dataset_id"),
        sa.Index("ix_scans_status", "status"),
    )
    _create(
        "jobs",
        _belongs_to("dataset"),
        _belongs_to("scan"),
        *_required(kind=sa.Text, payload=sa.JSON, weight=sa.Integer, turn=sa.Integer),
        *_required(state=sa.Text, attempt=sa.Integer, deaths=sa.Integer),
        *_optional(worker=sa.Text, process=sa.Text, lease_until=sa.Double),
        sa.Index("ix_jobs_state_turn", "state", "turn", "id"),
        sa.Index("ix_jobs_scan_id_state", "scan_id", "state"),
        sa.Index("ix_jobs_dataset_id", "dataset_id"),
    )
    _create(
        "workers",
        *_required(name=sa.Text, kind=sa.Text, processes=sa.Integer),
        *_optional(dataset_id=sa.BigInteger),
        *_required(seen_at=sa.Double),
        sa.UniqueConstraint("name"),
    )
    _create(
        "refusals",
        _belongs_to("scan"),
        *_required(worker=sa.Text, reason=sa.Text, is_doubt=sa.Boolean, refused_at=sa.Double),
        sa.UniqueConstraint("scan_id", "worker"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Blocks hardly compress, and trying takes longer than storing them.
        op.execute("ALTER TABLE blocks ALTER COLUMN data SET STORAGE EXTERNAL")


def _create(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    identity = sa.Column("id", Id, primary_key=True)
    return op.create_table(name, identity, *parts, sqlite_autoincrement=True)


def _belongs_to(table: str) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", Id, key, nullable=False)


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]
