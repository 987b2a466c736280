-- What the decision about an email needs to know besides the account itself. `asking` is
-- {flow, brand, window_seconds, most}, with `cooldown_seconds` if tokens do not tell the whole
-- history, as for a notice or an address, with `finished` if the email is, and with `budgets` if
-- there are any. A `relayed` email depends on no earlier one.
CREATE FUNCTION counterfoil.vN_email_history(
    asking jsonb, asker text, addressee text, address text, its_mailbox text, moment timestamptz)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    asked counterfoil.flow := asking->>'flow';
    its_brand text := asking->>'brand';
    since timestamptz := moment - make_interval(secs => (asking->>'window_seconds')::float8);
    most bigint := asking->>'most';
    cooling_since timestamptz := moment - make_interval(secs => (asking->>'cooldown_seconds')::float8);
    -- Emails to an address belong to their brand, and a user's to the user.
    is_for_a_user boolean := asker IS NOT NULL OR addressee IS NULL;
    earlier_ids uuid[];
    to_user json[] := '{}';
    to_mailbox timestamptz[] := '{}';
    hashed bytea := sha256(convert_to(address, 'UTF8'));
    is_listed boolean;
    has_had_mail boolean;
    reasons text[] := '{}';
    bounced_at timestamptz;
    spent_until timestamptz;
BEGIN
    IF asking ? 'relayed' THEN
        since := 'infinity';
    ELSIF asker IS NOT NULL AND cooling_since IS NULL THEN
        to_user := ARRAY(
            SELECT json_build_object(
                'receipt_id', t.receipt_id, 'created_at', t.created_at, 'delivery', o.state,
                'fingerprint', (
                    SELECT f.fingerprint FROM counterfoil.external_fingerprints f
                    WHERE asking ? 'finished' AND f.receipt_id = t.receipt_id))
            FROM counterfoil.email_verification_tokens t JOIN counterfoil.outbox o USING (receipt_id)
            WHERE t.user_id = asker AND t.flow = asked AND t.expires_at > since
                AND (t.created_at > since OR (t.ended_at IS NULL AND t.expires_at > moment)));
    ELSIF asker IS NOT NULL THEN
        earlier_ids := ARRAY(
            WITH queued AS NOT MATERIALIZED (
                SELECT r.receipt_id, r.created_at, o.state
                FROM counterfoil.auth_email_attempts r JOIN counterfoil.outbox o USING (receipt_id)
                WHERE coalesce(r.user_id, r.normalized_email) = asker
                    AND r.flow = asked AND r.decision = 'queued' AND o.state <> 'skipped')
            (SELECT receipt_id FROM queued WHERE created_at > since AND state <> 'failed'
            ORDER BY created_at DESC LIMIT most)
            UNION ALL
            (SELECT receipt_id FROM queued WHERE created_at > cooling_since
            ORDER BY created_at DESC LIMIT 100));
    ELSIF addressee IS NOT NULL THEN
        earlier_ids := ARRAY(
            WITH counted AS NOT MATERIALIZED (
                SELECT * FROM counterfoil.vN_counted_emails(its_mailbox, asked) c
                WHERE (c.user_id, c.normalized_email, c.brand) IS NOT DISTINCT FROM (NULL, addressee, its_brand))
            (SELECT receipt_id FROM counted WHERE created_at > since ORDER BY created_at DESC LIMIT most)
            UNION ALL
            (SELECT receipt_id FROM counted WHERE created_at > cooling_since
            ORDER BY created_at DESC LIMIT 100)
            UNION ALL
            SELECT t.receipt_id FROM counterfoil.email_verification_tokens t
            WHERE t.address = addressee AND t.expires_at > moment AND t.flow = asked
                AND t.ended_at IS NULL);
    END IF;
    IF earlier_ids <> '{}' THEN
        to_user := ARRAY(
            SELECT to_json(earlier) FROM (
                SELECT r.receipt_id, r.created_at, r.email, r.options, o.state AS delivery, o.due_at,
                    counterfoil.vN_gave_its_place(r.options, o.state, o.reason) AS gave_its_place,
                    (SELECT f.fingerprint FROM counterfoil.external_fingerprints f
                    WHERE f.receipt_id = r.receipt_id),
                    (SELECT max(y.at) FROM counterfoil.delivery_tries y
                    WHERE y.receipt_id = r.receipt_id AND y.outcome <> 'refused') AS left_at
                FROM counterfoil.auth_email_attempts r JOIN counterfoil.outbox o USING (receipt_id)
                WHERE r.receipt_id = ANY (earlier_ids) AND NOT r.options ? 'relayed'
                    AND (is_for_a_user OR r.brand IS NOT DISTINCT FROM its_brand)) earlier);
    END IF;

    IF asking ? 'budgets' THEN
        SELECT max((
            SELECT b.resets_at FROM counterfoil.budgets b
            WHERE b.bucket = (quota->>'bucket')::bytea AND b.hits >= (quota->>'most')::bigint))
        INTO spent_until FROM jsonb_array_elements(asking->'budgets') quota;
    END IF;

    -- Starting a join or an aggregate costs more than running it, and most addresses have no rows.
    SELECT EXISTS (SELECT FROM counterfoil.suppressions s WHERE s.address_hash = hashed),
        EXISTS (
            SELECT FROM counterfoil.auth_email_attempts r
            WHERE r.mailbox = its_mailbox AND r.flow = asked AND r.created_at > since
                AND r.decision <= 'queued' AND NOT r.options ? 'took_a_place')
    INTO is_listed, has_had_mail;
    IF is_listed THEN
        SELECT coalesce(array_agg(s.reason::text), '{}'),
            max(s.created_at) FILTER (WHERE s.reason = 'bounce')
        INTO reasons, bounced_at FROM counterfoil.suppressions s
        WHERE s.address_hash = hashed AND (s.expires_at IS NULL OR s.expires_at > moment)
            AND (s.brands IS NULL OR coalesce(its_brand, 'default') = ANY (s.brands));
    END IF;
    IF has_had_mail THEN
        to_mailbox := ARRAY(
            SELECT c.created_at FROM counterfoil.vN_counted_emails(its_mailbox, asked) c
            WHERE c.created_at > since
                AND ((is_for_a_user AND c.user_id IS NOT NULL) OR c.brand IS NOT DISTINCT FROM its_brand)
            ORDER BY c.created_at DESC LIMIT most);
    END IF;

    RETURN json_build_object(
        'suppressions', reasons, 'bounced_at', bounced_at, 'to_user', to_user,
        'to_mailbox', to_mailbox, 'budget_spent_until', spent_until);
END $$;
