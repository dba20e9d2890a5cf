"""Which annotations a dataset has, all read into one record."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixsift.annotations.class_folders import find_classes
from pixsift.annotations.columns import (
    caption_column,
    companion_columns,
    label_columns,
    split_column,
    summary,
)
from pixsift.annotations.corrections import NO_CLASS, corrected, report_unused
from pixsift.annotations.doubts import find_doubts, report_encodings
from pixsift.annotations.draft import Draft, Messages, merged
from pixsift.annotations.lookup import Images
from pixsift.annotations.masks import Masks, find_masks
from pixsift.annotations.mentions import ANY, find_mentions
from pixsift.annotations.namesakes import in_series, owners_of
from pixsift.annotations.pairs import find_pairs
from pixsift.annotations.record import Annotations, Choice, Format
from pixsift.annotations.sources import Sources, read_sources
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import ListedFile, Listing
from pixsift.sources.source import Source
from pixsift.splits import SPLITS

# Raise it when the same files would give another record.
VERSION = "7"
AUTOMATIC = Choice()
FILES_AT_ONCE = 10_000

Pairs = set[tuple[int, int]]


def annotations_stamp(listing: Listing, choice: Choice = AUTOMATIC) -> str:
    """While this is unchanged, so is the result of `read_annotations`. No file is opened."""
    digest = hashlib.sha256(f"{VERSION} {choice}".encode())
    for files in (listing.files, listing.others):
        for start in range(0, len(files), FILES_AT_ONCE):
            lines = map(tuple.__repr__, files[start : start + FILES_AT_ONCE])
            digest.update("".join(lines).encode())
    return digest.hexdigest()


def read_annotations(source: Source, listing: Listing, choice: Choice = AUTOMATIC) -> Annotations:
    """Only listed files are opened, and one that is broken becomes one of the `problems`.

    Every format is read, so that an export can rewrite them all. Labels come from the chosen
    one, or else from the one that annotates the most images.
    """
    images, masks, pairs = _read_pictures(source, listing.files, choice)
    owners = owners_of(source, listing.others, images)
    sources = read_sources(source, images, [file.path for file in listing.others], owners, choice)
    pairs = _all_pairs(images, pairs, sources)
    partners = {partner for _, partner in pairs} - {first for first, _ in pairs}
    format, main, by_folder = _labels(sources, partners)
    documents = {path: kind for each in sources.every for path, kind in each.documents.items()}
    companions = _companions(listing, sources, owners, masks)
    claimed = {*documents, *companions["companion_paths"]}
    rest = Draft(source, images, choice)
    mentions = find_mentions(rest, [file for file in listing.others if file.path not in claimed])
    puzzling = {path for each in sources.every for path in each.failed}
    puzzling |= {each.path for draft in sources.every for each in draft.suspicions}
    rest.suspicions = [each for each in rest.suspicions if each.path not in puzzling]

    problems = merged(draft.problems for draft in sources.used)
    orphans = merged(draft.orphans for draft in sources.used)
    for mask in sorted(mask for mask, own in masks.items() if not own):
        orphans.add(mask)
    columns = label_columns(main) | companions
    columns["split"] = _splits(sources, format, pairs, problems)
    columns["captions"] = caption_column(sources.used, len(images.paths))
    report_encodings(source, documents, columns, orphans.first, problems)
    doubts = find_doubts(sources, rest, columns, by_folder, problems)
    # What should name images, and seems to name none, may do so in a way that was not understood.
    mentions |= {path: [ANY] for path in sorted(puzzling - claimed - mentions.keys())}
    return Annotations(
        format=format,
        folders_are_classes=by_folder,
        summary=summary(format, by_folder, columns, len(masks), len(partners)),
        paths=images.paths,
        boxes_are_upright=main.is_upright,
        masks=sorted(masks),
        documents=documents,
        readings={path: how for each in sources.every for path, how in each.readings.items()},
        orphans=orphans.first,
        orphan_count=orphans.count,
        problems=problems.first,
        problem_count=problems.count,
        doubts=doubts,
        pairs=_pair_array(pairs),
        unread=list(mentions),
        mentions=_pair_array((at, r) for at, rows in enumerate(mentions.values()) for r in rows),
        **columns,
    )


def still_skipped(listing: Listing, annotations: Annotations) -> dict[str, int]:
    """The listing's counts of skipped files, less the files that proved to be annotations."""
    used = Counter(map(extension_of, {*annotations.documents, *annotations.companion_paths}))
    return dict((Counter(listing.skipped) - used).most_common())


def _read_pictures(
    source: Source, files: list[ListedFile], choice: Choice
) -> tuple[Images, Masks, Pairs]:
    """Which of them are images, which are masks, and which show the same as a namesake."""
    every = Images([file.path for file in files])
    roles = {every.paths[row]: role for row, role in corrected(every, choice.roles).items()}
    series = in_series(files)
    masks = find_masks(source, files, series, every, roles)
    images = Images([p for p in every.paths if p not in masks], sorted(masks)) if masks else every
    if taken := {*roles, *masks}:
        series = {key: [f for f in own if f.path not in taken] for key, own in series.items()}
    return images, masks, find_pairs(source, series, images)


def _all_pairs(images: Images, by_pixels: Pairs, sources: Sources) -> Pairs:
    """A list's word on which image comes first beats that of the pixels."""
    listed = {pair for draft in sources.every for pair in draft.pairs}
    named = {row for pair in listed for row in pair}
    firsts = np.any([np.frombuffer(draft.firsts, np.bool_) for draft in sources.every], axis=0)
    annotated = np.any([np.frombuffer(d.annotated, np.bool_) for d in sources.every], axis=0)
    pairs = listed | {
        (partner, first) if annotated[partner] and not annotated[first] else (first, partner)
        for first, partner in by_pixels
        if first not in named and partner not in named
    }
    roles = corrected(images, sources.choice.roles) if pairs else {}
    pairs = {pair for pair in pairs if roles.keys().isdisjoint(pair)}
    return pairs | {(row, row) for _, row in pairs if row in named and firsts[row]}


def _labels(sources: Sources, partners: set[int]) -> tuple[Format, Draft, bool]:
    """The format that gives the labels, a draft with all of them, and whether folders gave any."""
    choice, lists, format = sources.choice, sources.drafts["list"], sources.likeliest()
    images, wanted = lists.images, choice.folders_are_classes
    main = sources.drafts.get(format) or Draft(lists.source, images, choice)
    if choice.format == "list":
        main.add_labels(main.marks)
    is_guess = format == "list" and not (choice.format or choice.label_column)
    classes = {}
    if wanted or (wanted is None and (is_guess or not any(main.annotated))):
        classes = find_classes(images, partners, is_certain=bool(wanted))
    if not wanted and any(main.annotated):
        # Class folders beat a list that has only a few of their images.
        if 2 * main.annotated.count(1) < len(classes):
            format, main = "none", Draft(lists.source, images, choice)
        else:
            classes = {}
    if known := set(classes.values()):
        # A list often gives the same classes to a split that has no class folders.
        marked = ((row, name) for row, own in lists.marks.items() for name in own)
        classes = {r: n for r, n in (*marked, *lists.named_labels()) if n in known} | classes
    main.add_labels({row: [name] for row, name in classes.items()})
    if not (choice.format or any(main.annotated)) and lists.marks:
        format, main = "list", lists
        main.add_labels(lists.marks)
    said = corrected(images, choice.class_names)
    main.relabel({row: "" if name == NO_CLASS else name for row, name in said.items()})
    return format, main, bool(classes)


def _companions(
    listing: Listing, sources: Sources, owners: Mapping[str, list[int]], masks: Masks
) -> dict[str, Any]:
    images = sources.lines.images
    read = {pair for draft in sources.every for pair in draft.companions}
    understood = {path for _, path in read}
    pairs = read | {(row, p) for p, rows in owners.items() if p not in understood for row in rows}
    pairs |= {(images.rows[path], mask) for mask, paths in masks.items() for path in paths}
    understood -= {path for draft in sources.every for path in draft.partly_read | draft.failed}
    sidecars = {file.path for file in listing.others if file.size and file.path not in understood}
    return companion_columns(pairs, sidecars.union(masks), len(images.paths))


def _splits(sources: Sources, format: Format, pairs: Pairs, problems: Messages) -> NDArray[np.int8]:
    images, choice = sources.lines.images, sources.choice
    split = split_column(images, *sources.splits(format), problems)
    # A key that a reader took for a list's path or for a value in it is no pattern.
    taken = {key for draft in sources.every for key in (*draft.documents, *draft.split_values)}
    patterns = {key: said for key, said in choice.splits.items() if key not in taken}
    for row, said in corrected(images, patterns).items():
        split[row] = SPLITS.index(said) if said in SPLITS else 0
    for first, partner in sorted(pairs):
        split[partner] = split[partner] or split[first]
    if said_of := {*patterns, *choice.class_names, *choice.roles}:
        report_unused(images.with_masks, said_of, problems)
    return split


def _pair_array(pairs: Iterable[tuple[int, int]]) -> NDArray[np.int32]:
    return np.array(sorted(pairs), np.int32).reshape(-1, 2)
