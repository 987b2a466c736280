"""The client that Django's settings describe."""

import os
from functools import cache

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from counterfoil import Counterfoil
from counterfoil._client import RETRIES

from ._backlog import in_background


def get_client() -> Counterfoil:
    """The shared client, for calls of your own."""
    return _configured(RETRIES)


def client_for_jobs() -> Counterfoil:
    """The backlog makes its own retries, so that a pause occupies no thread."""
    return _configured(0 if in_background() else RETRIES)


def _configured(retries: int) -> Counterfoil:
    for name in ("COUNTERFOIL_URL", "COUNTERFOIL_API_KEY"):
        if not getattr(settings, name, None):
            raise ImproperlyConfigured(f"{name} is not set")
    try:
        return _client(settings.COUNTERFOIL_URL, settings.COUNTERFOIL_API_KEY, retries, os.getpid())
    except ValueError as error:
        raise ImproperlyConfigured(f"COUNTERFOIL_URL or COUNTERFOIL_API_KEY: {error}") from None


@cache
def _client(url: str, api_key: str, retries: int, process: int) -> Counterfoil:
    """One for each process, since a forked worker must not share its parent's connections."""
    return Counterfoil(url, api_key, retries=retries)


def check_settings(**_: object) -> list[checks.CheckMessage]:
    try:
        get_client()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="counterfoil.E001")]
    return []
