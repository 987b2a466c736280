"""The document does not say which fields go together, so few generated bodies get past that check.

About half of them are cut down here to fields that do, and reach the database.
"""

from pathlib import Path
from typing import Any

import schemathesis

from tests.openapi.history import APPLICATION, WEBHOOKS

_IN_ANY_FLOW = ("user_id", "method", "locale", "time_zone", "ttl_seconds")
_TAKING_A_TOKEN = ("/v1/email-verifications/consume", "/v1/tokens/redeem", "/v1/tokens/inspect")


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
    if path == "/v1/keys":
        return {"name": "fuzzed", "role": body.get("role")}
    if path not in _TAKING_A_TOKEN:
        return body
    tokens = Path("tokens.dict").read_text().replace('"', "").split()
    flow = {"flow": "password_reset"} if "flow" in body else {}
    return {"token": tokens[len(str(body)) // 2 % len(tokens)]} | flow
