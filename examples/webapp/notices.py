"""Emails that tell the owner what has just happened to their account."""

import hashlib
import logging

from flask import request, session

from counterfoil import CounterfoilError
from counterfoil.types import Flow

from . import service

# In this order, since a browser also names those that it descends from.
_BROWSERS = {"Edg/": "Edge", "Firefox/": "Firefox", "Chrome/": "Chrome", "Safari/": "Safari"}
_SYSTEMS = ("Android", "iPhone", "iPad", "Windows", "Mac", "Linux")
_USERS_REMEMBERED = 10


def send(flow: Flow, user_id: str, **variables: str) -> None:
    """The change has been made by now, so a failure here must not report that it was not."""
    try:
        # Whoever did not make the change needs a way back in.
        link_url = service.page_url("sign_in.forgot")
        service.ask(flow=flow, user_id=user_id, link_url=link_url, variables=variables)
    except CounterfoilError as error:
        logging.getLogger(__name__).error("The %s notice was not sent: %s", flow, error)


def signed_in(user_id: str, *, quietly: bool) -> None:
    """Sends `new_sign_in` the first time that this browser is seen with this user."""
    mark, known = hashlib.sha256(user_id.encode()).hexdigest()[:16], session.get("known", [])
    if mark not in known:
        session["known"] = [mark, *known][:_USERS_REMEMBERED]
        # Or the browser would be new again each time that it is restarted.
        session.permanent = True
        if not quietly:
            send("new_sign_in", user_id, device=_device())


def _device() -> str:
    """In our own words, since a thief chooses the header."""
    agent = request.user_agent.string
    browser = next((name for sign, name in _BROWSERS.items() if sign in agent), "A browser")
    system = next((name for name in _SYSTEMS if name in agent), None)
    return f"{browser} on {system}" if system else browser
