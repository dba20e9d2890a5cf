import ssl

import pytest

from pixsift.errors import InvalidInputError
from pixsift_workers.broker import TASK, celery_app, check_broker


def connection_to(url):
    """As Kombu reads it. Nothing is opened."""
    check_broker(url)
    return celery_app(url).connection_for_write()


@pytest.mark.parametrize(
    ("query", "demand"), [("", ssl.CERT_REQUIRED), ("?ssl_cert_reqs=none", ssl.CERT_NONE)]
)
def test_a_certificate_is_verified_unless_the_url_says_otherwise(query, demand):
    assert connection_to(f"rediss://127.0.0.1/0{query}").ssl["ssl_cert_reqs"] == demand


def test_a_semicolon_in_the_password_and_a_last_slash_do_no_harm():
    connection = connection_to("redis://:a;b@127.0.0.1:1/3/")
    assert (connection.password, connection.port, connection.virtual_host) == ("a;b", 1, "3")


@pytest.mark.parametrize("option", ["db=2", "ssl=true", "ssl_cert_reqs=off"])
def test_an_option_that_would_crash_a_worker_is_refused(option):
    with pytest.raises(InvalidInputError, match="only options for TLS"):
        check_broker(f"redis://127.0.0.1?{option}")


def test_another_programs_celery_settings_are_passed_over(redis, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", "memory://")
    monkeypatch.setenv("CELERY_RESULT_BACKEND", "no-such-backend")
    with celery_app(redis.url) as app:
        app.send_task(TASK)
    assert redis.messages() == 1
