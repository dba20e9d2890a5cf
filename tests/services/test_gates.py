import pytest

from pixsift.errors import InvalidInputError
from pixsift.services.gates import judge, parse_gate
from pixsift.services.thresholds import CheckSettings, apply_settings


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
