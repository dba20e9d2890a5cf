import os

import pytest

from pixsift.errors import UnavailableError
from pixsift.output.folder import MARKER, OutputFolder
from pixsift.sources.folders import is_inside, list_folder
from pixsift.sources.source import FolderSource


def make(root, *paths):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(b"pixels")
    return root


def listed(root, *allowed, **globs):
    return [file.path for file in list_folder(root, allowed or None, **globs).files]


def test_images_are_listed_in_order_and_the_rest_is_counted(tmp_path):
    odd = os.fsdecode(b"caf\xe9\n.png")
    make(tmp_path, "b/z.JPG", "a.HeIc", odd, "x.txt", "b/y.TXT", "LICENSE", "part.0001")
    os.utime(tmp_path / "a.HeIc", ns=(0, 5_000_000_000))
    os.mkfifo(tmp_path / "pipe.jpg")
    listing = list_folder(tmp_path)
    assert [file.path for file in listing.files] == ["a.HeIc", "b/z.JPG", odd]
    assert listing.files[0][:4] == ("a.HeIc", 6, 5_000_000_000, False)
    assert listing.skipped == {".txt": 2, "no known extension": 2, "not a regular file": 1}


def test_what_tools_leave_behind_is_passed_over(tmp_path):
    make(tmp_path, "a.jpg", "._a.jpg", ".DS_Store", ".git/a.jpg", "__MACOSX/a.jpg")
    make(
        tmp_path,
        "b/.ipynb_checkpoints/a.jpg",
        ".Trash-1000/a.jpg",
        ".env",
        "b/.env.prod",
        ".aws/config",
    )
    assert (listed(tmp_path), list_folder(tmp_path).skipped) == (["a.jpg"], {})


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        ({"include": ["*.png"]}, ["train/cat/b.png"]),
        ({"include": ["train"]}, ["train/a.jpg", "train/cat/b.png"]),
        ({"include": ["./val/", "top.*"]}, ["top.jpg", "val/cat/c.jpg"]),
        ({"include": ["train/**/*.jpg"]}, ["train/a.jpg"]),
        ({"exclude": ["cat"]}, ["top.jpg", "train/a.jpg"]),
        ({"exclude": ["**/*.jpg"]}, ["train/cat/b.png"]),
        ({"include": ["cat"], "exclude": ["val/*"]}, ["train/cat/b.png"]),
    ],
)
def test_globs_choose_files_and_folders(tmp_path, globs, expected):
    make(tmp_path, "top.jpg", "train/a.jpg", "train/cat/b.png", "val/cat/c.jpg")
    assert listed(tmp_path, **globs) == expected


def test_linked_files_and_folders_are_listed_with_their_targets_sizes(tmp_path):
    make(tmp_path, "blobs/1f3a", "elsewhere/deep/b.jpg", "set/own.jpg")
    (tmp_path / "set/a.jpg").symlink_to("../blobs/1f3a")
    (tmp_path / "set/more").symlink_to(tmp_path / "elsewhere")
    files = list_folder(tmp_path / "set", [tmp_path]).files
    assert [(file.path, file.size, file.is_link) for file in files] == [
        ("a.jpg", 6, True),
        ("more/deep/b.jpg", 6, True),
        ("own.jpg", 6, False),
    ]


def test_a_root_that_is_a_link_holds_plain_files(tmp_path):
    make(tmp_path, "set/a.jpg")
    (tmp_path / "link").symlink_to("set")
    assert [file.is_link for file in list_folder(tmp_path / "link").files] == [False]


def test_a_folder_that_is_also_linked_is_listed_once_under_its_real_path(tmp_path):
    make(tmp_path, "z/deep/a.jpg")
    (tmp_path / "alias").symlink_to("z/deep")
    assert listed(tmp_path) == ["z/deep/a.jpg"]


def test_loops_end_and_do_not_bring_in_the_roots_neighbours(tmp_path):
    make(tmp_path, "sets/one/a.jpg", "sets/two/b.jpg", "extra/c.jpg")
    root = tmp_path / "sets/one"
    for link, target in {"here": ".", "up": "..", "self": "self", "out": "../../extra"}.items():
        (root / link).symlink_to(target)
    (tmp_path / "extra/back").symlink_to("../sets")
    assert listed(root) == ["a.jpg", "out/c.jpg"]


def test_a_broken_link_is_listed_so_that_it_can_be_reported(tmp_path):
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    assert [file[:4] for file in list_folder(tmp_path, [tmp_path]).files] == [
        ("gone.jpg", 0, 0, True),
        ("loop.jpg", 0, 0, True),
    ]


def test_no_link_leads_outside_the_allowed_folders(tmp_path):
    make(tmp_path, "set/a.jpg", "set-private/deep/b.jpg", "set-private/c.jpg")
    root = tmp_path / "set"
    links = {
        "direct.jpg": "../set-private/c.jpg",
        "chain.jpg": "direct.jpg",
        "folder": "../set-private/deep",
        "through.jpg": "folder/b.jpg",
        "above.jpg": "folder/../c.jpg",
        "probe.jpg": "../set-private/missing.jpg",
        "fine.jpg": "a.jpg",
    }
    for link, target in links.items():
        (root / link).symlink_to(target)
    assert listed(root, root) == ["a.jpg", "fine.jpg"]
    assert list_folder(root, [root]).skipped == {"link outside the allowed folders": 6}
    assert [link for link in links if is_inside(root / link, [root])] == ["fine.jpg"]


def test_a_root_is_inside_itself_and_nothing_is_inside_no_roots(tmp_path):
    assert is_inside(tmp_path, [tmp_path])
    assert not is_inside(tmp_path / "..", [tmp_path])
    assert not is_inside(tmp_path, [])


def test_an_empty_marker_hides_the_whole_folder_and_a_damaged_one_nothing(tmp_path):
    make(tmp_path, "home/thumbnails/1.jpg", "other/a.jpg", f"other/{MARKER}")
    (tmp_path / "home" / MARKER).touch()
    assert listed(tmp_path) == ["other/a.jpg"]


@pytest.mark.parametrize("copy", [False, True])
@pytest.mark.parametrize("output", [".", "cats", "out"])
def test_output_is_passed_over_and_the_users_images_beside_it_are_not(tmp_path, output, copy):
    make(tmp_path, "a.jpg", "cats/b.jpg")
    with OutputFolder(tmp_path / output) as folder:
        folder.write("manifest.csv", [b"path"])
        folder.mirror("to_review/dark", FolderSource(tmp_path), ["a.jpg", "cats/b.jpg"], copy)
        assert listed(tmp_path) == ["a.jpg", "cats/b.jpg"]
    assert (listed(tmp_path), list_folder(tmp_path).skipped) == (["a.jpg", "cats/b.jpg"], {})
    assert listed(tmp_path / output / "to_review/dark") == ["a.jpg", "cats/b.jpg"]


def test_a_subfolder_that_cannot_be_opened_is_named(tmp_path, monkeypatch):
    """The refusal is simulated, since permissions do not stop root."""
    make(tmp_path, "a.jpg", "x/locked/b.jpg")
    scandir = os.scandir

    def refuse_locked(path):
        if "locked" in str(path):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse_locked)
    assert (listed(tmp_path), list_folder(tmp_path).unlisted) == (["a.jpg"], ["x/locked"])
    with pytest.raises(UnavailableError, match="locked cannot be read: Permission denied"):
        list_folder(tmp_path / "x/locked")


@pytest.mark.parametrize(("name", "problem"), [("gone", "does not exist"), ("a.jpg", "is not a")])
def test_a_root_that_is_no_folder_gets_one_clear_line(tmp_path, name, problem):
    with pytest.raises(UnavailableError, match=f"{name} {problem}"):
        list_folder(make(tmp_path, "a.jpg") / name)
