from contextlib import suppress
from random import Random

import pytest

from made_up_scans import BAD, Content, Desk
from pixsift.errors import ConflictError
from pixsift.review.classes import Tally
from pixsift.review.export_columns import summary_table
from pixsift.review.findings import findings
from pixsift.review.leaks import Leak, leak_page, leak_pairs, leaks, training_side
from pixsift.review.summary import summarise
from pixsift.services.deciding import undo
from pixsift.services.duplicates import separate, separate_sources
from pixsift.services.gates import judge, parse_gate
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.thresholds import CheckSettings, apply_settings


def named(*paths, links, **contents):
    """A file's content has the file's name, unless another is given."""
    names = {path: path.rpartition("/")[2] for path in paths}
    made = {path: contents.get(name, Content(name)) for path, name in names.items()}
    return Desk.of(made, links=links)


def groups(desk):
    sources, paths = desk.now.sources, desk.now.results.paths
    members = map(sources.members, range(sources.count))
    return {"".join(sorted(paths[row].rpartition("/")[2] for row in rows)) for rows in members}


def gates(desk, *texts):
    return [outcome.passed for outcome in judge(desk.now, list(map(parse_gate, texts)))]


@pytest.fixture
def footage():
    """a, b, c and d are one run of frames. The test image e has a plain copy in training."""
    paths = "train/cat/a train/cat/b test/cat/c test/cat/d test/dog/e train/dog/f test/dog/g"
    return named(
        *paths.split(),
        *("train/cat/h", "val/dog/i"),
        links={"ab": 0.9, "bc": 0.5, "cd": 0.8},
        e=Content("e", "dog"),
        f=Content("f", "dog"),
    )


def test_the_figure_counts_sources_in_training_before_and_after_cleaning(footage):
    assert leaks(footage.now) == [
        Leak("val", 1, 0, 0, 1, 0, 0),
        Leak("test", 4, 3, 0.75, 4, 2, 0.5),
    ]
    assert footage.paths(~footage.now.verdict.stays) == {"train/dog/f"}
    table = summary_table(footage.now)
    assert table["source_group"].tolist() == [1, 1, 2, None, 1, 1, None, 2, None]
    assert table["similar_group"].tolist() == [1, 1, None, None, 1, 1, None, None, None]
    assert table["is_leakage_issue"].tolist() == (~table["source_group"].mask).tolist()


def test_each_leaked_image_is_paired_with_its_closest_in_training(footage):
    pairs = leak_pairs(footage.now, leak_page(footage.now, "test", 10, None).rows)
    assert [(p.image.path[-1], p.relation, p.remains) for p in pairs] == [
        ("c", "linked", True),
        ("d", "indirect", True),
        ("e", "copy", False),
    ]
    assert (pairs[0].training.path, pairs[2].training.path) == ("train/cat/b", "train/dog/f")


def test_leaving_the_training_side_out_costs_what_was_said_and_can_be_undone(footage):
    before, said = footage.staying, training_side(footage.now)
    assert (said.images, said.training_images, said.classes) == (2, 3, [Tally("cat", 3, 1, True)])
    receipt = apply_settings(footage, CheckSettings(modes={"leakage": "exclude"}))
    assert before - footage.staying == {"train/cat/a", "train/cat/b"}
    assert [(leak.leaked, leak.remaining) for leak in leaks(footage.now)] == [(0, 0), (3, 0)]
    assert training_side(footage.now).classes == said.classes
    undo(footage, receipt.action_id)
    assert footage.staying == before


def test_a_training_image_that_a_person_keeps_stays_and_the_figure_says_so(footage):
    tag_images(footage, "Keep", Selection(footage.ids("train/cat/a")))
    apply_settings(footage, CheckSettings(modes={"leakage": "exclude"}))
    assert (leaks(footage.now)[1].remaining, training_side(footage.now).kept) == (2, 1)


@pytest.mark.parametrize("seed", range(60))
def test_groups_hold_all_copies_and_the_remedy_leaves_no_leak(seed):
    random = Random(seed)
    contents = [
        Content(
            str(n),
            random.choice(["", "", "p", "q"]),
            dark=random.choice([BAD, 0.9, 0.9]),
            strength=random.choice([0.3, 0.9]),
            differs=random.random() < 0.2,
        )
        for n in range(12)
    ]
    places = [f"{split}/{label}" for split in ("train", "train", "val", "test") for label in "xy"]
    desk = Desk.of(
        {f"{random.choice(places)}/{n}": random.choice(contents) for n in range(20)},
        links={tuple(c.name for c in random.sample(contents, 2)): random.random() for _ in "1234"},
    )
    for ids in ([random.randint(1, 20) for _ in range(random.choice([1, 2]))] for _ in range(6)):
        with suppress(ConflictError):
            separate_sources(desk, *ids)
    strength = {"duplicates": random.choice([0.2, None, 0.95])}
    apply_settings(desk, CheckSettings(strength, {"leakage": "exclude"}))
    now = desk.now
    for together in (now.groups.of_row, now.results.content):
        for number in set(together.tolist()) - {-1}:
            sources = now.sources.of_row[together == number].tolist()
            assert len(sources) == 1 or (len(set(sources)) == 1 and sources[0] >= 0)
    assert sum(leak.remaining for leak in leaks(now)) == 0


def test_two_images_come_apart_at_the_weakest_tie_also_in_later_scans(footage):
    separate_sources(footage, *footage.ids("test/cat/d", "train/cat/a"))
    assert groups(footage) == {"ab", "cd", "ef"}
    footage.links |= {"ad": 0.6, "bd": 0.7}
    footage.rescan()
    assert groups(footage) == {"ab", "cd", "ef"}
    footage.rewrite("test/cat/d", Content("d", side=50))
    assert groups(footage) == {"abcd", "ef"}


def test_an_image_that_is_taken_out_leaves_the_rest_together(footage):
    receipt = separate_sources(footage, *footage.ids("train/cat/b"))
    assert groups(footage) == {"acd", "ef"}
    undo(footage, receipt.action_id)
    assert groups(footage) == {"abcd", "ef"}


def test_copies_are_of_one_source_until_they_are_no_copies(footage):
    ids = footage.ids("test/dog/e", "train/dog/f")
    with pytest.raises(ConflictError, match="First mark them as not duplicates"):
        separate_sources(footage, *ids)
    separate(footage, ids, whole_group=True)
    assert "ef" in groups(footage)
    separate_sources(footage, *ids)
    assert "ef" not in groups(footage)
    with pytest.raises(ConflictError, match="no longer"):
        separate_sources(footage, *ids)


def test_results_without_source_groups_count_copies_and_ask_for_a_scan(footage):
    assert summarise(footage.now).sources_not_run is None
    footage.links = None
    footage.rescan()
    assert (groups(footage), leaks(footage.now)[1].leaked) == ({"ef"}, 1)
    assert "Scan again" in summarise(footage.now).sources_not_run


def test_gates_judge_the_same_figure(footage):
    assert gates(footage, "leakage>74%", "leakage>75%", "leakage>2", "leakage>3") == [0, 1, 0, 1]
    assert gates(footage, "remaining_leakage>49%", "remaining_leakage>50%") == [False, True]


def test_a_source_in_only_val_and_test_is_no_leak_from_training_but_fails_the_bare_gate():
    desk = named("train/x/a", "val/x/b", "test/x/c", links={"bc": 1})
    assert [leak.leaked for leak in leaks(desk.now)] == [0, 0]
    assert gates(desk, "leakage", "leakage>1%") == [False, True]


def test_findings_come_worst_first_and_what_is_settled_sinks():
    paths = [f"train/cat/{n}" for n in range(20)] + [f"test/cat/{n}" for n in "abcd"]
    copies = {name: Content(name, "cat") for name in "cd"}
    desk = named(*paths, links={("0", "a"): 1}, **copies, **{"5": Content("5", dark=BAD)})

    def found():
        return {each.name: each for each in findings(desk.now, summarise(desk.now))}

    assert list(found()) == ["leaks", "copies-in-test", "duplicate", "defects"]
    assert found()["leaks"].title == "25% of test has leaked from training."
    assert "leave out 1 of the 19 training images" in found()["leaks"].to_do
    assert found()["copies-in-test"].title.startswith("1 of the 4 test images")
    apply_settings(desk, CheckSettings(modes={"leakage": "exclude"}))
    assert (next(iter(found())), found()["leaks"].to_do) == ("copies-in-test", None)


@pytest.mark.parametrize("seed", range(40))
def test_groups_are_those_of_joining_ties_from_the_strongest_down(seed):
    random, names = Random(seed), "abcdefghijkl"
    links = {"".join(random.sample(names, 2)): random.random() for _ in range(16)}
    desk, apart = named(*names, links=links), []
    for pair in (random.sample(names, 2) for _ in range(4)):
        with suppress(ConflictError):
            separate_sources(desk, *desk.ids(*pair))
            apart.append(set(pair))
    parts = {name: {name} for name in names}
    for first, second in sorted(links, key=links.get, reverse=True):
        both = parts[first] | parts[second]
        if not any(pair <= both for pair in apart):
            parts |= dict.fromkeys(both, both)
    assert groups(desk) == {"".join(sorted(part)) for part in parts.values() if len(part) > 1}


def test_a_class_that_is_dark_by_nature_is_no_serious_finding():
    dark = {f"train/night/{n}": Content(f"night{n}", dark=BAD) for n in range(6)}
    desk = Desk.of(dark | {f"train/day/{n}": Content(f"day{n}") for n in range(30)}, links={})
    (found,) = findings(desk.now, summarise(desk.now))
    assert "6 look like many others of their class" in found.to_do
    assert not found.is_serious
