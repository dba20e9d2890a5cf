"""Where a folder or an archive belongs among the files that were uploaded before.

A browser does not say where on the user's disk a folder lay, so the paths have to show it.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from pixsift.annotations.names import folder_splits
from pixsift.sources.extensions import MEDIA_EXTENSIONS, extension_of

Where = Literal["auto", "inside", "beside"]


@dataclass(frozen=True)
class Place:
    """A path loses `strip` and gets `prefix`. Each is empty or ends in "/"."""

    prefix: str = ""
    strip: str = ""
    # What is there must first move down into a folder named for the top, to have this beside it.
    nests: bool = False
    # The folders below `prefix` that the upload is all of. What else they hold, the user has not.
    whole: tuple[str, ...] = ("",)

    def of(self, path: str) -> str:
        return self.prefix + path.removeprefix(self.strip)

    def covered(self, held: Iterable[str]) -> set[str]:
        folders = tuple(self.prefix + folder for folder in self.whole)
        return {path for path in held if path.startswith(folders)}


def place_folder(
    held: Collection[str], top: str, name: str, paths: Collection[str], where: Where = "auto"
) -> Place:
    """`top` names the folder that came first. `paths` are inside the folder `name`."""
    is_root = not any(top == folder or _are_splits(top, folder) for folder in _folders_in(held))
    home = _home(held, top)
    inside = _under(held, home)
    if known := _known_place(held, name, paths, [""] if name == top else []):
        return known
    if name == top:
        return Place("" if is_root else f"{top}/")
    if where == "auto":
        # To move what is there takes more than the likeness of two flat folders.
        is_beside = _is_sibling(inside, top, name, paths) or (
            bool(home) and _depth(paths) >= _depth(inside)
        )
        where = "beside" if is_beside and name not in _folders_in(inside) else "inside"
    if where == "inside":
        return Place(f"{home}{name}/")
    return Place(f"{name}/", nests=bool(held and top) and is_root and "/" not in top)


def place_archive(
    held: Collection[str], top: str, stem: str, paths: Collection[str], fellows: Iterable[str] = ()
) -> Place:
    """`fellows` are the stems of the archives that came with it."""
    folder, home = _sole_folder(paths), _home(held, top)
    neighbours = chain(fellows, [top] if held else [], _folders_in(_under(held, home)))
    if _is_one_split(stem, paths) and any(_are_splits(stem, other) for other in neighbours):
        return place_folder(held, top, stem, paths) if held else Place(f"{stem}/")
    if folder != stem and (known := _known_place(held, stem, paths, [])):
        return known
    if folder and held:
        place = place_folder(held, top, folder, _under(paths, f"{folder}/"))
        return Place(place.prefix, f"{folder}/", place.nests)
    if folder:
        return Place(f"{folder}/", f"{folder}/")
    if stem == top:
        return Place(home)
    return Place(home if _overlap(held, home, paths) else "", whole=())


def place_several(held: Collection[str], top: str, paths: Collection[str], where: Where) -> Place:
    """Files and folders that lay side by side, in a folder whose name is not known."""
    home, folders = (
        _home(held, top),
        sorted(_folders_in(paths), key=lambda name: (name != top, name)),
    )
    whole = tuple(f"{name}/" for name in folders)
    if not folders:
        return Place(home if _overlap(held, home, paths) else "", whole=())
    inner = [path.removeprefix(whole[0]) for path in paths if path.startswith(whole[0])]
    first = place_folder(held, top, folders[0], inner, where)
    nests = first.nests or (bool(held) and not first.prefix)
    return Place(first.prefix.removesuffix(whole[0]), nests=nests, whole=whole)


def top_name(stem: str, paths: Collection[str]) -> str:
    """Of a dataset that is this archive."""
    return stem if _is_one_split(stem, paths) else _sole_folder(paths) or stem


def _is_one_split(stem: str, paths: Collection[str]) -> bool:
    """Whether only its name says that train.zip holds the training images."""
    folders = {path.rpartition("/")[0] for path in paths}
    return bool(folder_splits([stem])) and not folder_splits(folders)


def _sole_folder(paths: Collection[str]) -> str:
    """The name of the folder that holds them all, if one does."""
    tops = {path.partition("/")[:2] for path in paths}
    return next((name for name, slash in tops if slash and len(tops) == 1), "")


def media_among(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if extension_of(path) in MEDIA_EXTENSIONS]


def _home(held: Collection[str], top: str) -> str:
    """An archive of a folder brings that folder along."""
    return f"{top}/" if top and _sole_folder(held) == top else ""


def _known_place(
    held: Collection[str], name: str, paths: Collection[str], more: list[str]
) -> Place | None:
    """The folder of this name, at any depth, that has the most of these paths already."""
    folders = {f"/{path.rpartition('/')[0]}/" for path in held}
    named = {f"{f.partition(f'/{name}/')[0]}/{name}/"[1:] for f in folders if f"/{name}/" in f}
    counts = {prefix: _overlap(held, prefix, paths) for prefix in [*more, *sorted(named, key=len)]}
    best = max(counts, key=counts.__getitem__, default="")
    return Place(best) if counts.get(best) else None


def _is_sibling(held: Collection[str], top: str, name: str, paths: Collection[str]) -> bool:
    """As test/ is to train/, 2025/ to a 2024/ of the same classes, and labels/ to images/."""
    own = _folders_in(held)
    if top in own or any(_are_splits(name, folder) for folder in own):
        return False
    if _are_splits(top, name) or own & _folders_in(paths):
        return True
    stems = {path.rpartition(".")[0] for path in media_among(held)}
    others = set(paths).difference(held)
    return 2 * sum(path.rpartition(".")[0] in stems for path in others) > len(paths)


def _are_splits(one: str, other: str) -> bool:
    return one != other and len(folder_splits([one, other])) == 2


def _overlap(held: Collection[str], prefix: str, paths: Collection[str]) -> int:
    return sum(prefix + path in held for path in paths)


def _under(paths: Iterable[str], prefix: str) -> list[str]:
    return [path.removeprefix(prefix) for path in paths]


def _folders_in(paths: Iterable[str]) -> set[str]:
    return {path.partition("/")[0] for path in paths if "/" in path}


def _depth(paths: Iterable[str]) -> int:
    """Of most of the images."""
    depths = Counter(path.count("/") for path in media_among(paths))
    return max(depths, key=depths.__getitem__, default=0)
