import pytest

from pixsift.errors import InvalidInputError
from pixsift.services.gates import judge, parse_gate
from pixsift.services.thresholds import CheckSettings, apply_settings
from sample_sets import photos, save
from stores import scan


@pytest.mark.parametrize(
    "text", ["", "dark>", "dark<2", "dark>0.02", "dark>-1", "dark>100%", "red"]
)
def test_a_gate_that_could_be_misread_or_could_never_fail_is_refused(text):
    with pytest.raises(InvalidInputError):
        parse_gate(text)


def test_a_gate_fails_on_a_check_that_is_off_or_did_not_run(scanned):
    apply_settings(scanned.review, CheckSettings(modes={"light": "off"}))
    texts = ("light>99%", "outlier>99%", "leakage>99%", " Dark > 1 ")
    outcomes = judge(scanned.review.snapshot(), list(map(parse_gate, texts)))
    assert [(one.passed, one.count) for one in outcomes] == [(False, None)] * 3 + [(True, 1)]


def test_a_gate_on_leaks_fails_while_a_split_is_not_understood(workspace, tmp_path):
    for name, photo in zip("abc", (0, 1, 0), strict=True):
        save(photos()[photo], tmp_path / "set" / f"{name}.jpg")
    (tmp_path / "set" / "labels.csv").write_text(
        "path,split\na.jpg,train\nb.jpg,test\nc.jpg,fold_b"
    )
    snapshot = scan(workspace, tmp_path / "set", embeddings=False).snapshot()
    leakage, unreadable = judge(snapshot, [parse_gate("leakage"), parse_gate("unreadable")])
    assert (leakage.passed, "fold_b" in leakage.message, unreadable.passed) == (False, True, True)
