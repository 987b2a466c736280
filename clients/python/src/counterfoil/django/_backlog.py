"""Work that a page must not wait for, since the wait would tell who has an account."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from django.conf import settings
from django.db import connections, transaction

logger = logging.getLogger("counterfoil")

_LANES = 8


def after_commit(email: str, work: Callable[[], object]) -> None:
    """Runs `work` in a thread, unless the transaction that made its token is rolled back."""

    def guarded() -> None:
        try:
            work()
        except Exception as error:
            # Only the kind: a mail server's refusal quotes the address.
            logger.error("Work for an email failed with %s", type(error).__name__)

    def in_thread() -> None:
        guarded()
        # A signal's receiver may have opened one, and no request will end here to close it.
        connections.close_all()

    def start() -> None:
        if getattr(settings, "COUNTERFOIL_BACKGROUND", True):
            # One address always has the same lane. If a request overtook a later one, the stale
            # token's email would replace the working one.
            _lanes(os.getpid())[hash(email.lower()) % _LANES].submit(in_thread)
        else:
            guarded()

    transaction.on_commit(start)


@cache
def _lanes(process: int) -> list[ThreadPoolExecutor]:
    """Threads do not survive a fork. Python finishes their queues before it exits."""
    return [ThreadPoolExecutor(1, "counterfoil") for _ in range(_LANES)]
