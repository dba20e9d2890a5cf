"""The other dataset that one is checked against, as it stands now."""

import hashlib
from dataclasses import replace

from sqlalchemy import Connection

from pixsift.arrays import Array, Columns, rows_among
from pixsift.db import datasets
from pixsift.db.blocks import FACTS, Blocks, facts_in
from pixsift.errors import ConflictError, NotFoundError
from pixsift.review.reference import MATCHES
from pixsift.review.scan_facts import ReferenceFacts, ResultFacts


def results_scan_of(connection: Connection, dataset_id: int) -> int | None:
    """None once the dataset has been removed."""
    try:
        return datasets.get(connection, dataset_id).results_scan_id
    except NotFoundError:
        return None


def reference_now(connection: Connection, dataset_id: int) -> tuple[ReferenceFacts, Array]:
    """With its content hashes. The refusal names nothing, since anyone may read a scan's error."""
    if scan_id := results_scan_of(connection, dataset_id):
        results = Blocks(connection, dataset_id, "result")
        noted, hashes = (dict(results.named(name, [scan_id])) for name in (FACTS, "content_hash"))
        if noted and hashes and not (facts := facts_in(noted[scan_id])).sample:
            # The stamp of the neighbours tells the model.
            digest = hashlib.sha256(facts.step_stamps.get("neighbours", "").encode())
            digest.update(hashes[scan_id].tobytes())
            return ReferenceFacts(dataset_id, digest.hexdigest(), scan_id), hashes[scan_id]
    raise ConflictError(
        "The dataset to check against has been removed, or no scan of all of it has finished."
    )


def followed(connection: Connection, arrays: Columns, facts: ResultFacts) -> ResultFacts:
    """Take the matches out of `arrays` whose other picture has gone, so that none goes for it."""
    if not (then := facts.reference):
        return facts
    try:
        now, hashes = reference_now(connection, then.dataset_id)
    except ConflictError:
        arrays.pop(MATCHES, None)
        return replace(facts, reference=replace(then, scan_id=None, state="removed"))
    if MATCHES in arrays:
        arrays[MATCHES] = arrays[MATCHES][rows_among(arrays[MATCHES]["other"], hashes) >= 0]
    return replace(
        facts, reference=now if now.stamp == then.stamp else replace(now, state="outdated")
    )
