-- The emails of one flow that count towards a mailbox's limit. The planner inlines it, and so reads
-- receipts_counted from the newest backwards.
CREATE FUNCTION counterfoil.vN_counted_emails(its_mailbox text, asked counterfoil.flow)
RETURNS SETOF counterfoil.auth_email_attempts LANGUAGE sql STABLE AS $$
    SELECT r.* FROM counterfoil.auth_email_attempts r
    WHERE r.mailbox = its_mailbox AND r.flow = asked
        AND r.decision <= 'queued' AND NOT r.options ? 'took_a_place' AND NOT r.options ? 'relayed'
        AND (
            SELECT o.state NOT IN ('skipped', 'failed')
                OR counterfoil.vN_gave_its_place(r.options, o.state, o.reason)
            FROM counterfoil.outbox o WHERE o.receipt_id = r.receipt_id)
$$;
