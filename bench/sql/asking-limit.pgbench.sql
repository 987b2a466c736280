-- The least that asking for a new user's email must do, in one prepared statement, on Counterfoil's
-- own tables. The JSON columns are copied from a request that the real API answered.
\set turn :turn + 1
\set n :users + :first + (:turn - 1) * :clients + :client_id
WITH new AS (
    SELECT id, id || '@example.com' AS email, sha256(id::bytea) AS hash,
        (lpad(to_hex(CAST(:n AS bigint)), 12, '0') || '70008000' || left(id, 12))::uuid AS receipt_id
    FROM left(md5(CAST(:n AS bigint)::text), 16) id
), created AS (
    INSERT INTO counterfoil.users (user_id, email, normalized_email, created_at)
    SELECT id, email, email, now() FROM new
), filed AS (
    INSERT INTO counterfoil.auth_email_attempts (
        receipt_id, user_id, flow, attempt_number, decision, email, normalized_email, mailbox,
        policy_snapshot, options, correlation_id, created_at)
    SELECT receipt_id, id, 'email_verification', 1, 'queued', email, email, email,
        policy_snapshot, options, receipt_id, now()
    FROM new, (
        SELECT policy_snapshot, options FROM counterfoil.auth_email_attempts WHERE ctid = '(0,1)') specimen
), issued AS (
    INSERT INTO counterfoil.email_verification_tokens
        (receipt_id, user_id, flow, token_hash, key_id, created_at, expires_at)
    SELECT receipt_id, id, 'email_verification', hash, 'key', now(), now() + interval '1 day' FROM new
), queued AS (
    INSERT INTO counterfoil.outbox (receipt_id, nonce, priority, created_at, due_at, expires_at, domain)
    SELECT receipt_id, hash, 86400, now(), now(), now() + interval '1 day', 'example.com' FROM new
), recorded AS (
    INSERT INTO counterfoil.idempotency_records (key_hash, key_id, fingerprint, receipt_id, expires_at)
    SELECT hash, 'key', hash, receipt_id, now() + interval '1 hour' FROM new
)
INSERT INTO counterfoil.events (id, type, created_at, user_id, flow, receipt_id, correlation_id)
SELECT receipt_id, 'verification_requested', now(), id, 'email_verification', receipt_id, receipt_id FROM new;
