-- Each transport's next free moment, by name. It replaces `next_slot` and `fallback_slots`, which the
-- release before still uses.
ALTER TABLE counterfoil.send_pace ADD COLUMN IF NOT EXISTS slots jsonb NOT NULL DEFAULT '{}';

-- Emails from before 0005 lack their expiry, and those from before 0006 their domain.
DO $batches$
DECLARE
    batch uuid[] := '{00000000-0000-0000-0000-000000000000}';
BEGIN
    LOOP
        batch := ARRAY(
            SELECT receipt_id FROM counterfoil.outbox WHERE receipt_id > batch[cardinality(batch)]
            ORDER BY receipt_id LIMIT 1000);
        EXIT WHEN batch = '{}';
        UPDATE counterfoil.outbox o SET
            expires_at = coalesce(o.expires_at, (
                SELECT t.expires_at FROM counterfoil.email_verification_tokens t
                WHERE t.receipt_id = o.receipt_id)),
            domain = (
                SELECT split_part(r.normalized_email, '@', 2) FROM counterfoil.auth_email_attempts r
                WHERE r.receipt_id = o.receipt_id AND o.state <= 'sending')
        WHERE o.receipt_id = ANY (ARRAY(
            SELECT receipt_id FROM counterfoil.outbox
            WHERE receipt_id = ANY (batch) AND (expires_at IS NULL OR state <= 'sending' AND domain IS NULL)
            ORDER BY receipt_id FOR NO KEY UPDATE));
        COMMIT;
    END LOOP;
END $batches$;
