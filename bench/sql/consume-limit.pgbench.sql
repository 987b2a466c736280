-- The least that any consume must do, in one prepared statement, on Counterfoil's own tables.
\set turn :turn + 1
\set n ((:first + (:turn - 1) * :clients + :client_id) * :stride) % :users
WITH used AS (
    UPDATE counterfoil.email_verification_tokens
    SET ending = 'used', ended_at = now(), newly_verified = true
    WHERE token_hash = sha256(('cfev' || lpad(to_hex(CAST(:n AS bigint)), 48, '0'))::bytea)
        AND ended_at IS NULL AND expires_at > now()
    RETURNING receipt_id, user_id, flow, token_hash, key_id
), verified AS (
    UPDATE counterfoil.users u SET verified_at = now() FROM used WHERE u.user_id = used.user_id
), recorded AS (
    INSERT INTO counterfoil.idempotency_records (key_hash, key_id, fingerprint, outcome, expires_at)
    SELECT token_hash, key_id, token_hash, '{}', now() + interval '1 hour' FROM used
)
INSERT INTO counterfoil.events (id, type, created_at, user_id, flow, receipt_id, correlation_id)
SELECT receipt_id, 'verification_consumed', now(), user_id, flow, receipt_id, receipt_id FROM used;
