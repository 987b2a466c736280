"""Both clients against servers that are busy, broken, foreign or newer."""

import pickle
import traceback
from typing import Any

import pytest

from counterfoil import (
    ApiError,
    Counterfoil,
    CounterfoilError,
    InvalidTokenError,
    NotFoundError,
    RateLimitedError,
    UnavailableError,
)
from tests.python.conftest import Connect
from tests.python.scripted import Reply, scripted

KEY, TOKEN = "the-api-key", "thelinktoken"


def problem(status: int, code: str, retry_after: str | None = None, **more: object) -> Reply:
    body = {"code": code, "detail": "Why", "correlation_id": "1", **more}
    return Reply(status, body, {"Retry-After": retry_after} if retry_after else {})


def test_every_try_is_the_same_request_and_retry_after_is_honoured(connect: Connect) -> None:
    replies = problem(429, "rate_limited", "1"), Reply(502, b"<html>"), Reply(200, {"a": 1})
    with scripted(*replies) as server:
        client = connect(server.url, KEY)
        client.redeem_token(flow="magic_link", token=TOKEN)
        client.redeem_token(flow="magic_link", token=TOKEN)
    first, second, third, other_call = server.requests
    assert second.at - first.at >= 1
    assert len({(sent.idempotency_key, sent.body) for sent in (first, second, third)}) == 1
    assert other_call.idempotency_key not in (None, first.idempotency_key)


@pytest.mark.parametrize("retry_after", ["3600", "Fri, 01 Jan 2999 00:00:00 GMT"])
def test_a_wait_past_the_deadline_is_left_to_the_caller(connect: Connect, retry_after: str) -> None:
    with (
        scripted(problem(429, "rate_limited", retry_after)) as server,
        pytest.raises(RateLimitedError) as refusal,
    ):
        connect(server.url, KEY).get_user(1)
    assert len(server.requests) == 1
    assert refusal.value.retry_after and refusal.value.retry_after >= 3600


@pytest.mark.parametrize("reply", [Reply(fault="stay silent"), Reply(fault="trickle")])
def test_the_deadline_ends_a_call_that_would_never_end(connect: Connect, reply: Reply) -> None:
    with scripted(reply) as server, pytest.raises(UnavailableError, match="Timeout"):
        connect(server.url, KEY, deadline=0.2, timeout=1e6, retries=1000).get_user(1)


def test_a_try_that_hangs_is_followed_by_another(connect: Connect) -> None:
    with scripted(Reply(fault="stay silent"), Reply(200, {"state": "verified"})) as server:
        client = connect(server.url, KEY, timeout=0.3, retries=20)
        assert client.get_user(1)["state"] == "verified"


def test_what_a_try_with_a_lost_answer_removed_is_not_missed(connect: Connect) -> None:
    gone = problem(404, "not_found")
    with scripted(Reply(fault="hang up"), gone) as server:
        connect(server.url, KEY).lift_suppression(1)
    assert len(server.requests) == 2
    with scripted(problem(429, "rate_limited"), gone) as server, pytest.raises(NotFoundError):
        connect(server.url, KEY).lift_suppression(1)


ECHO = f"{KEY} {TOKEN}"


@pytest.mark.parametrize(
    ("reply", "kind", "tries"),
    [
        (Reply(fault="hang up"), UnavailableError, 2),
        (problem(503, "unavailable", "soon"), UnavailableError, 2),
        (problem(408, "request_timeout"), UnavailableError, 2),
        (Reply(200, ECHO.encode()), UnavailableError, 2),
        (Reply(404, {"code": "not_found", "detail": ECHO}), ApiError, 1),
        (Reply(307, b"", {"Location": "/elsewhere"}), ApiError, 1),
        (problem(400, "from_a_later_release"), ApiError, 1),
        (problem(400, "invalid_token", reason="from_a_later_release"), InvalidTokenError, 1),
    ],
)
def test_an_error_has_the_right_type_and_holds_no_credential(
    connect: Connect, reply: Reply, kind: type[Exception], tries: int
) -> None:
    with scripted(reply) as server, pytest.raises(CounterfoilError) as raised:
        connect(server.url, KEY, retries=1).redeem_token(flow="magic_link", token=TOKEN)
    error = raised.value
    assert (type(error), len(server.requests)) == (kind, tries)
    assert (error.__cause__, error.__context__) == (None, None)
    shown = f"{traceback.format_exception(error)} {error!r} {pickle.dumps(error)!r}"
    assert KEY not in shown
    assert TOKEN not in shown


def test_unknown_fields_and_values_pass_through(connect: Connect) -> None:
    later = {"decision": "suppressed_by_something_new", "colour": {"of": ["it"]}}
    with scripted(Reply(201, later)) as server:
        assert dict(connect(server.url, KEY).ask_for_email(flow="magic_link")) == later


def test_an_id_that_would_change_the_path_is_never_sent(connect: Connect) -> None:
    ids: list[Any] = ["", ".", "..", "1/revoke", "../events", "a\\b", "1?x", "1#", "%2e", "1\n"]
    ids += ["batch", "lookup", "ada@example.com", None, True, 1.0]
    with scripted(Reply()) as server:
        client = connect(f"{server.url}/mounted/", KEY)
        for user_id in ids:
            for method in (client.erase_user, client.revoke_tokens, client.iter_timeline):
                with pytest.raises((ValueError, TypeError), match="user_id must"):
                    method(user_id)
        client.get_user("... é:1")
    assert [sent.path for sent in server.requests] == ["/mounted/v1/users/...%20%C3%A9%3A1"]
    assert server.requests[0].user_id == "...%20%C3%A9%3A1"


def test_a_malformed_key_or_url_is_refused_without_being_quoted() -> None:
    local = "http://127.0.0.1:9"
    for url, key in [(local, f"{KEY}\n"), (local, ""), (f"http://a:{KEY}@127.0.0.1", KEY)]:
        with pytest.raises(ValueError, match="must be") as raised:
            Counterfoil(url, key)
        assert KEY not in str(raised.value)
    with Counterfoil(local, KEY) as client:
        assert KEY not in repr(client)
