CREATE OR REPLACE FUNCTION counterfoil.save_deliveries(c jsonb) RETURNS void LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
DECLARE
    moved bigint;
BEGIN
    UPDATE counterfoil.outbox o SET
        state = n.state, reason = n.reason, due_at = n.due_at, pushed_at = NULL,
        nonce = CASE WHEN n.state IN ('pending', 'sending') THEN o.nonce END
    FROM jsonb_to_recordset(c->'moves') AS n(
        receipt_id uuid, leaves counterfoil.delivery_state, state counterfoil.delivery_state,
        reason text, due_at timestamptz)
    WHERE o.receipt_id = n.receipt_id AND o.state = n.leaves;
    GET DIAGNOSTICS moved = ROW_COUNT;
    IF moved <> jsonb_array_length(c->'moves') THEN
        RAISE serialization_failure USING MESSAGE = 'a delivery had already left its state';
    END IF;

    INSERT INTO counterfoil.delivery_tries (
        receipt_id, number, at, outcome, reason, provider_message_id, feedback)
    SELECT receipt_id, number, at, outcome, reason, provider_message_id, feedback
    FROM jsonb_populate_recordset(NULL::counterfoil.delivery_tries, c->'tries')
    ON CONFLICT (receipt_id, number) DO UPDATE SET
        outcome = excluded.outcome, reason = excluded.reason,
        provider_message_id = excluded.provider_message_id, feedback = excluded.feedback;

    IF c->'suppressions' <> '[]' THEN
        INSERT INTO counterfoil.suppressions (
            id, address_hash, reason, receipt_id, created_at, expires_at)
        SELECT DISTINCT ON (address_hash, reason) id, address_hash, reason, receipt_id, created_at, expires_at
        FROM jsonb_populate_recordset(NULL::counterfoil.suppressions, c->'suppressions')
        ON CONFLICT (address_hash, reason) DO UPDATE SET
            receipt_id = excluded.receipt_id, created_at = excluded.created_at,
            expires_at = excluded.expires_at;
    END IF;
    IF c->'events' <> '[]' THEN
        PERFORM counterfoil.write_events(c->'events');
    END IF;
    IF c->>'next_slot' IS NOT NULL THEN
        UPDATE counterfoil.send_pace SET next_slot = (c->>'next_slot')::timestamptz WHERE only_row;
    END IF;
END $$;
