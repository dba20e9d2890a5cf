"""The stored model. A change here needs a migration, and a test holds the two equal."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

SCHEMA_REVISION = "0005"
OWNER_ID = 1

metadata = MetaData()

# SQLite counts up only a column that is spelled INTEGER, and gives it 64 bits.
Id = BigInteger().with_variant(Integer(), "sqlite")


def _table(name: str, *parts: Column | Index | UniqueConstraint) -> Table:  # type: ignore[type-arg]
    """A table whose ids are never used twice, since links and caches outlive its rows."""
    identity = Column("id", Id, primary_key=True)
    return Table(name, metadata, identity, *parts, sqlite_autoincrement=True)


def _belongs_to(table: str, optional: bool = False) -> Column[int]:
    key = ForeignKey(f"{table}s.id", ondelete="CASCADE")
    return Column(f"{table}_id", Id, key, nullable=optional)


users = _table("users", Column("name", Text, nullable=False, unique=True))

# Paths are bytes throughout, because a file's name need not be text.
datasets = _table(
    "datasets",
    Column("name", Text, nullable=False),
    Column("root", LargeBinary, nullable=False, unique=True),
    Column("origin", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("results_scan_id", BigInteger),
    Column("results_signature", Text),
    Column("image_count", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
)

images = _table(
    "images",
    _belongs_to("dataset"),
    Column("path", LargeBinary, nullable=False),
    Column("frame", Integer, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("mtime_ns", BigInteger, nullable=False),
    Column("is_link", Boolean, nullable=False),
    Column("missing", Boolean, nullable=False),
    Column("content_hash", LargeBinary),
    Column("error", Text),
    # The batch whose blocks hold its measurements; none while it waits to be read.
    Column("batch", BigInteger),
    # The last scan that found other content in the file, which dates earlier decisions.
    Column("changed_in_scan", BigInteger, nullable=False),
    # No program can set these two, so they tell of a change that keeps the size and the time.
    Column("ctime_ns", BigInteger),
    Column("inode", BigInteger),
    # What the file held before, so that its decisions are back when such a content is.
    Column("earlier", LargeBinary),
    UniqueConstraint("dataset_id", "path", "frame"),
)

blocks = _table(
    "blocks",
    _belongs_to("dataset"),
    Column("scope", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("part", BigInteger, nullable=False),
    Column("version", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    UniqueConstraint("dataset_id", "scope", "name", "part"),
)

actions = _table(
    "actions",
    _belongs_to("dataset"),
    Column("user_id", Id, ForeignKey("users.id"), nullable=False),
    Column("revision", BigInteger, nullable=False),
    # The scan whose results the person was looking at.
    Column("seen_scan", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("detail", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("image_ids", LargeBinary, nullable=False),
    Column("related_ids", LargeBinary, nullable=False),
    UniqueConstraint("dataset_id", "revision"),
)

# A row for each scan, and for each task: other long work, which is cut into jobs in the same way.
scans = _table(
    "scans",
    _belongs_to("dataset"),
    Column("status", Text, nullable=False),
    Column("options", JSON, nullable=False),
    Column("notes", JSON, nullable=False),
    Column("error", Text),
    Column("step", Text, nullable=False),
    Column("done", BigInteger, nullable=False),
    Column("total", BigInteger, nullable=False),
    Column("step_started_at", Double, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("finished_at", Double),
    Column("kind", Text, nullable=False, server_default="scan"),
    Index("ix_scans_dataset_id", "dataset_id"),
    Index("ix_scans_status", "status"),
)

jobs = _table(
    "jobs",
    _belongs_to("dataset"),
    _belongs_to("scan"),
    Column("kind", Text, nullable=False),
    Column("payload", JSON, nullable=False),
    Column("weight", Integer, nullable=False),
    Column("turn", Integer, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("deaths", Integer, nullable=False),
    Column("worker", Text),
    Column("process", Text),
    Column("lease_until", Double),
    Index("ix_jobs_state_turn", "state", "turn", "id"),
    Index("ix_jobs_scan_id_state", "scan_id", "state"),
    Index("ix_jobs_dataset_id", "dataset_id"),
)

# What one job of a search for repairs found: pairs of an image's id and a repair's code.
offers = _table(
    "offers",
    _belongs_to("scan"),
    Column("pairs", LargeBinary, nullable=False),
    Index("ix_offers_scan_id", "scan_id"),
)

workers = _table(
    "workers",
    Column("name", Text, nullable=False, unique=True),
    Column("kind", Text, nullable=False),
    Column("processes", Integer, nullable=False),
    Column("dataset_id", BigInteger),
    Column("seen_at", Double, nullable=False),
)

# Why a worker cannot do a running scan's jobs.
refusals = _table(
    "refusals",
    _belongs_to("scan"),
    Column("worker", Text, nullable=False),
    Column("reason", Text, nullable=False),
    # It only could not open a file, and will do the job after all if no other can.
    Column("is_doubt", Boolean, nullable=False, key="of_one_file"),
    Column("refused_at", Double, nullable=False),
    UniqueConstraint("scan_id", "worker"),
)


# A user outlasts their account, so that the history keeps their name.
accounts = _table(
    "accounts",
    _belongs_to("user"),
    Column("is_admin", Boolean, nullable=False),
    Column("password_hash", Text),
    UniqueConstraint("user_id"),
)

grants = _table(
    "grants",
    _belongs_to("user"),
    _belongs_to("dataset"),
    Column("role", Text, nullable=False),
    UniqueConstraint("user_id", "dataset_id"),
)

# Of a secret, here and in invites, only a hash is ever kept.
credentials = _table(
    "credentials",
    _belongs_to("user"),
    # The token that a session was traded for, and ends with.
    _belongs_to("credential", optional=True),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
)

# With a dataset, it grants a role there and its user made it. Without, it sets its user's password.
invites = _table(
    "invites",
    _belongs_to("user"),
    _belongs_to("dataset", optional=True),
    Column("role", Text),
    Column("digest", Text, nullable=False, unique=True),
    Column("expires_at", Double, nullable=False),
)

queues = _table(
    "queues",
    _belongs_to("dataset"),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("detail", JSON, nullable=False),
    # The dataset's, when the queue was made.
    Column("revision", BigInteger, nullable=False),
    Column("members", LargeBinary, nullable=False),
)

# A person may hold one item in several tabs and queues. The dataset's lock keeps others from it.
claims = _table(
    "claims",
    _belongs_to("dataset"),
    _belongs_to("queue"),
    _belongs_to("user"),
    Column("image_id", BigInteger, nullable=False),
    Column("until", Double, nullable=False),
    Column("tab", Text, nullable=False),
    Index("ix_claims_dataset_id", "dataset_id"),
)
