import pytest

from pixsift.errors import InvalidInputError, LimitError
from pixsift.services.thresholds import CheckSettings, read_settings_file

TYPED = '{"Blurry": {"threshold": 0.3, "mode": "Review "},\r\n "dark": {"threshold": "auto"}}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_an_editor_saves_it(encoding):
    expected = CheckSettings({"blurry": 0.3, "dark": None}, {"blurry": "review"})
    assert read_settings_file(TYPED.encode(encoding)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid JSON"),
        ("[" * 50_000, "not valid JSON"),
        ("[]", "looks like"),
        ('{"blury": {"mode": "off"}}', "'blury' is not a check"),
        ('{"dark": {"treshold": 0.3}}', "entry for 'dark'"),
        ('{"dark": {"threshold": 30}}', "from 0 to 1"),
        ('{"dark": {"threshold": NaN}}', "from 0 to 1"),
        ('{"dark": {"threshold": true}}', "from 0 to 1"),
        ('{"dark": {"mode": ["off"]}}', "exclude, severe, review or off"),
        ('{"dark": {"mode": "off"}, "DARK": {"mode": "review"}}', "twice"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_settings_file(text.encode())


def test_a_file_far_too_large_is_refused():
    with pytest.raises(LimitError):
        read_settings_file(b" " * 100_001)
