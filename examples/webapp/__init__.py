"""A small site whose account emails all go through Counterfoil."""

import logging
import re

from flask import Flask, Response, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, ServiceUnavailable, TooManyRequests

from counterfoil import InvalidEmailError, RateLimitedError, UnavailableError

from . import account, browser, deletion, links, service, sign_in, store, team


def create_app() -> Flask:
    app = Flask(__name__)
    app.config.update(
        URL="http://127.0.0.1:3000",
        COUNTERFOIL_URL="http://127.0.0.1:8080",
        DATABASE="webapp.sqlite3",
        SUPPORT_EMAIL="support@example.com",
        MAX_CONTENT_LENGTH=8192,
        # Strict would withhold the cookie, and so the binding, from a click in a mail client.
        SESSION_COOKIE_SAMESITE="Lax",
        # Otherwise a slow answer could bring an older cookie back.
        SESSION_REFRESH_EACH_REQUEST=False,
    )
    app.config.from_prefixed_env("APP", loads=str)
    for name in ("SECRET_KEY", "COUNTERFOIL_KEY"):
        if not app.config.get(name):
            raise SystemExit(f"Set APP_{name}; see the README.")
    app.config["SESSION_COOKIE_SECURE"] = app.config["URL"].startswith("https:")

    service.install(app)
    store.install(app)
    browser.install(app)
    for pages in (sign_in.pages, links.pages, account.pages, team.pages, deletion.pages):
        app.register_blueprint(pages)
    app.register_error_handler(HTTPException, error_page)
    app.register_error_handler(InvalidEmailError, invalid_email)
    app.register_error_handler(RateLimitedError, try_later)
    app.register_error_handler(UnavailableError, try_later)
    app.after_request(protect)
    logging.getLogger("werkzeug").addFilter(hide_tokens)
    return app


def error_page(error: HTTPException) -> tuple[str, int]:
    return render_template("error.html", error=error), error.code or 500


def invalid_email(_: InvalidEmailError) -> ResponseReturnValue:
    return browser.refuse("That is not a valid email address.")


def try_later(cause: RateLimitedError | UnavailableError) -> ResponseReturnValue:
    logging.getLogger(__name__).warning("%s", cause)
    error: HTTPException = ServiceUnavailable("We could not finish that. Try again in a moment.")
    if isinstance(cause, RateLimitedError):
        error = TooManyRequests("Too many tries. Wait a little, then try again.")
    return browser.refuse(str(error.description)) if request.method == "POST" else error_page(error)


def protect(response: Response) -> Response:
    """Some addresses here hold a token, which must reach no cache and no other site."""
    response.headers["Cache-Control"] = "no-store"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Content-Security-Policy"] = (
        "default-src 'none'; style-src 'self'; img-src data:; frame-ancestors 'none'"
    )
    return response


def hide_tokens(record: logging.LogRecord) -> bool:
    record.msg, record.args = re.sub(r"token=\w+", "token=hidden", record.getMessage()), ()
    return True
