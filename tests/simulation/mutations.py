"""Safeguards that can be taken out of a database's functions, to show that the checker notices."""

import re
from dataclasses import dataclass

import psycopg


@dataclass(frozen=True)
class Safeguard:
    name: str
    edits: dict[str, str]
    """Each pattern, and what replaces it."""

    def remove_from(self, database_url: str) -> None:
        with psycopg.connect(database_url) as connection:
            for pattern, replacement in self.edits.items():
                functions = connection.execute("""
                    SELECT pg_get_functiondef(oid) FROM pg_proc
                    WHERE pronamespace = 'counterfoil'::regnamespace""").fetchall()
                guarded = [text for (text,) in functions if re.search(pattern, text)]
                if not guarded:
                    raise LookupError(f"no function has the {self.name}: mend {pattern!r}")
                for text in guarded:
                    connection.execute(re.sub(pattern, replacement, text).encode())


USER_LOCK = Safeguard(
    "user-lock", {r"(FROM counterfoil\.users u WHERE [^;]*?)\s+FOR NO KEY UPDATE(?! OF)": r"\1"}
)
CONDITIONAL_UPDATE = Safeguard(
    "conditional-update",
    {r"(UPDATE counterfoil\.email_verification_tokens[^;]*?)\s+AND t\.ended_at IS NULL": r"\1"},
)
LEASE = Safeguard(
    "lease",
    {
        r"due_at = n\.due_at": (
            "due_at = CASE WHEN n.state = 'sending' THEN clock_timestamp() ELSE n.due_at END"
        )
    },
)
IDEMPOTENCY_RECORD = Safeguard("idempotency-record", {r"IF c \? 'records' THEN": "IF false THEN"})
# The scope is checked where a code is looked for, and again by the rules, which are told a lie.
SCOPE_CHECK = Safeguard(
    "scope-check",
    {
        r"AND t\.scope IS NOT DISTINCT FROM wanted_scope": "",
        r"'tokens', tokens,": """'tokens', CASE WHEN q ? 'scope' THEN to_json(ARRAY(
            SELECT jsonb_set(token::jsonb, '{options,scope}', q->'scope')
            FROM json_array_elements(tokens) token)) ELSE tokens END,""",
    },
)
# Each try is stored with the next email's id, so a report by that id finds the wrong receipt.
MESSAGE_ID = Safeguard(
    "message-id",
    {
        r"(SELECT receipt_id, number, at, transport, outcome, reason,) provider_message_id,": (
            r"\1 'Q' || lpad((substr(provider_message_id, 2)::integer + 1)::text, 7, '0'),"
        )
    },
)

SAFEGUARDS = {
    one.name: one
    for one in (USER_LOCK, CONDITIONAL_UPDATE, LEASE, IDEMPOTENCY_RECORD, SCOPE_CHECK, MESSAGE_ID)
}
