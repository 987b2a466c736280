-- Deletes receipts with all that hangs on them. The caller runs with the owner's rights, and takes
-- no lock afterwards: here come the mailboxes and then the outbox, each in the order that requests
-- and reports take them.
CREATE FUNCTION counterfoil.vN_purge_receipts(receipt_ids uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    addresses text[] := ARRAY(
        SELECT normalized_email FROM counterfoil.auth_email_attempts
        WHERE receipt_id = ANY (receipt_ids) AND user_id IS NULL
        GROUP BY mailbox, normalized_email ORDER BY mailbox);
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(counterfoil.vN_mailbox_of(unnest(addresses)), 3));
    PERFORM FROM counterfoil.outbox WHERE receipt_id = ANY (receipt_ids) ORDER BY receipt_id FOR UPDATE;
    PERFORM set_config('counterfoil.purging', 'on', true);
    DELETE FROM counterfoil.auth_email_attempts WHERE receipt_id = ANY (receipt_ids);
    PERFORM set_config('counterfoil.purging', 'off', true);
    -- An address is stored only for as long as it has a receipt.
    DELETE FROM counterfoil.addressees a WHERE a.normalized_email = ANY (addresses) AND NOT EXISTS (
        SELECT FROM counterfoil.auth_email_attempts r
        WHERE r.user_id IS NULL AND r.normalized_email = a.normalized_email);
END $$;
