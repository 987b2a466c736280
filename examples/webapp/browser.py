"""What one browser carries: in its signed cookie, and in the hidden fields of its forms.

Every form is answered with a redirect, so that Back and Reload never send it again.
"""

import secrets
from uuid import UUID, uuid4

from flask import Flask, abort, flash, redirect, request, session, url_for
from werkzeug import Response

# Longer than any address, and short enough for the cookie.
_MOST_KEPT = 255


def install(app: Flask) -> None:
    app.before_request(_check_csrf)
    app.jinja_env.globals.update(
        csrf_token=lambda: _secret("csrf"), new_form_key=uuid4, typed=_typed
    )


def binding() -> str:
    """Ties a magic link to the browser that asked for it."""
    return _secret("binding")


def form_key() -> str:
    """Random for each form shown, so a double click or a reload repeats it and nothing else can."""
    return str(request.form.get("form_key", type=UUID) or abort(400))


def go(endpoint: str, message: str | None = None) -> Response:
    if message:
        flash(message, "status")
    return redirect(url_for(endpoint), 303)


def refuse(error: str) -> Response:
    """Back to the form, with the error and any address that was typed."""
    flash(error, "alert")
    session["typed"] = {
        name: value[:_MOST_KEPT] for name, value in request.form.items() if name.endswith("email")
    }
    return back_to_form()


def back_to_form() -> Response:
    """A form is shown where it is sent, except for those on the account's page."""
    assert request.url_rule
    if "GET" not in (request.url_rule.methods or ()):
        return go("account.show")
    return redirect(url_for(request.url_rule.endpoint, token=request.args.get("token")), 303)


def _typed(name: str) -> str:
    if name not in session.get("typed", {}):
        return ""
    session.modified = True
    return str(session["typed"].pop(name))


def _secret(name: str) -> str:
    if "csrf" not in session:
        # Both are made with the first page. Made later, a double click would make two bindings.
        session.update(csrf=secrets.token_urlsafe(), binding=secrets.token_urlsafe())
    return str(session[name])


def _check_csrf() -> None:
    if request.method != "POST":
        return
    given = request.form.get("csrf_token", "")
    if not secrets.compare_digest(given.encode(), _secret("csrf").encode()):
        abort(403, "This form has expired. Go back, reload the page and try again.")
