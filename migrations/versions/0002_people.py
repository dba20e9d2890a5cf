"""Accounts, roles and review queues."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    accounts = _create(
        "accounts",
        _belongs_to("user"),
        *_required(is_admin=sa.Boolean),
        sa.Column("password_hash", sa.Text),
        sa.UniqueConstraint("user_id"),
    )
    op.bulk_insert(accounts, [{"user_id": 1, "is_admin": True}])
    _create(
        "grants",
        _belongs_to("user"),
        _belongs_to("dataset"),
        *_required(role=sa.Text),
        sa.UniqueConstraint("user_id", "dataset_id"),
    )
    _create(
        "credentials",
        _belongs_to("user"),
        _belongs_to("credential", nullable=True),
        *_required(kind=sa.Text, name=sa.Text, digest=sa.Text, created_at=sa.Double),
        sa.Column("expires_at", sa.Double),
        sa.UniqueConstraint("digest"),
    )
    _create(
        "invites",
        _belongs_to("user"),
        _belongs_to("dataset", nullable=True),
        sa.Column("role", sa.Text),
        *_required(digest=sa.Text, expires_at=sa.Double),
        sa.UniqueConstraint("digest"),
    )
    _create(
        "queues",
        _belongs_to("dataset"),
        *_required(name=sa.Text, kind=sa.Text, detail=sa.JSON),
        *_required(revision=sa.BigInteger, members=sa.LargeBinary),
    )
    _create(
        "claims",
        _belongs_to("dataset"),
        _belongs_to("queue"),
        _belongs_to("user"),
        *_required(image_id=sa.BigInteger, until=sa.Double),
        sa.UniqueConstraint("dataset_id", "image_id"),
    )


def _create(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    identity = sa.Column("id", Id, primary_key=True)
    return op.create_table(name, identity, *parts, sqlite_autoincrement=True)


def _belongs_to(table: str, nullable: bool = False) -> sa.Column[int]:
    key = sa.ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return sa.Column(f"{table}_id", Id, key, nullable=nullable)


def _required(**types: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]
