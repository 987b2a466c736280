"""What the client raises. No error refers to the request, which holds the key and any token."""

from collections.abc import Mapping
from typing import Any


class CounterfoilError(Exception):
    """The base of all the others."""


class UnavailableError(CounterfoilError):
    """No try got a usable answer. The change may have been made all the same."""


class InvalidSignatureError(CounterfoilError):
    """A webhook is not from Counterfoil, or is too old."""


class ApiError(CounterfoilError):
    """A refusal. A `code` that has no class of its own is raised as this one."""

    def __init__(
        self, status: int, problem: Mapping[str, Any], retry_after: float | None = None
    ) -> None:
        super().__init__(status, problem, retry_after)
        self.status = status
        self.problem = problem
        self.retry_after = retry_after
        self.code: str | None = problem.get("code")
        self.detail: str = problem.get("detail", "the answer is not one of Counterfoil's")
        self.correlation_id: str | None = problem.get("correlation_id")

    def __str__(self) -> str:
        reference = f" (reference {self.correlation_id})" if self.correlation_id else ""
        return f"{self.status} {self.code or 'error'}: {self.detail}{reference}"


class InvalidRequestError(ApiError):
    """A field is wrong, and `detail` says which."""


class InvalidEmailError(InvalidRequestError):
    """The address is malformed."""


class InvalidTokenError(ApiError):
    """A link or a code was refused."""

    @property
    def reason(self) -> str | None:
        """The public routes give none."""
        return self.problem.get("reason")


class UnauthorizedError(ApiError):
    """The key is wrong, or does not open this route."""


class NotFoundError(ApiError):
    """There is no such user, receipt or entry."""


class EmailTakenError(ApiError):
    """Another user has the address. `problem` has `holder_user_id` and `holder_state`."""


class IdempotencyConflictError(ApiError):
    """The idempotency key was first used with another request."""


class RateLimitedError(ApiError):
    """A limit is spent, and `retry_after` seconds were too long to wait."""


_BY_CODE: dict[str, type[ApiError]] = {
    "invalid_request": InvalidRequestError,
    "redirect_not_allowed": InvalidRequestError,
    "payload_too_large": InvalidRequestError,
    "invalid_email": InvalidEmailError,
    "invalid_token": InvalidTokenError,
    "unauthorized": UnauthorizedError,
    "forbidden": UnauthorizedError,
    "not_found": NotFoundError,
    "email_taken": EmailTakenError,
    "idempotency_conflict": IdempotencyConflictError,
}


def refusal(status: int, body: object, retry_after: float | None) -> ApiError:
    """Goes by `code`, so that a proxy's own 404 is never taken for a missing user."""
    # Another server's body is dropped, since it may quote the request.
    ours = isinstance(body, dict) and isinstance(body.get("code"), str) and "correlation_id" in body
    problem = body if ours and isinstance(body, dict) else {}
    kind = RateLimitedError if status == 429 else _BY_CODE.get(problem.get("code", ""), ApiError)
    return kind(status, problem, retry_after)
