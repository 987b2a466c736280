"""The API's bodies. Do not edit: generate_types.py writes this from openapi.json."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class Acknowledgement(TypedDict):
    message: str
    status: str


Address: TypeAlias = str
"""
One ASCII mailbox, spelt as it was given. It deserializes unchecked, for stored rows only:
what a caller sends comes in through `in_field`.
"""


class Bucket(TypedDict):
    count: int
    up_to_seconds: NotRequired[int | None]
    """
    Null for the last, which has no bound.
    """


CheckStatus: TypeAlias = Literal["ok", "warning", "failed"]


Code: TypeAlias = Literal[
    "invalid_request",
    "invalid_email",
    "redirect_not_allowed",
    "invalid_token",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "idempotency_conflict",
    "email_taken",
    "email_mismatch",
    "payload_too_large",
    "unsupported_media_type",
    "rate_limited",
    "internal",
    "unavailable",
]


class ConsumeRequest(TypedDict):
    """
    Either `token`, or `email` and `code`.
    """

    code: NotRequired[str | None]
    email: NotRequired[str | None]
    token: NotRequired[str | None]


Decision: TypeAlias = Literal[
    "queued",
    "invalidated",
    "suppressed_suspended",
    "suppressed_already_verified",
    "suppressed_email_taken",
    "suppressed_address_policy",
    "suppressed_undeliverable",
    "suppressed_cooldown",
    "suppressed_rate_limit",
]


DeliveryState: TypeAlias = Literal[
    "pending", "sending", "sent", "delivered", "bounced", "complained", "failed", "skipped"
]


EventType: TypeAlias = Literal[
    "verification_requested",
    "verification_consumed",
    "verification_replayed",
    "verification_rejected",
    "user_verified",
    "user_suspended",
    "user_unsuspended",
    "user_deleted",
    "email_changed",
    "email_change_undone",
    "delivery_sent",
    "delivery_deferred",
    "delivery_delivered",
    "delivery_bounced",
    "delivery_complained",
    "delivery_failed",
    "delivery_skipped",
]


Flow: TypeAlias = Literal[
    "email_verification", "password_reset", "magic_link", "email_change", "email_change_undo"
]


class Hour(TypedDict):
    decisions: dict[str, int]
    deliveries: dict[str, int]
    hour: str
    rejections: dict[str, int]
    """
    The rejected uses, by reason.
    """
    uses: dict[str, int]


ImportResult: TypeAlias = Literal["created", "exists", "refused"]


class InspectRequest(TypedDict):
    binding: NotRequired[str | None]
    flow: Flow
    token: str


class LastRefusal(TypedDict):
    at: str
    reason: NotRequired[str | None]


Method: TypeAlias = Literal["link", "code", "both"]
"""
What an email carries.
"""


Reason: TypeAlias = Literal[
    "unknown",
    "expired",
    "used",
    "superseded",
    "revoked",
    "wrong_flow",
    "wrong_code",
    "too_many_tries",
    "binding_mismatch",
    "user_suspended",
    "email_taken",
]
"""
Why a link or a code was refused.
"""


class ResendRequest(TypedDict):
    email: str


class Revocation(TypedDict):
    flows: NotRequired[list[Flow] | None]
    """
    Every flow but `email_change_undo` when absent.
    """


class Revoked(TypedDict):
    revoked: int


class Search(TypedDict):
    query: str


class Stats(TypedDict):
    hours: list[Hour]
    """
    Oldest first. An hour in which nothing happened is left out.
    """
    last_acceptance_at: NotRequired[str | None]
    last_refusal: NotRequired[LastRefusal | None]
    oldest_due_seconds: float
    """
    How long the oldest of those has waited since its request.
    """
    time_to_delivery: list[Bucket]
    """
    From the request until the provider reported delivery.
    """
    time_to_send: list[Bucket]
    """
    From the request until the provider took the email.
    """
    waiting: int
    """
    Emails that are queued and not yet sent.
    """


SuppressionReason: TypeAlias = Literal["bounce", "complaint"]


TokenState: TypeAlias = Literal["live", "used", "expired", "superseded", "revoked"]


class TokenStatus(TypedDict):
    ended_at: NotRequired[str | None]
    """
    When it was used, superseded or revoked.
    """
    expires_at: str
    state: TokenState
    wrong_tries: int


TryOutcome: TypeAlias = Literal["accepted", "refused", "unknown"]


class TryStatus(TypedDict):
    at: str
    outcome: TryOutcome
    provider_message_id: NotRequired[str | None]
    reason: NotRequired[str | None]


UserId: TypeAlias = str
"""
The application's own id. An integer is accepted, and returned as a string.
"""


class UserLookup(TypedDict):
    email: str


UserState: TypeAlias = Literal["unverified", "verified", "suspended"]


class UserUpdate(TypedDict):
    email: NotRequired[str | None]
    """
    Required to create. A new address makes the user unverified and revokes their tokens.
    """
    suspended: NotRequired[bool | None]
    verified: NotRequired[bool | None]


class ListEventsQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]
    type: NotRequired[EventType | None]
    user_id: NotRequired[str | None]
    correlation_id: NotRequired[str | None]


class GetStatsQuery(TypedDict):
    hours: NotRequired[int | None]


class ListSuppressionsQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class GetTimelineQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class AuthEmailRequest(TypedDict):
    binding: NotRequired[str | None]
    """
    A secret of the asking browser, which redeeming a reset or magic link will then need.
    """
    client_ip: NotRequired[str | None]
    """
    The end user's IP address, to count against the limit.
    """
    email: NotRequired[str | None]
    flow: Flow
    """
    Any but `email_change_undo`, which a confirmed change sends by itself.
    """
    link_url: NotRequired[str | None]
    """
    The application's own page. The token joins its query, or replaces `{token}`.
    """
    locale: NotRequired[str | None]
    """
    A BCP 47 tag.
    """
    method: NotRequired[Method | None]
    new_email: NotRequired[str | None]
    """
    For `email_change`.
    """
    redirect_url: NotRequired[str | None]
    """
    Where the confirm page leads afterwards.
    """
    undo_link_url: NotRequired[str | None]
    """
    As `link_url`, for the undo email of an `email_change`.
    """
    user_id: NotRequired[UserId | None]
    variables: NotRequired[dict[str, str]]
    """
    Up to 20 strings of 200 characters, for the application's own templates.
    """


class BatchRow(TypedDict):
    email: str
    suspended: NotRequired[bool | None]
    user_id: UserId
    verified_at: NotRequired[str | None]


class Check(TypedDict):
    detail: str
    name: str
    remedy: NotRequired[str | None]
    """
    Null when all is well.
    """
    status: CheckStatus


class DeliveryStatus(TypedDict):
    reason: NotRequired[str | None]
    state: DeliveryState
    tries: list[TryStatus]


class DoctorReport(TypedDict):
    checks: list[Check]


class Event(TypedDict):
    correlation_id: str
    """
    The `X-Request-Id` of the cause. For a delivery, that of the request for the email.
    """
    created_at: str
    flow: NotRequired[Flow | None]
    id: str
    reason: NotRequired[str | None]
    """
    The decision, the refusal's reason, or the provider's.
    """
    receipt_id: NotRequired[str | None]
    type: EventType
    user_id: NotRequired[UserId | None]


class EventPage(TypedDict):
    events: list[Event]
    next_cursor: str
    """
    Always present: pass it as `after` to resume, now or later.
    """


class Found(TypedDict):
    user_ids: list[UserId]
    """
    At most 100.
    """


class Granted(TypedDict):
    email: Address
    """
    The address that the email went to.
    """
    flow: Flow
    newly_verified: bool
    """
    Whether this use is what proved the address.
    """
    receipt_id: str
    redirect_url: NotRequired[str | None]
    user_id: UserId


class ImportedRow(TypedDict):
    code: NotRequired[Code | None]
    detail: NotRequired[str | None]
    result: ImportResult
    user_id: NotRequired[UserId | None]


class Problem(TypedDict):
    correlation_id: str
    """
    The `X-Request-Id` of the request that was first given this answer.
    """
    holder_state: NotRequired[UserState | None]
    holder_user_id: NotRequired[UserId | None]
    reason: NotRequired[Reason | None]
    receipt_id: NotRequired[str | None]
    user_id: NotRequired[UserId | None]
    code: Code
    detail: str
    status: int
    title: str


class Receipt(TypedDict):
    attempt_number: int
    correlation_id: str
    """
    The `X-Request-Id` of the request that caused this receipt.
    """
    created_at: str
    decision: Decision
    did_you_mean: NotRequired[str | None]
    email: Address
    flow: Flow
    normalized_email: str
    policy_snapshot: dict[str, Any]
    """
    The `rules` in force and the `facts` that they were applied to, or a revocation's `cause`.
    """
    receipt_id: str
    retry_after_seconds: NotRequired[int | None]
    supersedes_receipt_id: NotRequired[str | None]
    user_id: UserId


class ReceiptStatus(Receipt):
    """
    `token` and `delivery` are null unless the email was queued.
    """

    delivery: NotRequired[DeliveryStatus | None]
    token: NotRequired[TokenStatus | None]


class RedeemRequest(TypedDict):
    """
    Either `token`, or `code` with `user_id` or `email`.
    """

    binding: NotRequired[str | None]
    client_ip: NotRequired[str | None]
    """
    The end user's IP address, to count against the limit.
    """
    code: NotRequired[str | None]
    email: NotRequired[str | None]
    """
    The user's present address.
    """
    flow: Flow
    token: NotRequired[str | None]
    user_id: NotRequired[UserId | None]


class Suppression(TypedDict):
    created_at: str
    email: NotRequired[Address | None]
    expires_at: NotRequired[str | None]
    id: str
    reason: SuppressionReason
    receipt_id: str
    user_id: NotRequired[UserId | None]


class SuppressionPage(TypedDict):
    next_cursor: NotRequired[str | None]
    suppressions: list[Suppression]


class TimelineEntry(ReceiptStatus):
    events: list[Event]
    story: list[str]
    """
    The above in sentences. Their wording may change.
    """


class User(TypedDict):
    created_at: str
    email: Address
    pending_email: NotRequired[Address | None]
    state: UserState
    user_id: UserId
    verified_at: NotRequired[str | None]


class UserBatch(TypedDict):
    users: list[BatchRow]
    """
    Each row is judged by itself, so that a bad one stops no other.
    """


class ImportedBatch(TypedDict):
    results: list[ImportedRow]


class Timeline(TypedDict):
    next_cursor: NotRequired[str | None]
    receipts: list[TimelineEntry]
    summary: list[str]
    """
    Sentences about the user and this page as a whole. Their wording may change.
    """
    user: User
