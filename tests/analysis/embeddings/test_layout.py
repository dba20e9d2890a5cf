import numpy as np
import pytest

from pixsift.analysis.embeddings.layout import SIDE, lay_out


def laid_out(vectors):
    return lay_out(np.asarray(vectors, np.float16), lambda _done, _total: None)


def test_rows_beyond_the_sample_land_on_the_island_of_their_kind(monkeypatch):
    monkeypatch.setattr("pixsift.analysis.embeddings.layout.SAMPLE", 120)
    rng = np.random.default_rng(0)
    kinds = rng.integers(0, 4, 2000)
    layout = laid_out(np.eye(16)[kinds] + rng.normal(0, 0.08, (2000, 16)))
    places = layout["place"].astype(float)
    middles = np.array([places[kinds == kind].mean(axis=0) for kind in range(4)])
    assert (np.linalg.norm(places[:, None] - middles, axis=2).argmin(axis=1) == kinds).all()
    assert len(np.unique(places, axis=0)) > 1500
    assert all(len(set(kinds[layout["cluster"] == n])) == 1 for n in np.unique(layout["cluster"]))


@pytest.mark.parametrize(
    "vectors",
    [np.eye(1), np.eye(2), np.eye(5), np.ones((9, 3)), [[1], [-1]] * 4, [[1, 0], [0, 1]] * 40],
)
def test_few_or_equal_vectors_get_places_too(vectors):
    layout = laid_out(vectors)
    assert layout["place"].shape == (len(vectors), 2)
    assert layout["place"].max() < SIDE
    assert set(layout["cluster"]) == set(range(1, len(layout["examples"]) + 1))
