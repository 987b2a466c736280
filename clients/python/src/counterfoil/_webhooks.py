"""Checking a webhook by the Standard Webhooks scheme."""

import base64
import hmac
import json
import re
import time
from collections.abc import Iterable
from typing import Protocol

from ._errors import InvalidSignatureError
from .types import Event


class Headers(Protocol):
    """A dict, or the headers of any web framework."""

    def items(self) -> Iterable[tuple[str, str]]: ...


def verify_webhook(
    body: bytes, headers: Headers, secrets: str | Iterable[str], *, tolerance: float = 300
) -> Event:
    """The event, if one of `secrets` signed it within `tolerance` seconds of now.

    `body` must be the bytes as they arrived. Raises `InvalidSignatureError` otherwise.
    """
    keys = [_key(secret) for secret in ([secrets] if isinstance(secrets, str) else secrets)]
    given = {name.lower(): value for name, value in headers.items()}
    timestamp = given.get("webhook-timestamp", "")
    if not re.fullmatch(r"[0-9]{1,12}", timestamp):
        raise InvalidSignatureError("webhook-timestamp is missing or malformed")
    if abs(time.time() - int(timestamp)) > tolerance:
        raise InvalidSignatureError("webhook-timestamp is too far from now")

    signed = f"{given.get('webhook-id', '')}.{timestamp}.".encode(errors="replace") + body
    expected = [b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256")) for key in keys]
    signatures = given.get("webhook-signature", "").encode(errors="replace").split()
    if not any(hmac.compare_digest(ours, theirs) for ours in expected for theirs in signatures):
        raise InvalidSignatureError("no signature in webhook-signature matches")
    event: Event = json.loads(body)
    return event


def _key(secret: str) -> bytes:
    encoded = secret.removeprefix("whsec_").rstrip("=")
    # An empty key, as from an unset variable, would let anyone sign.
    if not re.fullmatch(r"[A-Za-z0-9+/]+", encoded) or len(encoded) % 4 == 1:
        raise ValueError("a webhook secret is whsec_ followed by base64")
    return base64.b64decode(encoded + "==")
