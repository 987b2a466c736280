-- What the decision about an email needs to know besides the account itself. `asking` is
-- {flow, window_seconds, most}, with `cooldown_seconds` if tokens do not tell the whole history, as
-- for a notice or an address, and with `budget` if there is one.
CREATE OR REPLACE FUNCTION counterfoil.email_history(
    asking jsonb, asker text, addressee text, address text, its_mailbox text, moment timestamptz)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    asked counterfoil.flow := asking->>'flow';
    since timestamptz := moment - make_interval(secs => (asking->>'window_seconds')::float8);
    most bigint := asking->>'most';
    cooling_since timestamptz;
    to_user json[] := '{}';
    to_mailbox timestamptz[] := '{}';
    hashed bytea := sha256(convert_to(address, 'UTF8'));
    is_listed boolean;
    has_had_mail boolean;
    reasons text[] := '{}';
    bounced_at timestamptz;
    spent_until timestamptz;
BEGIN
    IF asking ? 'cooldown_seconds' AND coalesce(asker, addressee) IS NOT NULL THEN
        cooling_since := moment - make_interval(secs => (asking->>'cooldown_seconds')::float8);
        to_user := ARRAY(
            WITH queued AS NOT MATERIALIZED (
                SELECT r.receipt_id, r.created_at, r.email, r.options, o.state AS delivery
                FROM counterfoil.auth_email_attempts r JOIN counterfoil.outbox o USING (receipt_id)
                WHERE coalesce(r.user_id, r.normalized_email) = coalesce(asker, addressee)
                    AND r.flow = asked AND r.decision = 'queued' AND o.state <> 'skipped'
                    -- Replaced while it waited for its turn, so it takes no turn from the next.
                    AND NOT (o.state = 'pending' AND r.options ? 'send_after' AND EXISTS (
                        SELECT FROM counterfoil.email_verification_tokens t
                        WHERE t.receipt_id = r.receipt_id AND t.ended_at IS NOT NULL)))
            SELECT to_json(earlier) FROM (
                SELECT recent.*, f.fingerprint FROM (
                    (SELECT * FROM queued WHERE created_at > since AND delivery <> 'failed'
                    ORDER BY created_at DESC LIMIT most)
                    UNION
                    (SELECT * FROM queued WHERE created_at > cooling_since
                    ORDER BY created_at DESC LIMIT 100)) recent
                LEFT JOIN counterfoil.external_fingerprints f USING (receipt_id)) earlier);
    ELSIF asker IS NOT NULL THEN
        to_user := ARRAY(
            SELECT json_build_object(
                'receipt_id', t.receipt_id, 'created_at', t.created_at, 'delivery', o.state)
            FROM counterfoil.email_verification_tokens t JOIN counterfoil.outbox o USING (receipt_id)
            WHERE t.user_id = asker AND t.flow = asked AND t.expires_at > since
                AND (t.created_at > since OR (t.ended_at IS NULL AND t.expires_at > moment)));
    END IF;

    IF asking ? 'budget' THEN
        SELECT c.resets_at INTO spent_until FROM counterfoil.rate_counters c
        WHERE c.bucket = (asking->'budget'->>'bucket')::bytea
            AND c.hits >= (asking->'budget'->>'most')::bigint;
    END IF;

    -- Starting a join or an aggregate costs more than running it, and most addresses have no rows.
    SELECT EXISTS (SELECT FROM counterfoil.suppressions s WHERE s.address_hash = hashed),
        EXISTS (
            SELECT FROM counterfoil.auth_email_attempts r
            WHERE r.mailbox = its_mailbox AND r.decision = 'queued' AND r.created_at > since)
    INTO is_listed, has_had_mail;
    IF is_listed THEN
        SELECT coalesce(array_agg(s.reason::text), '{}'),
            max(s.created_at) FILTER (WHERE s.reason = 'bounce')
        INTO reasons, bounced_at FROM counterfoil.suppressions s
        WHERE s.address_hash = hashed AND (s.expires_at IS NULL OR s.expires_at > moment);
    END IF;
    IF has_had_mail THEN
        to_mailbox := ARRAY(
            SELECT r.created_at
            FROM counterfoil.auth_email_attempts r JOIN counterfoil.outbox o USING (receipt_id)
            WHERE r.mailbox = its_mailbox AND r.decision = 'queued' AND r.created_at > since
                AND r.flow = asked AND o.state NOT IN ('skipped', 'failed')
            ORDER BY r.created_at DESC LIMIT most);
    END IF;

    RETURN json_build_object(
        'suppressions', reasons, 'bounced_at', bounced_at, 'to_user', to_user,
        'to_mailbox', to_mailbox, 'budget_spent_until', spent_until);
END $$;
