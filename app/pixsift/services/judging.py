"""From the stored vectors or probabilities to the columns that they give a dataset."""

from dataclasses import replace

import numpy as np

from pixsift.analysis.embeddings.embedder import stored
from pixsift.analysis.embeddings.ranking import diversity, train_clusters
from pixsift.analysis.embeddings.vectors import closest_centres, unit_vectors
from pixsift.analysis.meaning import wrong_labels
from pixsift.analysis.meaning.labelled import Labelled
from pixsift.analysis.meaning.off_topic import off_topic_scores
from pixsift.analysis.meaning.wrong_labels import FEWEST_PICTURES, LEAST_AGREEMENT, LabelFindings
from pixsift.arrays import Array, Columns, Rows
from pixsift.db.datasets import Dataset
from pixsift.review.judged_boxes import crops_of
from pixsift.review.layers import SUGGESTED, TYPICAL, WRONG_LABEL, Findings
from pixsift.review.results import Results
from pixsift.review.scanned_boxes import CLASS_SCORE, SUGGESTED_CLASS
from pixsift.review.snapshot import Snapshot
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import (
    BOXES,
    DEEP,
    IMPORTED,
    PROBABILITIES,
    by_content,
    have_one,
    stored_vectors,
)

ROWS_AT_ONCE = 50_000
NAMED_PAIRS = 1000
TOO_FEW_BOXES = f"It needs two classes with at least {FEWEST_PICTURES} different boxes each."


def judge(
    workspace: Workspace, dataset: Dataset, snapshot: Snapshot, embedded: bool
) -> tuple[Findings, Columns]:
    """`embedded` says that a pass has just gone over the images, so no vector is still to come."""
    results = snapshot.results
    name = IMPORTED if "vectors" in results.layers.imports else DEEP
    with workspace.database.read() as connection:
        load = by_content if embedded else stored_vectors
        vectors = load(connection, dataset.id, results, name)
        probabilities = by_content(connection, dataset.id, results, PROBABILITIES)
    findings, columns, found = Findings(), {}, None
    if vectors is not None:
        rows = _rows_with(results, vectors)
        vectors, images = vectors[results.content[rows]], _labelled(snapshot, rows)
        clusters = dataset.options.get("classes") or np.count_nonzero(results.class_sizes)
        findings = Findings(vectors=name, labels_by=name)
        columns = {
            "outlier": off_topic_scores(_centred(vectors) if name == IMPORTED else vectors, images),
            "diversity": _diversity(vectors, results.content[rows], int(clusters)),
        }
        columns = {key: _by_image(results, rows, column) for key, column in columns.items()}
        if probabilities is None and results.has_class_labels:
            found = wrong_labels.from_vectors(vectors, images)
    if probabilities is not None and results.has_class_labels:
        rows, findings = (
            _rows_with(results, probabilities),
            replace(findings, labels_by=PROBABILITIES),
        )
        found = _by_probabilities(snapshot, rows, probabilities[results.content[rows]])
    if found is None:
        return replace(findings, labels_by=None), columns
    if np.isnan(found.score).all():
        return replace(findings, agreement=found.agreement, not_run=_why_not(found)), columns
    pairs = [(results.classes[a], results.classes[b]) for a, b in found.inseparable[:NAMED_PAIRS]]
    judged = {WRONG_LABEL: found.score, SUGGESTED: found.suggested, TYPICAL: found.typical}
    columns |= {key: _by_image(results, rows, column) for key, column in judged.items()}
    return replace(findings, agreement=found.agreement, inseparable=pairs), columns


def judge_boxes(
    workspace: Workspace, dataset: Dataset, snapshot: Snapshot, embedded: bool
) -> tuple[str | None, Columns]:
    """Why no box was judged, or else the columns by box."""
    results, boxes = snapshot.results, snapshot.results.boxes
    if not boxes.size:
        return None, {}
    if not len((crops := crops_of(results)).keys):
        return TOO_FEW_BOXES, {}
    if "vectors" in results.layers.imports:
        return "It needs the deep model, in whose place vectors were imported.", {}
    with workspace.database.read() as connection:
        vectors = (by_content if embedded else stored_vectors)(
            connection, dataset.id, results, BOXES
        )
    if vectors is None:
        return None, {}
    order = np.argsort(crops.of_box, kind="stable")  # By key, so that no name has a say.
    order = order[np.asarray(vectors.any(axis=1))[crops.of_box[order]]]
    rows, crop = crops.boxes[order], crops.of_box[order]
    # Variants of a picture list its objects in one order, so those boxes vouch for no other.
    source = snapshot.sources.of_content(results)[results.content[boxes.row[crops.first[crop]]]]
    objects = source.astype(np.int64) << 32 | boxes.place[crops.first[crop]]
    _, first, group = np.unique(objects, True, True)
    found = wrong_labels.with_rare_classes(vectors[crop], Labelled(boxes.label[rows], first[group]))
    if np.isnan(found.score).all():
        return TOO_FEW_BOXES if found.agreement is None else _cannot_tell(found.agreement), {}
    score, suggested = np.full(boxes.size, np.nan, np.float32), np.full(boxes.size, -1, np.int32)
    score[rows], suggested[rows] = found.score, found.suggested
    return None, {CLASS_SCORE: score, SUGGESTED_CLASS: suggested}


def _rows_with(results: Results, vectors: Array) -> Rows:
    """In the order of their contents' hashes, so that no name has a say."""
    rows = np.flatnonzero(have_one(results, vectors))
    return rows[np.argsort(results.content[rows], kind="stable")]


def _labelled(snapshot: Snapshot, rows: Rows) -> Labelled:
    """With the labels as they were scanned, so that an undo finds its flag again."""
    results = snapshot.results
    of_content = snapshot.sources.of_content(results)
    labels = np.where(results.has_one_class, results.label, -1)
    _, first, group = np.unique(of_content[results.content[rows]], True, True)
    return Labelled(labels[rows], first[group])


def _by_probabilities(snapshot: Snapshot, rows: Rows, probabilities: Array) -> LabelFindings:
    """A rescan may have taken some of the model's classes away."""
    places = {name: at for at, name in enumerate(snapshot.results.classes)}
    named = snapshot.results.layers.imports[PROBABILITIES].columns
    classes = np.array([places.get(name, -1) for name in named])
    if np.count_nonzero(classes >= 0) < 2:
        return LabelFindings.none(len(rows))
    return wrong_labels.from_probabilities(
        probabilities[:, classes >= 0], classes[classes >= 0], _labelled(snapshot, rows)
    )


def _centred(vectors: Array) -> Array:
    """Unrelated pictures have a cosine near 0 with the deep model, but not with every other."""
    centre = vectors.mean(axis=0, dtype=np.float32)
    return np.concatenate([stored(block - centre) for block in _blocks(vectors)])


def _diversity(vectors: Array, contents: Array, clusters: int) -> Array:
    """Identical files share a place."""
    _, first, places = np.unique(contents, return_index=True, return_inverse=True)
    centres = train_clusters(distinct := vectors[first], clusters)
    found = [closest_centres(unit_vectors(block), centres, 1) for block in _blocks(distinct)]
    distance, cluster = (np.concatenate(parts)[:, 0] for parts in zip(*found, strict=True))
    return np.asarray(diversity(cluster, distance)[places])


def _blocks(vectors: Array) -> list[Array]:
    return np.array_split(vectors, len(vectors) // ROWS_AT_ONCE + 1)


def _by_image(results: Results, rows: Rows, values: Array) -> Array:
    column = np.full(results.size, np.nan if values.dtype.kind == "f" else -1, values.dtype)
    column[rows] = values
    return column


def _why_not(found: LabelFindings) -> str:
    if found.agreement is None:
        return f"It needs two classes with at least {FEWEST_PICTURES} different pictures each."
    own = "Probabilities or vectors from a model of your own can be imported."
    return f"{_cannot_tell(found.agreement)} {own}"


def _cannot_tell(agreement: float) -> str:
    return (
        "The model cannot tell these classes apart, so no label is flagged. Its agreement with the "
        f"labels is {max(agreement, 0):.2f}, where 0 is chance and {LEAST_AGREEMENT} is needed."
    )
