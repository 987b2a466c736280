"""One method for each operation of the API, named after its `operationId`.

A body's fields are keyword arguments. Ids in a path, and a lone address, come first.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Unpack

from . import types
from ._calls import Call, Id, Listing, once, operation, paged, segment
from ._content import Render, rendered


def _user(user_id: Id, call: Call[Any]) -> Call[Any]:
    """Puts a call under a user's path. The header repeats the id, since a gateway may cut paths."""
    encoded = segment("user_id", user_id)
    headers = {**call.headers, "X-User-Id": encoded}
    return replace(call, path=f"/v1/users/{encoded}{call.path}", headers=headers)


def _addressee(
    action: str,
    email: str | None,
    external_user_id: Id | None,
    brand: str | None,
    query: Mapping[str, object],
) -> Call[Any]:
    body = {"email": email, "external_user_id": external_user_id, "brand": brand}
    given = {name: value for name, value in body.items() if value is not None}
    return Call("POST", f"/v1/addresses/{action}", given, query)


def _receipt(receipt_id: Id) -> str:
    return f"/v1/receipts/{segment('receipt_id', receipt_id)}"


def _brand(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,62}", name):
        raise ValueError("a brand's name must be up to 63 lower-case letters, digits, - and _")
    return f"/v1/brands/{name}"


def _why(reason: str | None) -> dict[str, str]:
    return {"reason": reason} if reason else {}


class Emails:
    @operation
    @staticmethod
    def ask_for_email(
        *,
        idempotency_key: str | None = None,
        render: Render | None = None,
        **fields: Unpack[types.AuthEmailRequest],
    ) -> Call[types.Receipt]:
        """Asks for an email. The receipt's `decision` says whether one will be sent.

        `render` writes its `content`, in place of the templates.
        """
        if render:
            fields["content"] = rendered(render)
        return once("/v1/auth-emails", fields, idempotency_key)

    @operation
    @staticmethod
    def get_receipt(receipt_id: Id) -> Call[types.ReceiptStatus]:
        """A receipt, with the present state of its token and its delivery."""
        return Call("GET", _receipt(receipt_id))

    @operation
    @staticmethod
    def revoke_email(receipt_id: Id, *, idempotency_key: str | None = None) -> Call[types.Revoked]:
        """Ends one email's link and code."""
        return once(f"{_receipt(receipt_id)}/revoke", None, idempotency_key)

    @operation
    @staticmethod
    def redeem_token(
        *, idempotency_key: str | None = None, **fields: Unpack[types.RedeemRequest]
    ) -> Call[types.Granted]:
        """Uses a link or a code, once. Raises `InvalidTokenError` for everyone else."""
        return once("/v1/tokens/redeem", fields, idempotency_key)

    @operation
    @staticmethod
    def inspect_token(**fields: Unpack[types.InspectRequest]) -> Call[types.Granted]:
        """What redeeming a link would answer. The link stays usable."""
        return Call("POST", "/v1/tokens/inspect", fields)

    @operation
    @staticmethod
    def consume_verification(
        *, idempotency_key: str | None = None, **fields: Unpack[types.ConsumeRequest]
    ) -> Call[types.Acknowledgement]:
        """Verifies an address without saying whose. Needs no key."""
        return once("/v1/email-verifications/consume", fields, idempotency_key)

    @operation
    @staticmethod
    def resend_verification(
        *, idempotency_key: str | None = None, **fields: Unpack[types.ResendRequest]
    ) -> Call[types.Acknowledgement]:
        """Sends the verification email again, if there is one. Needs no key."""
        return once("/v1/email-verifications/resend", fields, idempotency_key)


class Users:
    @operation
    @staticmethod
    def put_user(user_id: Id, **fields: Unpack[types.UserUpdate]) -> Call[types.User]:
        """Creates a user, or changes the fields that are given."""
        return _user(user_id, Call("PUT", "", fields))

    @operation
    @staticmethod
    def get_user(user_id: Id) -> Call[types.User]:
        return _user(user_id, Call("GET", ""))

    @operation
    @staticmethod
    def look_up_user(**fields: Unpack[types.UserLookup]) -> Call[types.User]:
        """The user who has an address."""
        return Call("POST", "/v1/users/lookup", fields)

    @operation
    @staticmethod
    def import_users(
        *, idempotency_key: str | None = None, **fields: Unpack[types.UserBatch]
    ) -> Call[types.ImportedBatch]:
        """Creates up to 1,000 users that you already have, and sends no email."""
        return once("/v1/users/batch", fields, idempotency_key)

    @operation
    @staticmethod
    def revoke_tokens(
        user_id: Id, *, idempotency_key: str | None = None, **fields: Unpack[types.Revocation]
    ) -> Call[types.Revoked]:
        """Ends the user's live links and codes."""
        return _user(user_id, once("/revoke", fields, idempotency_key))

    @operation
    @staticmethod
    def erase_user(user_id: Id) -> Call[None]:
        """Erases the user, if there is one."""
        return _user(user_id, Call("DELETE", ""))

    @operation
    @staticmethod
    def get_timeline(user_id: Id, **query: Unpack[types.GetTimelineQuery]) -> Call[types.Timeline]:
        """One page of a user's receipts, newest first."""
        return _user(user_id, Call("GET", "/timeline", query=query))

    @paged
    @staticmethod
    def iter_timeline(
        user_id: Id, **query: Unpack[types.GetTimelineQuery]
    ) -> Listing[types.TimelineEntry]:
        return Listing(Users.get_timeline(user_id, **query), "receipts")

    @operation
    @staticmethod
    def export_user(user_id: Id, **query: Unpack[types.ExportUserQuery]) -> Call[types.UserExport]:
        """One page of everything that is stored about a user."""
        return _user(user_id, Call("GET", "/export", query=query))

    @paged
    @staticmethod
    def iter_user_export(
        user_id: Id, **query: Unpack[types.ExportUserQuery]
    ) -> Listing[types.ExportedReceipt]:
        return Listing(Users.export_user(user_id, **query), "receipts")


class Addresses:
    """For the receipts that have no user, by `email` or by an auth library's id for the person.

    Without `brand`, these cover every brand. `default` names the installation's own.
    """

    @operation
    @staticmethod
    def get_address_timeline(
        email: str | None = None,
        *,
        external_user_id: Id | None = None,
        brand: str | None = None,
        **query: Unpack[types.GetAddressTimelineQuery],
    ) -> Call[types.AddressTimeline]:
        return _addressee("timeline", email, external_user_id, brand, query)

    @paged
    @staticmethod
    def iter_address_timeline(
        email: str | None = None,
        *,
        external_user_id: Id | None = None,
        brand: str | None = None,
        **query: Unpack[types.GetAddressTimelineQuery],
    ) -> Listing[types.TimelineEntry]:
        return Listing(_addressee("timeline", email, external_user_id, brand, query), "receipts")

    @operation
    @staticmethod
    def export_address(
        email: str | None = None,
        *,
        external_user_id: Id | None = None,
        brand: str | None = None,
        **query: Unpack[types.ExportAddressQuery],
    ) -> Call[types.AddressExport]:
        return _addressee("export", email, external_user_id, brand, query)

    @paged
    @staticmethod
    def iter_address_export(
        email: str | None = None,
        *,
        external_user_id: Id | None = None,
        brand: str | None = None,
        **query: Unpack[types.ExportAddressQuery],
    ) -> Listing[types.ExportedReceipt]:
        return Listing(_addressee("export", email, external_user_id, brand, query), "receipts")

    @operation
    @staticmethod
    def erase_address(
        email: str | None = None, *, external_user_id: Id | None = None, brand: str | None = None
    ) -> Call[None]:
        return _addressee("erase", email, external_user_id, brand, {})


class Feedback:
    """Delivery reports. A provider's method passes on the parsed body of its webhook."""

    @operation
    @staticmethod
    def report_feedback(**fields: Unpack[types.FeedbackRequest]) -> Call[types.FeedbackCounts]:
        return Call("POST", "/v1/feedback", fields)

    @operation
    @staticmethod
    def postmark_feedback(webhook: object) -> Call[types.FeedbackCounts]:
        return Call("POST", "/v1/feedback/postmark", webhook)

    @operation
    @staticmethod
    def sendgrid_feedback(webhook: object) -> Call[types.FeedbackCounts]:
        return Call("POST", "/v1/feedback/sendgrid", webhook)

    @operation
    @staticmethod
    def mailgun_feedback(webhook: object) -> Call[types.FeedbackCounts]:
        return Call("POST", "/v1/feedback/mailgun", webhook)

    @operation
    @staticmethod
    def resend_feedback(webhook: object) -> Call[types.FeedbackCounts]:
        return Call("POST", "/v1/feedback/resend", webhook)


class Suppressions:
    @operation
    @staticmethod
    def list_suppressions(
        **query: Unpack[types.ListSuppressionsQuery],
    ) -> Call[types.SuppressionPage]:
        """One page of the addresses that get no mail."""
        return Call("GET", "/v1/suppressions", query=query)

    @paged
    @staticmethod
    def iter_suppressions(
        **query: Unpack[types.ListSuppressionsQuery],
    ) -> Listing[types.Suppression]:
        return Listing(Suppressions.list_suppressions(**query), "suppressions")

    @operation
    @staticmethod
    def add_suppression(email: str, *, reason: str | None = None) -> Call[types.Suppression]:
        """Stops mail to an address until the entry is lifted."""
        return Call("POST", "/v1/suppressions", {"email": email, **_why(reason)})

    @operation
    @staticmethod
    def look_up_suppressions(email: str) -> Call[types.SuppressionList]:
        return Call("POST", "/v1/suppressions/lookup", {"email": email})

    @operation
    @staticmethod
    def lift_address(email: str, *, reason: str | None = None) -> Call[types.Lifted]:
        """Lifts every entry for an address, and says what came of the providers' own lists."""
        return Call("POST", "/v1/suppressions/lift", {"email": email, **_why(reason)})

    @operation
    @staticmethod
    def lift_suppression(id: Id, **fields: Unpack[types.Justification]) -> Call[None]:
        return Call("DELETE", f"/v1/suppressions/{segment('id', id)}", fields)


class Brands:
    @operation
    @staticmethod
    def put_brand(name: str, **fields: Unpack[types.BrandValues]) -> Call[types.Brand]:
        """Creates a brand, or replaces all of its values."""
        return Call("PUT", _brand(name), fields)

    @operation
    @staticmethod
    def get_brand(name: str) -> Call[types.Brand]:
        return Call("GET", _brand(name))

    @operation
    @staticmethod
    def delete_brand(name: str) -> Call[None]:
        """Also revokes its keys, and skips its unsent emails."""
        return Call("DELETE", _brand(name))

    @operation
    @staticmethod
    def list_brands(**query: Unpack[types.ListBrandsQuery]) -> Call[types.BrandPage]:
        return Call("GET", "/v1/brands", query=query)

    @paged
    @staticmethod
    def iter_brands(**query: Unpack[types.ListBrandsQuery]) -> Listing[types.Brand]:
        return Listing(Brands.list_brands(**query), "brands")


class Support:
    @operation
    @staticmethod
    def search(**fields: Unpack[types.Search]) -> Call[types.Found]:
        """Who is behind an address or an id."""
        return Call("POST", "/v1/search", fields)

    @operation
    @staticmethod
    def preview_email(receipt_id: Id) -> Call[types.RenderedEmail]:
        """The email as today's templates render it, with a dummy link and code."""
        return Call("GET", f"{_receipt(receipt_id)}/preview")

    @operation
    @staticmethod
    def resend_email(
        receipt_id: Id, *, idempotency_key: str | None = None, **fields: Unpack[types.Justification]
    ) -> Call[types.Receipt]:
        """Asks for the same email again, and returns the new receipt."""
        return once(f"{_receipt(receipt_id)}/resend", fields, idempotency_key)

    @operation
    @staticmethod
    def look_up_domain(
        domain: str, **query: Unpack[types.LookUpDomainQuery]
    ) -> Call[types.ReceiptList]:
        """The newest emails to a domain that are deferred, have failed or have bounced."""
        return Call("POST", "/v1/domains/lookup", {"domain": domain}, query)

    @operation
    @staticmethod
    def who_am_i() -> Call[types.WhoAmI]:
        return Call("GET", "/v1/whoami")

    @operation
    @staticmethod
    def list_events(**query: Unpack[types.ListEventsQuery]) -> Call[types.EventPage]:
        """One page of the feed, oldest first. Keep its `next_cursor` to go on from there."""
        return Call("GET", "/v1/events", query=query)

    @paged
    @staticmethod
    def iter_events(**query: Unpack[types.ListEventsQuery]) -> Listing[types.Event]:
        """Ends when it has caught up with the feed."""
        return Listing(Support.list_events(**query), "events")

    @operation
    @staticmethod
    def get_stats(**query: Unpack[types.GetStatsQuery]) -> Call[types.Stats]:
        return Call("GET", "/v1/stats", query=query)

    @operation
    @staticmethod
    def doctor() -> Call[types.DoctorReport]:
        """Looks for faults in the installation."""
        return Call("GET", "/v1/doctor")

    @operation
    @staticmethod
    def health() -> Call[types.Acknowledgement]:
        """Raises `UnavailableError` unless the database answers. Needs no key."""
        return Call("GET", "/healthz")

    @operation
    @staticmethod
    def liveness() -> Call[types.Acknowledgement]:
        """Succeeds whenever the process answers. Needs no key."""
        return Call("GET", "/livez")


class Admin:
    """These need an admin key."""

    @operation
    @staticmethod
    def create_key(**fields: Unpack[types.NewKey]) -> Call[types.CreatedKey]:
        """The `secret` is shown this once."""
        return Call("POST", "/v1/keys", fields)

    @operation
    @staticmethod
    def list_keys(**query: Unpack[types.ListKeysQuery]) -> Call[types.KeyPage]:
        return Call("GET", "/v1/keys", query=query)

    @paged
    @staticmethod
    def iter_keys(**query: Unpack[types.ListKeysQuery]) -> Listing[types.StoredKey]:
        return Listing(Admin.list_keys(**query), "keys")

    @operation
    @staticmethod
    def revoke_key(id: Id, **fields: Unpack[types.Justification]) -> Call[None]:
        return Call("DELETE", f"/v1/keys/{segment('id', id)}", fields)

    @operation
    @staticmethod
    def list_audit_entries(**query: Unpack[types.ListAuditEntriesQuery]) -> Call[types.AuditPage]:
        """One page of the audit trail, newest first."""
        return Call("GET", "/v1/audit", query=query)

    @paged
    @staticmethod
    def iter_audit_entries(
        **query: Unpack[types.ListAuditEntriesQuery],
    ) -> Listing[types.AuditEntry]:
        return Listing(Admin.list_audit_entries(**query), "entries")


class Operations(Emails, Users, Addresses, Feedback, Suppressions, Brands, Support, Admin):
    pass
