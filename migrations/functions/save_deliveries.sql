CREATE FUNCTION counterfoil.vN_save_deliveries(c jsonb) RETURNS void LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    moved bigint;
    entry counterfoil.suppressions;
BEGIN
    UPDATE counterfoil.outbox o SET
        state = n.state, reason = n.reason, due_at = n.due_at, pushed_at = NULL,
        nonce = CASE WHEN n.state IN ('pending', 'sending') THEN o.nonce END,
        -- An email in trouble can be found by its domain.
        domain = CASE WHEN n.state IN ('pending', 'sending') THEN o.domain
            WHEN n.state IN ('sent', 'bounced', 'failed') AND n.reason IS NOT NULL THEN (
                SELECT split_part(r.normalized_email, '@', 2) FROM counterfoil.auth_email_attempts r
                WHERE r.receipt_id = o.receipt_id) END,
        content = CASE WHEN n.state IN ('pending', 'sending') THEN o.content END,
        lane = CASE WHEN n.state = 'sending' AND o.lane <> 'held' THEN 'retry' ELSE o.lane END,
        passed_over = nullif(n.passed_over, '{}'), blocked_by = nullif(n.blocked_by, '{}'),
        blocked_at = nullif(n.blocked_at, '{}'), excused_until = n.excused_until
    FROM jsonb_to_recordset(c->'moves') AS n(
        receipt_id uuid, leaves counterfoil.delivery_state, state counterfoil.delivery_state,
        reason text, due_at timestamptz, passed_over text[], blocked_by text[],
        blocked_at jsonb, excused_until timestamptz)
    WHERE o.receipt_id = n.receipt_id AND o.state = n.leaves;
    GET DIAGNOSTICS moved = ROW_COUNT;
    IF moved <> jsonb_array_length(c->'moves') THEN
        RAISE serialization_failure USING MESSAGE = 'a delivery had already left its state';
    END IF;

    INSERT INTO counterfoil.delivery_tries (
        receipt_id, number, at, transport, outcome, reason, provider_message_id, feedback, diagnostic)
    SELECT receipt_id, number, at, transport, outcome, reason, provider_message_id, feedback, diagnostic
    FROM jsonb_populate_recordset(NULL::counterfoil.delivery_tries, c->'tries')
    ON CONFLICT (receipt_id, number) DO UPDATE SET
        outcome = excluded.outcome, reason = excluded.reason, diagnostic = excluded.diagnostic,
        provider_message_id = excluded.provider_message_id, feedback = excluded.feedback;

    IF c->'suppressions' <> '[]' THEN
        FOR entry IN
            SELECT * FROM jsonb_populate_recordset(NULL::counterfoil.suppressions, c->'suppressions')
            ORDER BY address_hash, reason
        LOOP
            INSERT INTO counterfoil.suppressions AS s (
                id, address_hash, reason, receipt_id, created_at, expires_at, brands)
            VALUES (entry.id, entry.address_hash, entry.reason, entry.receipt_id, entry.created_at,
                entry.expires_at, entry.brands)
            ON CONFLICT (address_hash, reason) DO UPDATE SET
                receipt_id = excluded.receipt_id, created_at = excluded.created_at,
                expires_at = excluded.expires_at,
                brands = CASE WHEN s.brands IS NULL OR s.brands @> excluded.brands THEN s.brands
                    ELSE s.brands || excluded.brands END;
        END LOOP;
    END IF;
    IF c->'events' <> '[]' THEN
        PERFORM counterfoil.vN_write_events(c->'events');
    END IF;
    IF c->'slots' <> '{}' THEN
        UPDATE counterfoil.send_pace SET slots = slots || (c->'slots') WHERE only_row;
    END IF;
    IF c->'circuits' <> '{}' THEN
        PERFORM counterfoil.vN_save_circuits(c->'circuits');
        INSERT INTO counterfoil.blamed_transports AS b (name, at)
        SELECT key, value::timestamptz FROM jsonb_each_text(c->'blamed_at')
        ON CONFLICT (name) DO UPDATE SET at = excluded.at WHERE b.at <> excluded.at;
    END IF;
    IF c->'slow_domains' <> '[]' THEN
        INSERT INTO counterfoil.slow_domains (domain, slow_at)
        SELECT jsonb_array_elements_text(c->'slow_domains'), clock_timestamp()
        ON CONFLICT (domain) DO UPDATE SET slow_at = excluded.slow_at;
    END IF;
    IF c @> '{"tells_of_pause": true}' THEN
        UPDATE counterfoil.outbox SET lane = 'paused', reason = coalesce(reason, 'transport_paused')
        WHERE receipt_id = ANY (ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o
            WHERE o.state <= 'sending' AND o.lane = 'first' AND o.due_at <= clock_timestamp()
            ORDER BY o.priority, o.due_at LIMIT 1000 FOR NO KEY UPDATE SKIP LOCKED));
    END IF;
    IF c->'unreadable' <> '[]' THEN
        UPDATE counterfoil.outbox SET due_at = clock_timestamp() + interval '10 seconds'
        WHERE receipt_id = ANY (ARRAY(SELECT jsonb_array_elements_text(c->'unreadable')::uuid));
    END IF;
END $$;
