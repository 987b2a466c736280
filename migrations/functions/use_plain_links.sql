-- The short path for the commonest request: a live verification link that is the only live token of
-- a user who is neither verified nor suspended. It counts the clients, and uses each link that is
-- such a case. It leaves every other one to the general path, and so never refuses a link. It
-- passes over a user or a key that is locked. A differential test holds it to the rules.
CREATE FUNCTION counterfoil.vN_use_plain_links(links jsonb, clients jsonb)
RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    counts json[];
    is_over_a_limit boolean := false;
    moment timestamptz;
    used json;
BEGIN
    FOR i IN 0 .. jsonb_array_length(clients) - 1 LOOP
        counts := counts || counterfoil.vN_count_hits(clients->i, (clients->i->>'hits')::bigint);
        is_over_a_limit := is_over_a_limit
            OR (counts[i + 1]->>'hits')::bigint > (clients->i->>'most')::bigint;
    END LOOP;
    IF is_over_a_limit THEN
        RETURN json_build_object('counts', counts);
    END IF;

    moment := clock_timestamp();
    WITH plain AS (
        SELECT l.*, t.receipt_id, t.user_id, json_build_object(
            'receipt_id', t.receipt_id, 'user_id', t.user_id, 'flow', t.flow, 'key_id', t.key_id,
            'created_at', t.created_at, 'expires_at', t.expires_at, 'wrong_tries', t.wrong_tries,
            'newly_verified', t.newly_verified, 'attempt_number', r.attempt_number,
            'email', r.email, 'options', r.options) AS token
        FROM jsonb_to_recordset(links) AS l(
            flow counterfoil.flow, token_hash bytea, correlation_id uuid, consumed_id uuid, verified_id uuid,
            key_hash text, key_id text, fingerprint bytea, outcome jsonb, life_seconds float8)
        JOIN counterfoil.email_verification_tokens t ON t.token_hash = l.token_hash
        JOIN counterfoil.auth_email_attempts r ON r.receipt_id = t.receipt_id
        JOIN counterfoil.users u ON u.user_id = t.user_id
        WHERE t.flow = l.flow AND t.ended_at IS NULL AND t.expires_at > moment
            AND u.verified_at IS NULL AND u.suspended_at IS NULL
            AND r.options - '{method, link_url, redirect_url, locale, time_zone, variables, brand}'::text[]
                = '{}'
            -- The lock returns the user's newest version, while the rest is read as of this
            -- statement's start. Every change to a user's tokens writes the user too, so the two
            -- agree if that version is the one that this subquery sees.
            AND u.xmin = (SELECT seen.xmin FROM counterfoil.users seen WHERE seen.user_id = t.user_id)
            AND NOT EXISTS (
                SELECT FROM counterfoil.email_verification_tokens other
                WHERE other.user_id = t.user_id AND other.expires_at > moment
                    AND other.ended_at IS NULL AND other.receipt_id <> t.receipt_id)
            AND (l.key_hash IS NULL OR pg_try_advisory_xact_lock(hashtextextended(l.key_hash, 1)))
            AND NOT EXISTS (
                SELECT FROM counterfoil.idempotency_records i WHERE i.key_hash = l.key_hash::bytea)
        FOR NO KEY UPDATE OF u SKIP LOCKED
    ), ended AS (
        UPDATE counterfoil.email_verification_tokens t
        SET ending = 'used', ended_at = moment, newly_verified = true
        FROM plain WHERE t.receipt_id = plain.receipt_id AND t.ended_at IS NULL
        RETURNING plain.*
    ), verified AS (
        UPDATE counterfoil.users u SET verified_at = moment FROM ended WHERE u.user_id = ended.user_id
    ), told AS (
        INSERT INTO counterfoil.events (id, type, created_at, user_id, flow, receipt_id, correlation_id)
        SELECT e.id, e.type, moment, user_id, flow, receipt_id, correlation_id
        FROM ended, LATERAL (VALUES
            (consumed_id, 'verification_consumed'::counterfoil.event_type),
            (verified_id, 'user_verified')) AS e(id, type)
    ), remembered AS (
        -- If the key was used since this statement began, this fails, and the caller starts again.
        INSERT INTO counterfoil.idempotency_records (key_hash, key_id, fingerprint, outcome, expires_at)
        SELECT key_hash::bytea, key_id, fingerprint, outcome, moment + make_interval(secs => life_seconds)
        FROM ended WHERE key_hash IS NOT NULL
    )
    SELECT json_agg(json_build_object('correlation_id', correlation_id, 'token', token))
    INTO used
    FROM ended;
    RETURN json_build_object('counts', counts, 'used', used);
END $$;
