"""A client for Counterfoil's API. Requests and answers are the dicts of `counterfoil.types`."""

from ._client import AsyncCounterfoil, Counterfoil
from ._content import Render
from ._errors import (
    ApiError,
    CounterfoilError,
    EmailTakenError,
    IdempotencyConflictError,
    InvalidEmailError,
    InvalidRequestError,
    InvalidSignatureError,
    InvalidTokenError,
    NotFoundError,
    RateLimitedError,
    UnauthorizedError,
    UnavailableError,
)
from ._inbox import InboxMessage
from ._webhooks import verify_webhook

__all__ = [
    "ApiError",
    "AsyncCounterfoil",
    "Counterfoil",
    "CounterfoilError",
    "EmailTakenError",
    "IdempotencyConflictError",
    "InboxMessage",
    "InvalidEmailError",
    "InvalidRequestError",
    "InvalidSignatureError",
    "InvalidTokenError",
    "NotFoundError",
    "RateLimitedError",
    "Render",
    "UnauthorizedError",
    "UnavailableError",
    "verify_webhook",
]
