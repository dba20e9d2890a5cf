import numpy as np
import pytest
from PIL import Image
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from copy_edits import file
from duplicate_cases import (
    ASTRONAUT,
    CAT,
    COFFEE,
    EDITS,
    PHOTOS,
    corpus_of,
    drawn,
    grouped,
    matted,
    noisy,
    saved,
    sets_of,
)
from pixsift.analysis.duplicates import hash_index, stages
from pixsift.analysis.duplicates.changes import describe_change
from pixsift.analysis.duplicates.groups import PAIR_COLUMNS


def patterns(count):
    rng = np.random.default_rng(0)
    coarse = rng.integers(256, size=(count, 8, 8, 3), dtype=np.uint8)
    return [Image.fromarray(pixels).resize((32, 32)) for pixels in coarse]


def pan(step):
    return [COFFEE.crop((left, 40, left + 160, 200)) for left in range(0, 240, step)]


def test_one_picture_has_no_pairs_and_no_groups():
    corpus = corpus_of([CAT])
    assert grouped(corpus).anchor.tolist() == [-1]
    assert len(corpus.columns["pair_first"]) == 0


@pytest.mark.parametrize("side", [32, 300])
def test_thirty_encodings_of_one_picture_are_one_group(side):
    images = [saved(ASTRONAUT.resize((side, side)), quality) for quality in range(35, 95, 2)]
    assert sets_of(grouped(corpus_of(images)).anchor) == {frozenset(range(30))}


def test_a_picture_and_all_its_edits_are_one_group():
    images = [CAT, *(saved(edit(CAT)) for edit, _ in EDITS.values())]
    assert sets_of(grouped(corpus_of([*images, COFFEE])).anchor) == {frozenset(range(len(images)))}


def test_a_fixed_cameras_frames_are_one_group_of_one_pair_each():
    rng = np.random.default_rng(0)
    corpus = corpus_of([noisy(COFFEE.resize((80, 60)), rng) for _ in range(300)])
    grouping = grouped(corpus)
    assert sets_of(grouping.anchor) == {frozenset(range(300))}
    assert not grouping.differs.any()
    assert len(corpus.columns["pair_first"]) == 299


def test_each_still_run_of_a_fixed_camera_is_a_group_of_its_own():
    rng = np.random.default_rng(0)
    runs = [drawn(COFFEE, "circle", (left, 220), 9, fill="cyan") for left in (40, 120, 200, 280)]
    grouping = grouped(corpus_of([noisy(run, rng) for run in runs for _ in range(15)]))
    assert sets_of(grouping.anchor) == {frozenset(range(at, at + 15)) for at in range(0, 60, 15)}


def test_of_a_busy_fixed_cameras_frames_only_a_copy_and_its_original_are_decoded():
    rng, frames = np.random.default_rng(0), [COFFEE.resize((480, 320)) for _ in range(30)]
    for frame in frames * 3:
        frame.paste(CAT.resize((24, 36)), tuple(rng.integers((450, 280)).tolist()))
    corpus = corpus_of([*frames, saved(frames[7], 60)])
    assert sets_of(grouped(corpus).anchor) == {frozenset({7, 30})}
    assert {row for row, _ in corpus.decoded} == {7, 30}


def test_a_cropped_copy_is_found_among_a_moving_cameras_frames():
    scene = COFFEE.resize((720, 480))
    frames = [scene.crop((left, 80, left + 480, 400)) for left in range(0, 120, 5)]
    for number, frame in enumerate(frames):
        frame.paste(CAT.resize((120, 120)), (14 * number, 90))
    cropped = frames[20].crop((12, 8, 468, 312)).resize((480, 320))
    assert sets_of(grouped(corpus_of([*frames, cropped])).anchor) == {frozenset({20, 24})}


def test_large_pictures_that_plainly_differ_are_not_decoded_in_detail():
    shots = [COFFEE.resize((900, 600)) for _ in range(2)]
    for shot, left in zip(shots, (100, 650), strict=True):
        shot.paste(CAT.resize((110, 110)), (left, 400))
    corpus = corpus_of(shots)
    assert sets_of(grouped(corpus).anchor) == set()
    assert sorted(corpus.decoded) == [(0, 256), (1, 256)]


def test_a_slow_pan_does_not_chain():
    copies = sets_of(grouped(corpus_of(pan(step=2))).anchor)
    assert max(2 * (max(rows) - min(rows)) for rows in copies) <= 0.2 * 160


@pytest.mark.parametrize("others", [0, hash_index.EXACT_UP_TO])
def test_a_copy_is_found_although_only_it_seems_framed(others):
    originals = [matted(photo) for photo in PHOTOS]
    corpus = corpus_of(
        [*originals, *(saved(each.reduce(3)) for each in originals), *patterns(others)]
    )
    assert (corpus.columns["box"][:8, 1] > 0).tolist() == [False] * 4 + [True] * 4
    grouping = grouped(corpus)
    assert sets_of(grouping.anchor) == {frozenset({row, row + 4}) for row in range(4)}
    assert not grouping.differs.any()
    assert [describe_change(code) for code in grouping.change[4:8]] == [["resized"]] * 4


def test_a_marked_copy_that_only_seems_framed_is_held():
    marked = drawn(matted(COFFEE), "rectangle", (100, 220, 117, 237), fill="#40ff40")
    grouping = grouped(corpus_of([matted(COFFEE), saved(marked.reduce(3))]))
    assert (grouping.anchor.tolist(), grouping.differs.tolist()) == ([0, 0], [False, True])


def shifted(photo):
    """Two crops that are just close enough to be copies. A third of the size is not."""
    return [photo.crop((at, at, photo.width - 10 + at, photo.height - 10 + at)) for at in (0, 10)]


@pytest.mark.parametrize("photo", [COFFEE, CAT])
def test_a_small_save_of_a_member_joins_its_group_although_it_misses_the_anchor(photo):
    anchor, member = shifted(photo)
    small = saved(member.reduce(3), 60)
    assert sets_of(grouped(corpus_of([anchor, small])).anchor) == set()
    corpus = corpus_of([anchor, member, small, saved(anchor)])
    grouping = grouped(corpus)
    assert grouping.anchor.tolist() == [0, 0, 0, 0]
    assert describe_change(grouping.change[2]) == ["cropped", "resized"]
    is_its_source = (corpus.columns["pair_second"] == 2) & corpus.columns["pair_plain"]
    assert corpus.columns["pair_first"][is_its_source].tolist() == [1]


def test_a_marked_save_of_a_member_does_not_share_its_tie():
    anchor, member = shifted(COFFEE)
    marked = drawn(member, "rectangle", (150, 120, 164, 134), fill="#40ff40")
    corpus = corpus_of([anchor, member, saved(marked.reduce(3), 60), saved(anchor)])
    assert grouped(corpus).anchor.tolist() == [0, 0, -1, 0]
    assert (1, 2) in corpus.columns["checked"][["pair_first", "pair_second"]].tolist()


def test_copies_alone_are_no_similar_group():
    corpus = corpus_of([CAT, saved(CAT), COFFEE], linkage="single")
    assert sets_of(grouped(corpus).anchor) == {frozenset({0, 1})}
    assert sets_of(corpus.columns["similar_group"]) == set()


@pytest.mark.parametrize("method", ["single", "complete"])
def test_linkage_gives_scipys_clusters_as_similar_groups_only(method):
    corpus = corpus_of(patterns(12), linkage=method, hamming=10)
    # Hashes on a line, at gaps that all differ, so that there is one right answer.
    bits = np.arange(64) < np.array([0, 1, 4, 9, 16, 28, 30, 36, 47, 51, 59, 64])[:, None]
    corpus.columns["phash"] = np.packbits(bits, axis=1)
    expected = sets_of(fcluster(linkage(pdist(bits, "cityblock"), method), 10, "distance"))
    assert sets_of(grouped(corpus).anchor) == set()
    assert sets_of(corpus.columns["similar_group"]) == {rows for rows in expected if len(rows) > 1}


def test_a_set_too_large_for_exact_search_still_has_its_copies_found():
    originals = patterns(hash_index.EXACT_UP_TO)
    edits = [EDITS[name][0] for name in ("brighten", "mirror", "turn", "enlarge")]
    copies = [edit(originals[row]) for row, edit in enumerate(edits * 5)]
    found = sets_of(grouped(corpus_of(originals + copies)).anchor)
    assert found == {frozenset({row, len(originals) + row}) for row in range(20)}


def test_results_do_not_depend_on_how_parts_are_cut(monkeypatch):
    images = [*patterns(20), *pan(step=6), CAT, *(edit(CAT) for edit, _ in EDITS.values())]
    whole, cut = corpus_of(images), corpus_of(images)
    grouped(whole)
    for name in ("_SEARCH_ROWS", "_MATCH_ROWS", "_PART_MEGAPIXELS"):
        monkeypatch.setattr(stages, name, 3)
    monkeypatch.setattr("pixsift.analysis.corpus.FEWEST_ROWS", 3)
    grouped(cut)
    assert len(whole.columns["pair_first"]) > 9
    for name in PAIR_COLUMNS:
        assert np.array_equal(whole.columns[name], cut.columns[name])


def test_solar_cells_that_all_look_alike_are_not_copies(image_set):
    files = sorted(image_set("special/solar").rglob("*.png"))
    cells = [Image.open(path).convert("RGB") for path in files]
    grouping = grouped(corpus_of([*cells, saved(cells[0], 60)]))
    assert sets_of(grouping.anchor) == {frozenset({0, len(cells)})}


def test_no_solar_cell_goes_for_another_once_jpeg_has_smoothed_their_grain(image_set):
    files = sorted(image_set("special/solar").rglob("*.png"))
    corpus = corpus_of([file(Image.open(path).convert("RGB")) for path in files])
    grouped(corpus)
    assert not corpus.columns["pair_plain"].any()
