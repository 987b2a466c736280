-- The short path for asking. Each email was decided as if its user were new, or its address had had
-- no such email lately. This counts the clients, and writes each email of which that is true. It
-- leaves every other one to the general path, also where one of its locks is held. A differential
-- test holds it to the rules. It may be sent twice, and then gives the first answer again.
CREATE FUNCTION counterfoil.vN_queue_plain_emails(emails jsonb, clients jsonb)
RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    counts json;
    is_over_a_limit boolean := false;
    asked jsonb;
    receipt_ids uuid[];
    -- Null for an email whose locks were not free.
    mailboxes text[];
    wanted text[];
    taken text[] := '{}';
    locked text;
    moment timestamptz;
    written json[];
BEGIN
    IF clients <> '[]' THEN
        counts := counterfoil.vN_count_requests(clients);
        FOR i IN 0 .. jsonb_array_length(clients) - 1 LOOP
            is_over_a_limit := is_over_a_limit
                OR (counts->i->>'hits')::bigint > (clients->i->>'most')::bigint;
        END LOOP;
    END IF;

    FOR i IN 0 .. jsonb_array_length(emails) - 1 LOOP
        asked := emails->i;
        receipt_ids := receipt_ids || (asked->>'receipt_id')::uuid;
        -- Only an earlier sending of this statement can hold it.
        locked := pg_advisory_xact_lock(hashtextextended(asked->>'receipt_id', 4));
        wanted := ARRAY[
            asked->>'key_hash', asked->>'user_id', counterfoil.vN_mailbox_of(asked->>'normalized_email')];
        mailboxes := array_append(mailboxes, CASE WHEN NOT is_over_a_limit AND NOT wanted && taken
            AND pg_try_advisory_xact_lock(hashtextextended(wanted[1], 1)) IS NOT FALSE
            AND pg_try_advisory_xact_lock(hashtextextended(wanted[2], 2)) IS NOT FALSE
            AND pg_try_advisory_xact_lock(hashtextextended(wanted[3], 3)) THEN wanted[3] END);
        taken := taken || wanted;
    END LOOP;

    moment := clock_timestamp();
    -- OFFSET 0 keeps each guard a probe of its index, however empty the table was at planning.
    WITH plain AS (
        -- The rules had only the service's clock.
        SELECT e.*, mailboxes[ordinality] AS mailbox, moment - created_at AS shift
        FROM ROWS FROM (jsonb_to_recordset(emails) AS (
            receipt_id uuid, user_id text, flow counterfoil.flow, email text, normalized_email text,
            policy_snapshot jsonb, options jsonb, did_you_mean text, correlation_id uuid,
            created_at timestamptz, scope text, brand text, language text, external_user_id text,
            asked_by text, token_hash bytea, code_hash bytea, key_id text, binding_hash bytea,
            external_link_hash bytea, expires_at timestamptz, code_expires_at timestamptz,
            nonce bytea, priority bigint, domain text, fingerprint bytea,
            fingerprint_expires_at timestamptz, event_id uuid, matters_since timestamptz,
            key_hash bytea, request_hash bytea, outcome jsonb, life_seconds float8)) WITH ORDINALITY e
        WHERE mailboxes[ordinality] IS NOT NULL
            AND NOT EXISTS (
                SELECT FROM counterfoil.idempotency_records i WHERE i.key_hash = e.key_hash OFFSET 0)
            AND NOT EXISTS (
                SELECT FROM counterfoil.suppressions s
                WHERE s.address_hash = sha256(convert_to(e.normalized_email, 'UTF8')) OFFSET 0)
            AND NOT EXISTS (
                SELECT FROM counterfoil.auth_email_attempts r
                WHERE r.mailbox = mailboxes[e.ordinality] AND r.flow = e.flow
                    AND r.created_at > e.matters_since + (moment - e.created_at)
                    AND r.decision <= 'queued' AND NOT r.options ? 'took_a_place' OFFSET 0)
            AND NOT CASE WHEN e.user_id IS NULL
                THEN EXISTS (
                    SELECT FROM counterfoil.email_verification_tokens t
                    WHERE t.address = e.normalized_email AND t.expires_at > moment
                        AND t.flow = e.flow AND t.ended_at IS NULL OFFSET 0)
                ELSE EXISTS (SELECT FROM counterfoil.users u WHERE u.user_id = e.user_id OFFSET 0)
                    OR EXISTS (
                        SELECT FROM counterfoil.addresses a
                        WHERE a.normalized_email = e.normalized_email OFFSET 0) END
    ), created AS (
        -- If an import has made the user since this statement began, this fails, and is sent again.
        INSERT INTO counterfoil.users (user_id, email, normalized_email, created_at, attempts)
        SELECT user_id, email, normalized_email, moment, jsonb_build_object(flow, 1)
        FROM plain WHERE user_id IS NOT NULL
    ), claimed AS (
        INSERT INTO counterfoil.addresses (normalized_email, user_id)
        SELECT normalized_email, user_id FROM plain WHERE user_id IS NOT NULL
    ), counted AS (
        INSERT INTO counterfoil.addressees AS a (normalized_email, attempts, wrong_codes)
        SELECT normalized_email, jsonb_build_object(flow, 1), '{}' FROM plain WHERE user_id IS NULL
        ON CONFLICT (normalized_email) DO UPDATE SET attempts = a.attempts || (
            SELECT jsonb_build_object(flow, coalesce((a.attempts->>flow)::integer, 0) + 1)
            FROM jsonb_object_keys(excluded.attempts) flow)
        RETURNING normalized_email, attempts
    ), filed AS (
        INSERT INTO counterfoil.auth_email_attempts (
            receipt_id, user_id, flow, attempt_number, decision, email, normalized_email, mailbox,
            policy_snapshot, options, did_you_mean, correlation_id, created_at, scope, brand,
            language, external_user_id, asked_by)
        SELECT receipt_id, user_id, flow, coalesce((
                SELECT (c.attempts->>p.flow::text)::integer FROM counted c
                WHERE c.normalized_email = p.normalized_email), 1),
            'queued', email, normalized_email, mailbox, policy_snapshot, options, did_you_mean,
            correlation_id, moment, scope, brand, language, external_user_id, asked_by
        FROM plain p
        RETURNING json_build_array(receipt_id, attempt_number, created_at) AS answer
    ), issued AS (
        INSERT INTO counterfoil.email_verification_tokens (
            receipt_id, user_id, flow, token_hash, code_hash, key_id, binding_hash, created_at,
            expires_at, code_expires_at, address, scope, external_link_hash)
        SELECT receipt_id, user_id, flow, token_hash, code_hash, key_id, binding_hash, moment,
            expires_at + shift, code_expires_at + shift,
            CASE WHEN user_id IS NULL THEN normalized_email END, scope, external_link_hash
        FROM plain
    ), queued AS (
        INSERT INTO counterfoil.outbox (receipt_id, nonce, priority, created_at, due_at, expires_at, domain, brand)
        SELECT receipt_id, nonce, priority, moment, moment, expires_at + shift, domain, brand FROM plain
    ), fingerprinted AS (
        INSERT INTO counterfoil.external_fingerprints (receipt_id, fingerprint, expires_at)
        SELECT receipt_id, fingerprint, fingerprint_expires_at + shift FROM plain WHERE fingerprint IS NOT NULL
    ), told AS (
        INSERT INTO counterfoil.events (id, type, created_at, user_id, flow, receipt_id, reason, correlation_id)
        SELECT event_id, 'verification_requested', moment, user_id, flow, receipt_id, 'queued', correlation_id
        FROM plain
    ), remembered AS (
        INSERT INTO counterfoil.idempotency_records (key_hash, key_id, fingerprint, outcome, receipt_id, expires_at)
        SELECT key_hash, key_id, request_hash, outcome, receipt_id, moment + make_interval(secs => life_seconds)
        FROM plain WHERE key_hash IS NOT NULL
    )
    SELECT ARRAY(SELECT answer FROM filed) INTO written;

    IF cardinality(written) < cardinality(receipt_ids) THEN
        written := ARRAY(
            SELECT json_build_array(receipt_id, attempt_number, created_at)
            FROM counterfoil.auth_email_attempts WHERE receipt_id = ANY (receipt_ids));
    END IF;
    RETURN json_build_object('counts', counts, 'written', written);
END $$;
