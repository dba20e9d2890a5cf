from pixsift.accounts.tokens import owner_token
from pixsift.settings import Settings


def test_a_token_is_made_once_and_only_its_owner_can_read_it(tmp_path):
    token = owner_token(Settings(tmp_path))
    assert len(token) >= 32
    assert owner_token(Settings(tmp_path)) == token
    assert [file.stat().st_mode & 0o777 for file in tmp_path.iterdir()] == [0o600]


def test_a_token_that_is_set_is_used_and_not_stored(tmp_path):
    assert owner_token(Settings(tmp_path, token="mine")) == "mine"
    assert not list(tmp_path.iterdir())
