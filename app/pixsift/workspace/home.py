"""PIXSIFT_HOME: a private folder for the database, thumbnails and uploads."""

from pathlib import Path

import psutil

from pixsift.errors import UnavailableError
from pixsift.sources.marker import MARKER

DATABASE_NAME = "pixsift.db"
# SQLite's write-ahead log relies on memory that two machines cannot share.
NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs4", "cifs", "smb3", "smbfs", "afs", "afpfs", "lustre", "gpfs", "beegfs", "ceph"}
    | {"panfs", "wekafs", "fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.juicefs"}
)


def prepare_home(home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if home.stat().st_mode & 0o077:
            _make_private(home)
        if not (home / MARKER).exists():
            (home / MARKER).touch()
    except OSError as error:
        raise UnavailableError(
            f"Cannot keep pixsift's data in {home}: {error.strerror}. "
            "Set PIXSIFT_HOME to a folder of your own."
        ) from error


def _make_private(home: Path) -> None:
    """Closing a folder such as /tmp to other users would break whatever else uses it."""
    names = {entry.name for entry in home.iterdir()} - {"lost+found"}
    if names and not names & {MARKER, DATABASE_NAME}:
        raise UnavailableError(
            f"{home} holds other files and is open to other users. "
            f"Set PIXSIFT_HOME to a folder for pixsift alone, such as {home / 'pixsift'}."
        )
    home.chmod(0o700)


def require_local_disk(home: Path) -> None:
    mounts = [m for m in psutil.disk_partitions(all=True) if home.is_relative_to(m.mountpoint)]
    # Of two mounts on one folder, the later is the one in use.
    mount = max(reversed(mounts), key=lambda m: len(m.mountpoint), default=None)
    if mount and mount.fstype in NETWORK_FILE_SYSTEMS:
        raise UnavailableError(
            f"{home} is on a network file system ({mount.fstype}), where SQLite can lose data. "
            "Set PIXSIFT_HOME to a folder on a local disk, such as /var/tmp/$USER-pixsift. "
            "The images can stay where they are."
        )
