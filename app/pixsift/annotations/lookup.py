"""Which listed image an annotation means. No name from an annotation is ever opened."""

import math
import posixpath
import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from urllib.parse import unquote

from pixsift.annotations.names import (
    IMAGE_WORDS,
    LABEL_WORDS,
    folder_of,
    folder_splits,
    folders_above,
    has_image_extension,
    is_plain,
    pairing_of,
    split_named,
    split_of_file,
    stem_of,
)
from pixsift.sources.extensions import SHARD_EXTENSIONS, extension_of

# An absolute path, a drive, a URL, or a way up.
ELSEWHERE = re.compile(r"[/\\~]|[A-Za-z][\w+]*:[/\\]|\.\.[/\\]")
URL = re.compile(r"[A-Za-z][\w+]+://")
# Where Label Studio serves its uploads, and the files of its own disk.
SERVED = re.compile(r"(?:\w+://[^/]+)?/(?:data/local-files/?\?d=|data/upload/)")
UPLOAD_PREFIX = re.compile(r"[\da-f]{8}-")
# Comparing a name with this many images is cheaper than another index of them all.
FEW = 4
MOST_DIGITS = 12
# Names from this length on are seldom the same by chance.
LONG_NAME = 6
# Comparing a path with this many folders is cheap. Among more, its rarest words pick these.
SHORTLIST = 16
WORD = re.compile(r"[^\W\d_]+|\d+")
# "trainannot" is near "train", but "masks" is not near "men".
SHORTEST_PREFIX = 3


def folded(name: str) -> str:
    """Windows ignores letter case, and macOS stores accents apart from their letters."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).lower()


def joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))


def uploaded_name(name: str) -> str:
    """What Django, and so Label Studio, leaves of a file's name."""
    return re.sub(r"[^-\w.]", "", folded(name).strip().replace(" ", "_"))


def relative(path: str, document: str) -> str:
    """The way from a document's folder to a path."""
    return posixpath.relpath(f"/{path}", f"/{folder_of(document)}")


class _FolderSimilarity:
    """A word that two paths share counts for more, the fewer folders have it."""

    def __init__(self, folders: Collection[str]) -> None:
        self._count = len(folders)
        self._with_word: dict[str, list[str]] = defaultdict(list)
        for folder in folders:
            for word in _folder_words(folder):
                self._with_word[word].append(folder)
        self.nearest = lru_cache(maxsize=1024)(self._nearest)
        self.shortlist = lru_cache(maxsize=1024)(self._shortlist)

    def _nearest(self, path: str, folders: tuple[str, ...]) -> list[str]:
        """All that are equally near. A folder of another split is never meant."""
        split = split_named(path)
        scores = {
            folder: self._score(path, folder)
            for folder in folders
            if not split or split_named(folder) in (0, split)
        }
        best = max(scores.values(), default=None)
        return [folder for folder, score in scores.items() if score == best]

    def _shortlist(self, path: str) -> list[str]:
        found: list[str] = []
        for folders in sorted(
            (self._with_word.get(w, []) for w in sorted(_folder_words(path))), key=len
        ):
            if len(found) + len(folders) <= SHORTLIST:
                found += folders
        return list(dict.fromkeys(found))

    def _score(self, path: str, folder: str) -> tuple[bool, float, int]:
        shared = sorted(_folder_words(path) & _folder_words(folder))
        weight = sum(math.log(1 + self._count / len(self._with_word[word])) for word in shared)
        own, other = set(path.lower().split("/")), set(folder.lower().split("/"))
        starts = (b for b in other - own if any(a.startswith(b) for a in own - other))
        prefix = max((len(name) for name in starts if len(name) >= SHORTEST_PREFIX), default=0)
        return path == folder, round(weight, 9), prefix


@lru_cache(maxsize=4096)
def _folder_words(path: str) -> frozenset[str]:
    """Each name counts whole too, so that seq_1_2 is nearer to itself than to seq_2_1."""
    lower = path.lower()
    names = [name for name in lower.split("/") if name]
    kept = [name for name in names if name not in IMAGE_WORDS and name not in LABEL_WORDS]
    chains = ["/".join(kept[start:end]) for end in range(len(kept) + 1) for start in range(end)]
    return frozenset([*WORD.findall(lower), *names, *chains])


class Images:
    """The images' sorted paths, with indexes that are made when first needed."""

    def __init__(
        self, paths: list[str], masks: Sequence[str] = (), said: Mapping[str, str] | None = None
    ) -> None:
        """`said` has a person's corrections of splits."""
        self.paths, self.masks, self.said = paths, masks, said
        self._by_ending: dict[int, dict[str, list[int]]] = {}

    @cached_property
    def rows(self) -> dict[str, int]:
        return {path: row for row, path in enumerate(self.paths)}

    @cached_property
    def with_masks(self) -> "Images":
        return Images(sorted([*self.paths, *self.masks]))

    @cached_property
    def by_uploaded_name(self) -> dict[str, list[int]]:
        return grouped([uploaded_name(path.rpartition("/")[2]) for path in self.paths])

    @cached_property
    def in_folder(self) -> dict[str, list[int]]:
        return grouped(list(map(folder_of, self.paths)))

    @cached_property
    def folders(self) -> set[str]:
        """Every folder with an image somewhere below it."""
        return {above for folder in self.in_folder for above in folders_above(folder)}

    @cached_property
    def splits(self) -> dict[str, tuple[int, int]]:
        return folder_splits(self.in_folder, self.said)

    @cached_property
    def split_kinds(self) -> set[int]:
        return {split for split, _ in self.splits.values()}

    def ending_in(self, parts: list[str]) -> list[int]:
        """The images whose last folders and stem are these."""
        if (count := len(parts)) not in self._by_ending:
            endings = ["/".join(_parts(path)[-count:]) for path in self.paths]
            self._by_ending[count] = grouped(endings)
        return self._by_ending[count].get("/".join(parts), [])

    def below(self, base: str, rows: list[int]) -> list[int]:
        """Those of these sorted rows whose paths start with `base`."""
        if not base:
            return rows

        def start(row: int) -> str:
            return self.paths[row][: len(base)]

        if rows[1:] and start(rows[0]) == base == start(rows[-1]):
            return rows
        return rows[bisect_left(rows, base, key=start) : bisect_right(rows, base, key=start)]

    def nearest(self, place: str, rows: list[int]) -> list[int]:
        """Those of these sorted rows whose folder is most like `place`."""
        if len(rows) > SHORTLIST:
            below = (self.below(f"{folder}/", rows) for folder in self._similarity.shortlist(place))
            rows = sorted({row for some in below if len(some) <= SHORTLIST for row in some})
        folders = [folder_of(self.paths[row]) for row in rows]
        nearest = self._similarity.nearest(place, tuple(folders))
        return [row for row, folder in zip(rows, folders, strict=True) if folder in nearest]

    @cached_property
    def _similarity(self) -> _FolderSimilarity:
        return _FolderSimilarity(self.in_folder)

    @cached_property
    def _by_pairing(self) -> dict[str, list[int]]:
        return grouped(list(map(_pairing, self.paths)))

    def paired(self, path: str) -> list[int]:
        """The images of labels/a.txt, a.txt or a.jpg.txt, such as images/a.jpg or a.jpg."""
        if (row := self.rows.get(path.rpartition(".")[0])) is not None:
            return [row]
        rows = self._by_pairing.get(_pairing(path), [])
        if len(rows) > 1:
            return [row for row in rows if folder_of(self.paths[row]) == folder_of(path)] or rows
        return rows


class Finder:
    """Finds the images that one document names, however its author's disk was laid out."""

    def __init__(self, images: Images, document: str) -> None:
        self._images, self._document = images, document
        folder = folder_of(document)
        self._bases = [*(f"{above}/" for above in folders_above(folder)[::-1]), ""]
        self._home = self._bases[0] if folder in images.folders else ""
        self._split = split_of_file(document)

    def find(self, name: str) -> int | None:
        """None if no image fits, or if several fit equally well."""
        rows = self._images.rows
        for base in self._bases:
            row = rows.get(base + name)
            if row is not None and (base or "/" in name or not self._home):
                return row
        name = name.strip()
        if (row := rows.get(joined(self._bases[0], name))) is not None:
            return row
        row = self._nearest(name) if name else None
        return self._at_address(name) if row is None and ELSEWHERE.match(name) else row

    def file(self, name: str) -> str | None:
        """The path of the image or the mask."""
        image = None if (row := self.find(name)) is None else self._images.paths[row]
        if not (self._images.masks and has_image_extension(name)):
            return image
        if (row := self._among_masks.find(name)) is None:
            return image
        other = self._images.with_masks.paths[row]
        is_bare = "/" not in name and "\\" not in name
        # Where a bare name fits an image and its mask alike, it means the image.
        if image and (extension_of(other) != extension_of(name) or is_bare):
            return image if extension_of(image) == extension_of(name) or not is_bare else other
        return other

    def is_repeated(self, name: str) -> bool:
        """Whether it is a bare name that several images have."""
        parts = _parts(name.replace("\\", "/"))
        return len(parts) == 1 and len(self._images.ending_in(parts)) > 1

    def padded(self, name: str) -> str:
        """With the leading zeros that a spreadsheet dropped, if only then it names an image."""
        longer = map(name.zfill, range(len(name), MOST_DIGITS + 1)) if name.isdigit() else ()
        return next((each for each in longer if self._images.ending_in([each])), name)

    def told_apart(self, name: str, hints: Iterable[str]) -> str:
        """A name that several images have becomes the path of the one that lies as hinted."""
        name = self.padded(name)
        if not self.is_repeated(name) or self.find(name) is not None:
            return name
        rows = self._images.nearest("/".join(hints), self._images.ending_in(_parts(name)))
        return relative(self._images.paths[rows[0]], self._document) if len(rows) == 1 else name

    def is_whole_name(self, name: str) -> bool:
        """Whether a text with spaces is one path, and not other words in front of one."""
        is_one = ELSEWHERE.match(name) or " /" not in name.replace("\\", "/")
        return bool(is_one) and self.file(name) is not None

    @cached_property
    def _among_masks(self) -> "Finder":
        return Finder(self._images.with_masks, self._document)

    def _at_address(self, address: str) -> int | None:
        """A URL is escaped and may have a query. An upload's name has a random prefix."""
        served = SERVED.match(address)
        if not (served or URL.match(address)):
            return None
        path = unquote(address[served.end() if served else 0 :].partition("?")[0])
        if (row := self._nearest(f"/{path}")) is not None:
            return row
        name = path.rpartition("/")[2]
        prefix = UPLOAD_PREFIX.match(name) if "upload/" in address else None
        rows = self._images.by_uploaded_name.get(folded(name[prefix.end() :]), []) if prefix else []
        return rows[0] if len(rows) == 1 else None

    def _nearest(self, name: str) -> int | None:
        parts = _parts(joined("", name))
        found = self._same_named(parts)
        # A bare name fits best near its document, so farther images need not be compared.
        for base in self._bases if len(parts) == 1 and len(found) > FEW else [""]:
            near = self._images.below(base, found)
            if len(parts) == 1 and len(near) > FEW:
                # Each sequence's file repeats the same names, and is called after its folder.
                near = self._images.nearest(self._document.rpartition(".")[0], near)
            if fits := sorted((fit, row) for row in near if (fit := self._fit(name, parts, row))):
                return None if fits[1:] and fits[-1][0] == fits[-2][0] else fits[-1][1]
        return None

    def _same_named(self, parts: list[str]) -> list[int]:
        """Several images of one name count only if they also have the folder that is given."""
        if not (found := self._images.ending_in(parts[-2:])):
            found = self._images.ending_in(parts[-1:])
            return found if len(found) == 1 else []
        for count in range(3, len(parts) + 1):
            if len(found) <= FEW or not (fewer := self._images.ending_in(parts[-count:])):
                break
            found = fewer
        return found

    def _fit(self, name: str, parts: list[str], row: int) -> tuple[int, ...] | None:
        path = self._images.paths[row]
        own, folder = _parts(path), folder_of(path)
        pairs = zip(reversed(own), reversed(parts), strict=False)
        shortest = min(len(own), len(parts))
        shared = next((count for count, (a, b) in enumerate(pairs) if a != b), shortest)
        split = self._images.splits.get(folder, (0, 0))[0]
        if shared < shortest and extension_of(own[-shared - 1]) not in SHARD_EXTENSIONS:
            # A path may differ if it is from another disk, or if the images were gathered in a
            # folder such as images/. But not in a folder that exists here.
            differing = "/".join([*path.split("/")[: -shared - 1], parts[-shared - 1]])
            is_gathered = is_plain(own[-shared - 1]) and len(own[-1]) >= LONG_NAME
            if not (ELSEWHERE.match(name) or is_gathered) or differing in self._images.folders:
                return None
        is_astray = split not in (0, self._split) and self._split in self._images.split_kinds
        if len(parts) == 1 and (is_astray or not path.startswith(self._home)):
            return None
        nearness = sum(map(path.startswith, self._bases))
        is_named = len(own) > 1 and own[-2] in self._document.rpartition(".")[0].lower()
        is_same_type = extension_of(name) == extension_of(path)
        return shared, nearness, split == self._split, is_named, is_same_type


def _parts(path: str) -> list[str]:
    bare = path.rpartition(".")[0] if has_image_extension(path) else path
    return folded(bare).split("/")


def _pairing(path: str) -> str:
    return f"{pairing_of(folder_of(path))[0]}/{folded(stem_of(path))}"


def grouped(keys: list[str]) -> dict[str, list[int]]:
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return rows
