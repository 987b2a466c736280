"""The API's bodies. Do not edit: generate_types.py writes this from openapi.json."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class Acknowledgement(TypedDict):
    message: str
    status: str


Address: TypeAlias = str
"""
One ASCII mailbox, spelt as it was given. It deserializes unchecked, for stored rows only:
what a caller sends is parsed.
"""


class AddressAndReason(TypedDict):
    email: str
    reason: NotRequired[str | None]
    """
    For the audit trail. Any address in it is masked.
    """


class AddressRequest(TypedDict):
    email: str


class Attachment(TypedDict):
    base64: str
    content_id: NotRequired[str | None]
    """
    For an inline image, to which the HTML refers as `cid:` and this.
    """
    content_type: str
    filename: str


AuditAction: TypeAlias = Literal[
    "search",
    "read_user",
    "read_timeline",
    "read_receipt",
    "read_events",
    "read_suppressions",
    "look_up_domain",
    "preview",
    "export",
    "erase",
    "suppress",
    "lift_suppression",
    "resend",
    "create_key",
    "revoke_key",
    "put_brand",
    "delete_brand",
]


class Brand(TypedDict):
    allowed_redirects: NotRequired[list[str] | None]
    """
    Beside `ALLOWED_REDIRECTS`, for this brand's emails alone.
    """
    app_url: NotRequired[str | None]
    brand_color: NotRequired[str | None]
    dark_logo_url: NotRequired[str | None]
    footer: NotRequired[str | None]
    languages: NotRequired[list[str] | None]
    """
    As `LANGUAGES`.
    """
    logo_url: NotRequired[str | None]
    mail_from: NotRequired[str | None]
    """
    Without it, the address is the installation's, and the name is `product_name`.
    """
    product_name: NotRequired[str | None]
    public_url: NotRequired[str | None]
    """
    Where its links lead. No other brand may have that host.
    """
    reply_to: NotRequired[str | None]
    send_budget: NotRequired[str | None]
    """
    Its own cap within `SEND_BUDGET`.
    """
    support_url: NotRequired[str | None]
    created_at: str
    name: str
    updated_at: str


class BrandPage(TypedDict):
    brands: list[Brand]
    next_cursor: NotRequired[str | None]


class BrandValues(TypedDict):
    """
    What is left out, or null, comes from the installation. An empty string means none, for any but
    the first three.
    """

    allowed_redirects: NotRequired[list[str] | None]
    """
    Beside `ALLOWED_REDIRECTS`, for this brand's emails alone.
    """
    app_url: NotRequired[str | None]
    brand_color: NotRequired[str | None]
    dark_logo_url: NotRequired[str | None]
    footer: NotRequired[str | None]
    languages: NotRequired[list[str] | None]
    """
    As `LANGUAGES`.
    """
    logo_url: NotRequired[str | None]
    mail_from: NotRequired[str | None]
    """
    Without it, the address is the installation's, and the name is `product_name`.
    """
    product_name: NotRequired[str | None]
    public_url: NotRequired[str | None]
    """
    Where its links lead. No other brand may have that host.
    """
    reply_to: NotRequired[str | None]
    send_budget: NotRequired[str | None]
    """
    Its own cap within `SEND_BUDGET`.
    """
    support_url: NotRequired[str | None]


class Bucket(TypedDict):
    count: int
    up_to_seconds: NotRequired[int | None]
    """
    Null for the last, which has no bound.
    """


CheckStatus: TypeAlias = Literal["ok", "warning", "failed"]


Clearing: TypeAlias = Literal[
    "unsupported", "not_listed", "cleared", "not_allowed", "kept", "failed"
]
"""
What came of taking an address off a provider's own list. From the least telling to the most.
"""


Code: TypeAlias = Literal[
    "invalid_request",
    "invalid_email",
    "redirect_not_allowed",
    "invalid_token",
    "unauthorized",
    "forbidden",
    "not_found",
    "method_not_allowed",
    "request_timeout",
    "idempotency_conflict",
    "email_taken",
    "email_mismatch",
    "brand_declared",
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


class Content(TypedDict):
    """
    An email that is sent as it is, in place of the templates.
    """

    attachments: NotRequired[list[Attachment] | None]
    code: NotRequired[str | None]
    """
    The same, for the code.
    """
    headers: NotRequired[dict[str, str]]
    """
    `Message-ID`, `In-Reply-To`, `References`, `List-*` and `X-*`.
    """
    html: NotRequired[str | None]
    link: NotRequired[str | None]
    """
    A random stand-in of 24 to 128 letters and digits, written wherever the link goes.
    """
    subject: str
    text: NotRequired[str | None]
    """
    If it is left out, it is made from `html`.
    """


CredentialState: TypeAlias = Literal["live", "used", "expired", "superseded", "revoked", "locked"]


class CredentialStatus(TypedDict):
    expires_at: str
    state: CredentialState
    """
    Only a code can be `locked`, by too many wrong ones.
    """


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
    "suppressed_budget",
]


DeliveryState: TypeAlias = Literal[
    "pending", "sending", "sent", "delivered", "bounced", "complained", "failed", "skipped"
]


Diagnostic: TypeAlias = str
"""
What a receiving server or a provider said, masked.
"""


class DomainLookup(TypedDict):
    domain: str
    """
    Or any address at it.
    """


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
    "link_opened",
    "request_refused",
]


ExternalUserId: TypeAlias = str | int
"""
An auth library's own id for a person. An integer is accepted, and returned as a string.
"""


class FeedbackCounts(TypedDict):
    applied: int
    ignored: int
    """
    Repeats, events of other kinds, and reports about other mail.
    """


FeedbackType: TypeAlias = Literal["delivered", "delayed", "bounced", "failed", "complained"]
"""
`bounced` means that the mailbox does not exist, and `failed` any other cause.
"""


Flow: TypeAlias = str
"""
A flow that `counterfoil.toml` declares, or one of email_verification, password_reset, magic_link, email_change, email_change_undo, invitation, address_confirmation, step_up, account_deletion, password_changed, sign_in_method_changed, new_sign_in, account_exists, other_email.
"""


class FormerAddress(TypedDict):
    email: Address
    """
    In lower case.
    """
    left_at: str


class Funnel(TypedDict):
    asked: int
    delivered: int
    name: NotRequired[str | None]
    opened: int
    """
    External links whose button was pressed.
    """
    queued: int
    sent: int
    undelivered: int
    """
    Bounced or failed.
    """
    used: int


class Hour(TypedDict):
    decisions: dict[str, int]
    deliveries: dict[str, int]
    hour: str
    refusals: dict[str, int]
    """
    The requests for an email that got an error, by its code.
    """
    rejections: dict[str, int]
    """
    The rejected uses, by reason.
    """
    uses: dict[str, int]


ImportResult: TypeAlias = Literal["created", "exists", "verified", "refused"]


class InspectRequest(TypedDict):
    binding: NotRequired[str | None]
    flow: Flow
    scope: NotRequired[str | None]
    token: str


class Justification(TypedDict):
    reason: NotRequired[str | None]
    """
    For the audit trail. Any address in it is masked.
    """


KeyRole: TypeAlias = Literal["application", "support", "feedback", "metrics", "admin"]


class LastRefusal(TypedDict):
    at: str
    description: str
    """
    The reason in words, which may change.
    """
    reason: NotRequired[str | None]
    transport: NotRequired[str | None]


class LibraryUser(TypedDict):
    """
    Someone whose account an auth library keeps.
    """

    external_user_ids: list[ExternalUserId]
    """
    Empty if the library gave none.
    """


Method: TypeAlias = Literal["link", "code", "both"]
"""
What an email carries.
"""


class NamedAddress(TypedDict):
    email: Address
    name: NotRequired[str | None]


class NewKey(TypedDict):
    brand: NotRequired[str | None]
    """
    For an application or support key that is to see nothing of any other brand.
    """
    expires_at: NotRequired[str | None]
    name: str
    """
    Whose it is, as receipts and the audit trail will show it.
    """
    role: KeyRole


class ProviderList(TypedDict):
    outcome: Clearing
    transport: str


ProviderWebhook: TypeAlias = Any
"""
As the provider documents it.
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
    "scope_mismatch",
]
"""
Why a link or a code was refused.
"""


class RefusedRequest(TypedDict):
    code: str
    """
    The `code` of the error that the caller got.
    """
    correlation_id: str
    created_at: str
    detail: str
    flow: NotRequired[Flow | None]


Remedy: TypeAlias = Literal["use_link", "use_code", "wait_for_email", "ask_again", "lift_block"]


class RenderedEmail(TypedDict):
    html: str
    subject: str
    text: str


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
    """
    An address or an id, or a piece of text that holds one.
    """


class StoredKey(TypedDict):
    brand: NotRequired[str | None]
    created_at: str
    expires_at: NotRequired[str | None]
    id: str
    last_used_at: NotRequired[str | None]
    """
    To within a minute.
    """
    name: str
    role: KeyRole


SuppressionReason: TypeAlias = Literal["bounce", "complaint", "manual"]


TokenState: TypeAlias = Literal["live", "used", "expired", "superseded", "revoked"]


class TokenStatus(TypedDict):
    ended_at: NotRequired[str | None]
    """
    When it was used, superseded or revoked.
    """
    expires_at: str
    opened_at: NotRequired[str | None]
    """
    When the button that leads to an external link was first pressed.
    """
    state: TokenState
    wrong_tries: int


class TransportState(TypedDict):
    name: str
    paused_since: NotRequired[str | None]
    """
    Null unless it is paused.
    """
    reason: NotRequired[str | None]
    """
    Why it is paused, in words that may change.
    """


TryOutcome: TypeAlias = Literal["accepted", "refused", "unknown"]


class TryStatus(TypedDict):
    at: str
    diagnostic: NotRequired[Diagnostic | None]
    outcome: TryOutcome
    provider_message_id: NotRequired[str | None]
    reason: NotRequired[str | None]
    transport: NotRequired[str | None]
    """
    The name of the transport that was tried. Null for a try made by an earlier release.
    """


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


Variable: TypeAlias = str | float | None
"""
A number stands for its text, and a null is left out.
"""


class ExportAddressQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class GetAddressTimelineQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]
    reference: NotRequired[str | None]


class ListAuditEntriesQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]
    key: NotRequired[str | None]
    action: NotRequired[AuditAction | None]
    user_id: NotRequired[str | None]


class ListBrandsQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class LookUpDomainQuery(TypedDict):
    limit: NotRequired[int | None]


class ListEventsQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]
    type: NotRequired[EventType | None]
    user_id: NotRequired[str | None]
    correlation_id: NotRequired[str | None]


class ListKeysQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class GetStatsQuery(TypedDict):
    hours: NotRequired[int | None]


class ListSuppressionsQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class ExportUserQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]


class GetTimelineQuery(TypedDict):
    limit: NotRequired[int | None]
    after: NotRequired[str | None]
    reference: NotRequired[str | None]


class AddressedRequest(TypedDict):
    """
    Either `email` or `external_user_id`.
    """

    brand: NotRequired[str | None]
    """
    Only this brand's emails, where `default` is the installation's own.
    """
    email: NotRequired[str | None]
    external_user_id: NotRequired[ExternalUserId | None]


class Advice(TypedDict):
    action: Remedy
    flow: Flow
    not_before: NotRequired[str | None]
    """
    Until then it would not work.
    """
    receipt_id: str
    """
    The email to use or to wait for, or the request to repeat.
    """


class ApiKey(TypedDict):
    brand: str | None
    """
    If set, the key sees nothing of any other brand.
    """
    id: str | None
    """
    Null for a key from a setting.
    """
    name: str
    role: KeyRole


class AuditEntry(TypedDict):
    brand: NotRequired[str | None]
    """
    The brand that was stored or deleted.
    """
    new_receipt_id: NotRequired[str | None]
    """
    What a resend led to.
    """
    receipt_id: NotRequired[str | None]
    """
    For an address that has no user, one of its receipts.
    """
    suppression_id: NotRequired[str | None]
    target_key: NotRequired[str | None]
    """
    The name of the key that was created or revoked.
    """
    target_key_id: NotRequired[str | None]
    user_id: NotRequired[UserId | None]
    action: AuditAction
    actor: NotRequired[str | None]
    """
    The request's `X-Actor` header, which is the caller's claim.
    """
    correlation_id: str
    created_at: str
    id: str
    key: str
    """
    The name of the key that called.
    """
    key_id: NotRequired[str | None]
    """
    Null for a key from a setting.
    """
    reason: NotRequired[str | None]


class AuditPage(TypedDict):
    entries: list[AuditEntry]
    next_cursor: NotRequired[str | None]


class AuthEmailRequest(TypedDict):
    binding: NotRequired[str | None]
    """
    A secret of the asking browser, which redeeming the link or code will then need.
    """
    brand: NotRequired[str | None]
    """
    One that is stored, or that `counterfoil.toml` declares.
    """
    client_ip: NotRequired[str | None]
    """
    The end user's IP address, to count against the limit.
    """
    content: NotRequired[Content | None]
    data: NotRequired[dict[str, Any]]
    """
    Up to 2 KiB, which the grant returns.
    """
    email: NotRequired[str | None]
    external: NotRequired[bool | None]
    """
    For a notice that is sent for another system, to `email` alone.
    """
    external_code: NotRequired[str | None]
    """
    Another system's code, which is printed as it is.
    """
    external_link: NotRequired[str | None]
    """
    Another system's link, to which the confirm page's button leads.
    """
    external_user_id: NotRequired[ExternalUserId | None]
    flow: NotRequired[Flow | None]
    from_name: NotRequired[str | None]
    """
    The sender's display name. The address is always the brand's.
    """
    hand_over: NotRequired[bool | None]
    """
    For `email_verification` with `redirect_url`: pass the unused token on.
    """
    link_url: NotRequired[str | None]
    """
    The application's own page. The token joins its query, or replaces `{token}`.
    """
    locale: NotRequired[str | None]
    """
    A BCP 47 tag, a POSIX name or a whole `Accept-Language` value.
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
    reply_to: NotRequired[str | None]
    """
    An address, alone or as `Name <address>`, or up to ten with commas between.
    """
    scope: NotRequired[str | None]
    """
    What a proof or a notice is about, such as `team:7`.
    """
    sign_up: NotRequired[bool | None]
    """
    For `magic_link` with `email` alone: also write to an address that no user has.
    """
    time_zone: NotRequired[str | None]
    """
    An IANA name, in which the email shows its times.
    """
    ttl_seconds: NotRequired[int | None]
    """
    This email's lifetime, in place of the flow's.
    """
    undo_link_url: NotRequired[str | None]
    """
    As `link_url`, for the undo email of an `email_change`.
    """
    user_id: NotRequired[UserId | None]
    variables: NotRequired[Mapping[str, Variable]]
    """
    Up to 20 values for the email's text, each cut to 2,000 characters.
    """
    verified: NotRequired[bool | None]
    """
    With an external email: whether that system's user has verified the address.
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


class CreatedKey(StoredKey):
    secret: str
    """
    Only its hash is stored.
    """


class DeliveryStatus(TypedDict):
    diagnostic: NotRequired[Diagnostic | None]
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
    The decision, the refusal's reason or code, or the provider's.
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


class FeedbackRequest(TypedDict):
    """
    Give `receipt_id` or `provider_message_id`.
    """

    diagnostic: NotRequired[str | None]
    """
    What the receiving server said. It is masked, and kept with the receipt.
    """
    email: NotRequired[Address | None]
    provider_message_id: NotRequired[str | None]
    receipt_id: NotRequired[str | None]
    type: FeedbackType


class Granted(TypedDict):
    brand: NotRequired[str | None]
    data: NotRequired[dict[str, Any]]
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
    scope: NotRequired[str | None]
    user_id: UserId | None


class ImportedRow(TypedDict):
    code: NotRequired[Code | None]
    detail: NotRequired[str | None]
    result: ImportResult
    user_id: NotRequired[UserId | None]


class KeyPage(TypedDict):
    keys: list[StoredKey]
    next_cursor: NotRequired[str | None]


class Match(TypedDict):
    addresses: list[Address]
    """
    Those that have receipts or refusals without a user, in lower case. For an external user's
    id, the addresses that they have had.
    """
    email: NotRequired[Address | None]
    reference: NotRequired[str | None]
    """
    The receipt id or correlation id that the query led to. A timeline can point it out.
    """
    user_ids: list[UserId]
    """
    At most 100 for each address or id.
    """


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
    asked_by: NotRequired[str | None]
    """
    The name of the key whose request caused this receipt. A public route has none.
    """
    attempt_number: int
    """
    Always 0 for a key with a brand, since it counts across brands.
    """
    brand: NotRequired[str | None]
    correlation_id: str
    """
    The `X-Request-Id` of the request that caused this receipt.
    """
    created_at: str
    decision: Decision
    did_you_mean: NotRequired[str | None]
    email: Address
    external_user_id: NotRequired[ExternalUserId | None]
    finished: NotRequired[bool | None]
    """
    True if the request brought its own content, which no route shows.
    """
    flow: Flow
    language: NotRequired[str | None]
    """
    The language that the email is written in.
    """
    normalized_email: str
    policy_snapshot: dict[str, Any]
    """
    The `rules` in force and the `facts` that they were applied to, or a revocation's `cause`.
    """
    receipt_id: str
    retry_after_seconds: NotRequired[int | None]
    scope: NotRequired[str | None]
    supersedes_receipt_id: NotRequired[str | None]
    user_id: UserId | None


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
    The user's present address, or the address that the email went to.
    """
    flow: Flow
    scope: NotRequired[str | None]
    """
    What the email is about. A code is looked for in that scope alone.
    """
    token: NotRequired[str | None]
    user_id: NotRequired[UserId | None]


class Stats(TypedDict):
    brands: list[Funnel]
    """
    Over the whole period. The emails without a brand have a null name. Past the hundred
    busiest, brands are summed as `(all others)`.
    """
    complete: bool
    """
    False while the newest events have yet to be counted.
    """
    flows: list[Funnel]
    """
    Over the whole period.
    """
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
    transports: list[TransportState]
    """
    In order of preference.
    """
    waiting: int
    """
    Emails that are queued and not yet sent.
    """


class Suppression(TypedDict):
    actor: NotRequired[str | None]
    """
    That request's `X-Actor` header.
    """
    added_by: NotRequired[str | None]
    """
    For a `manual` entry, the name of the key that added it.
    """
    brands: NotRequired[list[str] | None]
    """
    The brands that a complaint was about. Null for an entry that holds for all of them.
    """
    created_at: str
    email: NotRequired[Address | None]
    expires_at: NotRequired[str | None]
    id: str
    reason: SuppressionReason
    receipt_id: NotRequired[str | None]
    """
    Null for a `manual` entry.
    """
    user_id: NotRequired[UserId | None]


class SuppressionList(TypedDict):
    suppressions: list[Suppression]


class SuppressionPage(TypedDict):
    next_cursor: NotRequired[str | None]
    suppressions: list[Suppression]


class TimelineEntry(ReceiptStatus):
    code: NotRequired[CredentialStatus | None]
    events: list[Event]
    link: NotRequired[CredentialStatus | None]
    referenced_sentences: list[int]
    """
    The indexes in `story` of the sentences about the request that `reference` names.
    """
    story: list[str]
    """
    The above in sentences. Their wording may change.
    """


class User(TypedDict):
    created_at: str
    email: Address
    pending_email: NotRequired[Address | None]
    state: UserState
    undo_until: NotRequired[str | None]
    """
    Until when a change of address can be undone. Do not delete the account meanwhile.
    """
    user_id: UserId
    verified_at: NotRequired[str | None]


class UserBatch(TypedDict):
    users: list[BatchRow]
    """
    Each row is judged by itself, so that a bad one stops no other.
    """
    verify_existing: NotRequired[bool | None]
    """
    Also verifies a user who exists, if the row has their address and a `verified_at`.
    """


class WhoAmI(TypedDict):
    actor: NotRequired[str | None]
    """
    The request's `X-Actor` header.
    """
    key: ApiKey
    only_send_to: bool
    """
    Whether `ONLY_SEND_TO` is on, as it is in staging.
    """


class ExportedReceipt(ReceiptStatus):
    """
    Each field is named, so that a secret which joins the options later stays out.
    """

    data: NotRequired[dict[str, Any]]
    events: list[Event]
    from_name: NotRequired[str | None]
    """
    Those of a finished email are part of its content, which no route shows.
    """
    link_url: NotRequired[str | None]
    locale: NotRequired[str | None]
    new_email: NotRequired[Address | None]
    redirect_url: NotRequired[str | None]
    reply_to: list[NamedAddress]
    time_zone: NotRequired[str | None]
    undo_link_url: NotRequired[str | None]
    variables: dict[str, str]


class Found(TypedDict):
    """
    `user_ids` and `addresses` are those of all the `matches`, in order.
    """

    addresses: list[Address]
    """
    Those that have receipts or refusals without a user, in lower case. For an external user's
    id, the addresses that they have had.
    """
    email: NotRequired[Address | None]
    reference: NotRequired[str | None]
    """
    The receipt id or correlation id that the query led to. A timeline can point it out.
    """
    user_ids: list[UserId]
    """
    At most 100 for each address or id.
    """
    matches: list[Match]
    """
    One for each address or id in the query that led somewhere new, the surest first.
    """
    notes: list[str]
    """
    What can be known of whatever matches nobody. The wording may change.
    """
    refusals: list[RefusedRequest]
    """
    The refused requests that the query led to, newest first.
    """


class History(TypedDict):
    advice: list[Advice]
    """
    What the summary advises, for each flow and scope in which something would help.
    """
    library_user: NotRequired[LibraryUser | None]
    next_cursor: NotRequired[str | None]
    receipts: list[TimelineEntry]
    referenced: list[TimelineEntry]
    """
    The receipts that `reference` is about, whether or not they are on this page.
    """
    refusals: list[RefusedRequest]
    """
    The newest 100 requests that got an error and no receipt, newest first, on every page.
    """
    summary: list[str]
    """
    Sentences about the whole history, on every page. Their wording may change.
    """
    suppressions: list[Suppression]
    """
    What blocks the address now, and those that the person has had or asked for.
    """


class ImportedBatch(TypedDict):
    results: list[ImportedRow]


class Lifted(TypedDict):
    providers: list[ProviderList]
    """
    One for each transport.
    """
    suppressions: list[Suppression]
    """
    Counterfoil's own entries, which are now gone.
    """


class ReceiptList(TypedDict):
    receipts: list[ReceiptStatus]


class Timeline(History):
    user: User


class AddressTimeline(History):
    email: Address | None


class ExportPage(TypedDict):
    next_cursor: NotRequired[str | None]
    receipts: list[ExportedReceipt]
    """
    Newest first.
    """
    refusals: list[RefusedRequest]
    """
    The newest 100 requests that got an error and no receipt.
    """
    suppressions: list[Suppression]


class UserExport(ExportPage):
    events: list[Event]
    """
    Those that are about no email, such as a suspension. Only the first page has them.
    """
    former_addresses: list[FormerAddress]
    user: User


class AddressExport(ExportPage):
    email: Address | None
