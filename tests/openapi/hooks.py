"""The document does not say which fields go together, so few generated bodies get past that check.

About half of them are cut down here to fields that do, and reach the database.
"""

from typing import Any

import schemathesis

from tests.harness.api import Json
from tests.openapi.history import APPLICATION, WEBHOOKS

_IN_ANY_FLOW = ("user_id", "method", "locale", "time_zone", "ttl_seconds")


def _without(body: Json, *names: str) -> Json:
    return {name: value for name, value in body.items() if name not in (*names, "client_ip")}


@schemathesis.hook
def map_body(context: schemathesis.HookContext, body: Any) -> Any:
    if not isinstance(body, dict) or len(str(body)) % 2:
        return body
    path = context.operation.path if context.operation else None
    if path in WEBHOOKS:
        return body | WEBHOOKS[path]
    if path == "/v1/auth-emails":
        kept = {name: value for name, value in body.items() if name in _IN_ANY_FLOW}
        return kept | {"flow": "password_reset", "link_url": APPLICATION}
    if "token" not in body:
        return body
    flow = {"flow": "password_reset"} if "flow" in body else {}
    return _without(body, "code", "email", "user_id", "scope", "binding") | flow
