-- Each person has asked for one email, which was sent, and whose link is still unused. The requests
-- are spread over 89 days. The JSON columns are copied from a request that the real API answered.
-- The statements that follow a blank line are independent, and are run in parallel.
CREATE VIEW people AS
SELECT n, id, id || '@example.com' AS email, asked_at,
    -- In time order, like the version 7 ids of the product.
    (lpad(to_hex(n), 12, '0') || '70008000' || left(id, 12))::uuid AS receipt_id,
    (lpad(to_hex(n), 12, '0') || '70009000' || left(id, 12))::uuid AS correlation_id
FROM (
    SELECT n, left(md5(n::text), 16) AS id,
        now() - interval '1 hour' - interval '89 days' * (1 - n::float8 / {users}) AS asked_at
    FROM generate_series(0, {users} - 1) AS n OFFSET 0) AS numbered;

INSERT INTO counterfoil.events
    (position, id, type, created_at, user_id, flow, receipt_id, reason, correlation_id, delay_seconds)
SELECT 2 * n + step, gen_random_uuid(), type::counterfoil.event_type, asked_at, id,
    'email_verification', receipt_id, reason, correlation_id, delay
FROM people, LATERAL (VALUES
    (1, 'verification_requested', 'queued', NULL),
    (2, 'delivery_sent', NULL, n % 12)) AS steps(step, type, reason, delay);
INSERT INTO counterfoil.hourly_counts
SELECT date_trunc('hour', created_at, 'UTC'), type, coalesce(reason, ''),
    coalesce(width_bucket(delay_seconds, ARRAY[1, 2, 5, 10, 30, 60, 300]::real[]), -1), count(*)
FROM counterfoil.events WHERE position IS NOT NULL GROUP BY 1, 2, 3, 4;
UPDATE counterfoil.feed_positions SET position = 2 * {users};

INSERT INTO counterfoil.auth_email_attempts (
    receipt_id, user_id, flow, attempt_number, decision, email, normalized_email, mailbox,
    policy_snapshot, options, correlation_id, created_at)
SELECT p.receipt_id, id, flow, 1, decision, p.email, p.email, p.email,
    policy_snapshot, options, p.correlation_id, asked_at
FROM people p, (SELECT * FROM counterfoil.auth_email_attempts LIMIT 1) AS specimen;

INSERT INTO counterfoil.email_verification_tokens
    (receipt_id, user_id, flow, token_hash, key_id, created_at, expires_at)
SELECT p.receipt_id, id, flow, sha256(('cfev' || lpad(to_hex(n), 48, '0'))::bytea), key_id,
    asked_at, expires_at
FROM people p, (SELECT * FROM counterfoil.email_verification_tokens LIMIT 1) AS specimen;

INSERT INTO counterfoil.users (user_id, email, normalized_email, created_at, attempts)
SELECT id, p.email, p.email, asked_at, attempts
FROM people p, (SELECT * FROM counterfoil.users LIMIT 1) AS specimen;

INSERT INTO counterfoil.addresses (normalized_email, user_id) SELECT email, id FROM people;

INSERT INTO counterfoil.outbox (receipt_id, state, priority, created_at, due_at, expires_at)
SELECT receipt_id, 'sent', 86400, asked_at, asked_at, asked_at + interval '1 day' FROM people;

INSERT INTO counterfoil.delivery_tries (receipt_id, number, at, outcome, provider_message_id)
SELECT receipt_id, 1, asked_at, 'accepted', receipt_id FROM people;
