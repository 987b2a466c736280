-- Puts emails in the outbox, after their receipts. The release with format 1 gives no priority.
CREATE OR REPLACE FUNCTION counterfoil.queue_emails(emails jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO counterfoil.outbox (
        receipt_id, nonce, priority, created_at, due_at, expires_at, domain)
    SELECT receipt_id, nonce, coalesce(priority, date_part('epoch', expires_at - created_at)),
        created_at, coalesce(due_at, created_at), expires_at, (
            SELECT lower(split_part(r.email, '@', 2)) FROM counterfoil.auth_email_attempts r
            WHERE r.receipt_id = n.receipt_id)
    FROM jsonb_to_recordset(emails) AS n(
        receipt_id uuid, nonce bytea, priority bigint, created_at timestamptz, due_at timestamptz,
        expires_at timestamptz);
END $$;
