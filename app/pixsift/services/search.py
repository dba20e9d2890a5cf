"""What a search by likeness needs first: embeddings, and for a file its vector."""

from collections.abc import Mapping

from pixsift.analysis import framing
from pixsift.analysis.embeddings.embedder import Embedder
from pixsift.analysis.embeddings.likeness import mean_direction
from pixsift.analysis.embeddings.model import embedder_for
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.db import scans
from pixsift.decoding.isolation import open_decoder
from pixsift.errors import ConflictError, InvalidInputError, UnreadableImageError
from pixsift.picture import WORKING_SIDE, Picture
from pixsift.review.likeness import name_for_file
from pixsift.review.snapshot import Snapshot
from pixsift.services.deep_jobs import DECODED_SIDE
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import DEEP, PLAIN


def why_no_search(snapshot: Snapshot, what: str = "A search") -> str | None:
    if not snapshot.results.content_count:
        return f"{what} needs images, and none could be read."
    if why := snapshot.why_not_run("diversity"):
        return f"{what} needs embeddings, and the last scan made none. {why}"
    return None


def file_likeness(workspace: Workspace, snapshot: Snapshot, files: Mapping[str, bytes]) -> str:
    """The name of the metric for likeness to these files, which need not be in the dataset."""
    if needs := why_no_search(snapshot):
        raise ConflictError(needs)
    if snapshot.lookups.drawn_from.vectors == DEEP:
        model, embedder = DEEP, MODELS[DEEP].embedder()
        pictures = _decoded(workspace, files, DECODED_SIDE)
    else:
        model, embedder = PLAIN, _plain_embedder(workspace, snapshot)
        pictures = _decoded(workspace, files, WORKING_SIDE)
        boxes = map(tuple, framing.find_boxes(pictures).tolist())
        pictures = list(map(Picture.within, pictures, boxes))
    vector = mean_direction(embedder.embed(pictures)["embedding"])
    title = next(iter(files)) if len(files) == 1 else f"{len(files)} files"
    return name_for_file(title, model, vector)


def _plain_embedder(workspace: Workspace, snapshot: Snapshot) -> Embedder:
    with workspace.database.read() as connection:
        scan = scans.get(connection, snapshot.results.scan_id)
    if not (scan and scan.facts.model):
        raise ConflictError("A search by file needs the scan's embeddings, and it made none.")
    return embedder_for(scan.options.get("model"), scan.facts.model)


def _decoded(workspace: Workspace, files: Mapping[str, bytes], longest: int) -> list[Picture]:
    """In another process, since no scan has tried these files."""
    pictures = []
    with open_decoder(workspace.settings, separate=True) as decoder:
        for name, data in files.items():
            try:
                pictures.append(decoder.decode(name, data, longest, None).picture)
            except UnreadableImageError as error:
                raise InvalidInputError(f"{name} cannot be read as an image: {error}.") from None
    return pictures
