-- Only the release with format 1 calls this, since it numbers a try by reading all the earlier ones.
-- Later releases call open_outbox.
-- With `receipt_ids`, waits for those rows. Otherwise takes up to `most` due rows that nobody holds.
CREATE OR REPLACE FUNCTION counterfoil.open_deliveries(q jsonb) RETURNS json LANGUAGE plpgsql
SET lock_timeout = '2s' SET plan_cache_mode = force_generic_plan
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    moment timestamptz := clock_timestamp();
    slot timestamptz;
    locked uuid[];
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', '5s', true);
    IF q @> '{"paced": true}' THEN
        SELECT next_slot INTO slot FROM counterfoil.send_pace WHERE only_row FOR NO KEY UPDATE;
    END IF;
    IF q ? 'receipt_ids' THEN
        locked := ARRAY(SELECT jsonb_array_elements_text(q->'receipt_ids')::uuid);
        locked := ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o WHERE o.receipt_id = ANY (locked)
            ORDER BY o.receipt_id FOR NO KEY UPDATE);
    ELSE
        locked := ARRAY(
            SELECT o.receipt_id FROM counterfoil.outbox o
            WHERE o.state IN ('pending', 'sending') AND o.due_at <= moment
            ORDER BY o.priority, o.due_at LIMIT (q->>'most')::integer
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN json_build_object('now', clock_timestamp(), 'next_slot', slot, 'deliveries', ARRAY(
        SELECT to_json(delivery) FROM (
            SELECT o.receipt_id, o.state, o.reason, o.nonce, o.created_at, o.due_at,
                r.user_id, r.flow, r.email, r.options, r.correlation_id,
                least(o.expires_at, t.expires_at) AS expires_at,
                CASE WHEN t.receipt_id IS NOT NULL THEN json_build_object(
                    'key_id', t.key_id, 'code_expires_at', t.code_expires_at, 'ending', t.ending)
                END AS credential,
                -- Where the release with format 1 looks for them.
                t.key_id, t.code_expires_at, t.ending,
                ARRAY(
                    SELECT to_json(y) FROM counterfoil.delivery_tries y
                    WHERE y.receipt_id = o.receipt_id ORDER BY y.number) AS tries
            FROM counterfoil.outbox o
            JOIN counterfoil.auth_email_attempts r USING (receipt_id)
            LEFT JOIN counterfoil.email_verification_tokens t USING (receipt_id)
            WHERE o.receipt_id = ANY (locked) ORDER BY o.priority, o.due_at) delivery));
END $$;
