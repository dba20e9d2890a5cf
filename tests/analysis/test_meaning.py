"""Wrong labels and off-topic images, on vectors whose classes are known."""

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.meaning import wrong_labels
from pixsift.analysis.meaning.labelled import Labelled
from pixsift.analysis.meaning.off_topic import off_topic_scores

CUT = CHECKS["wrong_label"].limits.fixed


def clusters(*sizes, noise=0.8):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    vectors = rng.normal(size=(len(sizes), 64))[labels] + noise * rng.normal(size=(len(labels), 64))
    return vectors.astype(np.float16), labels


def singly(labels):
    return Labelled(labels, np.arange(len(labels)))


def flagged(found):
    return set(np.flatnonzero(found.score < CUT))


def test_flipped_labels_are_flagged_with_their_true_class_and_no_others():
    vectors, true = clusters(60, 60, 15)
    given = true.copy()
    given[[3, 70, 71, 130]] = [1, 2, 0, 0]
    found = wrong_labels.from_vectors(vectors, singly(given))
    assert flagged(found) == {3, 70, 71, 130}
    assert found.suggested[[3, 70, 71, 130]].tolist() == [0, 1, 1, 2]
    assert flagged(wrong_labels.from_vectors(vectors, singly(true))) == set()


def test_variants_of_an_image_do_not_vouch_for_it():
    vectors, labels = clusters(40, 40)
    variants = vectors[0] + np.random.default_rng(1).normal(0, 0.05, (12, 64)).astype(np.float16)
    vectors, labels = np.vstack([vectors[1:], variants]), np.append(labels[1:], [1] * 12)
    rows = set(range(79, 91))
    assert not rows & flagged(wrong_labels.from_vectors(vectors, singly(labels)))
    grouped = Labelled(labels, np.minimum(np.arange(91), 79))
    assert flagged(wrong_labels.from_vectors(vectors, grouped)) == rows


def test_nothing_is_judged_where_the_classes_look_alike():
    vectors, _ = clusters(200)
    found = wrong_labels.from_vectors(vectors, singly(np.arange(200) % 2))
    assert np.isnan(found.score).all()
    assert found.agreement < 0.2


def test_two_classes_that_look_alike_are_named_and_the_rest_is_still_judged():
    vectors, labels = clusters(100, 60, 60, 60)
    labels[:100:4], labels[110] = 4, 2
    found = wrong_labels.from_vectors(vectors, singly(labels))
    assert (found.inseparable, flagged(found)) == ([(0, 4)], {110})


def test_a_class_of_too_few_pictures_and_an_image_without_one_are_not_judged():
    vectors, labels = clusters(30, 30, 4)
    labels[0] = -1
    found = wrong_labels.from_vectors(vectors, singly(labels))
    assert set(np.flatnonzero(np.isnan(found.score))) == {0, 60, 61, 62, 63}
    assert wrong_labels.from_vectors(vectors[:30], singly(labels[:30])).agreement is None


def test_images_beyond_those_that_are_trained_on_are_judged_too(monkeypatch):
    monkeypatch.setattr(wrong_labels, "MOST_TRAINING_ROWS", 60)
    vectors, labels = clusters(200, 200)
    labels[[150, 390]] = [1, 0]
    assert flagged(wrong_labels.from_vectors(vectors, singly(labels))) == {150, 390}


def test_identical_vectors_accuse_nobody():
    vectors, labels = np.ones((40, 8), np.float16), np.arange(40) % 2
    assert flagged(wrong_labels.from_vectors(vectors, singly(labels))) == set()
    assert off_topic_scores(vectors, singly(labels)).min() > 0.5


def test_strangers_are_off_topic_but_a_small_class_and_a_wrong_label_are_not():
    vectors, labels = clusters(300, 300, 12, 1, 1, noise=0.5)
    labels[[0, 612, 613]] = [1, 0, 2]
    assert set(np.flatnonzero(off_topic_scores(vectors, singly(labels)) < 0.5)) == {612, 613}


def test_a_strangers_copies_do_not_make_it_usual_in_a_set_without_labels():
    vectors, _ = clusters(100, 1, noise=0.5)
    vectors, labels = np.vstack([vectors, *[vectors[-1:]] * 9]), np.full(110, -1)
    scores = off_topic_scores(vectors, Labelled(labels, np.minimum(np.arange(110), 100)))
    assert set(np.flatnonzero(scores < 0.5)) == set(range(100, 110))


def test_boxes_that_swamp_a_small_class_rank_first():
    vectors, true = clusters(200, 200, 3)
    given, wrong = true.copy(), np.arange(0, 400, 10)
    given[wrong] = 2
    found = wrong_labels.with_rare_classes(vectors, singly(given))
    assert set(np.argsort(found.score)[: len(wrong)]) == set(wrong)


def test_no_box_is_flagged_between_two_classes_that_look_alike():
    vectors, labels = clusters(200, 200, 200)
    labels[:30], labels[250] = 3, 2
    found = wrong_labels.with_rare_classes(vectors, singly(labels))
    assert np.flatnonzero(found.suggested >= 0).tolist() == [250]
