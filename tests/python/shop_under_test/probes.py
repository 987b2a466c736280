"""Shows a test the app's signals, and the mail that was left to Django."""

import threading
from collections.abc import Sequence
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.dispatch import Signal, receiver
from django.http import HttpRequest, JsonResponse

from counterfoil.django import signals

_seen: list[dict[str, Any]] = []
_asked = threading.Event()


@receiver([signals.email_queued, signals.email_held_back, signals.email_failed])
def _record(signal: Signal, sender: str, email: str, **more: Any) -> None:
    name = next(name for name, value in vars(signals).items() if value is signal)
    error = type(more["error"]).__name__ if "error" in more else None
    receipt = more.get("receipt")
    _seen.append({"what": name, "flow": sender, "to": email, "receipt": receipt, "error": error})


class EmailBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        for message in email_messages:
            # A mail server so slow that the test's next request comes first.
            if message.to[0].startswith("slow."):
                _asked.clear()
                _asked.wait()
            _seen.append({"what": "django", "to": message.to[0], "subject": message.subject})
        return len(email_messages)


def seen(request: HttpRequest) -> JsonResponse:
    _asked.set()
    return JsonResponse({"seen": _seen})
