import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from memory_corpus import MemoryCorpus, run_stages
from pixsift.analysis.corpus import CorpusOptions
from pixsift.analysis.embeddings import stages
from pixsift.analysis.embeddings.model import load_model, locate_model
from pixsift.analysis.embeddings.outliers import outlier_scores
from pixsift.analysis.embeddings.stages import RANK_STAGES, SEARCH_STAGES
from pixsift.decoding.images import read_picture


def unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


def clustered(sizes, noise=0.3, seed=0):
    """Shuffled vectors around unrelated centres, and the number of each one's centre."""
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.normal(size=(len(sizes), 128))
    return unit(centres[labels] + noise * rng.normal(size=(len(labels), 128))), labels


def analysed(embedding, classes=None):
    columns = {"embedding": embedding, "random": np.random.default_rng(1).random(len(embedding))}
    corpus = MemoryCorpus(columns=columns, options=CorpusOptions(classes=classes))
    return run_stages(corpus, SEARCH_STAGES + RANK_STAGES)


def cosines_to_others(embedding, count):
    vectors = embedding.astype(float)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors[:count] @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return cosines


def test_without_embeddings_no_stage_has_parts():
    corpus = MemoryCorpus(columns={"width": np.ones(20_000)})
    assert {stage.parts(corpus) for stage in SEARCH_STAGES + RANK_STAGES} == {0}


@given(size=st.integers(1, 40), distinct=st.integers(1, 40), classes=st.none() | st.integers(1, 60))
def test_any_small_set_gets_whole_and_bounded_columns(size, distinct, classes):
    columns = analysed(clustered([1] * distinct)[0][np.arange(size) % distinct], classes)
    nearest, known = columns["nearest"], min(10, size - 1)
    assert (nearest.shape, nearest.dtype) == ((size, 10), np.int32)
    assert columns["nearest_similarity"].dtype == np.float16
    assert (nearest[:, known:] == -1).all()
    assert all(len(set(nearest[row, :known]) - {row, -1}) == known for row in range(size))
    for name in ("uniqueness", "diversity", "outlier"):
        assert (columns[name].shape, columns[name].dtype) == ((size,), np.float32)
        assert ((columns[name] >= 0) & (columns[name] <= 1)).all()
    assert (columns["uniqueness"] > 0).all()


def test_a_small_set_is_searched_exactly():
    embedding, _ = clustered([1] * 300)
    columns, cosines = analysed(embedding), cosines_to_others(embedding, 300)
    assert (columns["nearest"] == np.argsort(-cosines, axis=1)[:, :10]).all()
    assert columns["nearest_similarity"] == pytest.approx(-np.sort(-cosines)[:, :10], abs=1e-3)


def test_the_index_finds_what_exact_search_finds():
    embedding, _ = clustered([100] * 90, noise=1)
    exact = np.argsort(-cosines_to_others(embedding, 300), axis=1)[:, :10]
    found = analysed(embedding)["nearest"][:300]
    assert (exact[:, :, None] == found[:, None, :]).any(axis=2).mean() > 0.97


def test_a_rerun_in_smaller_parts_gives_the_same_results(monkeypatch):
    embedding, _ = clustered([100] * 90, noise=1)
    first, again = analysed(embedding), analysed(embedding)
    assert all((first[name] == again[name]).all() for name in first)
    monkeypatch.setattr(stages, "PART_ROWS", 2000)
    cut = analysed(embedding)
    assert (cut["nearest"] == first["nearest"]).mean() > 0.999
    assert cut["outlier"] == pytest.approx(first["outlier"], abs=1e-4)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_a_crowd_of_look_alikes_finds_itself_and_hides_no_other_pair(noise):
    crowd, _ = clustered([12_000], noise)
    pairs, labels = clustered([2] * 200, noise=0.1, seed=1)
    nearest = analysed(np.vstack([pairs, crowd]))["nearest"]
    assert (nearest[400:] >= 400).all()
    assert (nearest != np.arange(len(nearest))[:, None]).all()
    assert (labels[nearest[:400, 0]] == labels).all()


def test_uniqueness_falls_with_the_number_of_look_alikes():
    embedding, labels = clustered([1, 2, 5], noise=0.01)
    expected = np.array([1, 1 / 2, 1 / 5])[labels]
    assert analysed(embedding)["uniqueness"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("sizes", "classes"), [([300, 60, 20], 3), ([40] * 10, None)])
def test_any_first_pictures_by_diversity_are_balanced(sizes, classes):
    embedding, labels = clustered(sizes)
    order = np.argsort(analysed(embedding, classes)["diversity"])
    for count in range(1, min(sizes) * len(sizes)):
        assert np.ptp(np.bincount(labels[order[:count]], minlength=len(sizes))) <= 1


def test_diversity_rises_from_a_clusters_centre_outward():
    rng = np.random.default_rng(0)
    straying = rng.permutation(np.linspace(0.05, 0.6, 200))
    embedding = unit(rng.normal(size=128) + straying[:, None] * rng.normal(size=(200, 128)))
    scores = analysed(embedding, classes=1)["diversity"]
    assert np.corrcoef(scores, straying)[0, 1] > 0.97
    assert (scores.min(), scores.max()) == (0, 1)


@pytest.mark.parametrize("sizes", [[29, 1], [990, 10], [19_800, 200]])
def test_strangers_are_outliers_even_when_they_resemble_each_other(sizes):
    embedding, labels = clustered(sizes)
    assert ((analysed(embedding)["outlier"] < 0.5) == (labels == 1)).all()


@pytest.mark.parametrize(
    ("sizes", "noise"),
    [
        pytest.param([9, 1], 0.3, id="too few to judge"),
        pytest.param([100] * 10 + [8], 0.3, id="one small class among ten"),
        pytest.param(list(range(1, 60)), 0.3, id="a long tail of classes"),
        pytest.param([940, 60], 0.3, id="a minority of six percent"),
        pytest.param([1] * 500, 0, id="nothing alike"),
        pytest.param([500], 0, id="all the same"),
    ],
)
def test_a_healthy_set_has_no_outliers(sizes, noise):
    assert analysed(clustered(sizes, noise)[0])["outlier"].min() >= 0.5


def test_a_slightly_different_frame_among_identical_ones_is_no_outlier():
    still, moved = clustered([500], noise=0.01)[0], clustered([500], noise=0.25)[0][:1]
    assert analysed(np.vstack([still, moved]))["outlier"].min() >= 0.5


def test_receipts_among_clothing_are_the_outliers(image_set):
    clothing = sorted(image_set("ordinary/clothing").rglob("*.jpg"))
    receipts = sorted(image_set("special/receipts").rglob("*.jpg"))[:7]
    pictures = [read_picture(path.read_bytes()) for path in receipts + clothing]
    flags = analysed(load_model(locate_model(None)).embed(pictures)["embedding"])["outlier"] < 0.5
    assert flags[:7].sum() >= 6
    assert flags[7:].mean() <= 0.01


@pytest.mark.parametrize("crowd", [0, 3000])
def test_a_search_from_the_last_one_finds_just_what_a_fresh_one_does(crowd):
    rng = np.random.default_rng(0)
    embedding = np.vstack([clustered([100] * 90, noise=1)[0], clustered([crowd], noise=0)[0]])
    embedding = rng.permutation(np.vstack([embedding, embedding[:300]]))
    random, kept, then = rng.random(len(embedding)), {}, np.zeros(len(embedding), bool)
    for _ in range(3):
        now = rng.random(len(embedding)) > 0.02
        columns = {"embedding": embedding[now], "random": random[now]}
        fresh = run_stages(MemoryCorpus(columns=dict(columns)), SEARCH_STAGES)
        columns["previous_row"] = np.where(then, then.cumsum() - 1, -1)[now]
        kept, then = run_stages(MemoryCorpus(columns=columns, kept=kept), SEARCH_STAGES), now
        for name in ("nearest", "nearest_similarity"):
            assert np.array_equal(kept[name], fresh[name])


def test_outlier_flags_are_steady_when_one_percent_is_added():
    rng = np.random.default_rng(0)
    embedding = unit(np.hstack([np.ones((6000, 1)), 0.25 * rng.standard_t(4, size=(6000, 5))]))
    random, earlier = rng.random(6000), rng.random(6000) > 0.01
    before = outlier_scores(embedding[earlier], slice(None), random[earlier]) < 0.5
    after = (outlier_scores(embedding, slice(None), random) < 0.5)[earlier]
    assert before.sum() > 20
    assert (before != after).sum() < 0.1 * before.sum()
