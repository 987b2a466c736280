"""Who asked for an email, going by their IP address."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.http import HttpRequest
from django.utils.crypto import salted_hmac

# The flows that anyone can cause by typing an address.
OPEN_TO_STRANGERS = ("email_verification", "password_reset", "magic_link", "account_exists")

_INTERNAL = [
    *map(ip_network, ("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8")),
    *map(ip_network, ("169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16")),
    *map(ip_network, ("::/127", "fc00::/7", "fe80::/10")),
]


def public_ip(given: str | None) -> str | None:
    """Any other is likely a proxy's, for which all visitors would share one limit."""
    address = _parse(given)
    return str(address) if address and not any(address in net for net in _INTERNAL) else None


def scope_of(request: HttpRequest, found_ip: str | None) -> str | None:
    """For a code that works only in the asker's browser, and so must replace nobody else's."""
    # Forging the header gains nothing, since without it all behind the proxy would be one asker.
    forwarded = reversed(request.headers.get("X-Forwarded-For", "").split(","))
    address = _parse(next(filter(None, map(public_ip, [found_ip, *forwarded])), found_ip))
    if not address:
        return None
    network = ip_network((address, 64 if address.version == 6 else 32), strict=False)
    # Receipts show the scope, and a plain hash of an IP address is soon reversed.
    digest = salted_hmac("counterfoil.asker", str(network), algorithm="sha256").hexdigest()
    return f"asker:{digest[:16]}"


def _parse(given: str | None) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address((given or "").strip().partition("%")[0])
        return getattr(address, "ipv4_mapped", None) or address
    return None
