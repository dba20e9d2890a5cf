import pytest

from pixsift.services.validation import checked_against_guessing


def result_with(by_class, margin):
    accuracy = sum(by_class) / len(by_class)
    return {
        "outcome": "better",
        "accuracy": {"all": accuracy},
        "intervals": {"all": {"value": accuracy, "low": accuracy - margin}},
        "by_class": [{"accuracy": {"all": {"value": value}}} for value in by_class],
    }


@pytest.mark.parametrize(
    ("by_class", "margin", "has_verdict"),
    [
        ([0.54, 0.54], 0.01, False),
        ([0.99, 0.03], 0.01, False),
        ([0.65, 0.65], 0.2, False),
        ([0.14] * 10, 0.01, False),
        ([0.65, 0.65], 0.03, True),
        ([0.3] * 10, 0.03, True),
        ([0.08] * 200, 0.01, True),
    ],
)
def test_only_a_model_that_clearly_beats_a_guess_gives_a_verdict(by_class, margin, has_verdict):
    assert (
        checked_against_guessing(result_with(by_class, margin))["outcome"] == "better"
    ) == has_verdict
