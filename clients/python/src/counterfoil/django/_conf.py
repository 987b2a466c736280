"""The client that Django's settings describe."""

import os
from functools import cache

from django.conf import settings
from django.core import checks
from django.core.exceptions import ImproperlyConfigured

from counterfoil import Counterfoil


def get_client() -> Counterfoil:
    """The shared client, for calls of your own."""
    for name in ("COUNTERFOIL_URL", "COUNTERFOIL_API_KEY"):
        if not getattr(settings, name, None):
            raise ImproperlyConfigured(f"{name} is not set")
    try:
        return _client(settings.COUNTERFOIL_URL, settings.COUNTERFOIL_API_KEY, os.getpid())
    except ValueError as error:
        raise ImproperlyConfigured(f"COUNTERFOIL_URL or COUNTERFOIL_API_KEY: {error}") from None


@cache
def _client(url: str, api_key: str, process: int) -> Counterfoil:
    """One for each process, since a forked worker must not share its parent's connections."""
    return Counterfoil(url, api_key)


def check_settings(**_: object) -> list[checks.CheckMessage]:
    try:
        get_client()
    except ImproperlyConfigured as error:
        return [checks.Error(str(error), id="counterfoil.E001")]
    return []
