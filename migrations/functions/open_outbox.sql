-- Begins a change to deliveries. With `receipt_ids` it waits for those rows, and with `claim` it
-- takes due rows that nobody holds. Locks come in this order: pace, circuits, outbox rows. It never
-- locks a user, so it cannot deadlock with a request.
CREATE FUNCTION counterfoil.vN_open_outbox(q jsonb) RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan SET enable_seqscan = off
SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET bytea_output = hex AS $$
DECLARE
    transports constant text[] := ARRAY(SELECT jsonb_array_elements_text(q->'transports'));
    pace jsonb;
    circuits json;
    probed_domains text[] := '{}';
    probed_brands text[] := '{}';
    locked uuid[];
    moved boolean := false;
    heads json[];
    -- A claim has one time, or a probe could fall due after its email had been looked for.
    moment timestamptz;
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true);
    IF q @> '{"paced": true}' THEN
        SELECT slots INTO pace FROM counterfoil.send_pace WHERE only_row FOR NO KEY UPDATE;
    END IF;
    -- A claim can change only a paused circuit, by taking its probe. A result can change any.
    IF q @> '{"has_failures": true}' OR EXISTS (
        SELECT FROM counterfoil.circuits c
        WHERE c.name = ANY (transports) AND (c.paused_at IS NOT NULL OR NOT q ? 'claim'))
    THEN
        circuits := counterfoil.vN_open_circuits(transports);
        moment := clock_timestamp();
        probed_domains := ARRAY(
            SELECT unnest(c.domains) FROM counterfoil.circuits c
            WHERE c.name = ANY (transports) AND c.probe_at <= moment);
        probed_brands := ARRAY(
            SELECT unnest(c.brands) FROM counterfoil.circuits c
            WHERE c.name = ANY (transports) AND c.probe_at <= moment);
    END IF;
    IF q ? 'claim' THEN
        moment := coalesce(moment, clock_timestamp());
        SELECT * INTO locked, moved, heads
        FROM counterfoil.vN_lock_due_emails(q->'claim', moment, probed_domains, probed_brands);
    ELSE
        locked := ARRAY(SELECT jsonb_array_elements_text(q->'receipt_ids')::uuid);
        locked := ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o WHERE o.receipt_id = ANY (locked)
            ORDER BY o.receipt_id FOR NO KEY UPDATE);
        moment := clock_timestamp();
    END IF;
    RETURN json_build_object(
        'now', moment, 'slots', coalesce(pace, '{}'), 'moved', moved,
        'heads', coalesce(heads, '{}'),
        -- A claim only reads those that are not paused, to judge the blocks of its emails.
        'circuits', coalesce(circuits, (
            SELECT json_object_agg(c.name, c) FROM counterfoil.circuits c
            WHERE q ? 'claim' AND c.name = ANY (transports) AND c.paused_at IS NULL), '{}'),
        'blamed_at', (
            SELECT coalesce(json_object_agg(b.name, b.at), '{}') FROM counterfoil.blamed_transports b
            WHERE b.name = ANY (transports)),
        'deliveries', ARRAY(
            SELECT to_json(delivery) FROM (
                SELECT o.receipt_id, o.state, o.reason, o.nonce, o.created_at, o.due_at,
                    o.lane, o.priority,
                    coalesce(o.passed_over, '{}') AS passed_over,
                    coalesce(o.blocked_by, '{}') AS blocked_by,
                    coalesce(o.blocked_at, '{}') AS blocked_at, o.excused_until,
                    q ? 'claim' AND (
                        SELECT true FROM counterfoil.suppressions s
                        WHERE s.address_hash = sha256(convert_to(r.normalized_email, 'UTF8'))
                            AND s.reason = 'manual') IS NOT NULL AS is_suppressed_by_hand,
                    q ? 'claim' AND r.brand IS NOT NULL AND (
                        SELECT true FROM counterfoil.brands b WHERE b.name = r.brand COLLATE "C"
                    ) IS NOT NULL AS has_a_stored_brand,
                    r.user_id, r.flow, r.email, r.options, r.correlation_id,
                    o.expires_at,
                    CASE WHEN t.receipt_id IS NOT NULL THEN json_build_object(
                        'key_id', t.key_id, 'code_expires_at', t.code_expires_at, 'ending', t.ending)
                    END AS credential,
                    CASE WHEN o.content IS NOT NULL THEN json_build_object(
                        'key_id', o.content_key_id, 'bytes', octet_length(o.content))
                    END AS content,
                    coalesce((
                        SELECT y.number FROM counterfoil.delivery_tries y
                        WHERE y.receipt_id = o.receipt_id ORDER BY y.number DESC LIMIT 1), 0) AS tries_made,
                    ARRAY(
                        SELECT to_json(y) FROM counterfoil.delivery_tries y
                        WHERE y.receipt_id = o.receipt_id AND y.outcome <> 'refused'
                        ORDER BY y.number) AS tries
                FROM unnest(locked) WITH ORDINALITY AS chosen(receipt_id, place)
                JOIN counterfoil.outbox o USING (receipt_id)
                JOIN counterfoil.auth_email_attempts r USING (receipt_id)
                LEFT JOIN counterfoil.email_verification_tokens t USING (receipt_id)
                ORDER BY chosen.place) delivery));
END $$;
