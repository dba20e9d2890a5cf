"""YOLO's data.yaml: class names, and where each split is."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from pixsift.annotations.export import Document
from pixsift.annotations.lookup import folded, joined, relative
from pixsift.annotations.names import SPLIT_WORDS, folder_of, split_named
from pixsift.annotations.text import MB, BrokenFileError, Text, glimpse, read_bytes
from pixsift.sources.source import Source
from pixsift.splits import SPLITS

# The names of 21,000 classes take half of this.
MAX_YAML_BYTES = 2 * MB
IS_CONFIG = re.compile(r"""(^|[\r\n{,]) ?\s{0,4}["']?(names|nc)["']?\s*:""", re.IGNORECASE)
USUAL_NAME = re.compile(r"(^|/)data(set)?\.ya?ml$", re.IGNORECASE)
# After a value: a comma, or a comment and the line's end with the next line's indentation.
REST_OF_ENTRY = re.compile(r"\s*,|[ \t]*(#[^\r\n]*)?(\r\n?|\n)[ \t]*")
# YAML takes no such path for a number or a truth value.
PLAIN_PATH = re.compile(r"(?=.*[/.])[A-Za-z.][\w./-]*|train|val|valid|test|images", re.ASCII)


@dataclass(frozen=True)
class Config:
    """The YAML is only ever parsed to nodes, so no tag runs and no alias is expanded."""

    path: str
    top: yaml.MappingNode

    @property
    def fields(self) -> dict[str, yaml.Node]:
        return {_text(key).lower(): value for key, value in self.top.value}

    def names(self) -> dict[int, str]:
        node = self.fields.get("names")
        if not isinstance(node, yaml.MappingNode):
            return dict(enumerate(_texts(node))) if isinstance(node, yaml.SequenceNode) else {}
        for key, _ in node.value:
            if not re.fullmatch(r"\d{1,9}", _text(key)):
                cause = "the keys under names must be class numbers. Number them from 0."
                raise BrokenFileError(cause, key.start_mark.line + 1)
        return {int(_text(key)): _text(value) for key, value in node.value}

    def class_count(self) -> int | None:
        """What `nc` says, if that is a whole number."""
        found = re.fullmatch(r"(\d{1,9})(\.0*)?", _text(self.fields.get("nc")))
        return int(found[1]) if found else None

    def keypoint_shape(self) -> tuple[int, int] | None:
        """How many points follow a box, and how many numbers each has. Zeros if that is unclear."""
        if (node := self.fields.get("kpt_shape")) is None:
            return None
        found = re.fullmatch(r"(\d{1,9}) ([23])", " ".join(_texts(node)))
        return (int(found[1]), int(found[2])) if found else (0, 0)

    def objections(self) -> Iterator[str]:
        """Why Ultralytics would refuse the file."""
        names, count, fields = self.names(), self.class_count(), self.fields
        if "nc" in fields and count is None:
            yield "nc is not a whole number. Give the number of classes."
        elif names and count not in (None, len(names)):
            yield f"nc is {count}, but names has {len(names)}. Make them agree."
        elif not (names or count):
            yield "it has no classes. List them under names."
        if names and max(names) >= len(names):
            yield "the class numbers under names have a gap. Number them from 0."
        if lacks := " and no ".join(key for key in ("train", "val") if key not in fields):
            yield f"it has no {lacks}, which Ultralytics needs. Say where the images are."

    def sources(self, places: Collection[str]) -> dict[str, dict[str, str | None]]:
        """For each split's key, its entries and the folder or list among `places` that each is."""
        by_name = {folded(place): place for place in places} | {place: place for place in places}
        fields = self.fields
        return {
            key: {name: self._place(name, by_name) for name in _texts(node) if name}
            for key, node in fields.items()
            if key in SPLIT_WORDS
        }

    def _place(self, name: str, places: dict[str, str]) -> str | None:
        """Drops leading folders until it fits, since the path is often from another disk."""
        parts = joined(_text(self.fields.get("path")).replace("\\", "/"), name).split("/")
        # test/images is never taken for images.
        named = [at for at, part in enumerate(parts) if at >= len(parts) - 2 and split_named(part)]
        for start in range(max(named, default=len(parts) - 1) + 1):
            for base in (folder_of(self.path), ""):
                place = joined(base, "/".join(parts[start:]))
                if found := places.get(place) or places.get(folded(place)):
                    return found
        return None


def load(source: Source, path: str) -> Config | None:
    """None for a YAML file about something else."""
    is_usual = USUAL_NAME.search(path)
    if not is_usual and not IS_CONFIG.search(glimpse(source, path)):
        return None
    data = read_bytes(source, path, MAX_YAML_BYTES)
    try:
        top = yaml.compose(Text.of(data).text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark, cause = getattr(error, "problem_mark", None), getattr(error, "problem", "unreadable")
        raise BrokenFileError(
            f"not valid YAML: {cause}. Repair it.", mark and mark.line + 1
        ) from error
    if isinstance(top, yaml.MappingNode):
        config = Config(path, top)
        telling = {"names", "nc", "train"} if is_usual else {"names", "nc"}
        if telling & set(config.fields) and "backbone" not in config.fields:
            return config
    return None


def rewrite(document: Document) -> Iterator[bytes]:
    """Only paths change. Without `path`, trainers look for the splits beside the file."""
    if (config := load(document.contents.source, document.path)) is None:
        raise BrokenFileError("it has changed since the scan.")
    text = Text.of(document.read())
    edited = text.text
    for start, end, new in sorted(set(_edits(config, document, edited)), reverse=True):
        edited = edited[:start] + new + edited[end:]
    yield text.encode(edited)


def _edits(config: Config, document: Document, text: str) -> Iterator[tuple[int, int, str]]:
    contents, here = document.contents, folder_of(document.path)
    sources = config.sources(contents.images.folders.union(contents.documents))
    new = document.split_places(
        {place for own in sources.values() for place in own.values() if place}
    )
    if new is not None:
        yield from _new_splits(config, new, text)
    for key, value in config.top.value:
        name = _text(key).lower()
        if name == "path" and _text(value).strip("./"):
            yield *_span(key, value, text), ""
        for node in _nodes(value) if name in sources and new is None else ():
            if (place := sources[name].get(_text(node))) and joined(here, _text(node)) != place:
                yield node.start_mark.index, node.end_mark.index, _written(place, config.path)


def _new_splits(
    config: Config, places: dict[int, list[str]], text: str
) -> Iterator[tuple[int, int, str]]:
    """They stand where the first split did. Trainers know them as train, val and test."""
    first, *others = (pair for pair in config.top.value if _text(pair[0]).lower() in SPLIT_WORDS)
    entries = []
    for split, own in places.items():
        written = ", ".join(_written(place, config.path) for place in own)
        entries += [f"{SPLITS[split]}: {f'[{written}]' if own[1:] else written}"] if own else []
    line_end = "\r\n" if "\r\n" in text else "\n"
    between = ", " if config.top.flow_style else line_end + " " * first[0].start_mark.column
    yield first[0].start_mark.index, _end_of(first[1]), between.join(entries)
    yield from ((*_span(key, value, text), "") for key, value in others)


def _span(key: yaml.Node, value: yaml.Node, text: str) -> tuple[int, int]:
    rest = REST_OF_ENTRY.match(text, _end_of(value))
    return key.start_mark.index, rest.end() if rest else _end_of(value)


def _end_of(node: yaml.Node) -> int:
    """A list with a line for each entry would end only where the next key begins."""
    is_block = isinstance(node, yaml.SequenceNode) and not node.flow_style
    return int((node.value[-1] if is_block else node).end_mark.index)


def _written(place: str, document: str) -> str:
    path = relative(place, document)
    return path if PLAIN_PATH.fullmatch(path) else json.dumps(path, ensure_ascii=False)


def _nodes(node: yaml.Node) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]


def _text(node: yaml.Node | None) -> str:
    is_text = isinstance(node, yaml.ScalarNode) and not node.tag.endswith(":null")
    return str(node.value).strip() if node and is_text else ""


def _texts(node: yaml.Node) -> list[str]:
    return list(map(_text, _nodes(node)))
