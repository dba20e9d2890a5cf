"""Handing a dataset back: tables, folders, zips, the record and the quarantine script."""

from pixsift.services.exports.bundles import Output, write_folder, write_output, zip_chunks
from pixsift.services.exports.provenance import Record, read_record, record_chunks, repeated
from pixsift.services.exports.quarantine import quarantine_chunks
from pixsift.services.exports.selection import Export, TableName, export_of, table_chunks

__all__ = [
    "Export",
    "Output",
    "Record",
    "TableName",
    "export_of",
    "quarantine_chunks",
    "read_record",
    "record_chunks",
    "repeated",
    "table_chunks",
    "write_folder",
    "write_output",
    "zip_chunks",
]
