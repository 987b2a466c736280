"""Promises that no safeguard in SQL keeps: falsify a sound round's evidence, and see it noticed."""

from collections.abc import Callable
from dataclasses import replace

import pytest

from tests.harness.api import Json
from tests.simulation.caller import Route
from tests.simulation.checker import check
from tests.simulation.checker.accounts import events_lead_to_the_present_state
from tests.simulation.checker.evidence import Evidence
from tests.simulation.plan import DOMAIN, PRIVATE_WORD
from tests.simulation.round import Outcome

Forgery = Callable[[Evidence], Evidence]


def rewrite(table: str, **columns: object) -> Forgery:
    def forge(sound: Evidence) -> Evidence:
        rows = [row | columns for row in sound.tables[table]]
        return replace(sound, tables=sound.tables | {table: rows})

    return forge


def log(field: str) -> Forgery:
    def forge(sound: Evidence) -> Evidence:
        secret = next(filter(None, (getattr(email, field) for email in sound.emails.values())))
        return replace(sound, logs={"serve.log": f'{{"message":"saw {secret}"}}'})

    return forge


def lose_the_emails(sound: Evidence) -> Evidence:
    return replace(sound, handovers=[])


def double_the_emails(sound: Evidence) -> Evidence:
    return replace(sound, handovers=sound.handovers * 2)


def resend_another_link(sound: Evidence) -> Evidence:
    first = sound.handovers[0]
    other = replace(first, email=replace(first.email, token="another"))
    return replace(sound, handovers=[*sound.handovers, other])


def hint_at_an_account(sound: Evidence) -> Evidence:
    resend = sound.exchanges(Route.RESEND, 202)[0]
    return replace(sound, history=[*sound.history, replace(resend, headers={"known": "yes"})])


def answer_at_once(sound: Evidence) -> Evidence:
    return replace(sound, history=[replace(e, ended=e.started) for e in sound.history])


def use_a_token_on_get(sound: Evidence) -> Evidence:
    cause = sound.exchanges(Route.OPEN, 200)[0].request_id
    return rewrite("events", correlation_id=cause)(sound)


def skip_a_page_of_events(sound: Evidence) -> Evidence:
    page = next(page for page in sound.exchanges(Route.EVENTS, 200) if page.body["events"])
    return replace(sound, history=[e for e in sound.history if e is not page])


def lose_the_outbox(sound: Evidence) -> Evidence:
    nothing: list[Json] = []
    return replace(sound, tables=sound.tables | {"outbox": nothing})


def keep_the_first_brand(sound: Evidence) -> Evidence:
    stale = [replace(each, email=replace(each.email, revision=1)) for each in sound.handovers]
    return replace(sound, handovers=stale)


def lose_a_relayed_message(sound: Evidence) -> Evidence:
    return replace(sound, relayed_to=[*sound.relayed_to, f"lost@{DOMAIN}"])


@pytest.mark.parametrize(
    ("noticed_by", "forge"),
    [
        ("grants_are_committed", rewrite("email_verification_tokens", ending=None)),
        ("used_only_when_presented", rewrite("email_verification_tokens", ending="used")),
        ("guesses_are_counted", rewrite("email_verification_tokens", wrong_tries=0)),
        ("receipts_stay_as_seen", rewrite("auth_email_attempts", policy_snapshot={})),
        ("resends_leave_receipts", rewrite("auth_email_attempts", correlation_id="")),
        ("answered_requests_are_on_record", rewrite("refusals", correlation_id="")),
        ("answered_requests_are_on_record", rewrite("refusals", code="another")),
        ("work_matches_receipts", lose_the_outbox),
        ("no_row_is_an_orphan", lose_the_outbox),
        ("no_row_is_an_orphan", rewrite("former_addresses", user_id="gone")),
        ("one_receipt_per_relayed_message", lose_a_relayed_message),
        ("no_content_outlives_its_delivery", rewrite("outbox", content="\\x00")),
        ("no_content_outlives_its_delivery", rewrite("delivery_tries", diagnostic=PRIVATE_WORD)),
        ("brand_changes_reach_the_emails", keep_the_first_brand),
        ("sent_or_explained", lose_the_emails),
        ("sent_or_explained", rewrite("outbox", state="pending")),
        ("copies_show_on_the_receipt", double_the_emails),
        ("copies_are_alike", resend_another_link),
        ("emails_carry_their_own_brand", rewrite("auth_email_attempts", brand="globex")),
        ("external_links_are_only_passed_on", rewrite("events", type="link_opened")),
        ("no_credential_is_kept", log("token")),
        ("no_credential_is_kept", log("code")),
        ("no_nonce_outlives_its_delivery", rewrite("outbox", nonce="\\x00")),
        ("no_address_leaks", log("to")),
        ("answers_look_alike", hint_at_an_account),
        ("answers_wait_for_the_floor", answer_at_once),
        ("reads_leave_no_trace", use_a_token_on_get),
        ("live_tokens_fit_their_user", rewrite("users", suspended_at="2030-01-01T00:00:00Z")),
        ("addresses_have_one_owner", rewrite("addresses", user_id="u0")),
        ("brands_see_only_their_own", rewrite("auth_email_attempts", brand=None)),
        ("changes_and_entries_match", rewrite("audit_entries", target_key_id=None)),
        ("changes_and_entries_match", rewrite("audit_entries", suppression_id=None)),
        ("changes_and_entries_match", rewrite("audit_entries", new_receipt_id=None)),
        ("what_staff_read_has_an_entry", rewrite("audit_entries", correlation_id="")),
        ("each_event_is_read_once", skip_a_page_of_events),
    ],
)
def test_false_evidence_is_noticed(on_serve: Outcome, noticed_by: str, forge: Forgery) -> None:
    assert noticed_by in {violation.check for violation in check(forge(on_serve.evidence))}


@pytest.mark.parametrize(
    ("restored", "is_sound"), [("a@example.com", True), ("b@example.com", False)]
)
def test_an_undo_verifies_unless_the_user_has_changed_back(restored: str, is_sound: bool) -> None:
    history = [("user_verified", "a@example.com"), ("email_change_undone", restored)]
    tables: dict[str, list[Json]] = {
        "users": [{"user_id": "u", "verified_at": "2030-01-01T00:00:00Z", "suspended_at": None}],
        "events": [
            {"seq": number, "type": name, "user_id": "u", "receipt_id": name}
            for number, (name, _) in enumerate(history)
        ],
        "auth_email_attempts": [
            {"receipt_id": name, "normalized_email": address} for name, address in history
        ],
    }
    complaints = list(events_lead_to_the_present_state(Evidence([], [], set(), [], {}, tables)))
    assert (not complaints) == is_sound
