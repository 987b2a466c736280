"""Counterfoil's settings for a test. Names are written without their prefix."""

from collections.abc import Mapping

from tests.harness.environment import clean_environment
from tests.harness.ports import free_port

API_KEY = "test-api-key-0123456789abcdefghijklmnop"
SUPPORT_KEY = "test-support-key-0123456789abcdefghijkl"
ADMIN_KEY = "test-admin-key-0123456789abcdefghijklmn"
TOKEN_KEY = "test-token-key-0123456789abcdefghijklmn"


def settings(database_url: str, **overrides: str) -> dict[str, str]:
    """The least that `serve` needs, on a free port. An empty override unsets a setting."""
    listen = overrides.get("LISTEN") or f"127.0.0.1:{free_port()}"
    return {
        "DATABASE_URL": database_url,
        "API_KEYS": API_KEY,
        "SUPPORT_KEYS": SUPPORT_KEY,
        "TOKEN_KEYS": TOKEN_KEY,
        "LISTEN": listen,
        "PUBLIC_URL": f"http://{listen}",
        "MAIL_FROM": "accounts@example.com",
        "PRODUCT_NAME": "Example",
        **overrides,
    }


def environment(chosen: Mapping[str, str], env: Mapping[str, str] | None = None) -> dict[str, str]:
    """A whole environment. AWS is a closed loopback port, unless `env` names another endpoint."""
    prefixed = {f"COUNTERFOIL_{name}": value for name, value in chosen.items()}
    return clean_environment(f"http://127.0.0.1:{free_port()}") | prefixed | dict(env or {})
