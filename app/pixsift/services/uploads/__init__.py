"""Datasets whose files are uploaded, and kept in PIXSIFT_HOME.

A file grows in the dataset's stage, which scans pass over, and moves into place once it is whole.
An archive waits there for the next scan, which unpacks it.
"""

from pixsift.services.uploads.receiving import begin_upload, require_uploaded
from pixsift.services.uploads.stage import unpack_times

__all__ = ["begin_upload", "require_uploaded", "unpack_times"]
