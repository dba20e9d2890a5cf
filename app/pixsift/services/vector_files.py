"""A dataset's vectors as a file: Parquet, or NumPy's .npz."""

import io
from collections.abc import Iterator
from typing import Literal

import numpy as np

from pixsift.arrays import Array, Mask
from pixsift.errors import ConflictError
from pixsift.output.sinks import Pipe
from pixsift.output.table_files import ROW_GROUP_ROWS
from pixsift.review.results import Results, shown
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import best_vectors, have_one

VectorFormat = Literal["parquet", "npz"]


def vector_table(
    workspace: Workspace, dataset_id: int, results: Results, among: Mask | bool = True
) -> dict[str, Array]:
    """`path` and `vector` of each image that has one, and `timestamp_ms` if there are frames."""
    with workspace.database.read() as connection:
        if not (best := best_vectors(connection, dataset_id, results)):
            raise ConflictError("This dataset has no vectors. Scan it with embeddings, or --deep.")
    rows = np.flatnonzero(have_one(results, best[1]) & among)
    table = {
        "path": np.array([shown(results.paths[row]) for row in rows.tolist()], str),
        "vector": best[1][results.content[rows]],
    }
    return table | ({"timestamp_ms": results.frame_ms[rows]} if results.has_frames else {})


def vector_chunks(table: dict[str, Array], format: VectorFormat) -> Iterator[bytes]:
    if format == "npz":
        np.savez(file := io.BytesIO(), allow_pickle=False, **table)
        yield file.getvalue()
        return
    import pyarrow as arrow  # type: ignore[import-untyped, unused-ignore]
    from pyarrow import parquet

    def part(rows: slice) -> arrow.Table:
        vectors = table["vector"][rows].astype(np.float32)
        lists = arrow.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
        return arrow.table(
            {name: column[rows] for name, column in table.items()} | {"vector": lists}
        )

    pipe = Pipe()
    with parquet.ParquetWriter(pipe, part(slice(1)).schema) as writer:
        for start in range(0, len(table["path"]), ROW_GROUP_ROWS):
            writer.write_table(part(slice(start, start + ROW_GROUP_ROWS)))
            yield pipe.take()
    yield pipe.take()
