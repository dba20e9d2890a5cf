"""Long work other than scans."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("scans", sa.Column("kind", sa.Text, nullable=False, server_default="scan"))
    op.create_table(
        "offers",
        sa.Column("id", Id, primary_key=True),
        sa.Column("scan_id", Id, sa.ForeignKey("scans.id", ondelete="CASCADE"), nullable=False),
        sa.Column("pairs", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_offers_scan_id", "offers", ["scan_id"])
