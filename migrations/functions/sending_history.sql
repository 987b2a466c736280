-- What the decision about an email needs to know besides the account itself.
CREATE OR REPLACE FUNCTION counterfoil.sending_history(
    asker text, asked counterfoil.flow, address text, its_mailbox text,
    since timestamptz, most bigint, moment timestamptz)
RETURNS json LANGUAGE plpgsql AS $$
BEGIN
    RETURN json_build_object(
        'suppressions', ARRAY(
            SELECT s.reason FROM counterfoil.suppressions s
            WHERE s.address_hash = sha256(convert_to(address, 'UTF8'))
                AND (s.expires_at IS NULL OR s.expires_at > moment)),
        'to_user', ARRAY(
            SELECT json_build_object(
                'receipt_id', t.receipt_id, 'created_at', t.created_at, 'delivery', o.state)
            FROM counterfoil.email_verification_tokens t JOIN counterfoil.outbox o USING (receipt_id)
            WHERE t.user_id = asker AND t.flow = asked AND t.expires_at > since
                AND (t.created_at > since OR (t.ended_at IS NULL AND t.expires_at > moment))),
        'to_mailbox', ARRAY(
            SELECT r.created_at
            FROM counterfoil.auth_email_attempts r JOIN counterfoil.outbox o USING (receipt_id)
            WHERE r.mailbox = its_mailbox AND r.decision = 'queued' AND r.created_at > since
                AND r.flow = asked AND o.state NOT IN ('skipped', 'failed')
            ORDER BY r.created_at DESC LIMIT most));
END $$;
