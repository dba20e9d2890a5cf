"""Which annotations a dataset has, all read into one record."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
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
from pixsift.annotations.companions import in_series, owners_of
from pixsift.annotations.formats import Formats, find_doubts, read_formats, report_encodings
from pixsift.annotations.lookup import Images
from pixsift.annotations.masks import Masks, find_masks
from pixsift.annotations.names import folders_above
from pixsift.annotations.pairs import find_pairs
from pixsift.annotations.parsed import Messages, Parsed, merged
from pixsift.annotations.types import Annotations, Choice, Format
from pixsift.annotations.unread_files import ANY, find_named_images
from pixsift.sources.extensions import extension_of
from pixsift.sources.folders import Globs, ListedFile, Listing
from pixsift.sources.source import Source
from pixsift.splits import SPLITS

# Raise it when the same files would give another record.
VERSION = "10"
AUTOMATIC = Choice()
FILES_AT_ONCE = 10_000

Pairs = set[tuple[int, int]]
TOP, NO_CLASS = ".", "-"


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
    formats = read_formats(source, images, [file.path for file in listing.others], owners, choice)
    pairs = _all_pairs(images, pairs, formats)
    partners = {partner for _, partner in pairs} - {first for first, _ in pairs}
    format, main, by_folder = _labels(formats, partners)
    documents = {path: kind for each in formats.every for path, kind in each.documents.items()}
    companions = _companions(listing, formats, owners, masks)
    claimed = {*documents, *companions["companion_paths"]}
    rest = Parsed(source, images, choice)
    mentions = find_named_images(
        rest, [file for file in listing.others if file.path not in claimed]
    )
    puzzling = {path for each in formats.every for path in each.failed}
    puzzling |= {each.path for parsed in formats.every for each in parsed.suspicions}
    rest.suspicions = [each for each in rest.suspicions if each.path not in puzzling]

    problems = merged(parsed.problems for parsed in formats.used)
    orphans = merged(parsed.orphans for parsed in formats.used)
    for mask in sorted(mask for mask, own in masks.items() if not own):
        orphans.add(mask)
    columns = label_columns(main) | companions
    columns["split"] = _splits(formats, format, pairs, problems)
    columns["captions"] = caption_column(formats.used, len(images.paths))
    report_encodings(source, documents, columns, orphans.first, problems)
    doubts = find_doubts(formats, rest, columns, by_folder, problems)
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
        readings={path: how for each in formats.every for path, how in each.readings.items()},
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
    """Which of them are images, which are masks, and which show the same as another."""
    every = Images([file.path for file in files], said=choice.splits)
    roles = {every.paths[row]: role for row, role in corrected(every, choice.roles).items()}
    series = in_series(files)
    masks = find_masks(source, files, series, every, roles)
    others = [path for path in every.paths if path not in masks]
    images = Images(others, sorted(masks), choice.splits) if masks else every
    if taken := {*roles, *masks}:
        series = {key: [f for f in own if f.path not in taken] for key, own in series.items()}
    return images, masks, find_pairs(source, series, images)


def _all_pairs(images: Images, by_pixels: Pairs, formats: Formats) -> Pairs:
    """A list's word on which image comes first beats that of the pixels."""
    listed = {pair for parsed in formats.every for pair in parsed.pairs}
    named = {row for pair in listed for row in pair}
    firsts = np.any([np.frombuffer(parsed.firsts, np.bool_) for parsed in formats.every], axis=0)
    annotated = np.any([np.frombuffer(d.annotated, np.bool_) for d in formats.every], axis=0)
    pairs = listed | {
        (partner, first) if annotated[partner] and not annotated[first] else (first, partner)
        for first, partner in by_pixels
        if first not in named and partner not in named
    }
    roles = corrected(images, formats.choice.roles) if pairs else {}
    pairs = {pair for pair in pairs if roles.keys().isdisjoint(pair)}
    return pairs | {(row, row) for _, row in pairs if row in named and firsts[row]}


def _labels(formats: Formats, partners: set[int]) -> tuple[Format, Parsed, bool]:
    """The format that gives the labels, all of them as parsed, and whether folders gave any."""
    choice, lists, format = formats.choice, formats.by_format["list"], formats.likeliest()
    images, wanted = lists.images, choice.folders_are_classes
    main = formats.by_format.get(format) or Parsed(lists.source, images, choice)
    if choice.format == "list":
        main.add_labels(main.possible_labels)
    is_guess = format == "list" and not (choice.format or choice.label_column)
    classes = {}
    if wanted or (wanted is None and (is_guess or not any(main.annotated))):
        classes = find_classes(images, partners, is_certain=bool(wanted))
    if not wanted and any(main.annotated):
        # Class folders beat a list that has only a few of their images.
        if 2 * main.annotated.count(1) < len(classes):
            format, main = "none", Parsed(lists.source, images, choice)
        else:
            classes = {}
    if known := set(classes.values()):
        # A list often gives the same classes to a split that has no class folders.
        marked = ((row, name) for row, own in lists.possible_labels.items() for name in own)
        classes = {r: n for r, n in (*marked, *lists.named_labels()) if n in known} | classes
    main.add_labels({row: [name] for row, name in classes.items()})
    if not (choice.format or any(main.annotated)) and lists.possible_labels:
        format, main = "list", lists
        main.add_labels(lists.possible_labels)
    said = corrected(images, choice.class_names)
    main.relabel({row: "" if name == NO_CLASS else name for row, name in said.items()})
    return format, main, bool(classes)


def _companions(
    listing: Listing, formats: Formats, owners: Mapping[str, list[int]], masks: Masks
) -> dict[str, Any]:
    images = formats.lines.images
    read = {pair for parsed in formats.every for pair in parsed.companions}
    understood = {path for _, path in read}
    pairs = read | {(row, p) for p, rows in owners.items() if p not in understood for row in rows}
    pairs |= {(images.rows[path], mask) for mask, paths in masks.items() for path in paths}
    understood -= {path for parsed in formats.every for path in parsed.partly_read | parsed.failed}
    sidecars = {file.path for file in listing.others if file.size and file.path not in understood}
    return companion_columns(pairs, sidecars.union(masks), len(images.paths))


def _splits(formats: Formats, format: Format, pairs: Pairs, problems: Messages) -> NDArray[np.int8]:
    images, choice = formats.lines.images, formats.choice
    split = split_column(images, *formats.splits(format), problems)
    # A key that a reader took for a list's path or for a value in it is no pattern.
    taken = {key for parsed in formats.every for key in (*parsed.documents, *parsed.split_values)}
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


def corrected(images: Images, said: Mapping[str, str]) -> dict[int, str]:
    """By row, what was said of it. Where several patterns match, the longest wins."""
    patterns = sorted(said, key=lambda pattern: (len(pattern), pattern))
    return {row: said[pattern] for pattern in patterns for row in _matching(images, pattern)}


def report_unused(images: Images, patterns: set[str], problems: Messages) -> None:
    for pattern in sorted(patterns):
        if next(_matching(images, pattern), None) is None:
            problems.add(f"The correction for {pattern!r} matches no image. Change or remove it.")


def _matching(images: Images, pattern: str) -> Iterator[int]:
    """A pattern is a folder's or file's path, or as for --include. "." is the top folder alone."""
    globs, plain = Globs([pattern]), pattern.replace("\\", "/").removeprefix("./").strip("/")

    def matches(path: str) -> bool:
        return path == plain or globs.match(path, path.rpartition("/")[2])

    for folder, rows in images.in_folder.items():
        if any(map(matches, folders_above(folder))) if folder else pattern == TOP:
            yield from rows
        else:
            yield from (row for row in rows if matches(images.paths[row]))
