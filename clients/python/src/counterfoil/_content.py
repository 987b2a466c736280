"""Emails that the application renders itself."""

import secrets
from typing import Protocol

from .types import Content


class Render(Protocol):
    """Writes an email, with these stand-ins wherever the link and the code go."""

    def __call__(self, *, link: str, code: str) -> Content: ...


def rendered(render: Render) -> Content:
    """The stand-ins are random, so that no name in the email can hold one and take the link."""
    # Digits alone, which survive a template that changes the case of a heading.
    link, code = (f"{secrets.randbelow(10**40):040}" for _ in range(2))
    return {**render(link=link, code=code), "link": link, "code": code}
